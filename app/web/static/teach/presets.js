// The choice of method, for a new recogniser or an existing one.

import { field } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { inPlainWords } from "../shared/wording.js";

const TITLES = {
  fused: "fused: the most accurate",
  scene: "scene: the fastest",
  place: "place: buildings or objects",
};
const HINT = "Both fused and scene tell states of a view apart, or kinds of scene.";

/** `presets` are those of `GET api/presets`. The menu starts on the best that can be trained. */
export function presetField(presets, menuProperties) {
  const options = presets.map(({ name, unavailable }) =>
    h("option", { value: name, disabled: Boolean(unavailable) }, TITLES[name] ?? name),
  );
  const whyNot = presets.map(
    ({ name, unavailable }) =>
      unavailable && h("small", `“${name}” cannot be trained here. `, inPlainWords(unavailable)),
  );
  return [field("Method", Object.assign(h("select", options), menuProperties), HINT), whyNot];
}
