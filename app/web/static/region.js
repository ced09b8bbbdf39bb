// The region of interest: dragged on the picture, or typed.

import { attempt, button, field, form, h, percent } from "./dom.js";

const SIDES = ["left", "top", "right", "bottom"];
const WHOLE = { left: 0, top: 0, right: 1, bottom: 1 };
const TAP_SHARE = 0.01;

/** Draws over `picture`; `save` gets the region in fractions, or null. */
export function regionEditor(picture, save) {
  const box = h(".region");
  const inputs = SIDES.map(() => h("input", { type: "number", min: 0, max: 100, required: true }));
  const hint = h("small.grow");
  const draw = h("button", { "aria-pressed": false }, "Draw a region");
  const clear = button("Clear", () => save(null));
  let saved, start;

  function place(region) {
    box.hidden = !region;
    const { left, top, right, bottom } = region ?? WHOLE;
    box.style.inset = [top, 1 - right, 1 - bottom, left]
      .map((share) => `${100 * share}%`)
      .join(" ");
  }
  function setDrawing(drawing) {
    draw.ariaPressed = picture.classList.toggle("drawing", drawing);
    typed.hidden = !drawing;
    hint.textContent = saved
      ? "It looks only inside the frame."
      : "A small subject is easier with a region round it.";
    if (drawing) hint.textContent = "Drag across the picture, or type the edges.";
  }
  async function finish(region) {
    await save(region);
    setDrawing(false);
    draw.focus();
  }
  function pointOf(event) {
    const frame = picture.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(Math.round(1000 * share) / 1000, 0), 1);
    return [
      within((event.clientX - frame.x) / frame.width),
      within((event.clientY - frame.y) / frame.height),
    ];
  }
  function dragged(event) {
    const [[x0, y0], [x1, y1]] = [start, pointOf(event)];
    return {
      left: Math.min(x0, x1),
      top: Math.min(y0, y1),
      right: Math.max(x0, x1),
      bottom: Math.max(y0, y1),
    };
  }

  const typed = form(
    ".edges",
    () => finish(Object.fromEntries(SIDES.map((side, index) => [side, inputs[index].value / 100]))),
    "Set region",
    SIDES.map((side, index) => field(`${side} %`, inputs[index])),
  );
  draw.onclick = () => setDrawing(draw.ariaPressed !== "true");
  picture.append(box);
  picture.onpointerdown = (event) => {
    if (draw.ariaPressed !== "true") return;
    start = pointOf(event);
    picture.setPointerCapture(event.pointerId);
  };
  picture.onpointermove = (event) => start && place(dragged(event));
  picture.onpointercancel = () => {
    start = null;
    place(saved);
  };
  picture.onpointerup = async (event) => {
    if (!start) return;
    const region = dragged(event);
    start = null;
    const isTap = Math.min(region.right - region.left, region.bottom - region.top) < TAP_SHARE;
    if (!isTap)
      await attempt(draw, async () => {
        await finish(region);
        saved = region;
      });
    place(saved);
  };

  const element = h(".stack", h(".row", hint, clear, draw), typed);
  let shown;
  element.show = (region) => {
    if (shown === (shown = JSON.stringify(region))) return;
    place((saved = region));
    clear.hidden = !region;
    SIDES.forEach((side, index) => {
      inputs[index].value = parseInt(percent((region ?? WHOLE)[side]));
    });
    setDrawing(false);
  };
  return element;
}
