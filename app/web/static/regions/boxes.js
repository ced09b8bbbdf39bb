// Regions as boxes on a picture. A box is {left, top, right, bottom}, in fractions of the picture.

const REACH_PX = 22; // a finger may miss a small box by this much
const TAP_PX = 6; // a shorter drag is a tap
const LEAST_SIDE = 0.03; // as in store/recogniser.py

export const SIDES = ["left", "top", "right", "bottom"];

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The box with those opposite corners, grown to the least size and kept in the picture. */
export function spanning([x0, y0], [x1, y1]) {
  const side = (a, b) => {
    const low = clamp(Math.min(a, b), 0, 1 - LEAST_SIDE);
    return [low, clamp(Math.max(a, b), low + LEAST_SIDE, 1)];
  };
  const [[left, right], [top, bottom]] = [side(x0, x1), side(y0, y1)];
  return { left, top, right, bottom };
}

export const rounded = (box) =>
  Object.fromEntries(SIDES.map((side) => [side, +box[side].toFixed(4)]));

/**
 * Each press on `element` calls `begin(event, point)`, with points as [x, y] in its fractions. That
 * may return {move(point), end(how)}, where `how` is "dragged", "tapped" or "cancelled".
 */
export function followDrags(element, begin) {
  function pointOf({ clientX, clientY }) {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [(clientX - x) / width, (clientY - y) / height];
  }
  element.onpointerdown = (first) => {
    const drag = !first.button && first.isPrimary && begin(first, pointOf(first));
    if (!drag) return;
    let how = "tapped";
    element.setPointerCapture(first.pointerId);
    element.onpointermove = (event) => {
      if (!event.isPrimary) return;
      if (Math.hypot(event.x - first.x, event.y - first.y) > TAP_PX) how = "dragged";
      if (how === "dragged") drag.move(pointOf(event));
    };
    element.onpointerup = element.onpointercancel = ({ isPrimary, type }) => {
      if (!isPrimary) return;
      element.onpointermove = element.onpointerup = element.onpointercancel = null;
      drag.end(type === "pointerup" ? how : "cancelled"); // the browser took it for scrolling
    };
  };
}

/** The style that lays an element over that part of its picture. */
export const placeAt = ({ left, top, right, bottom }) => ({
  inset: [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" "),
});

/** The one of `regions` that a tap on `layer` meant: under it or close by, the most central. */
export function tappedRegion(event, layer, regions) {
  const frame = layer.getBoundingClientRect();
  const [x, y] = [event.clientX - frame.x, event.clientY - frame.y];
  const measured = regions.map((region) => {
    const [left, right] = [region.left * frame.width, region.right * frame.width];
    const [top, bottom] = [region.top * frame.height, region.bottom * frame.height];
    const outside = Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
    const offCentre = Math.hypot(x - (left + right) / 2, y - (top + bottom) / 2);
    return { region, outside, offCentre };
  });
  return measured
    .filter(({ outside }) => outside <= REACH_PX)
    .sort((a, b) => a.outside - b.outside || a.offCentre - b.offCentre)[0]?.region;
}
