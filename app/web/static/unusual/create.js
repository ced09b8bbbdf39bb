// The offer of a recogniser that needs no examples.

import { call, path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { askForName } from "../shared/dialog.js";
import { h, linkTo } from "../shared/dom.js";
import { inPlainWords } from "../shared/wording.js";

const INTRODUCTION =
  "A parcel, a fallen branch, a covered camera: it learns the usual view by itself, " +
  "with nothing to label.";

/** `cameraName` gives the camera that is chosen on the page. */
export function unusualOffer(presets, cameraName) {
  async function create(name) {
    const choices = { name, camera: cameraName(), preset: "unusual" };
    location.replace(linkTo("teach", (await call("POST", path`recognisers`, choices)).name));
  }
  const ask = () =>
    askForName("Name of the place", "Next", create, { placeholder: "such as Porch" });
  const whyNot = presets.find(({ name }) => name === "fused")?.unavailable; // it needs that network
  return [
    h(".row", button("Tell me when something is unusual", ask, "", { disabled: Boolean(whyNot) })),
    h("small", INTRODUCTION),
    whyNot && h("small", inPlainWords(whyNot)),
  ];
}
