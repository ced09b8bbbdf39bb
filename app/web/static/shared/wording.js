// Turns the service's terms into the page's own.

import { h } from "./dom.js";

/** What Set up calls each setting, value and command. Its controls take their labels from here. */
export const NAMES = {
  "camera.source": "Camera",
  "camera.number": "Connector",
  "camera.rotation": "Turn the picture",
  "camera.verify_tls": "Check the camera’s certificate",
  filter: "Filter",
  "ir-cut": "IR-cut module",
  "nir-pass": "Two filters",
  lamp_pin: "IR lamp’s GPIO pin",
  "switcher.kind": "Switcher",
  "switcher.pins": "GPIO pin",
  "switcher.pulse_s": "Pulse, seconds",
  "switcher.reversed": "The two positions are reversed",
  "switcher.servo_positions": "Servo positions",
  "switcher.settle_s": "Settle time, seconds",
  "nirscene calibrate": "Calibrate",
  "nirscene doctor": "Test",
};

/** A message as nodes. What it puts in backticks becomes a control's name, or else code. */
export function inPlainWords(message) {
  return message.split(/`([^`]+)`/).map((part, index) => {
    if (index % 2 === 0) return part;
    return Object.hasOwn(NAMES, part) ? `“${NAMES[part]}”` : h("code", part);
  });
}

const REASONS = {
  "weak evidence": "no class is clearly ahead",
  hidden: "the part that tells the classes apart is covered, smeared or dazzled",
  "between states": "part of it looks like one class, and part like another",
  unfamiliar: "it is unlike the examples",
  "unfamiliar light": "no example was taken in this light",
  "no signal": "the picture is blank",
  "different scenes": "the two bands show different scenes",
  unconfirmed: "the pictures do not agree yet",
  moved: "the camera has moved. Turn it back, or add examples of the new view and train again",
};

/** Why an answer is unknown, as a clause that can follow "because". */
export const reasonInWords = (reason) => REASONS[reason] ?? reason;
