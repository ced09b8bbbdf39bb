// Every camera's latest picture, with the state of each of its recognisers.

import { leftOverLabel, livePicture, plainView } from "../shared/camera.js";
import { cameraLink, cameraNames, throughCamera } from "../shared/cameras.js";
import { colourOf, NEUTRAL } from "../shared/colours.js";
import { card, dot, h, keyedList, linkTo, slot } from "../shared/dom.js";
import { inPlainWords } from "../shared/wording.js";

/** Only what a line shows, so that a new picture redraws no link under a finger. */
const linesOf = (recognisers, camera) =>
  recognisers
    .filter((each) => each.camera === camera)
    .map(({ name, state, model, palette, counts }) => ({
      name,
      state,
      counts,
      palette: model && palette,
    }));

function stateLine({ name, state, counts, palette }) {
  const link = h(
    "a.state-line",
    { href: linkTo(palette ? "watch" : "teach", name) },
    h("small", name),
    h(
      "span.live",
      !counts && dot(palette ? colourOf(state, palette) : NEUTRAL),
      palette ? h("b", state) : "not taught yet",
    ),
  );
  return h("li", link);
}

function drawStates(camera, lines) {
  if (lines.length) return h("ul.states", lines.map(stateLine));
  return h("a", { href: cameraLink("new", camera) }, "Teach it something");
}

const drawTrouble = (camera, fault, warnings) => [
  fault && h("a.notice.bad", { href: cameraLink("setup", camera) }, h("span", inPlainWords(fault))),
  warnings.map((warning) => h("p.notice", h("span", inPlainWords(warning)))),
];

function cameraTile(name) {
  const picture = livePicture(`What ${name} sees`);
  const states = slot("", drawStates);
  const trouble = slot(".stack", drawTrouble);
  const body = h(".stack", h("h2.live-heading", name), states);
  const element = h("section.card.camera", { ariaLabel: name }, picture, body, trouble);
  element.show = (status) => {
    const { rig, reading, recognisers } = status;
    const leftOver = leftOverLabel(status);
    element.classList.toggle("old-picture", Boolean(leftOver));
    element.style.setProperty("--picture-label", leftOver ? JSON.stringify(leftOver) : "");
    picture.show(reading, plainView(reading));
    states.show(name, linesOf(recognisers, name));
    const warnings = rig.notices.map((notice) => notice.message);
    if (rig.activity) warnings.push(`It is ${rig.activity}.`);
    trouble.show(name, rig.message, warnings);
  };
  return element;
}

export function overviewView() {
  const tiles = keyedList(".overview", cameraTile);
  const strays = slot(
    ".stack",
    (lines) => lines.length > 0 && card("No camera", drawStates("", lines)),
  );
  function update(status) {
    for (const [name, tile] of tiles.show(cameraNames(status)))
      tile.show(throughCamera(status, name));
    strays.show(linesOf(status.recognisers, null));
  }
  return { element: h(".stack", tiles, strays), update };
}
