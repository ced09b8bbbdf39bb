// What surrounds every view: the tabs, the choice of recogniser, and notices.

import { UNREACHABLE } from "./shared/api.js";
import { connection } from "./shared/connection.js";
import { select } from "./shared/controls.js";
import { h, linkTo, slot } from "./shared/dom.js";
import { when } from "./shared/format.js";
import { inPlainWords } from "./shared/wording.js";

const LARGEST_BADGE = 99;

const picker = slot("", (names, chosen, tab) => {
  if (!names.length) return null;
  const onchange = (event) => {
    location.hash = linkTo(tab, event.target.value);
  };
  const options = names.map((name) => [name, name]);
  if (!chosen) options.unshift(["", "Choose…"]);
  return [
    names.length > 1
      ? select(options, { value: chosen ?? "", ariaLabel: "Recogniser", onchange })
      : h("span.chosen", chosen),
    h("a.button", { href: "#new", "aria-label": "New recogniser" }, "+ New"),
  ];
});

// These stay until they are mended, so they stand above the view.
const faults = slot("", (rigFault, problems, warnings, tab) => [
  rigFault &&
    h(
      "p.notice.bad",
      inPlainWords(rigFault),
      " ",
      tab !== "setup" && h("a", { href: "#setup" }, "Go to Set up"),
    ),
  problems.map((problem) => h("p.notice.bad", inPlainWords(problem))),
  warnings.map(({ message }) => h("p.notice", inPlainWords(message))),
]);

// These come and go, so they float: always in sight, and moving no control.
const passing = slot("", (lost, lastSeen, activity) => {
  if (lost) return h("p.notice.bad", h("b", lastSeen), ` ${UNREACHABLE} Trying again…`);
  return activity && h("p.notice", `The camera is ${activity}. Recognition waits for that.`);
});

document.getElementById("picker").append(picker);
document.getElementById("notices").append(faults);
document.getElementById("floating").append(passing);

/** While the connection is lost, the stylesheet greys whatever is live and labels it. */
function markStale(lastSeen) {
  const { lost, status } = connection;
  const { classList, style } = document.body;
  classList.toggle("stale", lost);
  style.setProperty("--last-seen", JSON.stringify(lastSeen));
  // A faulty camera leaves its last picture standing, perhaps for days.
  const leftOver = status?.reading && !status.rig.ok && `Taken at ${when(status.reading.time)}`;
  classList.toggle("old-picture", Boolean(lost || leftOver));
  style.setProperty("--picture-label", JSON.stringify(leftOver || lastSeen));
}

function showTabs(current, recogniser) {
  for (const link of document.querySelectorAll("nav a")) {
    link.href = linkTo(link.dataset.view, recogniser?.name);
    link.ariaCurrent = link.dataset.view === current ? "page" : null;
  }
  const waiting = recogniser?.teaching?.inbox;
  const badge = document.getElementById("waiting");
  badge.hidden = !waiting;
  badge.textContent = waiting > LARGEST_BADGE ? `${LARGEST_BADGE}+` : waiting;
}

export function showFrame(page, recogniser) {
  const { status, lost, heardAt } = connection;
  const lastSeen = heardAt ? `Last seen at ${when(heardAt)}` : "";
  markStale(lastSeen);
  passing.show(lost, lost && lastSeen && `${lastSeen}.`, status?.rig.activity);
  if (!status) return;
  const tab = page === "new" ? "teach" : page;
  const names = status.recognisers.map((each) => each.name);
  const { ok, message, notices } = status.rig;
  faults.show(!ok && message, status.problems, notices, tab);
  picker.show(names, recogniser?.name, tab);
  showTabs(tab, recogniser);
  const state = !lost && !document.hidden && recogniser?.state; // a hidden tab hears no news
  document.title = state ? `${state} · ${recogniser.name}` : "nirscene";
}
