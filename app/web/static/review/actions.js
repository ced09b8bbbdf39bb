// What can be done with the selected pairs: label, delete, restore or erase them.

import { call, path } from "../shared/api.js";
import { attempt, button, field, nameInput, toastWithUndo } from "../shared/controls.js";
import { askFirst, showForm } from "../shared/dialog.js";
import { h, slot } from "../shared/dom.js";
import { movePairs, placeOf } from "../shared/examples.js";
import { count } from "../shared/format.js";

const NUMBER_KEYS = 9;

const pictures = (pairs) => count(pairs.length, "picture");

function trashActions(name, grid) {
  const post = (action, pairs) =>
    call("POST", path`recognisers/${name}/trash/${action}`, { ids: pairs.map((pair) => pair.id) });
  async function restore() {
    const pairs = grid.selection();
    const back = await post("restore", pairs);
    const undo = () => call("POST", path`recognisers/${name}/moves`, back);
    toastWithUndo(`Restored ${pictures(pairs)}.`, undo);
    grid.drop(pairs);
  }
  function erase() {
    const pairs = grid.selection();
    askFirst(`Erase ${pictures(pairs)} for good?`, "This cannot be undone.", "Erase", async () => {
      await post("erase", pairs);
      grid.drop(pairs);
    });
  }
  return { restore, erase };
}

/** The bar above `grid`, which lists `place`. Its `onKey` handles the keyboard's shortcuts. */
export function actionBar(name, place, grid) {
  const { restore, erase } = trashActions(name, grid);
  let labels = [];

  /** `placeFor(pair)` is where a selected pair goes, or false to leave it. */
  async function move(placeFor, describe) {
    const pairs = grid.selection().filter(placeFor);
    if (!pairs.length) return;
    const places = Object.fromEntries(pairs.map((pair) => [pair.id, placeFor(pair)]));
    await movePairs(name, places, describe(pictures(pairs)));
    grid.drop(pairs);
  }
  const remove = () =>
    move(
      () => "trash",
      (some) => `Moved ${some} to the trash.`,
    );
  const labelAs = (label) =>
    move(
      () => placeOf(label),
      (some) => `Labelled ${some} “${label}”.`,
    );
  const guessOf = (pair) => labels.includes(pair.best) && placeOf(pair.best);
  const acceptGuesses = () => move(guessOf, (some) => `Labelled ${some} as guessed.`);
  function labelAsNew() {
    const input = nameInput();
    async function add() {
      const added = await call("POST", path`recognisers/${name}/classes`, { name: input.value });
      await labelAs(added.name);
    }
    showForm(add, "Add and label", field("New class", input));
  }

  const bar = slot(".actions", (chosen, total, classes, hasGuess) => {
    if (!total) return null;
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
        h("span.grow", `${chosen} of ${total} selected`),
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
    const selection = grid.selection();
    bar.show(selection.length, grid.size(), labels, selection.some(guessOf));
  }
  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const label = /^[1-9]$/.test(event.key) && labels[event.key - 1];
    if (event.key === "Escape") grid.selectAll(false);
    else if (event.key === "Delete" && place !== "trash") attempt(bar, remove);
    else if (label && placeOf(label) !== place) attempt(bar, () => labelAs(label));
  }
  function offer(classes) {
    labels = classes;
    redraw();
  }
  return { element: bar, redraw, offer, onKey };
}
