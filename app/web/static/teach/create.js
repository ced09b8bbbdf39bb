// The form for a new recogniser.

import { call, path } from "../shared/api.js";
import { cameraPreview } from "../shared/camera.js";
import { cameraField, cameraLink, cameraNames } from "../shared/cameras.js";
import { button, checkbox, field, form, nameInput, tick } from "../shared/controls.js";
import { card, h, linkTo, slot } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { unusualOffer } from "../unusual/create.js";
import { presetField } from "./presets.js";

const INTRODUCTION =
  "Name the things to tell apart. Next you show it a few examples of each, " +
  "and it learns in seconds.";
const REGIONS_HINT =
  "Such as parking spaces or nest boxes. You teach them together, and each gets its own state.";

export function createView() {
  const name = nameInput({ placeholder: "such as Garage door", autocapitalize: "sentences" });
  let cameraName;
  const chooseCamera = (chosen) => location.replace(cameraLink("new", chosen));
  const camera = slot(".stack", (names, chosen) => cameraField(names, chosen, chooseCamera));
  const preset = slot(".stack", presetField);
  const manyRegions = checkbox();
  const classes = h(".stack");
  function addClass(placeholder = "") {
    const number = classes.children.length + 1;
    const input = nameInput({
      placeholder,
      required: number === 1,
      "aria-label": `Class ${number}`,
    });
    classes.append(input);
    return input;
  }
  addClass("such as open");
  addClass("such as closed");

  async function create() {
    const created = await call("POST", path`recognisers`, {
      name: name.value,
      camera: cameraName,
      preset: preset.querySelector("select")?.value,
      regions: manyRegions.checked ? {} : null,
      classes: [...classes.children].map((input) => input.value.trim()).filter(Boolean),
    });
    location.hash = linkTo("teach", created.name);
  }

  const unusual = slot("section.card", (presets) => unusualOffer(presets, () => cameraName));
  unusual.show([]);
  const loading = loader((presets) => [preset, unusual].forEach((part) => part.show(presets)));
  const preview = cameraPreview();
  const another = button("Add a class", () => addClass().focus(), ".quiet");
  const element = h(
    ".columns",
    h(
      ".stack",
      unusual,
      card(
        "What should it recognise?",
        h("p", INTRODUCTION),
        form(".stack", create, "Create", [
          field("Name", name),
          camera,
          h("fieldset.field", h("legend", "Classes"), classes, h(".row", another)),
          h("", tick("Many regions of one kind", manyRegions), h("small", REGIONS_HINT)),
          preset,
          loading,
        ]),
      ),
    ),
    card("Aim the camera", preview.picture, preview.controls),
  );
  function update(status) {
    cameraName = status.camera;
    camera.show(cameraNames(status), cameraName);
    loading.load(path`presets`);
    preview.show(status);
  }
  return { element, update };
}
