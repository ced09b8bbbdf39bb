// The last hours of the journal, beside the live pictures.

import { key, tappableBand, totalsOf } from "../journal/band.js";
import { addDays, dayOf } from "../journal/calendar.js";
import { lineList } from "../journal/lines.js";
import { journalVersion, now, spanQuery, stretchesOf } from "../journal/stretches.js";
import { card, changeDetector, h, linkTo, slot } from "../shared/dom.js";
import { when } from "../shared/format.js";
import { loader } from "../shared/loading.js";

const LISTED = 4;
const DRAWN = 40;

export function recentChanges(name) {
  let stretches, palette, regions, url;
  /** From yesterday on, but no further back than is drawn: a state may flap all day. */
  const earliest = () => Math.max(stretches?.at(-DRAWN)?.from ?? 0, addDays(dayOf(now()), -1));
  const strip = slot(".stack", (start, end) => [
    h(".live", tappableBand(stretches, start, end, palette)),
    h(".hours", h("small", when(start)), h("small", when(end))),
    key(totalsOf(stretches, start, end), palette),
  ]);
  const lines = lineList();
  function draw() {
    const start = Math.max(stretches.find(({ state }) => state !== null)?.from, earliest());
    if (start && !strip.hidden) strip.show(start, Math.max(now(), start + 1), stretches.at(-1));
    lines.show(palette, LISTED);
  }
  const loading = loader((journal) => {
    const isWatched = ({ model }) => model === name || regions.includes(model);
    stretches = stretchesOf(journal).filter((each) => each.time && isWatched(each));
    lines.use(stretches);
    draw();
  });
  const link = h("a", { href: linkTo("journal", name) }, "Open the journal");
  const heading = h(".row", h("h2.grow", "Lately"), link);
  const element = card(null, heading, loading, strip, lines.element);
  const changed = changeDetector();
  element.show = (status, recogniser) => {
    element.hidden = !recogniser?.model;
    if (element.hidden) return;
    palette = recogniser.palette;
    regions = recogniser.regions.map((region) => `${name}/${region.name}`);
    strip.hidden = regions.length > 0; // their states would lie over each other
    const version = journalVersion(status, recogniser);
    if (changed(version))
      url = `api/journal?${spanQuery(name, earliest(), addDays(dayOf(now()), 1))}`;
    loading.load(url, version);
    if (stretches) draw();
  };
  return element;
}
