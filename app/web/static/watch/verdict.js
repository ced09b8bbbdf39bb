// The confirmed state, and what the latest picture alone was taken for.

import { regionCounts } from "../regions/watch.js";
import { colourOf, NEUTRAL } from "../shared/colours.js";
import { dot, h, linkTo, slot } from "../shared/dom.js";
import { percent } from "../shared/format.js";
import { inPlainWords, reasonInWords } from "../shared/wording.js";
import { bar } from "./bars.js";

const CLASSES_SHOWN = 8;

const invitation = (name) => [
  h("h2", "Nothing is recognised yet"),
  h("p", "Show the camera a few examples of each thing to tell apart. Training takes seconds."),
  h(".row", h("a.button.primary", { href: linkTo("teach", name) }, "Teach it")),
];

function latestInWords(result, withheld) {
  if (!result) return withheld ?? "none yet";
  return result.label ?? `unknown, because ${reasonInWords(result.reason)}`;
}

function scoreBars({ label, scores }, palette) {
  const best = Object.entries(scores).sort((a, b) => b[1] - a[1]);
  const bars = best
    .slice(0, CLASSES_SHOWN)
    .map(([each, score]) =>
      bar(each, score, percent(score), label ? colourOf(each, palette) : NEUTRAL),
    );
  return h(".bars", bars);
}

export function verdictCard(name) {
  const content = slot(".stack", (palette, state, result, withheld, regions) => {
    if (!palette) return invitation(name);
    if (regions.length)
      return [
        h("h2.eyebrow.live-heading", "Regions"),
        regionCounts(regions, palette),
        withheld && h("small", "Latest picture: ", inPlainWords(withheld)),
      ];
    const faulty = state === "camera fault"; // any result is then from before the fault
    return [
      h("h2.eyebrow.live-heading", "State"),
      h("p.state.live", dot(colourOf(state, palette)), h("span", state)),
      !faulty && h("small", "Latest picture: ", inPlainWords(latestInWords(result, withheld))),
      !faulty && result && h(".live", scoreBars(result, palette)),
    ];
  });
  const element = h("section.card.verdict", content);
  element.show = ({ model, palette, state, result, withheld, regions } = {}) =>
    content.show(model && palette, state, result, withheld, regions);
  return element;
}
