// Whether a recogniser of two classes is also a binary sensor in Home Assistant, and of what kind.

import { call, path } from "../shared/api.js";
import { field, select } from "../shared/controls.js";
import { slot } from "../shared/dom.js";
import { complain } from "../shared/toast.js";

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

export function binarySensorField(name) {
  const url = path`recognisers/${name}/binary-sensor`;
  let refusals = 0, // a refused choice is drawn again as it is saved
    latest;
  function save(device_class, on) {
    const saving = device_class ? call("PUT", url, { device_class, on }) : call("DELETE", url);
    saving.catch((error) => {
      complain(error);
      refusals += 1;
      element.follow(latest);
    });
  }
  const element = slot(".stack", (classes, saved) => {
    if (classes?.length !== 2) return null;
    const kinds = Object.entries(KINDS).map(([value, [text]]) => [value, text]);
    const kind = select([["", "None"], ...kinds], { value: saved?.device_class ?? "" });
    const on = select(
      classes.map((label) => [label, label]),
      { value: saved?.on ?? classes.find((label) => /^open/i.test(label)) ?? classes[1] },
    );
    kind.onchange = on.onchange = () => save(kind.value, on.value);
    return [
      field("Binary sensor in Home Assistant", kind, HINT),
      saved && field(`It shows “${KINDS[saved.device_class][1]}” for`, on),
    ];
  });
  element.follow = (recogniser) => {
    latest = recogniser;
    element.show(recogniser.model?.classes, recogniser.teaching.binary_sensor, refusals);
  };
  return element;
}
