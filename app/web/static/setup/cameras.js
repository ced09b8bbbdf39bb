// The list of cameras: choosing one to set up, and adding, renaming and removing them.

import { call, path } from "../shared/api.js";
import { cameraLink } from "../shared/cameras.js";
import { BAD, GOOD } from "../shared/colours.js";
import { button, field, nameInput } from "../shared/controls.js";
import { askFirst, askForName, showForm } from "../shared/dialog.js";
import { card, dot, h, slot } from "../shared/dom.js";
import { NAMES } from "../shared/wording.js";
import { sourceFields } from "./source.js";

const MAX_CAMERAS = 8; // as in live/cameras.py

const open = ({ name }) => location.replace(cameraLink("setup", name));

function addCamera() {
  const name = nameInput({ placeholder: "such as porch" });
  const source = sourceFields();
  source.load();
  source.arrange();
  const add = async () =>
    open(await call("POST", path`cameras`, { name: name.value, camera: source.values() }));
  const fields = [h("h2", "Add a camera"), field(NAMES.name, name), source.element];
  showForm(add, "Add", fields).oninput = source.arrange;
}

function renameCamera(camera) {
  const rename = (name) => call("PATCH", path`rig?camera=${camera}`, { name }).then(open);
  const hint = "Its sensors in Home Assistant keep their ids.";
  askForName(NAMES.name, "Rename", rename, { value: camera, hint });
}

const removeCamera = (camera) =>
  askFirst(`Remove “${camera}”?`, "Its address and its settings are forgotten.", "Remove", () =>
    call("DELETE", path`cameras/${camera}`),
  );

function drawCameras(cameras, chosen) {
  const chip = ({ name, ok }) =>
    h(
      "a.button.chip",
      { href: cameraLink("setup", name), "aria-current": name === chosen },
      dot(ok ? GOOD : BAD),
      name,
    );
  return [
    h(".chips", cameras.map(chip)),
    h(
      ".row",
      button("Add a camera", addCamera, "", { disabled: cameras.length >= MAX_CAMERAS }),
      button("Rename", () => renameCamera(chosen), ".quiet"),
      cameras.length > 1 && button("Remove", () => removeCamera(chosen), ".quiet.danger"),
    ),
  ];
}

export function camerasCard() {
  const list = slot(".stack", drawCameras);
  const element = card("Cameras", list);
  element.show = ({ cameras, camera }) =>
    list.show(
      cameras.map(({ name, rig }) => ({ name, ok: rig.ok })),
      camera,
    );
  return element;
}
