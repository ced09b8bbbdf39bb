// Shows the view that the address names, #page/recogniser/more?camera=NAME, and feeds it each new
// status, as seen through that camera or else the recogniser's.
//
// A view is a function from (recogniser, more) to {element, update(status, recogniser)}. It may add
// `onKey(event)` for shortcuts, and `go(more)` to follow the address without being made anew.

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
import { classIdAt, placeOf } from "./shared/examples.js";
import { createView } from "./teach/create.js";
import { teachView } from "./teach/view.js";
import { teachUnusualView } from "./unusual/teach.js";
import { overviewView } from "./watch/overview.js";
import { watchView } from "./watch/view.js";

/** For each page, the view that suits the recogniser, if there is one. */
const PAGES = {
  watch: () => watchView,
  journal: (recogniser) => (recogniser ? journalView : noJournalView),
  teach: ({ teaching } = {}) => {
    if (!teaching) return createView;
    return teaching.unusual ? teachUnusualView : teachView;
  },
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
let shown, lastId;

function readAddress() {
  const [steps, query] = location.hash.slice(1).split("?");
  try {
    const [page, name, more] = steps.split("/").map(decodeURIComponent);
    return {
      page,
      name: name?.normalize(),
      more,
      camera: new URLSearchParams(query).get("camera"),
    };
  } catch {
    return {}; // a malformed address opens the first page
  }
}

/**
 * The address with its `recogniser`. Each step of the browser's history keeps the ids behind its
 * names, so that it follows a rename.
 */
function route(recognisers) {
  const { page, name, more, camera } = readAddress();
  const withId = (wanted) => recognisers.find((each) => each.id === wanted);
  if (!name) return { page, camera, recogniser: withId(lastId) ?? recognisers[0] };
  const step = history.state ?? {};
  const recogniser = withId(step.id) ?? recognisers.find((each) => each.name === name);
  if (!recogniser) return { page, name };
  const classes = Object.entries(recogniser.teaching?.class_ids ?? {});
  const [label] = classes.find(([, id]) => id === step.classId) ?? [];
  const moreNow = label ? placeOf(label) : more;
  const ids = { id: recogniser.id, classId: classIdAt(recogniser, moreNow) };
  if (
    step.id !== ids.id ||
    step.classId !== ids.classId ||
    recogniser.name !== name ||
    moreNow !== more
  )
    history.replaceState({ ...step, ...ids }, "", linkTo(page, recogniser.name, moreNow));
  return { page, name, more: moreNow, recogniser };
}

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
  const status = throughCamera(
    connection.status,
    camera ?? recogniser?.camera,
    isGeneral || !recogniser,
  );
  lastId = recogniser?.id;
  const isAnother = viewChanged(view.name, !isGeneral && [lastId, recogniser?.name ?? name]);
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
