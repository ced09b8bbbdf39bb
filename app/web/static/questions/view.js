// Questions about the pictures that would teach a recogniser most: one tap or key for each.

import { edit, path } from "../shared/api.js";
import { fileButton } from "../shared/controls.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { trainControls } from "../teach/training.js";
import { uploadsCard } from "../teach/upload-list.js";
import { enqueue } from "../teach/upload-queue.js";
import { questionCard } from "./card.js";
import { progressReport } from "./progress.js";

const POLL_MS = 600; // while pictures are being read
const FILE_TYPES = "image/*,video/*,.mkv,.ts,.mts,.dav,.h264,.h265";

export function questionsView({ id, name }) {
  const url = path`recognisers/${id}/questions`;
  let timer;

  function show(sheet) {
    asking.show(sheet);
    progress.show(sheet);
    clearTimeout(timer);
    if (sheet.reading) timer = setTimeout(() => element.isConnected && loading.reload(), POLL_MS);
  }
  const loading = loader(show);
  const post = (action, body) =>
    edit("POST", `${url}/${action}`, body).then(show, (error) => {
      loading.reload(); // the question may have gone
      throw error;
    });

  const asking = questionCard(url, post);
  const progress = progressReport();
  const training = trainControls(id);
  const next = slot(".row", (isTrained) => [
    h("a.button.quiet", { href: linkTo("teach", name) }, "Frame the part that matters"),
    isTrained && h("a.button.quiet", { href: linkTo("move", name) }, "Download the model"),
  ]);
  const send = (files) => enqueue(id, null, files);
  const more = card(
    "More to ask about",
    h("p", "Clips and pictures need no sorting. They wait in the inbox."),
    h(".row", fileButton("Upload clips or pictures", { multiple: true, accept: FILE_TYPES }, send)),
  );
  const element = h(
    ".columns.wide-first",
    card(null, loading, asking),
    h(".stack", card("How good is it?", progress, training, next), more, uploadsCard(id)),
  );
  function update(status, recogniser) {
    const { labels, examples, edits, roi, regions } = recogniser.teaching;
    asking.offer(labels, examples);
    training.show(status, recogniser);
    next.show(Boolean(recogniser.model));
    more.hidden = Boolean(regions);
    loading.load(url, [edits, roi, regions]);
  }
  return { element, update, onKey: asking.onKey };
}
