// The journal of one day, or of the week that ends on it: #journal/NAME/week 2027-01-02.
// With "today" or no date, it moves on at midnight. A region's name may follow the date. Without
// one, a recogniser of regions shows them all.

import { button, downloadLink } from "../shared/controls.js";
import { card, changeDetector, h, linkTo, slot } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { band, key, tappableBand, totalsOf } from "./band.js";
import { addDays, dayName, dayOf, dayText, parseDay } from "./calendar.js";
import { DAYS, spanChooser } from "./chooser.js";
import { lineList } from "./lines.js";
import { journalVersion, now, regionOf, spanQuery, stretchesOf } from "./stretches.js";

const LINES_AT_A_TIME = 50;
const HOURS_MARKED = ["0:00", "6:00", "12:00", "18:00", "24:00"];
const TOO_MANY = "There are too many changes, so only the newest are shown. The CSV has them all.";

const marks = (texts) =>
  h(
    ".hours",
    texts.map((text) => h("small", text)),
  );

/** What the end of an address asks for. */
function choiceIn(address = "") {
  const [asked, date, ...words] = address.split(" ");
  const span = Object.hasOwn(DAYS, asked) ? asked : "day";
  const lastDay = parseDay(date) ?? dayOf(now());
  const days = Array.from({ length: DAYS[span] }, (_, back) => addDays(lastDay, -back)).reverse();
  const [start, end] = [+days[0], +addDays(lastDay, 1)];
  return { span, lastDay, days, start, end, region: words.join(" ") };
}

export function journalView({ name }, address) {
  let choice, journal, stretches, parts, lineCount, limit, palette, regions;
  let loads = 0;

  function linkToSpan(span, day, region = choice.region) {
    const date = !day || +day === +dayOf(now()) ? "today" : dayText(day);
    return linkTo("journal", name, `${span} ${date} ${region}`.trim());
  }
  function byTime({ span, days, start, end }) {
    const dayRow = (day) =>
      h(
        "a.day",
        { href: linkToSpan("day", day) },
        h("small", dayName(day)),
        band(stretches, +day, +addDays(day, 1), palette),
      );
    const bands = span === "day" ? tappableBand(stretches, start, end, palette) : days.map(dayRow);
    return h(`.stack.by-${span}`, bands, marks(HOURS_MARKED));
  }
  function byRegion({ span, days, lastDay, start, end }) {
    const own = new Map(parts.map((part) => [part, []]));
    for (const stretch of stretches) own.get(regionOf(stretch))?.push(stretch);
    const regionRow = (part) =>
      h(
        "a.day.of-region",
        { href: linkToSpan(span, lastDay, part) },
        h("small", part),
        band(own.get(part), start, end, palette),
      );
    const times = span === "day" ? HOURS_MARKED : [days[0], lastDay].map(dayName);
    return h(".stack.by-region", parts.map(regionRow), marks(times));
  }

  const heading = slot(".row", (region, href) => [
    h("h2.grow", `Region ${region}`),
    h("a", { href }, "All regions"),
  ]);
  const chooser = spanChooser(linkToSpan);
  const bands = slot("", () => (parts.length ? byRegion(choice) : byTime(choice)));
  const colours = slot("", key);
  const download = downloadLink("Download as CSV", "");
  const lines = lineList();
  const more = button("Show more", () => {
    limit += LINES_AT_A_TIME;
    draw();
  });
  const remark = h("small");
  const loading = loader((loaded) => {
    journal = loaded;
    // A region that was removed still has its past.
    const past = journal.changes.map(regionOf).filter(Boolean);
    parts = choice.region ? [] : [...new Set([...regions, ...past])];
    stretches = stretchesOf(journal).filter(
      (each) => choice.region || !regionOf(each) || parts.includes(regionOf(each)),
    );
    lineCount = lines.use(stretches);
    loads += 1;
    draw();
  });
  const overview = h(".stack", bands, colours);
  const list = h(".stack", remark, lines.element, more);

  function draw() {
    for (const part of [overview, list]) part.classList.toggle("outdated", !journal);
    if (!journal) return;
    const totals = totalsOf(stretches, choice.start, choice.end);
    bands.show(loads, palette);
    colours.show(parts.length ? totals.map(([state]) => [state]).sort() : totals, palette);
    lines.show(palette, limit);
    more.hidden = lineCount <= limit;
    const nothing = !journal.changes.length && `Nothing was recorded in this ${choice.span}.`;
    remark.textContent = nothing || TOO_MANY;
    remark.hidden = !(nothing || journal.truncated);
  }

  const choiceChanged = changeDetector();
  function update(status, recogniser) {
    palette = recogniser.palette;
    regions = recogniser.regions.map((each) => each.name);
    choice = choiceIn(address);
    const { span, lastDay, start, end, region } = choice;
    const query = spanQuery(region ? `${name}/${region}` : name, start, end);
    if (choiceChanged(choice)) {
      [journal, limit] = [null, LINES_AT_A_TIME];
      heading.hidden = !region;
      heading.show(region, linkToSpan(span, lastDay, ""));
      chooser.show(span, lastDay);
      download.href = `api/journal.csv?${query}`;
    }
    loading.load(`api/journal?${query}`, [journalVersion(status, recogniser), regions]);
    draw();
  }

  heading.hidden = more.hidden = true;
  const element = h(
    ".stack.narrow",
    card(null, heading, chooser, overview),
    card(null, h(".row", h("h2.grow.live-heading", "Changes"), download), loading, list),
  );
  return { element, update, go: (other) => (address = other) };
}
