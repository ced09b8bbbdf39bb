// The scale that goes under an evidence map.

import { h } from "./dom.js";

/** A model of one class has no runner-up. */
export function evidenceScale(answer, runnerUp) {
  const against = runnerUp ? `for “${runnerUp}”` : "against";
  return h("span.scale", h("span", against), h("span", `for “${answer}”`));
}
