// The newest changes and gaps as a list. A line that stays the same is never drawn again.

import { path } from "../shared/api.js";
import { dot, h, keyedList } from "../shared/dom.js";
import { when } from "../shared/format.js";
import { image } from "../shared/loading.js";
import { backgroundOf } from "./band.js";
import { showStretch } from "./change.js";
import { gapInWords, regionOf } from "./stretches.js";

/** All that a stretch's line shows. */
const lookOf = (stretch, palette) => ({
  picture: stretch.has_picture && path`journal/${stretch.id}/thumbnail.jpg`,
  colour: backgroundOf(stretch.state, palette),
  region: stretch.regions?.join(", ") ?? regionOf(stretch),
  text: stretch.state ?? gapInWords(stretch),
  corrected: stretch.corrected,
  time: when(stretch.from),
  from: stretch.from,
});

/** Regions that were off together share one gap, which names them unless it is of all of them. */
function withSharedGaps(stretches) {
  const regionCount = new Set(stretches.map(regionOf)).size;
  const gaps = new Map();
  for (const gap of stretches.filter(({ state }) => state === null)) {
    const key = `${gap.from} ${gap.to}`;
    if (!gaps.has(key)) gaps.set(key, { ...gap, regions: [] });
    gaps.get(key).regions.push(regionOf(gap));
  }
  for (const gap of gaps.values()) if (gap.regions.length === regionCount) gap.regions = [];
  const changes = stretches.filter(({ state }) => state !== null);
  return [...gaps.values(), ...changes].sort((a, b) => a.from - b.from);
}

/** Its `use(stretches)` returns how many lines they make, and `show(palette, most)` draws them. */
export function lineList() {
  let stretches, shown;
  const list = keyedList("ul.lines.changes", (look) => {
    const { picture, colour, region, text, corrected, time } = JSON.parse(look);
    const line = h(
      shown.get(look).state === null ? "button.change.gap" : "button.change",
      { onclick: () => showStretch(shown.get(look)) },
      picture ? image({ src: picture, loading: "lazy" }) : h("span.no-picture"),
      dot(colour),
      h(
        "span.grow",
        region && h("b", `${region}: `),
        text,
        corrected && h("small", ` filed as ${corrected}`),
      ),
      h("small", time),
    );
    return h("li", line);
  });
  return {
    element: list,
    use: (all) => (stretches = withSharedGaps(all)).length,
    show(palette, most) {
      const newest = stretches.slice(-most).reverse();
      shown = new Map(newest.map((each) => [JSON.stringify(lookOf(each, palette)), each]));
      list.show([...shown.keys()]);
    },
  };
}
