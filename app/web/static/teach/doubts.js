// Examples that training has doubts about, shown as pictures with a way to mend each.

import { edit, path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { h, slot } from "../shared/dom.js";
import { movePairs, placeOf, showPair, thumbnail } from "../shared/examples.js";
import { percent } from "../shared/format.js";
import { pairList } from "../shared/pair-list.js";
import { inPlainWords } from "../shared/wording.js";

/** A `pairList` whose rows say `describe(pair)`, and offer Delete after `offers(pair, move)`. */
function doubtList(recogniserId, describe, offers) {
  const move = (pair, place, done) =>
    list.take([pair], () => movePairs(recogniserId, [pair], place, done));
  function drawRow(pair) {
    const enlarge = () => showPair(recogniserId, pair, `Example of “${pair.label}”`);
    const remove = () => move(pair, "trash", "Moved 1 picture to the trash.");
    const buttons = h(".chips", offers?.(pair, move), button("Delete", remove, ".chip.danger"));
    return [
      h("button.figure", { onclick: enlarge, ariaLabel: "Enlarge" }, thumbnail(recogniserId, pair)),
      h(".stack", h("span", describe(pair)), buttons),
    ];
  }
  const list = pairList("ul.lines", () => slot("li.doubt", drawRow));
  return list;
}

/** Lists {id, label, cause} for each example that could not be used as it is. */
export const flawedExamples = (recogniserId) =>
  doubtList(recogniserId, ({ label, cause }) => ["In ", h("b", label), ": ", inPlainWords(cause)]);

/** Lists the report's `suspects`: the examples that the model took for another class. */
export function mistakenExamples(recogniserId, reload) {
  const describe = ({ label, taken_for, confidence }) => [
    ["Labelled ", h("b", label), ", but looks like ", h("b", taken_for)],
    ` (${percent(confidence)})`,
  ];
  function offers(pair, move) {
    const { id, taken_for: other, confirmed } = pair;
    const url = path`recognisers/${recogniserId}/report/suspects/${id}`;
    const confirm = () => edit("PATCH", url, { confirmed: !confirmed }).then(() => reload());
    return [
      button("The label is right", confirm, ".chip", { ariaPressed: confirmed }),
      button(
        `It is ${other}`,
        () => move(pair, placeOf(other), `Labelled it “${other}”.`),
        ".chip",
      ),
    ];
  }
  return doubtList(recogniserId, describe, offers);
}
