// The camera's settings, and the buttons that test and calibrate it.

import { call, path } from "../shared/api.js";
import { BAD, GOOD, WARNING } from "../shared/colours.js";
import { button, form } from "../shared/controls.js";
import { card, dot, h, slot } from "../shared/dom.js";
import { loader } from "../shared/loading.js";
import { toast } from "../shared/toast.js";
import { inPlainWords, NAMES } from "../shared/wording.js";
import { trackEdits } from "./settings-form.js";
import { sourceFields } from "./source.js";
import { switcherFields } from "./switcher.js";

const OUTCOMES = { failed: BAD, unsure: WARNING, ok: GOOD }; // in the order that they are listed
const FILTER_HINT =
  "Testing a filter needs a still view in daylight. Calibrating saves this form, takes about a " +
  "minute, and finds the filter’s direction, its settle time and the focus.";

function drawFindings(checks, unsaved) {
  const line = ({ layer, outcome, message }) =>
    h(
      "li",
      dot(OUTCOMES[outcome]),
      h("span.grow", h("b", `${layer}, ${outcome}: `), inPlainWords(message)),
    );
  const worstFirst = Object.keys(OUTCOMES).flatMap((kind) =>
    checks.filter(({ outcome }) => outcome === kind),
  );
  return [
    unsaved && h("p.notice", "This tested the settings above. Press Save to keep them."),
    h("ul.lines", worstFirst.map(line)),
  ];
}

/** For someone who went to another page while they waited. */
function toastFindings(job, checks) {
  const failed = checks.find((check) => check.outcome === "failed");
  if (failed) toast(`The ${job} failed. ${failed.message}`, { failed: true });
  else toast(`The ${job} is done: ${checks.at(-1).message}`);
}

export function rigCard(camera) {
  const source = sourceFields();
  const switcher = switcherFields();
  const settings = trackEdits({ ...source.bindings, ...switcher.bindings });
  const findings = slot(".stack.findings", drawFindings);
  findings.ariaLive = "polite";

  function arrange() {
    source.arrange();
    switcher.arrange(source.isPi());
    calibrateButton.hidden = filterHint.hidden = !switcher.hasFilter();
  }
  function show(saved, options) {
    settings.show(saved, options);
    arrange();
    fields.hidden = false;
  }
  async function saveEdits() {
    const edits = settings.edits();
    if (edits) show(await call("PATCH", path`rig?camera=${camera}`, edits), { dropEdits: true });
  }
  async function save() {
    findings.show([]);
    await saveEdits();
    toast("Saved. Now press Test.");
  }

  /** Show what `job` finds, or why it failed, and bring that into sight. */
  async function report(layer, job) {
    if (!fields.reportValidity()) return;
    findings.show([]);
    const failure = (error) => [{ layer, outcome: "failed", message: error.message }];
    const checks = await job().catch(failure);
    if (!findings.isConnected) return toastFindings(layer, checks);
    findings.show(checks, layer === "test" && Boolean(settings.edits()));
    findings.scrollIntoView({ block: "nearest" });
  }
  const test = () =>
    report("test", () => call("POST", path`rig/checks?camera=${camera}`, settings.edits()));
  const calibrate = () =>
    report("calibration", async () => {
      await saveEdits();
      const { switcher } = await call("POST", path`rig/calibration?camera=${camera}`);
      const { settle_s, reversed } = switcher;
      const message = `the filter settles in ${settle_s} s${reversed ? " and is reversed" : ""}.`;
      return [{ layer: "calibration", outcome: "ok", message: `${message} That is saved.` }];
    });

  const calibrateButton = button(NAMES["nirscene calibrate"], calibrate);
  const filterHint = h("small", FILTER_HINT);
  const buttons = [button(NAMES["nirscene doctor"], test), calibrateButton];
  const parts = [source.element, switcher.element, filterHint];
  const fields = Object.assign(form(".stack", save, "Save", parts, buttons), {
    hidden: true,
    oninput: arrange,
  });
  const loading = loader(show);
  const element = card("Camera and filter", loading, fields, findings);
  element.show = (status) => {
    source.load();
    // An activity tries settings out, and may save new ones, even when another tab began it.
    loading.load(path`rig?camera=${camera}`, status.rig.activity);
  };
  return element;
}
