// The choice of method, for a new recogniser or an existing one.

import { path } from "../shared/api.js";
import { field } from "../shared/controls.js";
import { h, slot } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { inPlainWords } from "../shared/wording.js";

const TITLES = {
  fused: "fused: the most accurate",
  scene: "scene: the fastest",
  place: "place: buildings or objects",
};
const HINT = "Both fused and scene tell states of a view apart, or kinds of scene.";

/** Its `menu` starts on the best preset that this machine can train. */
export function presetField() {
  const menu = h("select", { required: true });
  const whyNot = slot(".stack", (presets) =>
    presets.map(({ name, unavailable }) =>
      h("small", `“${name}” cannot be trained here. `, inPlainWords(unavailable)),
    ),
  );
  let wanted;
  const loading = loader((presets) => {
    const chosen = menu.value || wanted;
    menu.replaceChildren(
      ...presets.map(({ name, unavailable }) =>
        h("option", { value: name, disabled: Boolean(unavailable) }, TITLES[name] ?? name),
      ),
    );
    menu.value = chosen ?? presets.find((preset) => !preset.unavailable).name;
    whyNot.show(presets.filter((preset) => preset.unavailable));
  });
  const element = h(".stack", field("Method", menu, HINT), whyNot, loading);
  element.menu = menu;
  element.load = () => loading.load(path`presets`);
  element.choose = (preset) => {
    menu.value = wanted = preset;
  };
  return element;
}
