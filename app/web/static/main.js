// Follows the service's status, and shows the view that the address names: #view/recogniser/more.
// A view is a function from (recogniser, more) to {element, update(status, recogniser)}.

import { createView } from "./create.js";
import { card, h, linkTo, select, slot } from "./dom.js";
import { moveView } from "./move.js";
import { reviewView } from "./review.js";
import { setupView } from "./setup.js";
import { teachView } from "./teach.js";
import { watchView } from "./watch.js";

const VIEWS = {
  watch: watchView,
  teach: teachView,
  review: reviewView,
  setup: setupView,
  move: moveView,
};
const RETRY_MS = 2000;

let status,
  shown,
  stream,
  offline = false;

function route() {
  try {
    return location.hash.slice(1).split("/").map(decodeURIComponent);
  } catch {
    return [];
  }
}

const picker = slot(
  "",
  (names, chosen, page) =>
    names.length > 0 && [
      names.length > 1 &&
        select(
          names.map((name) => [name, name]),
          {
            value: chosen,
            ariaLabel: "Recogniser",
            onchange: (event) => {
              location.hash = linkTo(page === "new" ? "teach" : page, event.target.value);
            },
          },
        ),
      names.length === 1 && h("span.chosen", chosen),
      h("a.button", { href: "#new", "aria-label": "New recogniser" }, "+ New"),
    ],
);

const notices = slot("", (offline, rig, problems, page) => {
  if (offline) return h("p.notice.bad", "The camera cannot be reached. Trying again…");
  const needsSetup = rig.layer === "pins" && rig.switcher === "manual";
  return [
    rig.activity &&
      h("p.notice", `The rig is ${rig.activity}. Recognition waits until that is done.`),
    !rig.ok &&
      h(
        "p.notice.bad",
        needsSetup
          ? "First say how the filter is wired; then the camera can take pairs."
          : rig.message,
        " ",
        page !== "setup" && h("a", { href: "#setup" }, "Go to Set up"),
      ),
    problems.map((problem) => h("p.notice.bad", problem)),
  ];
});

function nothingToReview() {
  const link = h("a.button.primary", { href: "#new" }, "Teach a recogniser");
  const text = h(
    "p",
    "Once a recogniser is taught on this page, the pictures it is unsure of wait here.",
  );
  return { element: h(".narrow", card("Nothing to review", text, h(".row", link))), update() {} };
}

function chooseView(page, recogniser) {
  if (page === "new" || (page === "teach" && !recogniser?.teaching)) return createView;
  return page === "review" && !recogniser?.teaching ? nothingToReview : VIEWS[page];
}

function draw() {
  const [asked, name, more] = route();
  const page = Object.hasOwn(VIEWS, asked) || asked === "new" ? asked : null;
  notices.show(offline, { ...status?.rig, moves: 0 }, status?.problems, page);
  if (!status) return;
  const { recognisers } = status;
  if (!page) {
    const working = recognisers.find((each) => each.model);
    return location.replace(working ? linkTo("watch", working.name) : "#teach");
  }
  const named = (wanted) => recognisers.find((each) => each.name === wanted);
  const recogniser = named(name) ?? named(shown?.name) ?? recognisers[0];
  const view = chooseView(page, recogniser);
  if (view !== shown?.view || recogniser?.name !== shown.name || more !== shown.more) {
    shown = { ...view(recogniser, more), view, name: recogniser?.name, more };
    document.querySelector("main").replaceChildren(shown.element);
    scrollTo(0, 0);
  }
  shown.update(status, recogniser);
  picker.show(
    recognisers.map((each) => each.name),
    recogniser?.name,
    page,
  );
  for (const link of document.querySelectorAll("nav a")) {
    link.href = linkTo(link.dataset.view, recogniser?.name);
    link.ariaCurrent = link.dataset.view === (page === "new" ? "teach" : page) ? "page" : null;
  }
  const waiting = recogniser?.teaching?.inbox;
  Object.assign(document.getElementById("waiting"), { textContent: waiting, hidden: !waiting });
  document.title = recogniser?.state ? `${recogniser.state} · ${recogniser.name}` : "nirscene";
}

// A hidden tab is no viewer: it asks for no pictures, and frees one of a browser's six connections.
function follow() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource("api/events");
  stream.addEventListener("status", (event) => {
    status = JSON.parse(event.data);
    offline = false;
    draw();
  });
  stream.onerror = async () => {
    stream.close();
    offline = true;
    draw();
    setTimeout(follow, RETRY_MS);
    const answer = await fetch("api/status").catch(() => null);
    if (answer?.status === 401) location.reload(); // the token has changed
  };
}

document.getElementById("picker").append(picker);
document.getElementById("notices").append(notices);
addEventListener("hashchange", () => status && draw());
document.addEventListener("visibilitychange", follow);
follow();
