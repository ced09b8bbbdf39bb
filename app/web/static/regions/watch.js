// A recogniser of many regions on Watch: each region on the picture and in a list.

import { livePicture, plainView } from "../shared/camera.js";
import { colourOf } from "../shared/colours.js";
import { button } from "../shared/controls.js";
import { showSheet } from "../shared/dialog.js";
import { dot, h, linkTo, slot } from "../shared/dom.js";
import { evidenceScale, ranked } from "../shared/evidence.js";
import { stateLines } from "../watch/verdict.js";
import { placeAt, tappedRegion } from "./boxes.js";

function outline({ name, state, box }, palette) {
  const colour = palette.includes(state) && colourOf(state, palette);
  const style = { ...placeAt(box), "--colour": colour || "" };
  return h(colour ? "span.box.filled" : "span.box.unsure", { style }, h("span.tag", name));
}

/** One region close up: what decided its latest answer, and the way to its journal. */
function regionSheet(name, region) {
  const key = `${name}/${region}`;
  const picture = livePicture(`Evidence for region ${region}`);
  const words = slot(".stack", (state, answer, palette) => [
    answer && evidenceScale(...ranked(answer.scores)),
    stateLines(state, palette, answer),
  ]);
  const href = linkTo("journal", name, `day today ${region}`);
  const journal = h("a.button", { href }, "Its journal");
  const sheet = showSheet(`Region ${region}`, h(".close-up", picture, words), h(".row", journal));
  sheet.follow = (reading, { regions, result, palette }) => {
    const shown = regions.find((each) => each.name === region);
    if (!shown) return sheet.close();
    const answer = result?.regions?.[region];
    picture.hidden = !answer;
    if (answer) picture.show(reading, "evidence", key);
    words.show(shown.state, answer, palette);
  };
  return sheet;
}

export function regionsOnPicture(name) {
  const picture = livePicture("What the camera sees, with its regions");
  const outlines = slot(".boxes.tappable.live", (regions, palette) =>
    regions.map((region) => outline(region, palette)),
  );
  picture.append(outlines);
  let latest, sheet;
  function open(region) {
    sheet = regionSheet(name, region);
    sheet.follow(...latest);
  }
  outlines.onclick = (event) => {
    const boxes = latest[1].regions.map((region) => ({ name: region.name, ...region.box }));
    const region = tappedRegion(event, outlines, boxes);
    if (region) open(region.name);
  };
  const entry = ([region, state], palette) =>
    button([dot(colourOf(state, palette)), h("b", region), h("small", state)], () => open(region));
  const list = slot(".region-list.live", (states, palette) =>
    states.map((each) => entry(each, palette)),
  );
  const element = h(".stack", picture, list);
  element.show = (status, recogniser) => {
    latest = [status.reading, recogniser];
    picture.show(status.reading, plainView(status.reading), name);
    outlines.show(recogniser.regions, recogniser.palette);
    const states = recogniser.regions.map((region) => [region.name, region.state]);
    list.show(states, recogniser.palette);
    if (sheet?.isConnected) sheet.follow(...latest);
  };
  return element;
}
