// The classes on the Teach page: their examples, and the ways to add more.

import { call, path } from "../shared/api.js";
import { colourOf } from "../shared/colours.js";
import { button, fileButton, form, nameInput, toastWithUndo } from "../shared/controls.js";
import { askFirst, askForName } from "../shared/dialog.js";
import { card, dot, h, keyedList, linkTo, slot } from "../shared/dom.js";
import { labelWithId, placeOf, thumbnail } from "../shared/examples.js";
import { count } from "../shared/format.js";
import { loader } from "../shared/loading.js";
import { enqueue } from "./upload-queue.js";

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

function removeClass(id, label, size) {
  async function remove() {
    const moves = await call("DELETE", path`recognisers/${id}/classes/${label}`);
    const ids = Object.keys(moves.places);
    toastWithUndo(`Removed “${label}” and its ${count(ids.length, "example")}.`, () =>
      ids.length
        ? call("POST", path`recognisers/${id}/trash/restore`, { ids })
        : call("POST", path`recognisers/${id}/classes`, { name: label }),
    );
  }
  askFirst(
    `Remove “${label}” and its ${count(size, "example")}?`,
    "The examples go to the trash in Review, and can be restored for 30 days.",
    "Remove",
    remove,
  );
}

function editClass(id, label, size) {
  const rename = (name) => call("PATCH", path`recognisers/${id}/classes/${label}`, { name });
  function remove() {
    dialog.close();
    removeClass(id, label, size);
  }
  const dialog = askForName("Class name", "Rename", rename, {
    value: label,
    hint: "The live model keeps the old name until you train again.",
    buttons: [h(".grow"), button("Remove class…", remove, ".danger")],
  });
}

function classRow({ id, name, teaching: { regions } }, classId) {
  let label, size;
  const heading = slot(".row.grow", (label, size, colour) => [
    dot(colour),
    h("h3", label),
    h("small", count(size, "example")),
  ]);
  const capture = () => call("POST", path`recognisers/${id}/classes/${classId}/capture`);
  const send = (files) => enqueue(id, classId, files);
  const buttons = slot(".row", (label) => {
    const named = (verb) => ({ ariaLabel: `${verb} ${label}` });
    return [
      // Examples of regions come from labelled frames.
      !regions && button("Capture", capture, ".primary.needs-camera", named("Capture")),
      !regions &&
        fileButton("Upload", { multiple: true, accept: "image/*" }, send, named("Upload")),
      button("Edit", () => editClass(id, label, size), ".quiet", named("Edit")),
    ];
  });
  // Empty frames hold the strip's height, so the next class's buttons stay put on a capture.
  const strip = slot("a.strip", (pairs) =>
    Array.from({ length: THUMBNAILS }, (_, index) =>
      pairs[index] ? thumbnail(id, pairs[index]) : h("span.thumbnail"),
    ),
  );
  strip.show([]);
  const hint = h("small");
  const loading = loader((pairs) => {
    strip.show(pairs.slice(0, THUMBNAILS));
    hint.textContent = advice(pairs);
  });
  const element = h(".class", h(".row", heading, buttons), strip, h(".hint", loading, hint));
  element.show = (teaching) => {
    const { examples, palette, edits } = teaching;
    label = labelWithId({ teaching }, classId);
    size = examples[label];
    heading.show(label, size, colourOf(label, palette));
    buttons.show(label);
    strip.href = linkTo("review", name, placeOf(label));
    strip.ariaLabel = `Examples of ${label}`;
    loading.load(path`recognisers/${id}/pairs?place=${placeOf(label)}`, edits);
  };
  return element;
}

export function classesCard(recogniser) {
  const hasRegions = Boolean(recogniser.teaching.regions);
  const rows = keyedList("", (classId) => classRow(recogniser, classId));
  const newClass = nameInput({ placeholder: "Another class", "aria-label": "Another class" });
  async function addClass() {
    await call("POST", path`recognisers/${recogniser.id}/classes`, { name: newClass.value });
    newClass.value = "";
  }
  const element = card(
    hasRegions ? "Classes" : "2. Show it each class",
    !hasRegions && h("p.needs-camera", "Set the scene, then press Capture."),
    rows,
    form(".inline", addClass, "Add", newClass),
  );
  element.show = ({ teaching }) => {
    const ids = Object.keys(teaching.examples).map((label) => teaching.class_ids[label]);
    for (const row of rows.show(ids).values()) row.show(teaching);
  };
  return element;
}
