import { call, path } from "./api.js";
import {
  attempt,
  button,
  card,
  complain,
  count,
  field,
  form,
  h,
  linkTo,
  percent,
  showDialog,
  slot,
  toast,
  when,
} from "./dom.js";
import { trainControls } from "./training.js";

const PAGE = 48; // tiles drawn at a time; scrolling brings more
const EMPTY_INBOX = "Nothing is waiting. New views that the model is unsure of will gather here.";

const placeOf = (label) => `dataset/${label}`;

export function reviewView({ name }, place = "inbox") {
  const pictureUrl = (pair, view) => path`recognisers/${name}/pairs/${pair.id}/${view}.jpg`;
  const selected = new Set();
  let pairs = [],
    labels = [],
    tiles = new Map(),
    drawn = PAGE,
    anchor,
    listedAt;

  async function move(placeFor, words) {
    const chosen = pairs.filter((pair) => selected.has(pair.id) && placeFor(pair));
    if (!chosen.length) return;
    const url = path`recognisers/${name}/moves`;
    const undo = await call("POST", url, {
      places: Object.fromEntries(chosen.map((pair) => [pair.id, placeFor(pair)])),
    });
    toast(words(count(chosen.length, "pair")), { undo: () => call("POST", url, undo) });
    show(pairs.filter((pair) => !chosen.includes(pair)));
    grid.querySelector("button")?.focus({ preventScroll: true });
  }
  const label = (text) =>
    move(
      () => placeOf(text),
      (some) => `Labelled ${some} “${text}”.`,
    );
  const remove = () =>
    move(
      () => "trash",
      (some) => `Deleted ${some}.`,
    );
  function labelAsNew() {
    const input = h("input", { required: true, autocapitalize: "none" });
    async function add() {
      const added = await call("POST", path`recognisers/${name}/classes`, { name: input.value });
      dialog.close();
      await label(added.name).catch(complain);
    }
    const dialog = showDialog(
      form(
        ".card",
        add,
        "Add and label",
        field("New class", input),
        button("Cancel", () => dialog.close()),
      ),
    );
  }
  const guessOf = (pair) => place === "inbox" && labels.includes(pair.best) && placeOf(pair.best);

  function toggle(pair, event) {
    const [from, to] = [
      pairs.findIndex((each) => each.id === anchor),
      pairs.findIndex((each) => each.id === pair.id),
    ];
    const range =
      event.shiftKey && from >= 0
        ? pairs.slice(Math.min(from, to), Math.max(from, to) + 1)
        : [pair];
    const change = selected.has(pair.id) ? "delete" : "add";
    for (const each of range) selected[change](each.id);
    anchor = pair.id;
    showSelection();
  }
  function selectAll(all) {
    for (const pair of pairs) selected[all ? "add" : "delete"](pair.id);
    showSelection();
  }
  function enlarge(pair) {
    const views = pair.has_nir ? ["visible", "nir"] : ["visible"];
    const dialog = showDialog(
      h(
        ".card",
        h(
          ".halves",
          views.map((view) => h("img", { src: pictureUrl(pair, view), alt: `${view} half` })),
        ),
        h(
          ".row",
          h("small.grow", when(pair.time)),
          button("Close", () => dialog.close()),
        ),
      ),
    );
  }
  function tile(pair) {
    const guess =
      place === "inbox" && pair.best && `${pair.best}? ${pair.reason ?? percent(pair.confidence)}`;
    return h(
      "li.tile",
      h(
        "button.choose",
        { onclick: (event) => toggle(pair, event) },
        h("img", { src: pictureUrl(pair, "thumbnail"), alt: "", loading: "lazy" }),
        h("span.caption", guess && h("b", guess), h("small", when(pair.time))),
      ),
      h("button.enlarge", { onclick: () => enlarge(pair), "aria-label": "Enlarge" }, "⤢"),
    );
  }

  const places = slot(".chips", (inbox, examples) =>
    [
      ["Inbox", "inbox", inbox],
      ...Object.entries(examples).map(([text, size]) => [text, placeOf(text), size]),
    ].map(([text, where, size]) =>
      h(
        "a.button.chip",
        { href: linkTo("review", name, where), "aria-current": where === place },
        text,
        h("small", size),
      ),
    ),
  );
  const actions = slot(
    ".actions",
    (size, total, classes, canAccept) =>
      total > 0 && [
        h(
          ".row",
          h("span.grow", `${size} of ${total} selected`),
          button(size ? "Select none" : "Select all", () => selectAll(!size), ".quiet"),
          button("Delete", remove, ".quiet.danger", { disabled: !size, title: "Delete key" }),
        ),
        h(
          ".chips",
          h("small", "Label as"),
          classes.map(
            (text, index) =>
              placeOf(text) !== place &&
              button(text, () => label(text), ".chip.primary", {
                disabled: !size,
                title: index < 9 ? `Key ${index + 1}` : "",
              }),
          ),
          place === "inbox" &&
            button(
              "its guess",
              () => move(guessOf, (some) => `Labelled ${some} as guessed.`),
              ".chip",
              { disabled: !canAccept },
            ),
          button("a new class…", labelAsNew, ".chip", { disabled: !size }),
        ),
      ],
  );
  const grid = h("ul.tiles");
  const empty = h(
    "p.nothing",
    { hidden: true },
    place === "inbox" ? EMPTY_INBOX : "No examples yet.",
  );
  const more = h(
    "button",
    {
      hidden: true,
      onclick: () => {
        drawn += PAGE;
        show(pairs);
      },
    },
    "Show more",
  );
  new IntersectionObserver(([entry]) => entry.isIntersecting && more.click()).observe(more);
  const training = trainControls(name);
  const element = h(".stack", card(null, training), card(null, places, actions, grid, empty, more));
  element.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const numbered = /^[1-9]$/.test(event.key) && labels[event.key - 1];
    if (event.key === "Escape") selectAll(false);
    else if (event.key === "Delete") attempt(grid, remove);
    else if (numbered && placeOf(numbered) !== place) attempt(grid, () => label(numbered));
  };

  function showSelection() {
    for (const [id, item] of tiles) item.firstChild.ariaPressed = selected.has(id);
    actions.show(
      selected.size,
      pairs.length,
      labels,
      pairs.some((pair) => selected.has(pair.id) && guessOf(pair)),
    );
  }
  function show(listed) {
    pairs = listed;
    const ids = new Set(pairs.map((pair) => pair.id));
    for (const id of selected) if (!ids.has(id)) selected.delete(id);
    const focused = document.activeElement;
    tiles = new Map(
      pairs.slice(0, drawn).map((pair) => [pair.id, tiles.get(pair.id) ?? tile(pair)]),
    );
    grid.replaceChildren(...tiles.values());
    if (grid.contains(focused)) focused.focus({ preventScroll: true });
    more.hidden = drawn >= pairs.length;
    empty.hidden = pairs.length > 0;
    showSelection();
  }
  function update(status, recogniser) {
    const { inbox, examples, edits } = recogniser.teaching;
    labels = Object.keys(examples);
    places.show(inbox, examples);
    training.show(status, recogniser);
    if (listedAt === (listedAt = edits)) return;
    call("GET", path`recognisers/${name}/pairs?place=${place}`).then(
      (listed) => listedAt === edits && show(listed),
      complain,
    );
  }
  return { element, update };
}
