// A list of stored pairs that holds still under a finger, however slow the link.
//
// A listing from the service moves nothing: new pairs join at the end, and one that has gone stays
// in its place, faded. The list closes up only when the person takes pairs out, and does so at once.

import { h, keyedList } from "./dom.js";

const ROWS_AT_A_TIME = 48; // scrolling brings more

/** `draw(pair)` makes a row, whose `show(pair)`, if any, gets each update. `changed` follows each. */
export function pairList(selector, draw, changed = () => {}) {
  const known = new Map(); // every pair so far by its id, in the order of their coming
  let listed = new Set(); // the ids of those that are here now
  let placed = new Set(); // and of those, with the faded ones
  let limit = ROWS_AT_A_TIME;

  const list = keyedList(selector, (id) => draw(known.get(id)));
  const more = h("button", { hidden: true, onclick: showMore }, "Show more");
  new IntersectionObserver(([entry]) => entry.isIntersecting && showMore()).observe(more);
  const inOrder = (ids) => [...known.keys()].filter((id) => ids.has(id));

  function redraw() {
    const keepsAny = [...placed].some((id) => listed.has(id));
    placed = new Set([...(keepsAny ? placed : []), ...listed]);
    for (const [id, row] of list.show(inOrder(placed).slice(0, limit))) {
      row.inert = !listed.has(id);
      row.show?.(known.get(id));
    }
    more.hidden = placed.size <= limit;
    changed();
  }
  function showMore() {
    limit += ROWS_AT_A_TIME;
    redraw();
  }

  return {
    element: h(".stack", list, more),
    pairs: () => inOrder(listed).map((id) => known.get(id)),
    /** With `afresh`, the list is another one, and nothing need keep its place. */
    show(pairs, afresh = false) {
      if (afresh) [known, placed].forEach((ids) => ids.clear());
      for (const pair of pairs) known.set(pair.id, pair);
      listed = new Set(pairs.map((pair) => pair.id));
      redraw();
    },
    /** Take `pairs` out now, and call `send`, which makes the `edit`. If it fails they return. */
    async take(pairs, send) {
      const place = inOrder(listed).indexOf(pairs[0].id);
      for (const { id } of pairs) listed.delete(id);
      placed.clear();
      redraw();
      const next = list.children[place] ?? list.lastChild;
      next?.querySelector("button").focus({ preventScroll: true });
      await send().catch((error) => {
        for (const { id } of pairs) listed.add(id);
        redraw();
        throw error;
      });
    },
  };
}
