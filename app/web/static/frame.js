// What surrounds every view: the tabs, the choice of recogniser, and notices.

import { UNREACHABLE } from "./shared/api.js";
import { leftOverLabel } from "./shared/camera.js";
import { cameraLink, hasOverview } from "./shared/cameras.js";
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
  const options = chosen ? names : [["", "Choose…"], ...names];
  return [
    names.length > 1
      ? select(options, { value: chosen ?? "", ariaLabel: "Recogniser", onchange })
      : h("span.chosen", chosen),
    h("a.button", { href: "#new", "aria-label": "New recogniser" }, "+ New"),
  ];
});

// These stay until they are mended, so they stand above the view.
const faults = slot("", (rigFault, problems, warnings, setUp) => [
  rigFault &&
    h(
      "p.notice.bad",
      inPlainWords(rigFault),
      " ",
      setUp && h("a", { href: setUp }, "Go to Set up"),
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
function markStale(lastSeen, status) {
  const { lost } = connection;
  const { classList, style } = document.body;
  classList.toggle("stale", lost);
  style.setProperty("--last-seen", JSON.stringify(lastSeen));
  const leftOver = status && leftOverLabel(status);
  classList.toggle("old-picture", Boolean(lost || leftOver));
  style.setProperty("--picture-label", JSON.stringify(leftOver || lastSeen));
}

function showTabs(current, status, recogniser) {
  for (const link of document.querySelectorAll("nav a")) {
    const toOverview = link.dataset.view === "watch" && hasOverview(status);
    link.href = linkTo(link.dataset.view, !toOverview && recogniser?.name);
    link.ariaCurrent = link.dataset.view === current ? "page" : null;
  }
  const waiting = recogniser?.teaching?.inbox;
  const badge = document.getElementById("waiting");
  badge.hidden = !waiting;
  badge.textContent = waiting > LARGEST_BADGE ? `${LARGEST_BADGE}+` : waiting;
}

/** `status` is seen through the view's camera. The overview tells of each camera by itself. */
export function showFrame(page, status, recogniser, isOverview) {
  const { lost, heardAt } = connection;
  const lastSeen = heardAt ? `Last seen at ${when(heardAt)}` : "";
  const focused = isOverview ? null : status;
  markStale(lastSeen, focused);
  passing.show(lost, lost && lastSeen && `${lastSeen}.`, focused?.rig.activity);
  if (!status) return;
  document.body.classList.toggle("no-camera", !status.has_camera);
  const tab = page === "new" ? "teach" : page;
  const names = status.recognisers.map((each) => each.name);
  const { message, notices = [] } = focused?.rig ?? {};
  const setUp = tab !== "setup" && cameraLink("setup", status.camera);
  faults.show(message, status.problems, notices, setUp);
  picker.show(names, isOverview ? null : recogniser?.name, tab);
  showTabs(tab === "questions" && status.has_camera ? "review" : tab, status, recogniser);
  // A hidden tab hears no news.
  const state = !lost && !document.hidden && !isOverview && status.has_camera && recogniser?.state;
  document.title = state ? `${state} · ${recogniser.name}` : "nirscene";
}
