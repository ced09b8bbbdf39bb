// The Train button, its progress, and what came of it.

import { call, path } from "./api.js";
import { button, complain, count, h, linkTo, percent, slot, toast, when } from "./dom.js";

const CONFUSIONS_SHOWN = 5;

const sorted = (object) => JSON.stringify(Object.entries(object ?? {}).sort());

function isOutOfDate({ model, teaching }) {
  return (
    sorted(model.summary.examples) !== sorted(teaching.examples) ||
    sorted(model.roi) !== sorted(teaching.roi) ||
    model.preset !== teaching.preset ||
    (teaching.bands === "rgb") !== (model.bands === "rgb")
  );
}

export function trainControls(name) {
  call("POST", path`training/prepare`).catch(complain);
  const bar = h("progress", { "aria-label": "Training" });
  const step = h("small.grow");
  const running = h(
    ".stack",
    bar,
    h(
      ".row",
      step,
      button("Cancel", () => call("DELETE", path`training`)),
    ),
  );
  const train = button("Train", () => call("POST", path`recognisers/${name}/train`), ".primary");
  const note = h("small.grow");
  const refusal = h("p.refusal", { role: "alert" });
  const idle = h(".stack", h(".row", note, train), refusal);
  const element = h("", running, idle);
  element.show = (status, recogniser) => {
    const training = status.training?.recogniser === name ? status.training : {};
    if (idle.hidden && training.state === "done")
      toast(`Trained in ${training.took_s.toFixed(1)} s. The new model is live.`);
    idle.hidden = training.state === "running";
    running.hidden = !idle.hidden;
    step.textContent = `${training.step}… Recognition goes on meanwhile.`;
    if (training.total) Object.assign(bar, { max: training.total, value: training.done });
    else bar.removeAttribute("value");
    refusal.textContent = training.error ?? "";
    train.textContent = recogniser.model ? "Train again" : "Train";
    if (!recogniser.model) note.textContent = "Train once every class has a few examples.";
    else if (isOutOfDate(recogniser))
      note.textContent = "Examples or settings have changed since the live model was trained.";
    else note.textContent = "Label more examples, then train again.";
    train.classList.toggle("primary", !recogniser.model || isOutOfDate(recogniser));
  };
  return element;
}

export function modelReport(name) {
  async function goBack() {
    await call("POST", path`recognisers/${name}/model/previous`);
    toast("The other model is live now.");
  }
  return slot(".stack.report", (model, time, hasPrevious) => {
    if (!model) return null;
    const { accuracy, confusions, examples, notes } = model.summary;
    const total = Object.values(examples).reduce((sum, size) => sum + size, 0);
    return [
      accuracy !== null &&
        h("p.estimate", h("b", percent(accuracy)), " right on examples it had not seen"),
      h("small", `Live model: ${count(total, "example")}, saved ${when(time)}`),
      accuracy !== null && !confusions.length && h("p", "No class was taken for another."),
      h(
        "ul.lines",
        confusions
          .slice(0, CONFUSIONS_SHOWN)
          .map(({ actual, taken_for, count }) =>
            h(
              "li",
              h("span.grow", h("b", actual), " was taken for ", h("b", taken_for)),
              h("small", `${count}×`),
            ),
          ),
      ),
      notes.map((note) => h("p.notice", note)),
      h(
        ".row",
        h("a.button", { href: linkTo("watch", name) }, "Watch it work"),
        hasPrevious && button("Use the previous model", goBack),
      ),
    ];
  });
}
