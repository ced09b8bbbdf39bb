// The views shown in place of a page that has nothing to show.

import { card, h, linkTo, slot } from "./shared/dom.js";

function invitation(title, text) {
  const link = h("a.button.primary", { href: "#new" }, "Teach a recogniser");
  return { element: h(".narrow", card(title, h("p", text), h(".row", link))), update() {} };
}

export const nothingToReviewView = () =>
  invitation(
    "Nothing to review",
    "Once a recogniser is taught on this page, the pictures it is unsure of wait here.",
  );

export const noJournalView = () =>
  invitation(
    "Nothing has happened yet",
    "Once a recogniser is taught, each change of its state is kept here with its picture.",
  );

export function missingView({ name }) {
  const others = slot(".row", (names) => [
    names.map((other) => h("a.button", { href: linkTo("watch", other) }, `Watch ${other}`)),
    h("a.button", { href: "#new" }, "New recogniser"),
  ]);
  const why = h("p", "It may have been renamed or deleted, or the link may be mistyped.");
  return {
    element: h(".narrow", card(`There is no recogniser called “${name}”`, why, others)),
    update: (status) => others.show(status.recognisers.map((each) => each.name)),
  };
}
