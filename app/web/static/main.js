// Shows the view that the address names, and feeds it each new status, as seen through the
// address's camera or else the recogniser's.
//
// A view is a function from (recogniser, more) to {element, update(status, recogniser)}. It may add
// `onKey(event)` for shortcuts, and `go(more)` to follow the address without being made anew.

import { showFrame } from "./frame.js";
import { journalView } from "./journal/view.js";
import { moveView } from "./move/view.js";
import { missingView, nothingToReviewView, noJournalView } from "./placeholders.js";
import { questionsView } from "./questions/view.js";
import { reviewView } from "./review/view.js";
import { route } from "./route.js";
import { setupView } from "./setup/view.js";
import { hasOverview, throughCamera } from "./shared/cameras.js";
import { connection, followStatus } from "./shared/connection.js";
import { ignoreStrayTaps } from "./shared/controls.js";
import { changeDetector, keepingFocus, linkTo } from "./shared/dom.js";
import { createView } from "./teach/create.js";
import { teachView } from "./teach/view.js";
import { teachUnusualView } from "./unusual/teach.js";
import { overviewView } from "./watch/overview.js";
import { watchView } from "./watch/view.js";

/** For each page, the view that suits the recogniser, if there is one. */
const PAGES = {
  watch: () => watchView,
  journal: (recogniser) => (recogniser ? journalView : noJournalView),
  teach: ({ teaching } = {}) =>
    teaching?.unusual ? teachUnusualView : teaching ? teachView : createView,
  new: () => createView,
  questions: (recogniser) => (recogniser?.teaching ? questionsView : nothingToReviewView),
  review: (recogniser) => (recogniser?.teaching ? reviewView : nothingToReviewView),
  setup: () => setupView,
  move: () => moveView,
};
// These stay as they are when recognisers come and go, and need some camera.
const GENERAL_VIEWS = [createView, moveView, overviewView, setupView];

const main = document.querySelector("main");
const [viewChanged, moreChanged] = [changeDetector(), changeDetector()];
let shown;

function firstPage(status) {
  if (!status.has_camera) return "#questions";
  const working = status.recognisers.find((each) => each.model);
  if (status.cameras.length > 1 || (working && hasOverview(status))) return "#watch";
  return working ? linkTo("watch", working.name) : "#teach";
}

function draw() {
  if (!connection.status) return showFrame();
  const { page, name, more, camera, recogniser } = route(connection.status.recognisers);
  if (!Object.hasOwn(PAGES, page)) return location.replace(firstPage(connection.status));
  const isOverview = page === "watch" && !name && hasOverview(connection.status);
  let view = isOverview ? overviewView : PAGES[page](recogniser);
  if (name && !recogniser) view = missingView;
  const isGeneral = GENERAL_VIEWS.includes(view);
  const anyCamera = isGeneral || !recogniser;
  const status = throughCamera(connection.status, camera ?? recogniser?.camera, anyCamera);
  const subject = !isGeneral && [recogniser?.id, recogniser?.name ?? name];
  const isAnother = viewChanged(view.name, subject);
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

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, select, dialog");
  if (!(isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey))
    shown?.onKey?.(event);
});
ignoreStrayTaps();
addEventListener("hashchange", draw);
followStatus(draw);
