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

/**
 * Give the recogniser a `palette` of its model's classes, and its `teaching` one of the present
 * classes. Both are in the order of the classes' ids, so that a renamed class keeps its colour.
 */
export function addPalettes(recogniser) {
  const { model, teaching } = recogniser;
  const ids = Object.entries(teaching?.class_ids ?? {}).sort((a, b) => (a[1] < b[1] ? -1 : 1));
  const present = ids.map(([label]) => label);
  const inModel = model?.classes ?? [];
  const paired = present.map((now) => inModel.find((label) => model.classes_now[label] === now));
  recogniser.palette = [...paired, ...inModel.filter((label) => !paired.includes(label))];
  if (teaching) teaching.palette = present;
}

/** A state's CSS background, the same on every page. */
export function colourOf(state, palette) {
  if (OTHER_STATES.has(state)) return OTHER_STATES.get(state);
  const index = palette.indexOf(state);
  if (index < 0) return "var(--former)"; // a class of an earlier model
  return `hsl(${(168 + index * GOLDEN_ANGLE) % 360} 58% 48%)`;
}

const MQTT_STATES = { connected: GOOD, failed: BAD, blocked: BAD, uncleared: WARNING };

export const mqttColour = (state) => MQTT_STATES[state] ?? NEUTRAL;
