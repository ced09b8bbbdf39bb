// The fields that choose the camera, and which way up it is.

import { path } from "../shared/api.js";
import { checkbox, field, select, tick } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { NAMES } from "../shared/wording.js";
import { bind, showIf } from "./settings-form.js";

const NETWORK = "network"; // the menu's entry for any address; every other entry is a source itself
const ADDRESS_HINT =
  "An RTSP stream, or MJPEG or still pictures over HTTP. Once saved, its password is starred.";

export function sourceFields() {
  const kinds = [
    ["pi", "Raspberry Pi camera"],
    [NETWORK, "Network camera"],
  ];
  const menu = select(kinds, { value: NETWORK, ariaLabel: "Kind of camera" });
  const number = h("input", { type: "number", min: 0, value: 0, required: true });
  const address = h("input", {
    ariaLabel: "Address",
    required: true,
    placeholder: "rtsp://user:password@192.168.1.20/stream",
    autocapitalize: "none",
    autocomplete: "off",
    spellcheck: false,
  });
  const verify = checkbox({ checked: true });
  const rotation = select([
    [0, "Not at all"],
    [90, "A quarter turn clockwise"],
    [180, "Upside down"],
    [270, "A quarter turn anticlockwise"],
  ]);
  const addressField = h(".field", address, h("small", ADDRESS_HINT));
  const numberField = field(NAMES["camera.number"], number, "0, or 1 for a Pi’s second camera.");
  const verifyField = tick(NAMES["camera.verify_tls"], verify);

  function offer(source, text) {
    const known = [...menu.options].find((option) => option.value === source);
    if (!known) menu.add(h("option", { value: source }, text ?? source));
    else if (text) known.textContent = text;
  }
  const usbCameras = loader((cameras) => {
    for (const { source, name } of cameras) offer(source, `USB camera: ${name}`);
  });
  const source = {
    read: () => (menu.value === NETWORK ? address.value.trim() : menu.value),
    write(value) {
      const isAddress = value.includes("://");
      if (!isAddress) offer(value); // a file from the command line, or an unplugged camera
      menu.value = isAddress ? NETWORK : value;
      address.value = isAddress ? value : "";
    },
  };
  const bindings = {
    "camera.source": source,
    "camera.verify_tls": bind(verify),
    "camera.number": bind(number, Number),
    "camera.rotation": bind(rotation, Number),
  };

  return {
    element: h(
      ".stack",
      h("fieldset.field", h("legend", NAMES["camera.source"]), menu, addressField),
      usbCameras,
      verifyField,
      numberField,
      field(NAMES["camera.rotation"], rotation, "After changing this, capture new examples."),
    ),
    bindings,
    /** The `camera` section of a new camera's settings. */
    values: () =>
      Object.fromEntries(
        Object.entries(bindings).map(([key, { read }]) => [key.split(".")[1], read()]),
      ),
    isPi: () => menu.value === "pi",
    load: () => usbCameras.load(path`rig/cameras`),
    arrange() {
      showIf(menu.value === NETWORK, addressField);
      showIf(menu.value === "pi", numberField);
      showIf(/^(https|rtsps):/i.test(source.read()), verifyField);
    },
  };
}
