// A span of time drawn as a strip of states, and the key to its colours.

import { colourOf } from "../shared/colours.js";
import { dot, h } from "../shared/dom.js";
import { duration, when } from "../shared/format.js";

const OFF = "not running";

/** The journal's changes and gaps as {state, from, to} in milliseconds, cut to the span. */
export function stretchesOf({ changes, gaps }, start, end) {
  const stretch = (state, from, to) => ({
    state,
    from: Math.max(Date.parse(from), start),
    to: Math.min(Date.parse(to), end),
  });
  return [
    ...changes.map((change) => stretch(change.state, change.time, change.until)),
    ...gaps.map((gap) => stretch(null, gap.start, gap.end)),
  ].filter(({ from, to }) => from <= to && from < end);
}

export const backgroundOf = (state, classes) =>
  state === null ? "var(--gap)" : colourOf(state, classes);

export function band(stretches, start, end, classes) {
  const share = (ms) => `${(100 * ms) / (end - start)}%`;
  const spans = stretches.map(({ state, from, to }) =>
    h("span", {
      title: `${state ?? OFF}, from ${when(from)}`,
      style: {
        left: share(from - start),
        width: share(to - from),
        background: backgroundOf(state, classes),
      },
    }),
  );
  return h(".band", { "aria-hidden": true }, spans);
}

/** Each state that occurs, with its colour and, if `timed`, its total time. */
export function key(stretches, classes, { timed = true } = {}) {
  const totals = new Map();
  for (const { state, from, to } of stretches)
    totals.set(state, (totals.get(state) ?? 0) + to - from);
  const entries = [...totals]
    .sort((a, b) => b[1] - a[1])
    .map(([state, ms]) =>
      h("li", dot(backgroundOf(state, classes)), state ?? OFF, timed && h("small", duration(ms))),
    );
  return h("ul.key", entries);
}
