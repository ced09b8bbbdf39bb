// One class on the Teach page: its examples, and the ways to add more.

import { call, path, upload } from "./api.js";
import {
  button,
  complain,
  count,
  dot,
  field,
  fileButton,
  form,
  h,
  linkTo,
  showDialog,
  slot,
  toast,
} from "./dom.js";

const THUMBNAILS = 6;
const REFUSALS_SHOWN = 3;
const DAY_PARTS = ["night", "morning", "afternoon", "evening"]; // six hours each, from 23:00

function advice(pairs) {
  if (pairs.length < 3) return "Take at least 3; about 10 is good.";
  const seen = new Set(
    pairs
      .filter((pair) => pair.captured)
      .map((pair) => DAY_PARTS[Math.floor(((new Date(pair.time).getHours() + 1) % 24) / 6)]),
  );
  const missing = [...DAY_PARTS.slice(1), DAY_PARTS[0]].filter((part) => !seen.has(part));
  if (!missing.length) return "Seen at every time of day.";
  return `Add some from other times of day${seen.size ? `: ${missing.join(", ")}` : ""}.`;
}

function editClass(name, label) {
  const url = path`recognisers/${name}/classes/${label}`;
  const input = h("input", { value: label, required: true, autocapitalize: "none" });
  async function rename() {
    await call("PATCH", url, { name: input.value });
    dialog.close();
  }
  async function remove() {
    dialog.close();
    const moves = await call("DELETE", url);
    async function undo() {
      await call("POST", path`recognisers/${name}/classes`, { name: label });
      await call("POST", path`recognisers/${name}/moves`, moves);
    }
    toast(`Removed “${label}” and its ${count(Object.keys(moves.places).length, "example")}.`, {
      undo,
    });
  }
  const dialog = showDialog(
    form(
      ".card",
      rename,
      "Rename",
      field("Class name", input, "The live model keeps the old name until you train again."),
      button("Cancel", () => dialog.close()),
      h(".grow"),
      button("Remove class", remove, ".danger"),
    ),
  );
}

export function classRow(name, label) {
  const place = `dataset/${label}`;
  async function send(files) {
    const { added, refused } = await upload(
      path`recognisers/${name}/classes/${label}/examples`,
      "files",
      files,
    );
    const lines = refused.slice(0, REFUSALS_SHOWN);
    if (added.length) lines.unshift(`Added ${count(added.length, "example")} to “${label}”.`);
    if (refused.length > REFUSALS_SHOWN)
      lines.push(`${refused.length - REFUSALS_SHOWN} more were refused.`);
    toast(lines.join("\n"), { failed: refused.length > 0 });
  }
  const heading = slot(".row.grow", (size, colour) => [
    dot(colour),
    h("h3", label),
    h("small", count(size, "example")),
  ]);
  const examples = slot(".stack", (pairs) => [
    pairs.length > 0 &&
      h(
        "a.strip",
        { href: linkTo("review", name, place), "aria-label": `Examples of ${label}` },
        pairs
          .slice(0, THUMBNAILS)
          .map((pair) =>
            h("img", { src: path`recognisers/${name}/pairs/${pair.id}/thumbnail.jpg`, alt: "" }),
          ),
      ),
    h("small", advice(pairs)),
  ]);
  const capture = () => call("POST", path`recognisers/${name}/classes/${label}/capture`);
  const element = h(
    ".class",
    h(
      ".row",
      heading,
      h(
        ".row",
        button("Capture", capture, ".primary", { "aria-label": `Capture ${label}` }),
        fileButton("Upload", { multiple: true, accept: "image/*" }, send, {
          "aria-label": `Upload ${label}`,
        }),
        button("Edit", () => editClass(name, label), ".quiet", { "aria-label": `Edit ${label}` }),
      ),
    ),
    examples,
  );
  let listedSize;
  element.show = (size, colour) => {
    heading.show(size, colour);
    if (listedSize === (listedSize = size)) return;
    call("GET", path`recognisers/${name}/pairs?place=${place}`).then(
      (pairs) => listedSize === size && examples.show(pairs),
      complain,
    );
  };
  return element;
}
