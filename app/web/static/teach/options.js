// A recogniser's less usual choices: its camera, its method, its name, and deleting it.

import { call, path } from "../shared/api.js";
import { cameraField, cameraNames } from "../shared/cameras.js";
import { button, checkbox, savedChoices, tick } from "../shared/controls.js";
import { askFirst, askForName } from "../shared/dialog.js";
import { h } from "../shared/dom.js";
import { count, sum } from "../shared/format.js";
import { loader } from "../shared/loading.js";
import { binarySensorField } from "./binary-sensor.js";
import { presetField } from "./presets.js";

export function optionsCard({ id, name }) {
  const url = path`recognisers/${id}`;
  let presets, latest;

  const rename = () =>
    askForName("Recogniser’s name", "Rename", (name) => call("PATCH", url, { name }), {
      value: name,
      hint: "In Home Assistant it becomes a new sensor.",
    });
  const remove = () =>
    askFirst(
      `Delete “${name}” and its ${count(sum(Object.values(latest[1].teaching.examples)), "example")}?`,
      "It stops recognising at once. For 30 days you can restore it from the Move page.",
      "Delete",
      async () => {
        await call("DELETE", url);
        location.replace("#move");
      },
    );
  const choices = savedChoices((save, { cameras, camera, presets, preset, bands, hasNir }) => {
    const choose = (chosen) => save("PATCH", url, chosen);
    const choosePreset = (event) => choose({ preset: event.target.value });
    const chooseBands = (event) => choose({ bands: event.target.checked ? "rgb" : "auto" });
    return [
      cameraField(
        cameras,
        camera,
        (camera) => choose({ camera }),
        "Its examples and its model go with it.",
      ),
      presets && presetField(presets, { value: preset, onchange: choosePreset }),
      (hasNir || bands === "rgb") &&
        tick(
          "Colour only: ignore NIR, and accept ordinary photos as examples",
          checkbox({ checked: bands === "rgb", onchange: chooseBands }),
        ),
    ];
  });
  const loading = loader((loaded) => {
    presets = loaded;
    element.show(...latest);
  });
  const binarySensor = binarySensorField(id);
  const buttons = h(
    ".row",
    button("Rename this recogniser", rename),
    button("Delete this recogniser", remove, ".danger"),
  );
  const body = h(".stack", choices, loading, binarySensor, buttons);
  const element = h("details.card", h("summary", "Options"), body);
  element.show = (status, recogniser) => {
    latest = [status, recogniser];
    const { preset, bands, unusual, binary_sensor } = recogniser.teaching;
    choices.show({
      cameras: cameraNames(status),
      camera: status.camera,
      presets: !unusual && presets,
      preset,
      bands,
      hasNir: status.rig.has_nir,
    });
    if (!unusual) binarySensor.show(recogniser.model?.classes, binary_sensor);
    loading.load(path`presets`);
  };
  return element;
}
