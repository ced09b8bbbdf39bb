// Which of the service's cameras a view is about.

import { field, select } from "./controls.js";

// For a recogniser whose camera is not running. The service's problems say so in full.
const ABSENT = { name: null, reading: null, rig: { ok: false, layer: "no camera", notices: [] } };

/**
 * The status with `camera`, `rig`, `reading` and `simulation` those of the camera called `name`.
 * If there is none, `orFirst` takes the first camera instead.
 */
export function throughCamera(status, name, orFirst) {
  const found = status.cameras.find((each) => each.name === name);
  const camera = found ?? (orFirst ? status.cameras[0] : ABSENT);
  return {
    ...status,
    camera: camera.name,
    rig: camera.rig,
    reading: camera.reading && { ...camera.reading, camera: camera.name },
    simulation: camera.simulated ? status.simulation : null,
  };
}

/** Whether there is more to watch than one recogniser's own view shows. */
export const hasOverview = (status) => status.cameras.length > 1 || status.recognisers.length > 1;

/** The address of a page that is about one camera: cameraLink("setup", "porch"). */
export const cameraLink = (page, camera) => `#${page}?${new URLSearchParams({ camera })}`;

export const cameraNames = ({ cameras }) => cameras.map(({ name }) => name);

/** A menu of the cameras that calls `choose(name)`, or nothing while there is no choice. */
export function cameraField(names, chosen, choose, hint) {
  const onchange = (event) => choose(event.target.value);
  const hasChoice = names.length > 1 || chosen === null;
  return hasChoice && field("Camera", select(names, { value: chosen, onchange }), hint);
}
