// The form for a new recogniser.

import { call, path } from "../shared/api.js";
import { cameraControls, livePicture, plainView } from "../shared/camera.js";
import { cameraField, cameraLink } from "../shared/cameras.js";
import { button, field, form, nameInput, tick } from "../shared/controls.js";
import { card, h, linkTo } from "../shared/dom.js";
import { unusualOffer } from "../unusual/create.js";
import { presetField } from "./presets.js";

const INTRODUCTION =
  "Name the things to tell apart. Next you show it a few examples of each, " +
  "and it learns in seconds.";
const REGIONS_HINT =
  "Such as parking spaces or nest boxes. You teach them together, and each gets its own state.";

export function createView() {
  const name = h("input", {
    required: true,
    placeholder: "such as Garage door",
    autocomplete: "off",
  });
  const camera = cameraField((chosen) => location.replace(cameraLink("new", chosen)));
  let cameraName;
  const preset = presetField();
  const manyRegions = h("input", { type: "checkbox" });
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
      preset: preset.menu.value,
      regions: manyRegions.checked ? {} : null,
      classes: [...classes.children].map((input) => input.value.trim()).filter(Boolean),
    });
    location.hash = linkTo("teach", created.name);
  }

  const unusual = unusualOffer(() => cameraName);
  const picture = livePicture("What the camera sees");
  const controls = cameraControls();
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
        ]),
      ),
    ),
    card("Aim the camera", picture, controls),
  );
  function update(status) {
    cameraName = status.camera;
    camera.show(status);
    preset.load();
    unusual.load();
    picture.show(status.reading, plainView(status.reading));
    controls.show(status);
  }
  return { element, update };
}
