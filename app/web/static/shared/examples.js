// Stored pairs: where their pictures are, and a close look at one.

import { call, path } from "./api.js";
import { toastWithUndo } from "./controls.js";
import { showSheet } from "./dialog.js";
import { h } from "./dom.js";
import { image } from "./loading.js";

export const placeOf = (label) => `dataset/${label}`;

/** `view` is "visible", "nir", "lit" (visible, unless that is dark) or "thumbnail". */
export const pairUrl = (name, id, view) => path`recognisers/${name}/pairs/${id}/${view}.jpg`;

export const captioned = (src, title, ...caption) =>
  h("figure", image({ src, alt: title }), h("figcaption.caption", h("b", title), caption));

export function showPair(name, id, title, hasNir) {
  const half = (view, caption) => captioned(pairUrl(name, id, view), caption);
  const halves = hasNir
    ? [half("visible", "Visible"), half("nir", "Near-infrared")]
    : image({ src: pairUrl(name, id, "lit"), alt: title });
  showSheet(title, h(".gallery", halves));
}

/** Move pairs, given as {id: place}, then say `done` and offer to undo it. */
export async function movePairs(name, places, done) {
  const url = path`recognisers/${name}/moves`;
  const back = await call("POST", url, { places });
  toastWithUndo(done, () => call("POST", url, back));
}
