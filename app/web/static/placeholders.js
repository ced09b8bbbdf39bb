// The views shown in place of a page that has nothing to show.

import { card, h } from "./shared/dom.js";

function placeholder(title, text, href = "#new", linkText = "Teach a recogniser") {
  const link = h("a.button.primary", { href }, linkText);
  return { element: h(".narrow", card(title, h("p", text), h(".row", link))), update() {} };
}

export const nothingToReviewView = () =>
  placeholder("Nothing to review", "The pictures that a recogniser is unsure of wait here.");

export const noJournalView = () =>
  placeholder("Nothing has happened yet", "Each change of state is kept here with its picture.");

export function missingView({ name }) {
  const why = "It may have been renamed or deleted, or the link may be mistyped.";
  return placeholder(`There is no recogniser called “${name}”`, why, "#watch", "See what there is");
}
