// Turns the service's terms into the page's own.

import { h } from "./dom.js";

/** What the page calls each setting, value and command. Its controls take their labels from here. */
export const NAMES = {
  "camera.source": "Source",
  "camera.number": "Connector",
  "camera.rotation": "Turn the picture",
  "camera.verify_tls": "Check the camera’s certificate",
  filter: "Filter",
  "ir-cut": "IR-cut module",
  "nir-pass": "Two filters",
  lamp_pin: "IR lamp’s GPIO pin",
  switcher: "Switcher",
  "switcher.kind": "Switcher",
  "switcher.pins": "GPIO pin",
  "switcher.pulse_s": "Pulse, seconds",
  "switcher.reversed": "The two positions are reversed",
  "switcher.servo_positions": "Servo positions",
  "switcher.settle_s": "Settle time, seconds",
  "nirscene calibrate": "Calibrate",
  "nirscene doctor": "Test",
  name: "Name",
  roi: "Region",
  host: "Broker",
  port: "Port",
  username: "User name",
  password: "Password",
  tls: "Use TLS",
  ca_certificate: "CA certificate",
  device: "Device name",
  topic_prefix: "Topic prefix",
  discovery_prefix: "Discovery prefix",
};
// A refusal begins each fault with its key: "settings: switcher.pins.0: …; roi: …".
const LEADING_KEY = /(^|; )([a-z_.]+?)(?:\.(?:\d|left|top|right|bottom))?(?=: )/g;
const SETTING_WITHOUT_CONTROL = /^(camera|pace|steady)\.\w+$/;

/** A message as nodes. What it puts in backticks becomes a control's name, or else code. */
export function inPlainWords(message) {
  const isNamed = (key) => Object.hasOwn(NAMES, key);
  const marked = message
    .replace(/^settings: /, "")
    .replace(LEADING_KEY, (whole, before, key) => (isNamed(key) ? `${before}\`${key}\`` : whole));
  return marked.split(/`([^`]+)`/).map((part, index) => {
    if (index % 2 === 0) return part;
    if (isNamed(part)) return `“${NAMES[part]}”`;
    const where = SETTING_WITHOUT_CONTROL.test(part) && " in the camera’s settings file";
    return h("span", h("code", part), where);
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
