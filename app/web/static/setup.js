import { call, path } from "./api.js";
import { brokerCard } from "./broker.js";
import { button, card, complain, dot, field, form, h, select, slot, tick, toast } from "./dom.js";

const PIN_COUNTS = { "h-bridge": 2, level: 1, servo: 1, manual: 0 };
const OUTCOME_COLOURS = { ok: "var(--good)", unsure: "var(--neutral)", failed: "var(--bad)" };

const numberInput = (properties) => h("input", { type: "number", ...properties });
const pinInput = (required) => numberInput({ min: 0, max: 27, required });

function switcherForm() {
  const filter = select([
    ["ir-cut", "IR-cut module: visible, then visible + NIR"],
    ["nir-pass", "Two filters: visible, then NIR alone"],
  ]);
  const kind = select([
    ["manual", "None (by hand, in a terminal)"],
    ["h-bridge", "H-bridge: a pulse on one of two pins"],
    ["level", "Level: one pin, high or low"],
    ["servo", "Servo"],
  ]);
  const pins = [pinInput(true), pinInput(true)];
  const pinFields = [field("GPIO pin", pins[0]), field("Second GPIO pin", pins[1])];
  const pinHint = h("small", "BCM numbers, not positions on the header: GPIO17 is 17.");
  const lamp = pinInput(false);
  const settle = numberInput({ min: 0, max: 3, step: "any", required: true });
  const reversed = h("input", { type: "checkbox" });
  const pulse = numberInput({ min: 0.005, max: 0.5, step: "any", required: true });
  const pulseField = field("Pulse, seconds", pulse);
  const positions = [0, 1].map(() => numberInput({ min: -1, max: 1, step: "any", required: true }));
  const positionFields = h(
    ".pair",
    field("Visible position, −1 to 1", positions[0]),
    field("NIR position", positions[1]),
  );
  kind.onchange = () => {
    pins.forEach((pin, index) => {
      pin.disabled = pinFields[index].hidden = index >= PIN_COUNTS[kind.value];
    });
    pinHint.hidden = pins[0].disabled;
    pulse.disabled = pulseField.hidden = kind.value !== "h-bridge";
    positionFields.hidden = kind.value !== "servo";
    for (const position of positions) position.disabled = positionFields.hidden;
  };
  async function save() {
    element.show(
      await call("PATCH", path`rig`, {
        filter: filter.value,
        lamp_pin: lamp.value === "" ? null : lamp.valueAsNumber,
        switcher: {
          kind: kind.value,
          pins: pins.filter((pin) => !pin.disabled).map((pin) => pin.valueAsNumber),
          reversed: reversed.checked,
          settle_s: settle.valueAsNumber,
          ...(!pulse.disabled && { pulse_s: pulse.valueAsNumber }),
          ...(!positionFields.hidden && {
            servo_positions: positions.map((position) => position.valueAsNumber),
          }),
        },
      }),
    );
    toast("Saved. Now test the filter.");
  }
  const element = form(".stack", save, "Save", [
    field("Filter", filter),
    field("Switcher", kind),
    h(".pair", pinFields),
    pinHint,
    positionFields,
    h(".pair", field("Settle time, seconds", settle), pulseField),
    field("IR lamp’s GPIO pin, if it has one", lamp),
    tick("The two positions are reversed", reversed),
  ]);
  element.hidden = true;
  element.show = (settings) => {
    const { switcher } = settings;
    [filter.value, kind.value, lamp.value] = [
      settings.filter,
      switcher.kind,
      settings.lamp_pin ?? "",
    ];
    [settle.value, pulse.value, reversed.checked] = [
      switcher.settle_s,
      switcher.pulse_s,
      switcher.reversed,
    ];
    [positions[0].value, positions[1].value] = switcher.servo_positions;
    pins.forEach((pin, index) => {
      pin.value = switcher.pins[index] ?? "";
    });
    kind.onchange();
    element.hidden = false;
  };
  return element;
}

export function setupView() {
  const switcher = switcherForm();
  call("GET", path`rig`).then(switcher.show, complain);
  const findings = slot("ul.lines.findings", (checks) =>
    checks.map(({ layer, outcome, message }) =>
      h(
        "li",
        dot(OUTCOME_COLOURS[outcome]),
        h("span.grow", h("b", `${layer}, ${outcome}: `), message),
      ),
    ),
  );
  findings.ariaLive = "polite";
  async function test() {
    findings.show([]);
    findings.show(await call("POST", path`rig/checks`));
  }
  async function calibrate() {
    findings.show([]);
    const found = await call("POST", path`rig/calibration`).then(
      (settings) => {
        switcher.show(settings);
        const { settle_s, reversed } = settings.switcher;
        return {
          outcome: "ok",
          message: `the filter settles in ${settle_s} s${reversed ? " and is reversed" : ""}. Saved.`,
        };
      },
      (error) => ({ outcome: "failed", message: error.message }),
    );
    findings.show([{ layer: "calibration", ...found }]);
  }
  const broker = brokerCard();
  const element = h(
    ".columns",
    h(
      ".stack",
      card("Filter switcher", switcher),
      card(
        "Test and calibrate",
        h(
          "p",
          "Both need a still view in daylight. Calibration takes about a minute, and finds the filter’s direction, its settle time and the focus.",
        ),
        h(".row", button("Test the filter", test), button("Calibrate", calibrate)),
        findings,
      ),
    ),
    broker,
  );
  return { element, update: (status) => broker.show(status.mqtt) };
}
