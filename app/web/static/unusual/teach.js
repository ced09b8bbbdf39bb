// The Teach page of a recogniser that reports what is unusual. There is nothing to label.

import { call, path } from "../shared/api.js";
import {
  button,
  checkbox,
  field,
  refusalOf,
  savedChoices,
  select,
  tick,
} from "../shared/controls.js";
import { askFirst } from "../shared/dialog.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { duration } from "../shared/format.js";
import { optionsCard } from "../teach/options.js";
import { framingCard } from "../teach/region.js";
import { prepareTraining, trainingOf } from "../teach/training.js";
import { usualViews } from "./views.js";

const STAYS_S = [0, 10, 30, 120, 600, 3600];
const SENSITIVITIES = new Map([
  [0.7, "Low: fewer false alarms"],
  [1, "Normal"],
  [1.5, "High: smaller things"],
  [2.5, "Highest: for light that never changes"],
]);

function startControls({ id, name }) {
  prepareTraining();
  const start = () => call("POST", path`recognisers/${id}/unusual/start`);
  const train = () => call("POST", path`recognisers/${id}/train`);
  const askToRestart = () =>
    askFirst(
      "Take the present view as the usual one?",
      "All that it has learned goes to the trash in Review, and can be restored for 30 days.",
      "Start afresh",
      start,
    );
  const element = slot(".stack", (step, error, isLive, outOfDate, hasViews) => {
    if (step) return [h("p", `${step}…`), h("progress", { "aria-label": "Learning the view" })];
    const failure = refusalOf(error);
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
    const training = trainingOf(status, { name });
    const step = training.state === "running" && training.step;
    const hasViews = Object.values(teaching.examples).some(Boolean);
    element.show(step, training.error, Boolean(model), teaching.out_of_date, hasViews);
  };
  return element;
}

const choices = (id) =>
  savedChoices((save, saved) => {
    const choose = (chosen) => save("PATCH", path`recognisers/${id}/unusual`, chosen);
    function menu(key, offered, inWords) {
      const values = [...new Set([...offered, saved[key]])].sort((a, b) => a - b);
      const options = values.map((value) => [value, inWords(value)]);
      const onchange = (event) => choose({ [key]: Number(event.target.value) });
      return select(options, { value: saved[key], onchange });
    }
    const stay = menu("stay_s", STAYS_S, (s) => (s ? duration(1000 * s) : "no time at all"));
    const level = menu("sensitivity", SENSITIVITIES.keys(), (s) => SENSITIVITIES.get(s) ?? s);
    const learn = checkbox({
      checked: saved.learn,
      onchange: () => choose({ learn: learn.checked }),
    });
    return [
      field("A thing must stay for", stay, "Someone who leaves sooner raises nothing."),
      field("Sensitivity", level),
      tick("Go on learning light and seasons by itself", learn),
    ];
  });

export function teachUnusualView(recogniser) {
  const { id } = recogniser;
  const framing = framingCard(id, "1. Frame the place");
  const [starting, chosen, views] = [startControls(recogniser), choices(id), usualViews(id)];
  const options = optionsCard(recogniser);
  const cards = [card("2. Let it learn the usual view", starting), card("What it reports", chosen)];
  function update(status, recogniser) {
    framing.show(status, recogniser);
    starting.follow(status, recogniser);
    chosen.show(recogniser.teaching.unusual);
    views.show(recogniser);
    options.show(status, recogniser);
  }
  return { element: h(".columns", framing, h(".stack", cards, views, options)), update };
}
