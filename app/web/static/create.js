import { call, path } from "./api.js";
import { button, card, field, form, h, linkTo, select } from "./dom.js";
import { cameraControls, livePicture, plainView } from "./live.js";

export const PRESETS = [
  ["scene", "States of a view, or kinds of scene"],
  ["place", "Particular buildings or objects"],
];

export function createView() {
  const name = h("input", {
    required: true,
    placeholder: "such as Garage door",
    autocomplete: "off",
  });
  const preset = select(PRESETS);
  const classes = h(".stack");
  function addClass(placeholder = "") {
    const number = classes.children.length + 1;
    const input = h("input", {
      placeholder,
      "aria-label": `Class ${number}`,
      autocapitalize: "none",
    });
    classes.append(input);
    return input;
  }
  addClass("such as open").required = true;
  addClass("such as closed");

  async function create() {
    const created = await call("POST", path`recognisers`, {
      name: name.value,
      preset: preset.value,
      classes: [...classes.children].map((input) => input.value.trim()).filter(Boolean),
    });
    location.hash = linkTo("teach", created.name);
  }

  const picture = livePicture("What the camera sees");
  const controls = cameraControls();
  const element = h(
    ".columns",
    card(
      "What should it recognise?",
      h(
        "p",
        "Name the things to tell apart. Next you show it a few examples of each, and it learns in seconds.",
      ),
      form(".stack", create, "Create", [
        field("Name", name),
        h(
          "fieldset.field",
          h("legend", "Classes"),
          classes,
          h(
            ".row",
            button("Add a class", () => addClass().focus(), ".quiet"),
          ),
        ),
        field("It tells apart", preset),
      ]),
    ),
    card("Aim the camera", picture, controls),
  );
  function update(status) {
    picture.show(status.reading, plainView(status.reading));
    controls.show(status);
  }
  return { element, update };
}
