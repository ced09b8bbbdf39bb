// Examples that training has doubts about, shown as pictures with a way to mend each.

import { button } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { movePairs, pairUrl, placeOf, showPair } from "../shared/examples.js";
import { percent } from "../shared/format.js";
import { image } from "../shared/loading.js";
import { inPlainWords } from "../shared/wording.js";

function doubt(name, { id, label }, text, ...buttons) {
  const remove = () => movePairs(name, { [id]: "trash" }, "Moved 1 picture to the trash.");
  const enlarge = () => showPair(name, id, `Example of “${label}”`);
  const picture = image({ src: pairUrl(name, id, "thumbnail"), loading: "lazy" });
  return h(
    "li.doubt",
    h("button.figure", { onclick: enlarge, "aria-label": "Enlarge" }, picture),
    h(".stack", h("span", text), h(".chips", buttons, button("Delete", remove, ".chip.danger"))),
  );
}

/** `pictures` holds {id, label, cause} for each example that could not be used as it is. */
export function flawedExamples(name, pictures) {
  const lines = pictures.map((picture) =>
    doubt(name, picture, ["In ", h("b", picture.label), ": ", inPlainWords(picture.cause)]),
  );
  return h("ul.lines", lines);
}

/** `suspects` holds {id, label, taken_for, confidence} for each that may have the wrong label. */
export function mislabelledExamples(name, suspects) {
  const lines = suspects.map((suspect) => {
    const { id, label, taken_for: other, confidence } = suspect;
    const relabel = () => movePairs(name, { [id]: placeOf(other) }, `Labelled it “${other}”.`);
    const text = ["Labelled ", h("b", label), ", but looks like ", h("b", other)];
    const mend = button(`It is ${other}`, relabel, ".chip");
    return doubt(name, suspect, [text, ` (${percent(confidence)})`], mend);
  });
  return lines.length > 0 && [h("h3", "These may be mislabelled"), h("ul.lines", lines)];
}
