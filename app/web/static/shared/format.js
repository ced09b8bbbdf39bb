// Numbers and times as people read them.

export const percent = (share) => `${Math.round(100 * share)}%`;

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** The time of day, with the date unless that is today. */
export function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? { second: "2-digit" } : { month: "short", day: "numeric" };
  return date.toLocaleString([], { hour: "numeric", minute: "2-digit", ...day });
}

export function duration(ms) {
  const minutes = Math.round(ms / 60_000);
  if (ms < 60_000) return `${Math.round(ms / 1000)} s`;
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}
