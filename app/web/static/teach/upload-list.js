// Shows the upload queue: its progress on every page, and on Teach what became of each file.

import { connection } from "../shared/connection.js";
import { button } from "../shared/controls.js";
import { showSheet } from "../shared/dialog.js";
import { h, slot } from "../shared/dom.js";
import { count, sum } from "../shared/format.js";
import { toast } from "../shared/toast.js";
import { inPlainWords } from "../shared/wording.js";
import { batches, sendAgain, uploadEvents } from "./upload-queue.js";

let run = []; // the batches sent since the queue was last idle
let card = null; // the one on the Teach page that was opened last

const nounFor = (some) => (some.every((batch) => batch.classId) ? "example" : "picture");

function destination({ id, classId }) {
  const { teaching } = connection.status.recognisers.find((each) => each.id === id) ?? {};
  const [label] = Object.entries(teaching?.class_ids ?? {}).find(([, its]) => its === classId) ?? [];
  return label ? `“${label}”` : classId ? "a class that was removed" : "the inbox";
}

function drawBatch(batch) {
  const { added, filesLeft, skipped, unsent } = batch;
  const lines = skipped.map((sentence) => h("li", h("span", inPlainWords(sentence))));
  return h(
    ".stack.batch",
    h("b", `${count(added, nounFor([batch]))} added to ${destination(batch)}`),
    filesLeft > 0 && h("small", `${count(filesLeft, "file")} to go…`),
    unsent.length > 0 &&
      h(
        ".row",
        h("span.grow.refusal", `${count(unsent.flat().length, "file")} did not get through.`),
        button("Send again", () => {
          document.querySelector("dialog[open]")?.close();
          sendAgain(batch);
        }),
      ),
    lines.length > 0 && [h("small", `${lines.length} not added:`), h("ul.lines.refusal", lines)],
  );
}

const progress = slot("", (sent, total) => {
  if (!total) return null;
  const bar = h("progress", { max: total, value: sent, "aria-label": "Uploading" });
  return h("p.notice", `Uploading: ${sent} of ${count(total, "file")}`, bar);
});
document.getElementById("floating").append(progress);

uploadEvents.addEventListener("change", () => {
  run = batches.filter((batch) => batch.filesLeft || run.includes(batch));
  const total = sum(run.map((batch) => batch.total));
  progress.show(total - sum(run.map((batch) => batch.filesLeft)), total);
  card?.redraw();
});

uploadEvents.addEventListener("idle", () => {
  const finished = run.splice(0);
  progress.show(0, 0);
  const added = `Added ${count(sum(finished.map((batch) => batch.added)), nounFor(finished))}.`;
  if (finished.every(({ skipped, unsent }) => !skipped.length && !unsent.length))
    return toast(added);
  const action = button("See why", () => showSheet("Uploads", finished.map(drawBatch)));
  toast(`${added} Some files were not added.`, { action, failed: true });
});

/** The recogniser's uploads since this tab was opened, newest first. */
export function uploadsCard(id) {
  const element = h("section.card.uploads");
  element.redraw = () => {
    const own = batches.filter((batch) => batch.id === id).reverse();
    element.hidden = !own.length;
    element.replaceChildren(h("h2", "Uploads"), ...own.map(drawBatch));
  };
  element.redraw();
  card = element;
  return element;
}
