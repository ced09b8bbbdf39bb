// The journal as the page keeps it: a list of stretches of time, each a state or a gap.
// A stretch is a change or a gap from the API, with `from` and `to` in milliseconds. A gap's
// `state` is null. The stretch that is still going on has no end: its `to` is Infinity.

import { connection } from "../shared/connection.js";
import { duration } from "../shared/format.js";

const SHORTEST_GAP_MS = 1000; // renaming a recogniser, say, leaves a shorter one

/** By the service's clock, which stamps the journal. */
export const now = () => Date.parse(connection.status.time);

/** The query that picks a recogniser's journal between two times. */
export const spanQuery = (recogniser, start, end) =>
  new URLSearchParams({
    recogniser,
    start: new Date(start).toISOString(),
    end: new Date(end).toISOString(),
  });

/** A value that changes whenever the journal should be loaded again. */
export const journalVersion = (status, recogniser) => [
  status.last_change,
  recogniser.teaching?.edits, // filing a picture as an example marks its change
  Math.floor(now() / 60_000), // a gap begins without any change
];

/** An answer of the API as stretches, oldest first. */
export function stretchesOf(journal) {
  const stretch = (row) => ({
    state: null,
    ...row,
    from: Date.parse(row.time ?? row.start),
    to: row.until === journal.now ? Infinity : Date.parse(row.until),
  });
  const gaps = journal.gaps.map(stretch).filter(({ from, to }) => to - from >= SHORTEST_GAP_MS);
  return [...gaps, ...journal.changes.map(stretch)].sort((a, b) => a.from - b.from);
}

/** The parts of `stretches` that lie between two times, as {stretch, from, to}. */
export function between(stretches, start, end) {
  const present = now();
  return stretches
    .filter(({ from, to }) => from < end && to > start)
    .map((stretch) => ({
      stretch,
      from: Math.max(stretch.from, start),
      to: Math.min(stretch.to === Infinity ? Math.max(present, stretch.from) : stretch.to, end),
    }))
    .filter(({ from, to }) => from <= to);
}

/** "for 5 min", or "for 5 min so far". A new state's seconds would be out of date at once. */
export function lengthInWords({ from, to }) {
  if (to !== Infinity) return `for ${duration(to - from)}`;
  return `for ${now() - from < 5000 ? "a moment" : duration(now() - from)} so far`;
}

export const gapInWords = (gap) =>
  gap.time ? `Not running ${lengthInWords(gap)}` : "Not yet running";

export const regionOf = ({ model }) => model.split("/")[1];
