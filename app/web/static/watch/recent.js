// The last hours of the journal, beside the live pictures.

import { band, key, stretchesOf } from "../journal/band.js";
import { addDays, dayOf } from "../journal/calendar.js";
import { newestLines } from "../journal/lines.js";
import { journalVersion, spanQuery } from "../journal/query.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { when } from "../shared/format.js";
import { loader } from "../shared/loading.js";

const CHANGES_LISTED = 4;
const CHANGES_DRAWN = 40;

function drawRecent(journal, classes, now, earliest) {
  const changes = journal.changes.slice(-CHANGES_DRAWN);
  if (!changes.length) return h("small", "No change of state since yesterday.");
  const start = Math.max(Date.parse(changes[0].time), earliest);
  const end = Math.max(Date.parse(now), Date.parse(journal.now));
  // The last state was in force when the journal was loaded, and lasts until the next change.
  if (Date.parse(changes.at(-1).until) >= Date.parse(journal.now))
    changes.push({ ...changes.pop(), until: new Date(end).toISOString() });
  const stretches = stretchesOf({ changes, gaps: journal.gaps }, start, end);
  return [
    h(".live", band(stretches, start, end, classes)),
    h(".hours", h("small", when(start)), h("small", when(end))),
    key(stretches, classes),
  ];
}

export function recentChanges(name) {
  const strip = slot(".stack", drawRecent);
  const lines = slot("", newestLines);
  let journal, classes, now, yesterday;
  function draw() {
    if (!strip.hidden) strip.show(journal, classes, now, +yesterday);
    lines.show(journal, classes, CHANGES_LISTED);
  }
  const loading = loader((loaded) => {
    journal = { ...loaded, gaps: loaded.gaps.filter((gap) => gap.time) };
    draw();
  });
  const link = h("a", { href: linkTo("journal", name) }, "Open the journal");
  const element = card(null, h(".row", h("h2.grow", "Lately"), link), loading, strip, lines);
  element.show = (status, recogniser) => {
    classes = recogniser?.model?.classes;
    element.hidden = !classes;
    if (!classes) return;
    strip.hidden = recogniser.regions.length > 0; // their states would lie over each other
    [now, yesterday] = [status.time, addDays(dayOf(status.time), -1)];
    const query = spanQuery(name, yesterday, addDays(yesterday, 2));
    loading.load(`api/journal?${query}`, journalVersion(status, recogniser));
    if (journal) draw();
  };
  return element;
}
