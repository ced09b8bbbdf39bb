import { cameraControls, livePicture, plainView } from "../shared/camera.js";
import { card, h } from "../shared/dom.js";
import { brokerCard } from "./broker.js";
import { camerasCard } from "./cameras.js";
import { rigCard } from "./rig.js";

export function setupView() {
  const cameras = camerasCard();
  const rig = rigCard();
  const picture = livePicture("What the camera sees");
  const controls = cameraControls();
  const broker = brokerCard();
  const element = h(
    ".columns",
    h(".stack", cameras, rig),
    h(".stack", card("What it sees", picture, controls), broker),
  );
  function update(status) {
    cameras.show(status);
    rig.show(status);
    picture.show(status.reading, plainView(status.reading));
    controls.show(status);
    broker.show(status.mqtt);
  }
  return { element, update };
}
