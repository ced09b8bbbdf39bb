// The region of interest: dragged on the picture, typed, or taken from training's suggestion.

import { followDrags, placeAt, rounded, SIDES, spanning } from "../regions/boxes.js";
import { edit, path } from "../shared/api.js";
import { cameraPreview } from "../shared/camera.js";
import { attempt, button, field, form } from "../shared/controls.js";
import { changeDetector, h } from "../shared/dom.js";

const WHOLE = { left: 0, top: 0, right: 1, bottom: 1 };

function place(box, region) {
  box.hidden = !region;
  Object.assign(box.style, placeAt(region ?? WHOLE));
}

function describe(region, model) {
  const isLive = model && SIDES.every((side) => region?.[side] === model.roi?.[side]);
  if (region)
    return isLive
      ? "It looks only inside the frame."
      : "Once you train, it will look only inside the frame.";
  return model && !isLive
    ? "Once you train, it will look at the whole view."
    : "A small subject is easier with a region round it.";
}

/** The card with the camera's picture, on which the region is drawn. */
export function framingCard(id, title) {
  const { picture, ...preview } = cameraPreview();
  const save = (roi) => edit("PATCH", path`recognisers/${id}`, { roi });
  const box = h(".region");
  const suggestedBox = h(".region.suggested", { hidden: true });
  const inputs = SIDES.map(() => h("input", { type: "number", min: 0, max: 100, required: true }));
  const hint = h("small.grow.two-lines");
  const draw = h("button", { "aria-pressed": false }, "Draw a region");
  const clear = button("Clear", () => save(null));
  const offer = h(
    ".row.notice",
    { hidden: true },
    h("span.grow", "Training found that the classes differ inside the dashed frame."),
    button("Use that region", () => save(suggested)),
  );
  const changed = changeDetector();
  let saved, suggested, liveModel;

  function showWords() {
    const drawing = picture.classList.contains("drawing");
    hint.textContent = drawing
      ? "Drag across the picture, or type the edges."
      : describe(saved, liveModel);
    offer.hidden = !suggested || Boolean(saved);
    place(suggestedBox, offer.hidden ? null : suggested);
  }
  function setDrawing(drawing) {
    draw.ariaPressed = picture.classList.toggle("drawing", drawing);
    typed.hidden = !drawing;
    showWords();
  }
  async function finish(region) {
    await save(region);
    saved = region;
    setDrawing(false);
    draw.focus({ preventScroll: true });
  }
  function typedRegion() {
    const [left, top, right, bottom] = inputs.map((input) => input.value / 100);
    if (left < right && top < bottom) return { left, top, right, bottom };
    throw new Error("Left must be less than right, and top less than bottom.");
  }
  const typed = form(
    ".edges",
    () => finish(typedRegion()),
    "Set region",
    SIDES.map((side, index) => field(`${side} %`, inputs[index])),
  );

  draw.onclick = () => setDrawing(draw.ariaPressed !== "true");
  picture.append(box, suggestedBox);
  followDrags(picture, (_, start) => {
    let region;
    const move = (point) => place(box, (region = rounded(spanning(start, point))));
    async function end(how) {
      if (how === "dragged") await attempt(draw, () => finish(region));
      place(box, saved);
    }
    return draw.ariaPressed === "true" && { move, end };
  });

  const editor = [h(".row", hint, clear, draw), typed, offer];
  const element = h("section.card.pinned", h("h2", title), picture, editor, preview.controls);
  element.show = (status, { model, teaching: { roi: region } }) => {
    preview.show(status);
    liveModel = model;
    if (changed(region)) {
      saved = region;
      place(box, region);
      clear.hidden = !region;
      SIDES.forEach((side, index) => {
        inputs[index].value = Math.round(100 * (region ?? WHOLE)[side]);
      });
      setDrawing(false);
    }
    showWords();
  };
  element.suggest = (region) => {
    suggested = region;
    showWords();
  };
  return element;
}
