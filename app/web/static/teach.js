import { call, path } from "./api.js";
import { classRow } from "./classes.js";
import { PRESETS } from "./create.js";
import { button, card, colourOf, complain, field, form, h, select, tick } from "./dom.js";
import { cameraControls, livePicture, plainView } from "./live.js";
import { regionEditor } from "./region.js";
import { modelReport, trainControls } from "./training.js";

export function teachView({ name }) {
  const url = path`recognisers/${name}`;
  const picture = livePicture("What the camera sees");
  const controls = cameraControls();
  const region = regionEditor(picture, (roi) => call("PATCH", url, { roi }));

  let rows = new Map();
  const classes = h("");
  const newClass = h("input", {
    required: true,
    placeholder: "Another class",
    "aria-label": "Another class",
    autocapitalize: "none",
  });
  async function addClass() {
    await call("POST", path`recognisers/${name}/classes`, { name: newClass.value });
    newClass.value = "";
  }

  const preset = select(PRESETS);
  const colourOnly = h("input", { type: "checkbox" });
  let chosen;
  const choose = (choices) =>
    call("PATCH", url, choices).catch((error) => {
      chosen = null;
      complain(error);
    });
  preset.onchange = () => choose({ preset: preset.value });
  colourOnly.onchange = () => choose({ bands: colourOnly.checked ? "rgb" : "auto" });
  async function erase() {
    if (confirm(`Erase “${name}” with all its examples and models? This cannot be undone.`))
      await call("DELETE", url);
  }

  const training = trainControls(name);
  const report = modelReport(name);
  const element = h(
    ".columns",
    h("section.card.pinned", h("h2", "1. Frame the view"), picture, region, controls),
    h(
      ".stack",
      card(
        "2. Show it each class",
        h("p", "Set the scene, then press Capture."),
        classes,
        form(".inline", addClass, "Add", newClass),
      ),
      card("3. Train", training, report),
      h(
        "details.card",
        h("summary", "Options"),
        h(
          ".stack",
          field("It tells apart", preset),
          tick("Colour only: ignore NIR, and accept ordinary photos as examples", colourOnly),
          h(".row", button("Erase this recogniser", erase, ".danger")),
        ),
      ),
    ),
  );

  function update(status, recogniser) {
    const { teaching, model } = recogniser;
    picture.show(status.reading, plainView(status.reading));
    controls.show(status);
    region.show(teaching.roi);
    const labels = Object.keys(teaching.examples);
    if (labels.join("/") !== [...rows.keys()].join("/")) {
      rows = new Map(labels.map((label) => [label, rows.get(label) ?? classRow(name, label)]));
      classes.replaceChildren(...rows.values());
    }
    for (const [label, row] of rows)
      row.show(teaching.examples[label], colourOf(label, model?.classes ?? labels));
    if (chosen !== (chosen = `${teaching.preset} ${teaching.bands}`)) {
      preset.value = teaching.preset;
      colourOnly.checked = teaching.bands === "rgb";
    }
    training.show(status, recogniser);
    report.show(model, teaching.model_time, teaching.has_previous_model);
  }
  return { element, update };
}
