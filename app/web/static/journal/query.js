const REFRESH_MS = 60_000; // the current state's stretch grows even when nothing changes

/** The query that picks a recogniser's journal between two Dates. */
export const spanQuery = (recogniser, start, end) =>
  new URLSearchParams({ recogniser, start: start.toISOString(), end: end.toISOString() });

/** A value that changes whenever the journal should be loaded again. */
export const journalVersion = (status, recogniser) => [
  status.last_change,
  recogniser.teaching?.edits, // filing a picture as an example marks its change
  Math.floor(Date.parse(status.time) / REFRESH_MS),
];
