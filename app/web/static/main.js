// Shows the view that the address names, #page/recogniser/more?camera=NAME, and feeds it each new
// status, as seen through that camera or else the recogniser's.
// A view is a function from (recogniser, more) to {element, update(status, recogniser)}.

import { showFrame } from "./frame.js";
import { journalView } from "./journal/view.js";
import { moveView } from "./move/view.js";
import { missingView, nothingToReviewView, noJournalView } from "./placeholders.js";
import { questionsView } from "./questions/view.js";
import { reviewView } from "./review/view.js";
import { setupView } from "./setup/view.js";
import { hasOverview, throughCamera } from "./shared/cameras.js";
import { connection, followStatus } from "./shared/connection.js";
import { ignoreStrayTaps } from "./shared/controls.js";
import { changeDetector, keepingFocus, linkTo } from "./shared/dom.js";
import { createView } from "./teach/create.js";
import { teachRegionsView, teachView } from "./teach/view.js";
import { teachUnusualView } from "./unusual/teach.js";
import { overviewView } from "./watch/overview.js";
import { watchView } from "./watch/view.js";

/** For each page, the view that suits the recogniser, if there is one. */
const PAGES = {
  watch: () => watchView,
  journal: (recogniser) => (recogniser ? journalView : noJournalView),
  teach: ({ teaching } = {}) => {
    if (!teaching) return createView;
    return teaching.unusual ? teachUnusualView : teaching.regions ? teachRegionsView : teachView;
  },
  new: () => createView,
  questions: (recogniser) => (recogniser?.teaching ? questionsView : nothingToReviewView),
  review: (recogniser) => (recogniser?.teaching ? reviewView : nothingToReviewView),
  setup: () => setupView,
  move: () => moveView,
};

const main = document.querySelector("main");
const [viewChanged, moreChanged] = [changeDetector(), changeDetector()];
let shown, lastName;

function route() {
  const [steps, query] = location.hash.slice(1).split("?");
  try {
    const [page, name, more] = steps.split("/").map(decodeURIComponent);
    return { page, name, more, camera: new URLSearchParams(query).get("camera") };
  } catch {
    return {}; // a malformed address opens the first page
  }
}

function firstPage(status) {
  if (!status.has_camera) return "#questions";
  const working = status.recognisers.find((each) => each.model);
  if (status.cameras.length > 1 || (working && hasOverview(status))) return "#watch";
  return working ? linkTo("watch", working.name) : "#teach";
}

function draw() {
  const { page, name, more, camera } = route();
  if (!connection.status) return showFrame(page);
  if (!Object.hasOwn(PAGES, page)) return location.replace(firstPage(connection.status));
  const { recognisers } = connection.status;
  const named = (wanted) => recognisers.find((each) => each.name === wanted?.normalize());
  const recogniser = name ? named(name) : (named(lastName) ?? recognisers[0]);
  const isOverview = page === "watch" && !name && hasOverview(connection.status);
  let view = isOverview ? overviewView : PAGES[page](recogniser);
  if (name && !recogniser) view = missingView;
  // Set up and the form for a new recogniser need some camera, even if the recogniser has none.
  const anyCamera = !recogniser || view === setupView || view === createView;
  const status = throughCamera(connection.status, camera ?? recogniser?.camera, anyCamera);
  lastName = recogniser?.name;
  const isAnother = viewChanged(view.name, recogniser?.name ?? name, view === setupView && status.camera);
  const hasMoved = moreChanged(more);
  keepingFocus(main, () => {
    if (isAnother || (hasMoved && !shown.go)) {
      shown = view(recogniser ?? { name }, more);
      main.replaceChildren(shown.element);
      scrollTo(0, 0);
    } else if (hasMoved) shown.go(more);
    if (!document.hidden) shown.update(status, recogniser);
  });
  showFrame(page, status, recogniser, isOverview);
}

ignoreStrayTaps();
addEventListener("hashchange", draw);
followStatus(draw);
