// The fields that say how a Pi camera's filter is moved.

import { checkbox, field, select, tick } from "../shared/controls.js";
import { h } from "../shared/dom.js";
import { NAMES } from "../shared/wording.js";
import { bind, bindList, showIf } from "./settings-form.js";

const PIN_COUNTS = { none: 0, manual: 0, level: 1, servo: 1, "h-bridge": 2 };

const number = (min, max) => h("input", { type: "number", min, max, step: "any", required: true });
const pinInput = (required) => h("input", { type: "number", min: 0, max: 27, required });

export function switcherFields() {
  const kind = select([
    ["none", "None: colour only"],
    ["h-bridge", "H-bridge: a pulse on one of two pins"],
    ["level", "Level: one pin, high or low"],
    ["servo", "Servo"],
    ["manual", "By hand, in a terminal"],
  ]);
  const filter = select([
    ["ir-cut", `${NAMES["ir-cut"]}: visible, then visible + NIR`],
    ["nir-pass", `${NAMES["nir-pass"]}: visible, then NIR alone`],
  ]);
  const pins = [pinInput(true), pinInput(true)];
  const positions = [number(-1, 1), number(-1, 1)];
  const [lamp, settle, pulse] = [pinInput(false), number(0, 3), number(0.005, 0.5)];
  const reversed = checkbox();

  const pinFields = [field(NAMES["switcher.pins"], pins[0]), field("Second GPIO pin", pins[1])];
  const pinHint = h("small", "BCM numbers, not positions on the header: GPIO17 is 17.");
  const pulseField = field(NAMES["switcher.pulse_s"], pulse);
  const servo = h(
    "fieldset.field",
    h("legend", `${NAMES["switcher.servo_positions"]}, from −1 to 1`),
    h(".pair", field("Visible", positions[0]), field("NIR", positions[1])),
  );
  const wiring = h(
    ".stack",
    field(NAMES.filter, filter),
    h(".pair", pinFields),
    pinHint,
    servo,
    h(".pair", field(NAMES["switcher.settle_s"], settle), pulseField),
    field(NAMES.lamp_pin, lamp, "Leave it empty if there is no lamp."),
    tick(NAMES["switcher.reversed"], reversed),
  );
  const element = h(".stack", field(NAMES["switcher.kind"], kind), wiring);

  const [pinList, positionList] = [bindList(pins), bindList(positions)];
  return {
    element,
    bindings: {
      filter: bind(filter),
      lamp_pin: bind(lamp, Number),
      "switcher.kind": bind(kind),
      "switcher.pins": { ...pinList, read: () => (kind.disabled ? undefined : pinList.read()) },
      "switcher.reversed": bind(reversed),
      "switcher.settle_s": bind(settle, Number),
      "switcher.pulse_s": bind(pulse, Number),
      "switcher.servo_positions": {
        ...positionList,
        read: () => (servo.hidden ? undefined : positionList.read()),
      },
    },
    hasFilter: () => !wiring.hidden,
    arrange(isPi) {
      const wired = isPi && kind.value !== "none";
      showIf(isPi, element);
      showIf(wired, wiring);
      pinFields.forEach((part, index) => showIf(wired && index < PIN_COUNTS[kind.value], part));
      pinHint.hidden = pinFields[0].hidden;
      showIf(wired && kind.value === "h-bridge", pulseField);
      showIf(wired && kind.value === "servo", servo);
    },
  };
}
