// Drawing, moving, resizing, naming and removing regions. Each change is saved as it is made.

import { edit, path } from "../shared/api.js";
import { button, form, nameInput, toastWithUndo } from "../shared/controls.js";
import { changeDetector, h, keyedList } from "../shared/dom.js";
import { complain } from "../shared/toast.js";
import { clamp, followDrags, placeAt, rounded, spanning } from "./boxes.js";

const FIRST_BOX = { left: 0.43, top: 0.43, right: 0.57, bottom: 0.57 };
const KEY_STEP = 0.005;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The box shifted by (dx, dy), as far as the picture allows. */
function shifted({ left, top, right, bottom }, dx, dy) {
  const [x, y] = [clamp(dx, -left, 1 - right), clamp(dy, -top, 1 - bottom)];
  return { left: left + x, top: top + y, right: right + x, bottom: bottom + y };
}

/** What a drag by (dx, dy) does to a box, by the part of it that was gripped. */
const GRIPS = {
  whole: shifted,
  start: (box, dx, dy) => spanning([box.left + dx, box.top + dy], [box.right, box.bottom]),
  end: (box, dx, dy) => spanning([box.left, box.top], [box.right + dx, box.bottom + dy]),
};

const centredAt = (box, [x, y]) =>
  shifted(box, x - (box.left + box.right) / 2, y - (box.top + box.bottom) / 2);

export function regionDrawer(id) {
  const boxes = new Map(); // by region, with the changes that are still being saved
  const layer = keyedList(".boxes.drawing", boxElement);
  const savedChanged = changeDetector();
  let frame, chosen, isDragging, saved;
  let unsaved = 0;

  /** Save a change that `boxes` already shows. If it is refused, they show what is saved again. */
  async function send(method, region, body) {
    const url = path`recognisers/${id}/regions/${region}?frame=${frame?.id ?? ""}`;
    draw();
    unsaved += 1;
    try {
      await edit(method, url, body);
    } catch (error) {
      takeSaved();
      throw error;
    } finally {
      unsaved -= 1;
    }
  }
  function save(region, box = boxes.get(region)) {
    boxes.set(region, box);
    return send("PUT", region, rounded(box));
  }
  function takeSaved() {
    boxes.clear();
    for (const region of saved) boxes.set(region.name, region);
    draw();
  }

  function boxElement(region) {
    const grips = ["start", "end"].map((grip) => h(`span.grip.${grip}`, { "data-grip": grip }));
    const properties = { "aria-label": `Region ${region}`, "data-region": region };
    const element = h("button.box", properties, h("span.tag", region), grips);
    element.onfocus = () => choose(region);
    element.onkeydown = (event) => {
      if (event.key === "Delete") remove().catch(complain);
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      const steps = ARROWS[event.key].map((step) => step * KEY_STEP);
      boxes.set(region, GRIPS[event.shiftKey ? "end" : "whole"](boxes.get(region), ...steps));
      draw();
    };
    element.onkeyup = (event) => ARROWS[event.key] && save(region).catch(complain);
    return element;
  }
  function draw() {
    for (const [region, element] of layer.show([...boxes.keys()])) {
      Object.assign(element.style, placeAt(boxes.get(region)));
      element.classList.toggle("active", region === chosen);
    }
    naming.hidden = !boxes.has(chosen);
  }
  function choose(region) {
    chosen = input.value = region;
    draw();
  }
  function freeName() {
    let number = boxes.size + 1;
    while (boxes.has(String(number))) number += 1;
    return String(number);
  }
  /** A new region, as large as the one before it. */
  function addAt(point) {
    const [region, like] = [freeName(), boxes.get(chosen) ?? [...boxes.values()].at(-1)];
    boxes.set(region, centredAt(like ?? FIRST_BOX, point));
    choose(region);
    return save(region);
  }

  followDrags(layer, ({ target }, start) => {
    let region = target.closest(".box")?.dataset.region;
    const [before, grip] = [boxes.get(region), GRIPS[target.dataset.grip ?? "whole"]];
    if (before) choose(region);
    isDragging = true;
    return {
      move([x, y]) {
        region ??= freeName();
        const [dx, dy] = [x - start[0], y - start[1]];
        boxes.set(region, before ? grip(before, dx, dy) : spanning(start, [x, y]));
        choose(region);
      },
      end(how) {
        isDragging = false;
        if (how === "cancelled") takeSaved();
        else if (how === "dragged") save(region).catch(complain);
        else if (!before) addAt(start).catch(complain);
      },
    };
  });

  const input = nameInput({ "aria-label": "Region’s name", maxLength: 40 });
  async function rename() {
    const [region, to] = [chosen, input.value.trim().normalize()];
    if (to === region) return;
    if (boxes.has(to)) throw new Error(`There is already a region called “${to}”.`);
    boxes.set(to, boxes.get(region)).delete(region);
    chosen = to;
    await send("PATCH", region, { name: to }).catch((error) => {
      choose(region);
      throw error;
    });
  }
  async function remove() {
    const [region, box] = [chosen, boxes.get(chosen)];
    boxes.delete(region);
    await send("DELETE", region);
    toastWithUndo(`Removed region “${region}”.`, () => save(region, box));
  }
  async function addInTheMiddle() {
    const added = addAt([0.5, 0.5]);
    layer.querySelector(".active").focus();
    await added;
  }
  const naming = form(".inline", rename, "Rename", input, button("Remove", remove, ".danger"));
  naming.hidden = true;
  const advice =
    "Keep each box tight, with little of its neighbours in it. " +
    "Arrow keys move the chosen one, and resize it with Shift.";

  return {
    layer,
    above: h("p.two-lines", "Drag to draw a region. Tap an empty place for another of that size."),
    below: h(".stack", naming, h(".row", h("small.grow", advice), button("Add", addInTheMiddle))),
    use: (shown) => (frame = shown),
    show(regions) {
      saved = regions;
      if (!isDragging && !unsaved && savedChanged(regions)) takeSaved();
    },
  };
}
