// Whether a recogniser of two classes is also a binary sensor in Home Assistant, and of what kind.

import { path } from "../shared/api.js";
import { field, savedChoices, select } from "../shared/controls.js";

// The device classes in store/binary_sensor.py, with Home Assistant's word for "on".
const KINDS = {
  door: ["Door", "Open"],
  garage_door: ["Garage door", "Open"],
  window: ["Window", "Open"],
  occupancy: ["Occupancy", "Detected"],
  presence: ["Presence", "Home"],
  problem: ["Problem", "Problem"],
  running: ["Running", "Running"],
};
const HINT = "Cards and automations for that kind of sensor then work with it.";

/** Its `show` takes the live model's classes and the saved choice. */
export const binarySensorField = (id) =>
  savedChoices((save, classes, saved) => {
    if (classes?.length !== 2) return null;
    const url = path`recognisers/${id}/binary-sensor`;
    const kinds = Object.entries(KINDS).map(([value, [text]]) => [value, text]);
    const kind = select([["", "None"], ...kinds], { value: saved?.device_class ?? "" });
    const on = select(classes, {
      value: saved?.on ?? classes.find((label) => /^open/i.test(label)) ?? classes[1],
    });
    kind.onchange = on.onchange = () =>
      kind.value
        ? save("PUT", url, { device_class: kind.value, on: on.value })
        : save("DELETE", url);
    return [
      field("Binary sensor in Home Assistant", kind, HINT),
      saved && field(`It shows “${KINDS[saved.device_class][1]}” for`, on),
    ];
  });
