// The changes and gaps of a span as a list, newest first.

import { path } from "../shared/api.js";
import { colourOf } from "../shared/colours.js";
import { dot, h } from "../shared/dom.js";
import { duration, when } from "../shared/format.js";
import { image } from "../shared/loading.js";
import { backgroundOf } from "./band.js";
import { showChange } from "./change.js";

function changeLine(change, classes) {
  const { id, state, corrected, time, has_picture } = change;
  const region = change.model.split("/")[1];
  const src = path`journal/${id}/thumbnail.jpg`;
  return h(
    "button.change",
    { onclick: () => showChange(change) },
    has_picture ? image({ src, loading: "lazy" }) : h("span.no-picture"),
    dot(colourOf(state, classes)),
    h(
      "span.grow",
      region && h("b", `${region}: `),
      state,
      corrected && h("small", ` filed as ${corrected}`),
    ),
    h("small", when(time)),
  );
}

function gapLine({ start, end }) {
  const text = `Not running for ${duration(Date.parse(end) - Date.parse(start))}`;
  const parts = [dot(backgroundOf(null)), h("span.grow", text), h("small", when(start))];
  return h(".change.gap", h("span.no-picture"), parts);
}

export function newestLines({ changes, gaps }, classes, limit) {
  // The changes keep the journal's order, which is right even where a clock was wrong.
  const lines = [];
  const [changesLeft, gapsLeft] = [[...changes], [...gaps]];
  while (lines.length < limit && changesLeft.length + gapsLeft.length > 0) {
    const [change, gap] = [changesLeft.at(-1), gapsLeft.at(-1)];
    const gapIsNewer = gap && (!change || Date.parse(gap.start) >= Date.parse(change.time));
    lines.push(
      h("li", gapIsNewer ? gapLine(gapsLeft.pop()) : changeLine(changesLeft.pop(), classes)),
    );
  }
  return h("ul.lines.changes", lines);
}
