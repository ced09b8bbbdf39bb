// The card on which regions are drawn and labelled. Both happen on a still frame.

import { call, path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { changeDetector, h } from "../shared/dom.js";
import { when } from "../shared/format.js";
import { image } from "../shared/loading.js";
import { regionDrawer } from "./draw.js";
import { regionLabeller } from "./label.js";

export function regionsCard(id) {
  const drawer = regionDrawer(id);
  const labeller = regionLabeller(id);
  const picture = image({ alt: "What the camera sees", draggable: false });
  const surface = h(".surface", picture, drawer.layer, labeller.layer);
  const stage = h(".stage.empty", surface, h("span.placeholder", "No picture yet"));
  const taken = h("small.grow");
  const cameraChanged = changeDetector();
  let tool;

  /** Without `fresh` the camera's latest picture will do, which spares a filter two moves. */
  async function takeFrame(fresh) {
    const frame = await call("POST", path`recognisers/${id}/frames?fresh=${fresh}`);
    picture.src = frame.url = path`recognisers/${id}/frames/${frame.id}.jpg`;
    // Taps are about the picture that is in sight.
    picture.onload = () => {
      stage.classList.remove("empty");
      taken.textContent = `Taken at ${when(frame.time)}`;
      drawer.use(frame);
      labeller.use(frame);
    };
  }
  const takeLatest = () => takeFrame(false).catch((error) => (taken.textContent = error.message));

  const tabs = new Map([
    [drawer, h("button", "1. Draw regions")],
    [labeller, h("button", "2. Label them")],
  ]);
  function choose(chosen) {
    tool = chosen;
    for (const [each, tab] of tabs) {
      tab.ariaPressed = each === tool;
      for (const part of [each.above, each.layer, each.below]) part.hidden = each !== tool;
    }
  }
  for (const [each, tab] of tabs) tab.onclick = () => choose(each);

  const zoom = h("button", { "aria-pressed": false }, "Zoom");
  zoom.onclick = () => {
    zoom.ariaPressed = stage.classList.toggle("zoomed");
    stage.scrollTo((stage.scrollWidth - stage.clientWidth) / 2, stage.scrollHeight / 4);
  };
  const retake = button("New picture", () => takeFrame(true));
  const element = h(
    "section.card",
    h(".pair", [...tabs.values()]),
    drawer.above,
    labeller.above,
    stage,
    h(".row", taken, zoom, retake),
    drawer.below,
    labeller.below,
  );
  element.show = (status, recogniser) => {
    const { regions } = recogniser.teaching;
    if (!tool) choose(regions.length ? labeller : drawer);
    tabs.get(labeller).disabled = !regions.length;
    drawer.show(regions);
    labeller.show(recogniser);
    // A picture stays until the next is asked for, but a camera may be slow to give its first.
    if (cameraChanged(recogniser.camera, Boolean(status.reading))) takeLatest();
  };
  return element;
}
