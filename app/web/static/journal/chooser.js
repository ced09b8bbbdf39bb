// The controls that choose a day or a week. They last, so that typing and focus do too.

import { h } from "../shared/dom.js";
import { addDays, dayText, parseDay } from "./calendar.js";

export const DAYS = { day: 1, week: 7 };

/** `linkToSpan(span, lastDay)` makes an address; without a day it is today's, whenever that is. */
export function spanChooser(linkToSpan) {
  const chip = (text) => h("a.button.chip", text);
  const step = (label, arrow) => h("a.button", { "aria-label": label }, arrow);
  const [chips, todayLink] = [{ day: chip("Day"), week: chip("Week") }, chip("Today")];
  const [earlier, later] = [step("Earlier", "‹"), step("Later", "›")];
  const years = { min: "1970-01-01", max: "9998-12-31" };
  const date = h("input", { type: "date", ...years, "aria-label": "Date" });
  let shownSpan, shownDate, typed;
  date.onchange = () => {
    if (!date.value || !date.validity.valid) return; // a year passes through 0002, 0020 and 0202
    typed = date.value;
    location.replace(linkToSpan(shownSpan, parseDay(typed)));
  };
  date.onblur = () => (date.value = shownDate);
  const element = h(
    ".row",
    h(".chips.grow", chips.day, chips.week, todayLink),
    h(".stepper", earlier, date, later),
  );
  element.show = (span, lastDay) => {
    for (const [other, link] of Object.entries(chips))
      Object.assign(link, { href: linkToSpan(other, lastDay), ariaCurrent: other === span });
    todayLink.href = linkToSpan(span);
    earlier.href = linkToSpan(span, addDays(lastDay, -DAYS[span]));
    later.href = linkToSpan(span, addDays(lastDay, DAYS[span]));
    [shownSpan, shownDate] = [span, dayText(lastDay)];
    if (shownDate !== typed) date.value = shownDate;
    typed = null;
  };
  return element;
}
