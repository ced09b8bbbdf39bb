// The Train button, its progress, and why it failed.

import { call, path } from "../shared/api.js";
import { attempt, button, refusalOf } from "../shared/controls.js";
import { changeDetector, h, slot } from "../shared/dom.js";
import { toast } from "../shared/toast.js";
import { flawedExamples } from "./doubts.js";

/** Only a head start: if it fails, training starts its process itself. */
export const prepareTraining = () => call("POST", path`training/prepare`).catch(() => {});

/** How that recogniser's training is going, or how it ended. */
export const trainingOf = (status, { name }) =>
  status.training?.recogniser === name ? status.training : {};

function inWords(training, { model, teaching }) {
  if (training.state === "running") return `${training.step}…`;
  if (training.state === "cancelled") return "Training was cancelled.";
  if (!model) return "Train once every class has a few examples.";
  return teaching.out_of_date
    ? "Examples or settings changed since training."
    : "The live model has learnt every example.";
}

export function trainControls(id) {
  prepareTraining();
  const refusal = slot(".stack", refusalOf); // why it would not start
  const failure = slot(".stack", refusalOf); // why it broke off
  const flawed = flawedExamples(id);
  const [causeChanged, flawsChanged] = [changeDetector(), changeDetector()];
  let wasRunning = false;

  function start() {
    refusal.show(null);
    return call("POST", path`recognisers/${id}/train`);
  }
  const train = h("button.train", "Train");
  train.onclick = () => attempt(train, start, (error) => refusal.show(error.message));
  // Cancel and the bar keep their places while unseen, and Train never turns into Cancel.
  const cancel = button("Cancel", () => call("DELETE", path`training`), ".quiet");
  const bar = h("progress", { "aria-label": "Training" });
  const note = h("small");
  const row = h(".row", train, bar, cancel);
  const element = h(".stack.training", row, note, refusal, failure, flawed.element);

  element.show = (status, recogniser) => {
    const training = trainingOf(status, recogniser);
    const { model, teaching } = recogniser;
    const running = training.state === "running";
    if (wasRunning && training.state === "done")
      toast(`Trained in ${training.took_s.toFixed(1)} s. The new model is live.`);
    wasRunning = running;
    const { examples, bands, preset, regions } = teaching;
    if (causeChanged(examples, bands, preset, regions, status.training?.state)) refusal.show(null);
    element.classList.toggle("running", running);
    train.ariaDisabled = running; // `disabled` would drop the keyboard's focus
    train.textContent = model ? "Train again" : "Train";
    train.classList.toggle("primary", !model || teaching.out_of_date);
    note.textContent = inWords(training, recogniser);
    if (training.total) Object.assign(bar, { max: training.total, value: training.done });
    else bar.removeAttribute("value");
    failure.show(training.error);
    if (flawsChanged(training.pictures)) flawed.show(training.pictures ?? [], true);
  };
  return element;
}
