export const GOOD = "var(--good)";
export const WARNING = "var(--warning)";
export const BAD = "var(--bad)";
export const NEUTRAL = "var(--neutral)";

// The states that are not classes. Stripes keep a fault apart from any class's colour.
const OTHER_STATES = new Map([
  ["unknown", NEUTRAL],
  ["too dark", "var(--night)"],
  ["camera fault", `repeating-linear-gradient(135deg, ${BAD} 0 3px, var(--bad-tint) 3px 5px)`],
]);
const GOLDEN_ANGLE = 137.5; // degrees of hue: neighbours stay far apart however many there are

/** A state's CSS background, the same on every page. */
export function colourOf(state, classes) {
  if (OTHER_STATES.has(state)) return OTHER_STATES.get(state);
  const index = classes.indexOf(state);
  if (index < 0) return "var(--former)"; // a class of an earlier model
  return `hsl(${(168 + index * GOLDEN_ANGLE) % 360} 58% 48%)`;
}

const MQTT_STATES = { connected: GOOD, failed: BAD, blocked: BAD, uncleared: WARNING };

export const mqttColour = (state) => MQTT_STATES[state] ?? NEUTRAL;
