// One class on the Teach page: its examples, and the ways to add more.

import { call, path } from "../shared/api.js";
import { button, field, fileButton, nameInput, toastWithUndo } from "../shared/controls.js";
import { askFirst, showForm } from "../shared/dialog.js";
import { dot, h, linkTo, slot } from "../shared/dom.js";
import { pairUrl, placeOf } from "../shared/examples.js";
import { count } from "../shared/format.js";
import { image, loader } from "../shared/loading.js";
import { enqueue, renameWhileUploading } from "./upload-queue.js";

const THUMBNAILS = 6;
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
  return seen.size ? `Still to see: ${missing.join(", ")}.` : "Add some at other times of day.";
}

function removeClass(name, label, size) {
  async function remove() {
    const moves = await call("DELETE", path`recognisers/${name}/classes/${label}`);
    const ids = Object.keys(moves.places);
    toastWithUndo(`Removed “${label}” and its ${count(ids.length, "example")}.`, () =>
      ids.length
        ? call("POST", path`recognisers/${name}/trash/restore`, { ids })
        : call("POST", path`recognisers/${name}/classes`, { name: label }),
    );
  }
  askFirst(
    `Remove “${label}” and its ${count(size, "example")}?`,
    "The examples go to the trash in Review, and can be restored for 30 days.",
    "Remove",
    remove,
  );
}

function editClass(name, label, size) {
  const input = nameInput({ value: label });
  function rename() {
    const to = input.value.trim().normalize();
    return renameWhileUploading({ name, label }, { label: to }, () =>
      call("PATCH", path`recognisers/${name}/classes/${label}`, { name: to }),
    );
  }
  function remove() {
    dialog.close();
    removeClass(name, label, size);
  }
  const dialog = showForm(
    rename,
    "Rename",
    field("Class name", input, "The live model keeps the old name until you train again."),
    h(".grow"),
    button("Remove class…", remove, ".danger"),
  );
}

/** Examples of regions come from labelled frames, so with `hasRegions` none is added here. */
export function classRow(name, label, hasRegions) {
  const place = placeOf(label);
  let size;
  const heading = slot(".row.grow", (examples, colour) => [
    dot(colour),
    h("h3", label),
    h("small", count(examples, "example")),
  ]);
  // Empty frames hold the strip's height, so the next class's buttons stay put on a capture.
  const strip = slot("a.strip", (ids) =>
    Array.from({ length: THUMBNAILS }, (_, index) =>
      ids[index] ? image({ src: pairUrl(name, ids[index], "thumbnail") }) : h("span"),
    ),
  );
  Object.assign(strip, { href: linkTo("review", name, place), ariaLabel: `Examples of ${label}` });
  strip.show([]);
  const hint = h("small");
  const loading = loader((pairs) => {
    strip.show(pairs.slice(0, THUMBNAILS).map((pair) => pair.id));
    hint.textContent = advice(pairs);
  });

  const named = (verb) => ({ "aria-label": `${verb} ${label}` });
  const capture = () => call("POST", path`recognisers/${name}/classes/${label}/capture`);
  const send = (files) => enqueue(name, label, files);
  const buttons = h(
    ".row",
    !hasRegions && [
      button("Capture", capture, ".primary.needs-camera", named("Capture")),
      fileButton("Upload", { multiple: true, accept: "image/*" }, send, named("Upload")),
    ],
    button("Edit", () => editClass(name, label, size), ".quiet", named("Edit")),
  );
  const element = h(".class", h(".row", heading, buttons), strip, h(".hint", loading, hint));
  element.show = ({ examples, edits }, colour) => {
    size = examples[label];
    heading.show(size, colour);
    loading.load(path`recognisers/${name}/pairs?place=${place}`, edits);
  };
  return element;
}
