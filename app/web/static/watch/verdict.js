// The confirmed state, and what the latest picture alone was taken for.

import { colourOf, NEUTRAL } from "../shared/colours.js";
import { dot, h, linkTo, slot } from "../shared/dom.js";
import { ranked } from "../shared/evidence.js";
import { percent } from "../shared/format.js";
import { inPlainWords, reasonInWords } from "../shared/wording.js";

const CLASSES_SHOWN = 8;

const invitation = (name) => [
  h("h2", "Nothing is recognised yet"),
  h("p", "Show the camera a few examples of each thing to tell apart. Training takes seconds."),
  h(".row", h("a.button.primary", { href: linkTo("teach", name) }, "Teach it")),
];

/** The confirmed state, and what the latest picture was taken for, or why it was `withheld`. */
export function stateLines(state, palette, result, withheld) {
  const answer = result && (result.label ?? `unknown, because ${reasonInWords(result.reason)}`);
  const latest = answer ?? withheld ?? "none yet";
  const details = [
    h("small", "Latest picture: ", inPlainWords(latest)),
    result && scoreBars(result, palette),
  ];
  return [
    h("p.state.live", dot(colourOf(state, palette)), h("span", state)),
    state !== "camera fault" && details, // any result is then from before the fault
  ];
}

function scoreBars({ label, scores }, palette) {
  function bar(each) {
    const colour = label ? colourOf(each, palette) : NEUTRAL;
    const style = { "--share": percent(scores[each]), "--colour": colour };
    return [h("span.name", each), h("span.bar", { style }), h("span.number", style["--share"])];
  }
  return h(".bars.live", ranked(scores).slice(0, CLASSES_SHOWN).map(bar));
}

/** How many regions are in each class, and in any other state that occurs. */
function regionCounts(regions, palette) {
  const states = regions.map(({ state }) => state);
  const classes = states.some((state) => palette.includes(state)) ? palette.filter(Boolean) : [];
  const lines = [...new Set([...classes, ...states])].map((state) => {
    const number = states.filter((each) => each === state).length;
    return h("li", dot(colourOf(state, palette)), h("b", number), h("span", state));
  });
  return h("ul.counts.live", lines);
}

function drawVerdict({ name, model, palette, state, result, withheld, regions } = {}) {
  if (!model) return invitation(name);
  if (regions.length)
    return [
      h("h2.eyebrow.live-heading", "Regions"),
      regionCounts(regions, palette),
      withheld && h("small", "Latest picture: ", inPlainWords(withheld)),
    ];
  return [h("h2.eyebrow.live-heading", "State"), stateLines(state, palette, result, withheld)];
}

export const verdictCard = () => slot("section.card.verdict", drawVerdict);
