// The Teach page of a recogniser that reports what is unusual. There is nothing to label.

import { call, path } from "../shared/api.js";
import { cameraControls, livePicture, plainView } from "../shared/camera.js";
import { button, field, select, tick } from "../shared/controls.js";
import { askFirst } from "../shared/dialog.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { duration } from "../shared/format.js";
import { complain } from "../shared/toast.js";
import { inPlainWords } from "../shared/wording.js";
import { optionsCard } from "../teach/options.js";
import { regionEditor } from "../teach/region.js";
import { usualViews } from "./views.js";

const STAYS_S = [0, 10, 30, 120, 600, 3600];
const SENSITIVITIES = new Map([
  [0.7, "Low: fewer false alarms"],
  [1, "Normal"],
  [1.5, "High: smaller things"],
  [2.5, "Highest: for light that never changes"],
]);

function startControls(name) {
  // Only a head start: if it fails, starting launches the process itself.
  call("POST", path`training/prepare`).catch(() => {});
  const start = () => call("POST", path`recognisers/${name}/unusual/start`);
  const train = () => call("POST", path`recognisers/${name}/train`);
  const askToRestart = () =>
    askFirst(
      "Take the present view as the usual one?",
      "All that it has learned goes to the trash in Review, and can be restored for 30 days.",
      "Start afresh",
      start,
    );
  const element = slot(".stack", (step, error, isLive, outOfDate, hasViews) => {
    if (step) return [h("p", `${step}…`), h("progress", { "aria-label": "Learning the view" })];
    const failure = error && h("p.refusal", { role: "alert" }, inPlainWords(error));
    if (!isLive)
      return [
        h("p", "Wait until the view is as usual, with nobody in it. It takes a few seconds."),
        h(
          ".row",
          button("Start watching", start, ".primary"),
          hasViews && button("Learn from the views below", train),
        ),
        failure,
      ];
    return [
      h("p", outOfDate ? "It still watches as it did before your change." : "It is watching."),
      h(
        ".row",
        outOfDate
          ? button("Apply the change", train, ".primary")
          : h("a.button.primary", { href: linkTo("watch", name) }, "See what it sees"),
        button("Start afresh", askToRestart, ".quiet"),
      ),
      failure,
    ];
  });
  element.follow = (status, { model, teaching }) => {
    const training = status.training?.recogniser === name ? status.training : {};
    const step = training.state === "running" && training.step;
    const hasViews = Object.values(teaching.examples).some(Boolean);
    element.show(step, training.error, Boolean(model), teaching.out_of_date, hasViews);
  };
  return element;
}

function choices(name) {
  let refusals = 0, // a refused choice is drawn again as it is saved
    latest;
  const save = (chosen) =>
    call("PATCH", path`recognisers/${name}/unusual`, chosen).catch((error) => {
      complain(error);
      refusals += 1;
      element.follow(latest);
    });
  function menu(key, saved, offered, inWords) {
    const values = [...new Set([...offered, saved[key]])].sort((a, b) => a - b);
    const onchange = (event) => save({ [key]: Number(event.target.value) });
    return select(
      values.map((value) => [value, inWords(value)]),
      { value: saved[key], onchange },
    );
  }
  const element = slot(".stack", (saved) => [
    field(
      "A thing must stay for",
      menu("stay_s", saved, STAYS_S, (s) => (s ? duration(1000 * s) : "no time at all")),
      "Someone who leaves sooner raises nothing.",
    ),
    field(
      "Sensitivity",
      menu("sensitivity", saved, SENSITIVITIES.keys(), (s) => SENSITIVITIES.get(s) ?? `${s}`),
    ),
    tick(
      "Go on learning light and seasons by itself",
      h("input", {
        type: "checkbox",
        checked: saved.learn,
        onchange: (event) => save({ learn: event.target.checked }),
      }),
    ),
  ]);
  element.follow = (saved) => element.show((latest = saved), refusals);
  return element;
}

export function teachUnusualView({ name }) {
  const picture = livePicture("What the camera sees");
  const controls = cameraControls();
  const region = regionEditor(picture, (roi) => call("PATCH", path`recognisers/${name}`, { roi }));
  const [starting, chosen, views] = [startControls(name), choices(name), usualViews(name)];
  const options = optionsCard(name);
  const element = h(
    ".columns",
    h("section.card.pinned", h("h2", "1. Frame the place"), picture, region, controls),
    h(
      ".stack",
      card("2. Let it learn the usual view", starting),
      views,
      card("What it reports", chosen),
      options,
    ),
  );
  function update(status, recogniser) {
    picture.show(status.reading, plainView(status.reading));
    controls.show(status);
    region.show(recogniser.teaching.roi, recogniser.model);
    starting.follow(status, recogniser);
    chosen.follow(recogniser.teaching.unusual);
    views.show(recogniser);
    options.show(recogniser, status);
  }
  return { element, update };
}
