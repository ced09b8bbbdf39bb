// A span of time drawn as a strip of states, and the key to its colours.

import { colourOf } from "../shared/colours.js";
import { dot, h } from "../shared/dom.js";
import { duration, when } from "../shared/format.js";
import { showStretch } from "./change.js";
import { between } from "./stretches.js";

const OFF = "not running";
const COLUMNS = 500; // each is about as wide as the narrowest stretch is drawn
const FINGER_PX = 8; // how far from a brief stretch a tap may land

export const backgroundOf = (state, palette) =>
  state === null ? "var(--gap)" : colourOf(state, palette);

export function band(stretches, start, end, palette) {
  const share = (ms) => `${(100 * ms) / (end - start)}%`;
  const column = (time) => Math.floor((COLUMNS * (time - start)) / (end - start));
  // A state that flaps is drawn once for each column, and not thousands of times.
  const drawn = new Map();
  for (const part of between(stretches, start, end))
    drawn.set(`${column(part.from)} ${column(part.to)}`, part);
  const spans = [...drawn.values()].map(({ stretch, from, to }) =>
    h("span", {
      onmouseenter: ({ target }) => (target.title = `${stretch.state ?? OFF}, from ${when(from)}`),
      style: {
        left: share(from - start),
        width: share(to - from),
        background: backgroundOf(stretch.state, palette),
      },
    }),
  );
  return h(".band", { "aria-hidden": true }, spans);
}

/** A band on which a tap opens the stretch under the finger, or a brief one close beside it. */
export function tappableBand(stretches, start, end, palette) {
  const element = band(stretches, start, end, palette);
  element.classList.add("tappable");
  element.onclick = (event) => {
    const { left, width } = element.getBoundingClientRect();
    const timeAt = (x) => start + ((x - left) / width) * (end - start);
    const [time, reach] = [timeAt(event.x), timeAt(left + FINGER_PX) - start];
    const away = ({ from, to }) => Math.max(from - time, time - to, 0);
    const isWide = ({ stretch }) => stretch.to - stretch.from > 2 * reach;
    const near = between(stretches, time - reach, time + reach);
    const [nearest] = near.sort((a, b) => isWide(a) - isWide(b) || away(a) - away(b));
    if (nearest) showStretch(nearest.stretch);
  };
  return element;
}

/** Each state that occurs between the two times, as [state, its total time in words]. */
export function totalsOf(stretches, start, end) {
  const totals = new Map();
  for (const { stretch, from, to } of between(stretches, start, end))
    totals.set(stretch.state, (totals.get(stretch.state) ?? 0) + to - from);
  return [...totals].sort((a, b) => b[1] - a[1]).map(([state, ms]) => [state, duration(ms)]);
}

export const key = (totals, palette) =>
  h(
    "ul.key",
    totals.map(([state, time]) =>
      h("li", dot(backgroundOf(state, palette)), state ?? OFF, time && h("small", time)),
    ),
  );
