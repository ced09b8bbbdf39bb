// A grid of stored pairs, of which some are selected.

import { h } from "../shared/dom.js";
import { showPair, thumbnail } from "../shared/examples.js";
import { when } from "../shared/format.js";
import { pairList } from "../shared/pair-list.js";

/** A `pairList`. `captionOf(pair)` gives a tile's text; `changed` follows each change. */
export function tileGrid(recogniserId, captionOf, changed) {
  let selected = new Set();
  let lastPressed;
  const selection = () => list.pairs().filter((pair) => selected.has(pair.id));

  function showSelection() {
    selected = new Set(selection().map((pair) => pair.id));
    for (const tile of list.element.querySelectorAll(".choose"))
      tile.ariaPressed = selected.has(tile.value);
    changed();
  }
  function setSelected(pairs, isSelected) {
    for (const { id } of pairs) selected[isSelected ? "add" : "delete"](id);
    showSelection();
  }
  function press({ id }, withShift) {
    const pairs = list.pairs();
    const [from, to] = [lastPressed, id].map((end) => pairs.findIndex((pair) => pair.id === end));
    const start = withShift && from >= 0 ? from : to;
    lastPressed = id;
    setSelected(pairs.slice(Math.min(start, to), Math.max(start, to) + 1), !selected.has(id));
  }
  function tile(pair) {
    const enlarge = () => showPair(recogniserId, pair, when(pair.time));
    return h(
      "li.tile",
      h(
        "button.choose",
        { value: pair.id, onclick: (event) => press(pair, event.shiftKey) },
        thumbnail(recogniserId, pair),
        h("span.caption", captionOf(pair)),
      ),
      h("button.enlarge", { onclick: enlarge, "aria-label": "Enlarge" }, "⤢"),
    );
  }

  const list = pairList("ul.tiles", tile, showSelection);
  return { ...list, selection, selectAll: (isSelected) => setSelected(list.pairs(), isSelected) };
}
