// Stored pairs: where their pictures are, and a close look at one.

import { edit, path } from "./api.js";
import { connection } from "./connection.js";
import { toastWithUndo } from "./controls.js";
import { showSheet } from "./dialog.js";
import { h } from "./dom.js";
import { image } from "./loading.js";

export const placeOf = (label) => `dataset/${label}`;

/** The id of the class whose examples `place` holds, if it is a class's. */
export const classIdAt = ({ teaching }, place) =>
  Object.entries(teaching?.class_ids ?? {}).find(([label]) => placeOf(label) === place)?.[1];

/** The present name of the class with that id, if there is one. */
export const labelWithId = ({ teaching }, classId) =>
  Object.entries(teaching?.class_ids ?? {}).find(([, id]) => id === classId)?.[0];

/** `view` is "visible", "nir", "lit" (visible, unless that is dark) or "thumbnail". */
export const pairUrl = (recogniserId, id, view) =>
  path`recognisers/${recogniserId}/pairs/${id}/${view}.jpg`;

export const thumbnail = (recogniserId, { id }) =>
  image({ loading: "lazy", className: "thumbnail", src: pairUrl(recogniserId, id, "thumbnail") });

export const captioned = (src, title, ...caption) =>
  h("figure", image({ src, alt: title }), h("figcaption.caption", h("b", title), caption));

export function showPair(recogniserId, { id, has_nir }, title) {
  const half = (view, caption) => captioned(pairUrl(recogniserId, id, view), caption);
  const halves = has_nir
    ? [half("visible", "Visible"), half("nir", "Near-infrared")]
    : image({ src: pairUrl(recogniserId, id, "lit"), alt: title });
  showSheet(title, h(".gallery", halves));
}

/** Say `done`, and offer the moves that the service gave to undo it. `undone` follows those. */
export function offerUndo(recogniserId, { places }, done, undone) {
  const recogniser = connection.status.recognisers.find(({ id }) => id === recogniserId) ?? {};
  for (const [pairId, place] of Object.entries(places)) {
    const classId = classIdAt(recogniser, place);
    if (classId) places[pairId] = placeOf(classId); // the class may be renamed meanwhile
  }
  const undo = () => edit("POST", path`recognisers/${recogniserId}/moves`, { places });
  toastWithUndo(done, () => undo().then(undone));
}

/** Move `pairs` to `place`, or each to `place(pair)`. Then say `done`, and offer to undo it. */
export async function movePairs(recogniserId, pairs, place, done) {
  const placeFor = typeof place === "string" ? () => place : place;
  const places = Object.fromEntries(pairs.map((pair) => [pair.id, placeFor(pair)]));
  const back = await edit("POST", path`recognisers/${recogniserId}/moves`, { places });
  offerUndo(recogniserId, back, done);
}
