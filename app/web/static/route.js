// Reads the address, #page/recogniser/more?camera=NAME. Each step of the browser's history keeps
// the ids behind its names, so that Back works after a rename.

import { linkTo } from "./shared/dom.js";
import { classIdAt, labelWithId, placeOf } from "./shared/examples.js";

let lastId; // an address without a recogniser means the one that was shown last

function decode(step) {
  try {
    return decodeURIComponent(step);
  } catch {
    return step; // as typed by hand, with a bare %
  }
}

/** The parts of the address, with its `recogniser` if there is one. */
export function route(recognisers) {
  const [steps, query] = location.hash.slice(1).split("?");
  let [page, name, more] = steps.split("/").map(decode);
  const step = history.state ?? {};
  const recogniser =
    recognisers.find(({ id }) => id === (name ? step.id : lastId)) ??
    recognisers.find((each) => !name || each.name === name.normalize());
  lastId = recogniser?.id;
  if (name && recogniser) {
    const label = labelWithId(recogniser, step.classId);
    if (label) more = placeOf(label);
    const address = linkTo(page, recogniser.name, more);
    const ids = { id: recogniser.id, classId: classIdAt(recogniser, more) };
    if (step.id !== ids.id || address !== location.hash)
      history.replaceState({ ...step, ...ids }, "", address);
  }
  return { page, name, more, recogniser, camera: new URLSearchParams(query).get("camera") };
}
