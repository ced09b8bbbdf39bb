// The pairs in one place: the inbox, a class or the trash.

import { path } from "../shared/api.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { placeOf } from "../shared/examples.js";
import { count, percent, when } from "../shared/format.js";
import { loader } from "../shared/loading.js";
import { reasonInWords } from "../shared/wording.js";
import { trainControls } from "../teach/training.js";
import { actionBar } from "./actions.js";
import { tileGrid } from "./tiles.js";

const INBOX = {
  empty: "Nothing is waiting. New views that the model is unsure of will gather here.",
  caption: ({ best, confidence, reason, time }) => [
    best && h("b", `${best}? ${percent(confidence)}`),
    reason && h("small", reasonInWords(reason)),
    h("small", when(time)),
  ],
};
const TRASH = {
  empty: "The trash is empty. What you delete waits here for 30 days.",
  caption: ({ deleted_from, days_left }) => [
    deleted_from && h("b", `from ${deleted_from.replace(/^dataset\//, "")}`),
    h("small", `${count(days_left, "day")} left`),
  ],
};
const CLASS = { empty: "No examples yet.", caption: ({ time }) => h("small", when(time)) };

export function reviewView({ id, name }, place = "inbox") {
  const kind = place === "inbox" ? INBOX : place === "trash" ? TRASH : CLASS;
  const link = (text, where, size) =>
    h(
      "a.button.chip",
      { href: linkTo("review", name, where), "aria-current": where === place },
      text,
      h("small", size),
    );
  const places = slot(".chips", (inbox, examples, trash) => [
    link("Inbox", "inbox", inbox),
    Object.entries(examples).map(([label, size]) => link(label, placeOf(label), size)),
    link("Trash", "trash", trash),
  ]);
  const empty = h("p.nothing", { hidden: true }, kind.empty);
  const grid = tileGrid(id, kind.caption, () => {
    actions.redraw();
    empty.hidden = grid.pairs().length > 0;
  });
  const actions = actionBar(id, place, grid);
  const loading = loader(grid.show);
  const training = trainControls(id);
  const element = h(
    ".stack",
    card(null, training),
    place === "inbox" &&
      card(
        null,
        h(
          ".row",
          h("span.grow", "It can pick the pictures that teach it most, here or in your own clips."),
          h("a.button.primary", { href: linkTo("questions", name) }, "Answer questions"),
        ),
      ),
    card(null, places, actions.element, loading, grid.element, empty),
  );
  function update(status, recogniser) {
    const { inbox, examples, trash, edits } = recogniser.teaching;
    places.show(inbox, examples, trash);
    actions.show(recogniser);
    training.show(status, recogniser);
    loading.load(path`recognisers/${id}/pairs?place=${place}`, edits);
  }
  return { element, update, onKey: actions.onKey };
}
