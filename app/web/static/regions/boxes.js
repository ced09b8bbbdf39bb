// Regions as boxes on a picture. A box is {left, top, right, bottom}, in fractions of the picture.

const REACH_PX = 22; // a finger may miss a small box by this much

export const SIDES = ["left", "top", "right", "bottom"];

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Where a pointer is, as [x, y] in fractions of `element`, and no further than its edges. */
export function pointOn(element, event) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [(event.clientX - x) / width, (event.clientY - y) / height].map((at) => clamp(at, 0, 1));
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
