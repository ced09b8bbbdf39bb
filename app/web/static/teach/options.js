// A recogniser's less usual choices: its method, its bands, its name, and deleting it.

import { call, path } from "../shared/api.js";
import { cameraField } from "../shared/cameras.js";
import { button, field, nameInput, tick } from "../shared/controls.js";
import { askFirst, showForm } from "../shared/dialog.js";
import { changeDetector, h, linkTo } from "../shared/dom.js";
import { count, sum } from "../shared/format.js";
import { complain } from "../shared/toast.js";
import { binarySensorField } from "./binary-sensor.js";
import { presetField } from "./presets.js";
import { renameWhileUploading } from "./upload-queue.js";

function renameRecogniser(name) {
  const input = nameInput({ value: name });
  async function rename() {
    const to = input.value.trim().normalize();
    await renameWhileUploading({ name }, { name: to }, () =>
      call("PATCH", path`recognisers/${name}`, { name: to }),
    );
    location.replace(linkTo("teach", to));
  }
  const hint = "In Home Assistant it becomes a new sensor.";
  showForm(rename, "Rename", field("Recogniser’s name", input, hint));
}

function deleteRecogniser(name, examples) {
  askFirst(
    `Delete “${name}” and its ${count(examples, "example")}?`,
    "It stops recognising at once. For 30 days you can restore it from the Move page.",
    "Delete",
    async () => {
      await call("DELETE", path`recognisers/${name}`);
      location.replace("#move");
    },
  );
}

export function optionsCard(name) {
  const preset = presetField();
  const colourOnly = h("input", { type: "checkbox" });
  const bands = tick("Colour only: ignore NIR, and accept ordinary photos as examples", colourOnly);
  const changed = changeDetector();
  const moveTo = (camera) => choose({ camera });
  const camera = cameraField(moveTo, "Its examples and its model go with it.");
  const binarySensor = binarySensorField(name);
  let saved, latest;

  function showSaved() {
    preset.choose(saved.preset);
    colourOnly.checked = saved.bands === "rgb";
  }
  const choose = (choices) =>
    call("PATCH", path`recognisers/${name}`, choices).catch((error) => {
      showSaved();
      camera.show(latest, { again: true });
      complain(error);
    });
  preset.menu.onchange = () => choose({ preset: preset.menu.value });
  colourOnly.onchange = () => choose({ bands: colourOnly.checked ? "rgb" : "auto" });

  const remove = () => deleteRecogniser(name, sum(Object.values(saved.examples)));
  const element = h(
    "details.card",
    h("summary", "Options"),
    h(
      ".stack",
      camera,
      preset,
      bands,
      binarySensor,
      h(
        ".row",
        button("Rename this recogniser", () => renameRecogniser(name)),
        button("Delete this recogniser", remove, ".danger"),
      ),
    ),
  );
  element.show = (recogniser, status) => {
    const { teaching } = recogniser;
    binarySensor.follow(recogniser);
    preset.hidden = binarySensor.hidden = Boolean(teaching.unusual);
    latest = status;
    camera.show(status);
    bands.hidden = !status.rig.has_nir && teaching.bands !== "rgb";
    saved = teaching;
    preset.load();
    if (changed(teaching.preset, teaching.bands)) showSaved();
  };
  return element;
}
