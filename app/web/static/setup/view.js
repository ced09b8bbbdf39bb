import { cameraPreview } from "../shared/camera.js";
import { card, h, keyedList } from "../shared/dom.js";
import { brokerCard } from "./broker.js";
import { camerasCard } from "./cameras.js";
import { rigCard } from "./rig.js";

export function setupView() {
  const [cameras, preview, broker] = [camerasCard(), cameraPreview(), brokerCard()];
  const rig = keyedList("", rigCard); // of one camera at a time
  const element = h(
    ".columns",
    h(".stack", cameras, rig),
    h(".stack", card("What it sees", preview.picture, preview.controls), broker),
  );
  function update(status) {
    for (const part of [cameras, ...rig.show([status.camera]).values(), preview]) part.show(status);
    broker.show(status.mqtt);
  }
  return { element, update };
}
