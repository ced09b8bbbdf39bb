// Sends chosen files one example at a time, whichever page is open, and remembers each outcome.

import { call, path, UNREACHABLE, upload } from "../shared/api.js";

export const batches = []; // one for each choice of files: see `enqueue`
export const uploadEvents = new EventTarget(); // "change" at each step, "idle" after the last

let sending = false;

const announce = (type) => uploadEvents.dispatchEvent(new Event(type));

/** Only the service knows which names make a pair, so it groups the files. */
async function groupFiles(batch, files) {
  const groups = await call("POST", path`pairings`, { names: files.map((file) => file.name) });
  batch.waiting.unshift(...groups.map((group) => group.map((index) => files[index])));
  batch.grouped = true;
}

async function sendExample(batch, files) {
  const url = batch.classId
    ? path`recognisers/${batch.id}/classes/${batch.classId}/examples`
    : path`recognisers/${batch.id}/inbox`;
  const { added, refused, duplicates } = await upload(url, "files", files);
  batch.added += added.length;
  batch.skipped.push(...refused, ...duplicates);
}

async function sendNext(batch) {
  const files = batch.waiting.shift();
  try {
    await (batch.grouped ? sendExample(batch, files) : groupFiles(batch, files));
  } catch (error) {
    if (error.message === UNREACHABLE) batch.unsent.push(files, ...batch.waiting.splice(0));
    else batch.skipped.push(`${files.map((file) => file.name).join(", ")}: ${error.message}`);
  }
  batch.filesLeft = batch.waiting.flat().length;
}

const nextBatch = () => batches.find((batch) => batch.waiting.length);

async function sendAll() {
  announce("change");
  if (sending) return;
  sending = true;
  while (nextBatch()) {
    await sendNext(nextBatch());
    announce("change");
  }
  sending = false;
  announce("idle");
}

/** `id` is the recogniser's. Without a `classId`, the files go to the inbox, and may be clips. */
export function enqueue(id, classId, files) {
  batches.push({
    id,
    classId,
    total: files.length,
    filesLeft: files.length,
    grouped: false,
    waiting: [files], // once grouped, the files of one example each
    unsent: [], // groups that a lost connection held back
    added: 0,
    skipped: [], // a sentence for each refusal or duplicate
  });
  sendAll();
}

export function sendAgain(batch) {
  batch.waiting.push(...batch.unsent.splice(0));
  batch.filesLeft = batch.waiting.flat().length;
  sendAll();
}

addEventListener("beforeunload", (event) => {
  if (sending) event.preventDefault(); // the browser asks before the queue is lost
});
