// The views of the latest pair, each with a sentence that says what it shows.

import { livePicture } from "../shared/camera.js";
import { showSheet } from "../shared/dialog.js";
import { h, slot } from "../shared/dom.js";
import { evidenceScale, ranked } from "../shared/evidence.js";

const FIGURES = [
  { view: "visible", title: "Visible", sentence: "The view as your eyes would see it." },
  {
    view: "nir",
    title: "Near-infrared",
    sentence: "Light just beyond red. Living leaves are bright; water and sky are dark.",
    needsNir: true,
  },
  {
    view: "false-colour",
    title: "False colour",
    sentence: "Near-infrared drawn as red, so living plants look red.",
    needsNir: true,
  },
  {
    view: "evidence",
    title: "Evidence",
    sentence: "Which parts of the view decided the answer.",
    needsResult: true,
  },
];

function explainedPicture({ view, title, sentence, needsResult }, heading) {
  const picture = livePicture(`${title} view`);
  const scale = slot("", evidenceScale);
  const element = h("", picture, scale, h("span.caption", heading, h("small", sentence)));
  element.show = (reading, recogniser) => {
    picture.show(reading, view, needsResult ? recogniser.name : "");
    if (!needsResult) return;
    const { best, scores } = recogniser.result;
    const runnerUp = ranked(scores).find((label) => label !== best);
    scale.show(best, runnerUp);
  };
  return element;
}

function enlargeable(figure) {
  const small = explainedPicture(figure, h("b", figure.title));
  const element = h("button.figure", { title: "Enlarge", onclick: enlarge }, small);
  let large, latest;
  function enlarge() {
    large = explainedPicture(figure);
    large.show(...latest);
    showSheet(figure.title, large);
  }
  element.show = (status, recogniser) => {
    const { needsNir, needsResult } = figure;
    element.hidden = (needsNir && !status.rig.has_nir) || (needsResult && !recogniser?.result);
    if (element.hidden) return;
    latest = [status.reading, recogniser];
    small.show(...latest);
    if (large?.isConnected) large.show(...latest);
  };
  return element;
}

export function liveFigures() {
  const figures = FIGURES.map(enlargeable);
  const element = h(".figures", figures);
  element.show = (status, recogniser) => figures.forEach((each) => each.show(status, recogniser));
  return element;
}
