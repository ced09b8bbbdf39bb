// A recogniser of many regions on Watch: its counts, and each region on the picture and in a list.

import { livePicture, plainView } from "../shared/camera.js";
import { colourOf } from "../shared/colours.js";
import { showSheet } from "../shared/dialog.js";
import { dot, h, linkTo, slot } from "../shared/dom.js";
import { evidenceScale } from "../shared/evidence.js";
import { percent } from "../shared/format.js";
import { inPlainWords, reasonInWords } from "../shared/wording.js";
import { placeAt, tappedRegion } from "./boxes.js";

/** [state, how many regions are in it]: every class, then any other state that occurs. */
function tally(regions, palette) {
  const states = regions.map(({ state }) => state);
  const hasClass = states.some((state) => palette.includes(state));
  return [...new Set([...(hasClass ? palette.filter(Boolean) : []), ...states])].map((state) => [
    state,
    states.filter((each) => each === state).length,
  ]);
}

export const regionCounts = (regions, palette) =>
  h(
    "ul.counts.live",
    tally(regions, palette).map(([state, number]) =>
      h("li", dot(colourOf(state, palette)), h("b", number), h("span", state)),
    ),
  );

function outline({ name, state, box }, palette) {
  const colour = palette.includes(state) && colourOf(state, palette);
  const style = { ...placeAt(box), "--colour": colour || "" };
  return h(colour ? "span.box.filled" : "span.box.unsure", { style }, h("span.tag", name));
}

function latestInWords({ label, confidence, reason }) {
  if (label) return `${label}, ${percent(confidence)} sure`;
  return `unknown, because ${reasonInWords(reason)}`;
}

/** One region close up: what decided its latest answer, and the way to its journal. */
function regionSheet(name, region) {
  const key = `${name}/${region}`;
  const picture = livePicture(`Evidence for region ${region}`);
  const words = slot(".stack", (state, answer, palette) => {
    const scores = answer?.scores ?? {};
    const [best, next] = Object.keys(scores).sort((a, b) => scores[b] - scores[a]);
    return [
      answer && evidenceScale(best, next),
      h("p.state.live", dot(colourOf(state, palette)), h("span", state)),
      answer && h("small", "Latest picture: ", inPlainWords(latestInWords(answer))),
    ];
  });
  const journal = h(
    "a.button",
    { href: linkTo("journal", name, `day today ${region}`) },
    "Its journal",
  );
  const sheet = showSheet(`Region ${region}`, h(".close-up", picture, words), h(".row", journal));
  sheet.follow = (reading, { regions, result, palette }) => {
    const shown = regions.find((each) => each.name === region);
    if (!shown) return sheet.close();
    const answer = new Map(Object.entries(result?.regions ?? {})).get(region);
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
  const list = slot(".region-list.live", (states, palette) =>
    states.map(([region, state]) =>
      h(
        "button",
        { onclick: () => open(region) },
        dot(colourOf(state, palette)),
        h("b", region),
        h("small", state),
      ),
    ),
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
