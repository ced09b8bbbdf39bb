// Shows the view that the address names, #page/recogniser/more, and feeds it each new status.
// A view is a function from (recogniser, more) to {element, update(status, recogniser)}.

import { showFrame } from "./frame.js";
import { journalView } from "./journal/view.js";
import { moveView } from "./move/view.js";
import { missingView, nothingToReviewView, noJournalView } from "./placeholders.js";
import { reviewView } from "./review/view.js";
import { setupView } from "./setup/view.js";
import { connection, followStatus } from "./shared/connection.js";
import { ignoreStrayTaps } from "./shared/controls.js";
import { changeDetector, linkTo } from "./shared/dom.js";
import { createView } from "./teach/create.js";
import { teachView } from "./teach/view.js";
import { watchView } from "./watch/view.js";

/** For each page, the view that suits the recogniser, if there is one. */
const PAGES = {
  watch: () => watchView,
  journal: (recogniser) => (recogniser ? journalView : noJournalView),
  teach: (recogniser) => (recogniser?.teaching ? teachView : createView),
  new: () => createView,
  review: (recogniser) => (recogniser?.teaching ? reviewView : nothingToReviewView),
  setup: () => setupView,
  move: () => moveView,
};

const viewChanged = changeDetector();
let shown, lastName;

function route() {
  try {
    return location.hash.slice(1).split("/").map(decodeURIComponent);
  } catch {
    return []; // a malformed address opens the first page
  }
}

function draw() {
  const { status } = connection;
  const [page, name, more] = route();
  if (!status) return showFrame(page);
  const { recognisers } = status;
  if (!Object.hasOwn(PAGES, page)) {
    const working = recognisers.find((each) => each.model);
    return location.replace(working ? linkTo("watch", working.name) : "#teach");
  }
  const named = (wanted) => recognisers.find((each) => each.name === wanted?.normalize());
  const recogniser = name ? named(name) : (named(lastName) ?? recognisers[0]);
  const view = name && !recogniser ? missingView : PAGES[page](recogniser);
  lastName = recogniser?.name;
  if (viewChanged(view.name, recogniser?.name ?? name, more)) {
    shown = view(recogniser ?? { name }, more);
    document.querySelector("main").replaceChildren(shown.element);
    scrollTo(0, 0);
  }
  if (!document.hidden) shown.update(status, recogniser);
  showFrame(page, recogniser);
}

ignoreStrayTaps();
addEventListener("hashchange", draw);
followStatus(draw);
