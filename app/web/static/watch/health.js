// Whether the camera and the broker work, and where the last picture's time went.

import { BAD, GOOD, mqttColour, WARNING } from "../shared/colours.js";
import { dot, h, slot } from "../shared/dom.js";
import { count } from "../shared/format.js";

// Each notice's whole message stands at the top of the page.
const NOTICES = {
  budget: "Slowed down to spare the filter",
  unconfirmed: "The filter is not confirmed to move",
  moved: "The camera has moved",
};

const line = (colour, text, detail) =>
  h("li", dot(colour), h("span.grow", text), detail && h("small", detail));

function drawLines(rig, darkBands, mqttState) {
  const doubted = rig.notices.some((notice) => notice.kind === "unconfirmed");
  const works = rig.has_nir && !doubted ? "Camera and filter work" : "The camera works";
  const detail = rig.has_nir ? count(rig.moves, "move") : "colour only";
  return [
    rig.ok ? line(GOOD, works, detail) : line(BAD, `Fault: ${rig.layer}`),
    rig.notices.map(({ kind, message }) => line(WARNING, NOTICES[kind] ?? message)),
    darkBands.map((band) => line(WARNING, `No ${band === "nir" ? "NIR" : band} light`)),
    mqttState !== "off" && line(mqttColour(mqttState), "MQTT", mqttState),
  ];
}

function timingsInWords(timings) {
  const stages = Object.entries(timings).map(([stage, ms]) => `${stage} ${ms.toFixed(1)}\u00a0ms`);
  return `The last picture: ${stages.join(", ")}.`;
}

export function rigHealth() {
  const lines = slot("ul.lines", drawLines);
  const timings = h("small.two-lines");
  const element = h(".stack.live", lines, timings);
  element.show = ({ rig, reading, mqtt }) => {
    lines.show(rig, reading?.dark_bands ?? [], mqtt.state);
    if (reading) timings.textContent = timingsInWords(reading.timings_ms);
  };
  return element;
}
