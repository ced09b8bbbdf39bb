// Days in the browser's time zone. A day is a Date at its midnight; it may last 23 or 25 hours.

export const addDays = (day, days) =>
  new Date(day.getFullYear(), day.getMonth(), day.getDate() + days);

export const dayOf = (time) => addDays(new Date(time), 0);

/** "2027-01-02", as in an address or a date input. */
export const dayText = (day) =>
  [day.getFullYear(), day.getMonth() + 1, day.getDate()]
    .map((number) => String(number).padStart(2, "0"))
    .join("-");

/** The reverse of `dayText`; null for any other text. */
export function parseDay(text) {
  const day = new Date(`${text}T00:00`);
  return /^\d{4}-\d\d-\d\d$/.test(text) && !isNaN(day) ? day : null;
}

export const dayName = (day) =>
  day.toLocaleDateString([], { weekday: "short", month: "short", day: "numeric" });
