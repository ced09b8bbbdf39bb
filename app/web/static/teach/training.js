// The Train button, its progress, and why it failed.

import { call, path } from "../shared/api.js";
import { attempt, button } from "../shared/controls.js";
import { changeDetector, h, slot } from "../shared/dom.js";
import { toast } from "../shared/toast.js";
import { inPlainWords } from "../shared/wording.js";
import { flawedExamples } from "./doubts.js";

function advice({ model, teaching }) {
  if (!model) return "Train once every class has a few examples.";
  return teaching.out_of_date
    ? "Examples or settings changed since training."
    : "The live model has learnt every example.";
}

function announce(training) {
  if (training.state === "done")
    toast(`Trained in ${training.took_s.toFixed(1)} s. The new model is live.`);
}

export function trainControls(name) {
  // Only a head start: if it fails, Train starts the process itself.
  call("POST", path`training/prepare`).catch(() => {});

  const failure = slot(".stack", (error, pictures = []) => [
    error && h("p.refusal", { role: "alert" }, inPlainWords(error)),
    flawedExamples(name, pictures),
  ]);
  let refusal = null, // why the service would not start; it lasts until the next edit
    wasRunning = false;
  const edited = changeDetector();

  const train = h("button.train", "Train");
  train.onclick = () => {
    refusal = null;
    const start = () => call("POST", path`recognisers/${name}/train`);
    attempt(train, start, (error) => {
      refusal = error.message;
      failure.show(refusal);
    });
  };
  // Cancel and the bar keep their places while unseen, and Train never turns into Cancel.
  const cancel = button("Cancel", () => call("DELETE", path`training`), ".quiet");
  const bar = h("progress", { "aria-label": "Training" });
  const note = h("small");
  const element = h(".stack.training", h(".row", train, bar, cancel), note, failure);

  element.show = (status, recogniser) => {
    const training = status.training?.recogniser === name ? status.training : {};
    const { model, teaching } = recogniser;
    const running = training.state === "running";
    if (wasRunning) announce(training);
    wasRunning = running;
    if (edited(teaching.edits, teaching.examples, teaching.bands, teaching.preset) || running)
      refusal = null;
    element.classList.toggle("running", running);
    train.disabled = running;
    train.textContent = model ? "Train again" : "Train";
    train.classList.toggle("primary", !model || teaching.out_of_date);
    if (running) note.textContent = `${training.step}…`;
    else if (training.state === "cancelled") note.textContent = "Training was cancelled.";
    else note.textContent = advice(recogniser);
    if (training.total) Object.assign(bar, { max: training.total, value: training.done });
    else bar.removeAttribute("value");
    failure.show(refusal ?? training.error, training.pictures);
  };
  return element;
}
