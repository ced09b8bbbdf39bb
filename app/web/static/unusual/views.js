// Every view that counts as usual. Any of them can be forgotten.

import { path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { card, h } from "../shared/dom.js";
import { movePairs, placeOf, showPair, thumbnail } from "../shared/examples.js";
import { count, when } from "../shared/format.js";
import { loader } from "../shared/loading.js";
import { pairList } from "../shared/pair-list.js";

export function usualViews(id) {
  function forget(pairs) {
    if (pairs.length === list.pairs().length)
      throw new Error("It needs one usual view. Start afresh to replace this one.");
    const done = `Forgot ${count(pairs.length, "view")}.`;
    return list.take(pairs, () => movePairs(id, pairs, "trash", done));
  }
  function tile(pair) {
    const title = when(pair.time);
    const named = (verb) => ({ ariaLabel: `${verb} the view of ${title}` });
    const enlarge = () => showPair(id, pair, title);
    return h(
      "li",
      h("button.figure", { onclick: enlarge, ...named("Enlarge") }, thumbnail(id, pair)),
      h(".caption", title, h("small", pair.learned ? "Learned by itself" : "From you")),
      button("Forget", () => forget([pair]), ".quiet", named("Forget")),
    );
  }
  const learned = () => list.pairs().filter((pair) => pair.learned);
  const forgetLearned = button("Forget all that it learned by itself", () => forget(learned()));
  const list = pairList("ul.usual-views", tile, () => {
    forgetLearned.hidden = [0, list.pairs().length].includes(learned().length);
  });
  const loading = loader(list.show);
  const hint = h("small", "Anything that is in none of these views is unusual.");
  const element = card("What is usual", hint, loading, list.element, h(".row", forgetLearned));
  element.show = ({ model, teaching: { examples, edits } }) => {
    const [label] = model?.classes ?? Object.keys(examples);
    element.hidden = !examples[label];
    if (label) loading.load(path`recognisers/${id}/pairs?place=${placeOf(label)}`, edits);
  };
  return element;
}
