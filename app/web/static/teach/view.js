import { regionsCard } from "../regions/teach.js";
import { call, path } from "../shared/api.js";
import { cameraControls, livePicture, plainView } from "../shared/camera.js";
import { colourOf } from "../shared/colours.js";
import { form, nameInput } from "../shared/controls.js";
import { card, h } from "../shared/dom.js";
import { classRow } from "./classes.js";
import { optionsCard } from "./options.js";
import { regionEditor } from "./region.js";
import { modelReport } from "./report.js";
import { trainControls } from "./training.js";
import { uploadsCard } from "./upload-list.js";

function classList(name, hasRegions) {
  let rows = new Map();
  const list = h("");
  const newClass = nameInput({ placeholder: "Another class", "aria-label": "Another class" });
  async function addClass() {
    await call("POST", path`recognisers/${name}/classes`, { name: newClass.value });
    newClass.value = "";
  }
  const element = card(
    hasRegions ? "Classes" : "2. Show it each class",
    !hasRegions && h("p.needs-camera", "Set the scene, then press Capture."),
    list,
    form(".inline", addClass, "Add", newClass),
  );
  element.show = ({ teaching, model }) => {
    const labels = Object.keys(teaching.examples);
    if (labels.join("/") !== [...rows.keys()].join("/")) {
      const rowOf = (label) => rows.get(label) ?? classRow(name, label, hasRegions);
      rows = new Map(labels.map((label) => [label, rowOf(label)]));
      list.replaceChildren(...rows.values());
    }
    for (const [label, row] of rows) row.show(teaching, colourOf(label, model?.classes ?? labels));
  };
  return element;
}

export function teachView({ name }) {
  const picture = livePicture("What the camera sees");
  const controls = cameraControls();
  const saveRegion = (roi) => call("PATCH", path`recognisers/${name}`, { roi });
  const region = regionEditor(picture, saveRegion);
  const classes = classList(name);
  const training = trainControls(name);
  const report = modelReport(name, region.suggest);
  const options = optionsCard(name);
  const element = h(
    ".columns",
    h("section.card.pinned", h("h2", "1. Frame the view"), picture, region, controls),
    h(".stack", classes, card("3. Train", training, report), uploadsCard(name), options),
  );
  function update(status, recogniser) {
    picture.show(status.reading, plainView(status.reading));
    controls.show(status);
    region.show(recogniser.teaching.roi, recogniser.model);
    classes.show(recogniser);
    training.show(status, recogniser);
    report.show(recogniser);
    options.show(recogniser, status);
  }
  return { element, update };
}

export function teachRegionsView({ name }) {
  const regions = regionsCard(name);
  const classes = classList(name, true);
  const training = trainControls(name);
  const report = modelReport(name, () => {});
  const options = optionsCard(name);
  const element = h(
    ".columns.with-regions",
    regions,
    h(".stack", card("3. Train", training, report), classes, options),
  );
  function update(status, recogniser) {
    regions.show(status, recogniser);
    classes.show(recogniser);
    training.show(status, recogniser);
    report.show(recogniser);
    options.show(recogniser, status);
  }
  return { element, update };
}
