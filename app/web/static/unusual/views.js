// Every view that counts as usual, newest first. Any of them can be forgotten.

import { path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { card, h, slot } from "../shared/dom.js";
import { movePairs, pairUrl, placeOf, showPair } from "../shared/examples.js";
import { count, when } from "../shared/format.js";
import { image, loader } from "../shared/loading.js";

const NO_LAST_VIEW = "It needs one usual view. Start afresh to replace this one.";

export function usualViews(name) {
  function forget(pairs) {
    const places = Object.fromEntries(pairs.map(({ id }) => [id, "trash"]));
    return movePairs(name, places, `Forgot ${count(pairs.length, "view")}.`);
  }
  function tile(pair, _, all) {
    const title = when(pair.time);
    const enlarge = () => showPair(name, pair.id, title, pair.has_nir);
    return h(
      "li",
      h(
        "button.figure",
        { onclick: enlarge, "aria-label": `Enlarge the view of ${title}` },
        image({ src: pairUrl(name, pair.id, "thumbnail"), loading: "lazy" }),
      ),
      h(".caption", title, h("small", pair.learned ? "Learned by itself" : "From you")),
      button("Forget", () => forget([pair]), ".quiet", {
        "aria-label": `Forget the view of ${title}`,
        ...(all.length === 1 && { disabled: true, title: NO_LAST_VIEW }),
      }),
    );
  }
  const list = slot(".stack", (pairs) => {
    const learned = pairs.filter((pair) => pair.learned);
    return [
      h("ul.usual-views", pairs.map(tile)),
      learned.length > 0 &&
        learned.length < pairs.length &&
        h(".row", button("Forget all that it learned by itself", () => forget(learned))),
    ];
  });
  const loading = loader(list.show);
  const hint = h("small", "Anything that is in none of these views is unusual.");
  const element = card("What is usual", hint, loading, list);
  element.show = ({ model, teaching: { examples, edits } }) => {
    const [label] = model?.classes ?? Object.keys(examples);
    element.hidden = !examples[label];
    if (label) loading.load(path`recognisers/${name}/pairs?place=${placeOf(label)}`, edits);
  };
  return element;
}
