// What can be done with the selected pairs: label, delete, restore or erase them.

import { call, edit, path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { askFirst, askForName } from "../shared/dialog.js";
import { h, slot } from "../shared/dom.js";
import { movePairs, offerUndo, placeOf } from "../shared/examples.js";
import { count } from "../shared/format.js";
import { complain } from "../shared/toast.js";

const NUMBER_KEYS = 9;

const pictures = (pairs) => count(pairs.length, "picture");
const idsOf = (pairs) => ({ ids: pairs.map((pair) => pair.id) });

/** The bar above `grid`, which lists `place`. Its `onKey` handles the keyboard's shortcuts. */
export function actionBar(id, place, grid) {
  const post = (route, body) => edit("POST", `${path`recognisers/${id}`}/${route}`, body);
  let labels = [];
  let classesNow = {};

  async function move(to, outcome, pairs = grid.selection()) {
    if (pairs.length)
      await grid.take(pairs, () => movePairs(id, pairs, to, outcome(pictures(pairs))));
  }
  const remove = () => move("trash", (some) => `Moved ${some} to the trash.`);
  const labelAs = (label) => move(placeOf(label), (some) => `Labelled ${some} “${label}”.`);
  function guessOf({ best }) {
    const label = classesNow[best] ?? best;
    return labels.includes(label) && placeOf(label);
  }
  const acceptGuesses = () =>
    move(guessOf, (some) => `Labelled ${some} as guessed.`, grid.selection().filter(guessOf));

  function labelAsNew() {
    const pairs = grid.selection();
    async function send(label) {
      const isNew = !labels.some((known) => known.toLowerCase() === label.toLowerCase());
      const places = Object.fromEntries(pairs.map((pair) => [pair.id, placeOf(label)]));
      const back = await post("moves", { places, new_class: label });
      const undone = () => isNew && dropIfEmpty(label);
      offerUndo(id, back, `Labelled ${pictures(pairs)} “${label}”.`, undone);
    }
    askForName("New class", "Add and label", (label) => grid.take(pairs, () => send(label.trim())));
  }
  /** An empty class would stop training. */
  async function dropIfEmpty(label) {
    const examples = await call("GET", path`recognisers/${id}/pairs?place=${placeOf(label)}`);
    if (!examples.length) await edit("DELETE", path`recognisers/${id}/classes/${label}`);
  }
  function restore() {
    const pairs = grid.selection();
    return grid.take(pairs, async () => {
      const back = await post("trash/restore", idsOf(pairs));
      const restored = Object.keys(back.places);
      const rest = restored.length < pairs.length ? " The others are examples already." : "";
      offerUndo(id, back, `Restored ${pictures(restored)}.${rest}`);
    });
  }
  function erase() {
    const pairs = grid.selection();
    askFirst(`Erase ${pictures(pairs)} for good?`, "This cannot be undone.", "Erase", () =>
      grid.take(pairs, () => post("trash/erase", idsOf(pairs))),
    );
  }

  const tally = h("span.grow");
  const bar = slot(".actions", (chosen, classes, hasGuess) => {
    const disabled = !chosen;
    const chip = (label, index) =>
      placeOf(label) !== place &&
      button(label, () => labelAs(label), ".chip.primary", {
        disabled,
        title: index < NUMBER_KEYS ? `Key ${index + 1}` : "",
      });
    return [
      h(
        ".row",
        tally,
        button(chosen ? "Select none" : "Select all", () => grid.selectAll(!chosen), ".quiet"),
        place === "trash"
          ? button("Erase…", erase, ".quiet.danger", { disabled })
          : button("Delete", remove, ".quiet.danger", { disabled, title: "Delete key" }),
      ),
      h(
        ".chips",
        place === "trash" && button("Restore", restore, ".chip.primary", { disabled }),
        h("small", place === "trash" ? "or label as" : "Label as"),
        classes.map(chip),
        place === "inbox" && button("its guess", acceptGuesses, ".chip", { disabled: !hasGuess }),
        button("a new class…", labelAsNew, ".chip", { disabled }),
      ),
    ];
  });

  function redraw() {
    const [selection, total] = [grid.selection(), grid.pairs().length];
    tally.textContent = `${selection.length} of ${total} selected`;
    bar.hidden = !total;
    bar.show(selection.length > 0, labels, selection.some(guessOf));
  }
  function onKey({ key }) {
    const label = /^[1-9]$/.test(key) && labels[key - 1];
    if (key === "Escape") grid.selectAll(false);
    else if (key === "Delete" && place !== "trash") remove().catch(complain);
    else if (label && placeOf(label) !== place) labelAs(label).catch(complain);
  }
  function show({ teaching, model }) {
    [labels, classesNow] = [teaching.labels, model?.classes_now ?? {}];
    redraw();
  }
  return { element: bar, redraw, show, onKey };
}
