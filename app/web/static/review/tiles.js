// A grid of stored pairs, of which some are selected.

import { h } from "../shared/dom.js";
import { pairUrl, showPair } from "../shared/examples.js";
import { when } from "../shared/format.js";
import { image } from "../shared/loading.js";

const TILES_AT_A_TIME = 48; // scrolling brings more

/** `captionOf(pair)` gives a tile's text; `changed` is called after each change of selection. */
export function tileGrid(name, captionOf, changed) {
  const selected = new Set();
  let pairs = [],
    tiles = new Map(),
    drawn = TILES_AT_A_TIME,
    lastPressed;

  function setSelected(some, isSelected) {
    for (const { id } of some) selected[isSelected ? "add" : "delete"](id);
    for (const [id, tile] of tiles) tile.firstChild.ariaPressed = selected.has(id);
    changed();
  }
  function press({ id }, withShift) {
    const [from, to] = [lastPressed, id].map((end) => pairs.findIndex((pair) => pair.id === end));
    const start = withShift && from >= 0 ? from : to;
    lastPressed = id;
    setSelected(pairs.slice(Math.min(start, to), Math.max(start, to) + 1), !selected.has(id));
  }
  function tileOf(pair) {
    const enlarge = () => showPair(name, pair.id, when(pair.time), pair.has_nir);
    return h(
      "li.tile",
      h(
        "button.choose",
        { onclick: (event) => press(pair, event.shiftKey) },
        image({ src: pairUrl(name, pair.id, "thumbnail"), loading: "lazy" }),
        h("span.caption", captionOf(pair)),
      ),
      h("button.enlarge", { onclick: enlarge, "aria-label": "Enlarge" }, "⤢"),
    );
  }
  function show(listed) {
    const ids = new Set(listed.map((pair) => pair.id));
    const gone = pairs.filter((pair) => !ids.has(pair.id));
    const focused = document.activeElement;
    pairs = listed;
    tiles = new Map(
      pairs.slice(0, drawn).map((pair) => [pair.id, tiles.get(pair.id) ?? tileOf(pair)]),
    );
    grid.replaceChildren(...tiles.values());
    if (grid.contains(focused)) focused.focus({ preventScroll: true });
    more.hidden = drawn >= pairs.length;
    setSelected(gone, false);
  }
  function showMore() {
    drawn += TILES_AT_A_TIME;
    show(pairs);
  }

  const grid = h("ul.tiles");
  const more = h("button", { hidden: true, onclick: showMore }, "Show more");
  new IntersectionObserver(([entry]) => entry.isIntersecting && showMore()).observe(more);
  return {
    element: h(".stack", grid, more),
    show,
    size: () => pairs.length,
    selection: () => pairs.filter((pair) => selected.has(pair.id)),
    selectAll: (isSelected) => setSelected(pairs, isSelected),
    /** Take pairs out at once, without waiting for the next listing. */
    drop(some) {
      const ids = new Set(some.map((pair) => pair.id));
      show(pairs.filter((pair) => !ids.has(pair.id)));
      grid.querySelector("button")?.focus({ preventScroll: true });
    },
  };
}
