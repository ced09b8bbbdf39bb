// The offer of a recogniser that needs no examples.

import { call, path } from "../shared/api.js";
import { button, field } from "../shared/controls.js";
import { showForm } from "../shared/dialog.js";
import { card, h, linkTo } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { inPlainWords } from "../shared/wording.js";

const INTRODUCTION =
  "A parcel, a fallen branch, a covered camera: it learns the usual view by itself, " +
  "with nothing to label.";

/** `cameraName` gives the camera that is chosen on the page. */
export function unusualOffer(cameraName) {
  function askForName() {
    const name = h("input", { required: true, placeholder: "such as Porch", autocomplete: "off" });
    async function create() {
      const choices = { name: name.value, camera: cameraName(), preset: "unusual" };
      location.replace(linkTo("teach", (await call("POST", path`recognisers`, choices)).name));
    }
    showForm(create, "Next", field("Name of the place", name));
  }
  const offer = button("Tell me when something is unusual", askForName);
  const whyNot = h("small", { hidden: true });
  // It needs the same network as "fused".
  const loading = loader((presets) => {
    const { unavailable } = presets.find(({ name }) => name === "fused");
    [offer.disabled, whyNot.hidden] = [Boolean(unavailable), !unavailable];
    whyNot.replaceChildren(...inPlainWords(unavailable ?? ""));
  });
  const element = card(null, h(".row", offer), h("small", INTRODUCTION), whyNot);
  element.load = () => loading.load(path`presets`);
  return element;
}
