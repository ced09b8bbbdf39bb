// The journal of one day, or of the week that ends on it: #journal/NAME/week 2027-01-02.
// A region's name may follow the date. Without one, a recogniser of regions shows them all.

import { connection } from "../shared/connection.js";
import { button } from "../shared/controls.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { band, key, stretchesOf } from "./band.js";
import { addDays, dayName, dayOf, dayText, parseDay } from "./calendar.js";
import { newestLines } from "./lines.js";
import { journalVersion, spanQuery } from "./query.js";

const DAYS = { day: 1, week: 7 };
const LINES_AT_A_TIME = 50;
const HOURS_MARKED = ["0:00", "6:00", "12:00", "18:00", "24:00"];

const today = () => dayOf(connection.status.time); // the camera's clock stamps the journal

function spanChooser(linkToSpan, span, lastDay) {
  const spanLink = (other, text) =>
    h("a.button.chip", { href: linkToSpan(other, lastDay), "aria-current": other === span }, text);
  const step = (direction, label, arrow) => {
    const href = linkToSpan(span, addDays(lastDay, direction * DAYS[span]));
    return h("a.button", { href, "aria-label": label }, arrow);
  };
  const date = h("input", { type: "date", value: dayText(lastDay), "aria-label": "Date" });
  date.onchange = () => {
    const day = parseDay(date.value);
    if (day) location.hash = linkToSpan(span, day);
  };
  const todayLink = h("a.button.chip", { href: linkToSpan(span, today()) }, "Today");
  todayLink.onclick = () => {
    todayLink.href = linkToSpan(span, today()); // the page may have been open since yesterday
  };
  return h(
    ".row",
    h(".chips.grow", spanLink("day", "Day"), spanLink("week", "Week"), todayLink),
    h(".stepper", step(-1, "Earlier", "‹"), date, step(1, "Later", "›")),
  );
}

export function journalView({ name }, more = "") {
  const [asked, date, ...words] = more.split(" ");
  const region = words.join(" ");
  const span = Object.hasOwn(DAYS, asked) ? asked : "day";
  const lastDay = parseDay(date) ?? today();
  const days = Array.from({ length: DAYS[span] }, (_, back) => addDays(lastDay, -back)).reverse();
  const [start, end] = [days[0], addDays(lastDay, 1)];
  const query = spanQuery(region ? `${name}/${region}` : name, start, end);
  const linkToSpan = (other, day, part = region) =>
    linkTo("journal", name, `${other} ${dayText(day)} ${part}`.trim());
  let journal,
    classes = [],
    regions = [],
    limit = LINES_AT_A_TIME;

  function dayRow(day) {
    const [from, to] = [+day, +addDays(day, 1)];
    const strip = band(stretchesOf(journal, from, to), from, to, classes);
    if (span === "day") return strip;
    return h("a.day", { href: linkToSpan("day", day) }, h("small", dayName(day)), strip);
  }
  const marks = (texts) =>
    h(
      ".hours",
      texts.map((text) => h("small", text)),
    );
  const byTime = () =>
    h(
      `.stack.by-${span}`,
      days.map(dayRow),
      marks(HOURS_MARKED),
      key(stretchesOf(journal, +start, +end), classes),
    );
  function regionRow(part) {
    const changes = journal.changes.filter(({ model }) => model === `${name}/${part}`);
    const strip = band(stretchesOf({ ...journal, changes }, +start, +end), +start, +end, classes);
    return h("a.day.of-region", { href: linkToSpan(span, lastDay, part) }, h("small", part), strip);
  }
  function byRegion(parts) {
    const stretches = stretchesOf(journal, +start, +end);
    return h(
      ".stack.by-region",
      parts.map(regionRow),
      marks(span === "day" ? HOURS_MARKED : [start, lastDay].map(dayName)),
      key(stretches, classes, { timed: false }),
    );
  }
  const overview = slot("", () => {
    // A region that was removed still has its past.
    const past = journal.changes.map(({ model }) => model.split("/")[1]).filter(Boolean);
    const parts = region ? [] : [...new Set([...regions, ...past])];
    return parts.length ? byRegion(parts) : byTime();
  });
  const list = slot(".stack", () => {
    const total = journal.changes.length + journal.gaps.length;
    return [
      newestLines(journal, classes, limit),
      !total && h("p.nothing", `Nothing was recorded in this ${span}.`),
      total > limit && button("Show more", showMore),
      journal.truncated && h("small", "There were too many changes to show. The CSV has them all."),
    ];
  });
  function showMore() {
    limit += LINES_AT_A_TIME;
    draw();
  }
  function draw() {
    overview.show(journal, classes, regions);
    list.show(journal, classes, limit);
  }
  const loading = loader((loaded) => {
    journal = { ...loaded, gaps: loaded.gaps.filter((gap) => gap.time) };
    draw();
  });

  const download = h("a.button", { href: `api/journal.csv?${query}` }, "Download as CSV");
  const all = h("a", { href: linkToSpan(span, lastDay, "") }, "All regions");
  const heading = region && h(".row", h("h2.grow", `Region ${region}`), all);
  const element = h(
    ".stack.narrow",
    card(null, heading, spanChooser(linkToSpan, span, lastDay), overview),
    card(null, h(".row", h("h2.grow.live-heading", "Changes"), download), loading, list),
  );
  function update(status, recogniser) {
    classes = recogniser.model?.classes ?? [];
    regions = recogniser.regions.map((each) => each.name);
    loading.load(`api/journal?${query}`, journalVersion(status, recogniser));
  }
  return { element, update };
}
