// The scale that goes under an evidence map.

import { h } from "./dom.js";

/** The classes in an answer's `scores`, best first. */
export const ranked = (scores) => Object.keys(scores).sort((a, b) => scores[b] - scores[a]);

/** A model of one class has no runner-up. */
export function evidenceScale(answer, runnerUp) {
  const against = runnerUp ? `for “${runnerUp}”` : "against";
  return h("span.scale", h("span", against), h("span", `for “${answer}”`));
}
