// Buttons and forms. Each runs its action once at a time, and puts a failure in words.

import { edit, UNREACHABLE } from "./api.js";
import { connection } from "./connection.js";
import { h, slot } from "./dom.js";
import { closeToast, complain, toast } from "./toast.js";
import { inPlainWords } from "./wording.js";

const DOUBLE_TAP = { ms: 500, px: 24 }; // about what phones allow for one

/** The second half of a double tap must not press whatever the first half put under the finger. */
export function ignoreStrayTaps() {
  let last, pointerType;
  function isSecondTap(event) {
    if (pointerType === "mouse") return event.detail > 1; // the system counts a mouse's clicks
    const distance = Math.hypot(event.x - last.event.x, event.y - last.event.y);
    return event.timeStamp - last.event.timeStamp < DOUBLE_TAP.ms && distance < DOUBLE_TAP.px;
  }
  function judge(event) {
    const control = event.target.closest("button, a, dialog");
    if (!event.detail || !control) return; // `detail` is 0 for the keyboard and for scripts
    if (last && control !== last.control && isSecondTap(event)) {
      event.preventDefault();
      event.stopPropagation();
    } else last = { control, event };
  }
  addEventListener("pointerdown", (event) => (pointerType = event.pointerType), { capture: true });
  addEventListener("click", judge, { capture: true });
}

/** Someone is trying anew at `control`, so what went wrong last time is no longer news. */
function forgetRefusals(control) {
  if (document.querySelector(".toast.failed")?.contains(control) === false) closeToast();
  for (const refusal of control.closest(".card")?.querySelectorAll("form > .refusal") ?? [])
    refusal.replaceChildren();
}

/** Run `action` with `element` shown busy, unless it is busy already. */
export async function attempt(element, action, report = complain) {
  if (element.ariaBusy === "true" || element.ariaDisabled === "true") return;
  forgetRefusals(element);
  element.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    report(error);
  } finally {
    element.ariaBusy = "false";
  }
}

/** `kind` is CSS classes, such as ".primary". */
export function button(text, action, kind = "", properties = {}) {
  const element = h(`button${kind}`, { type: "button", ...properties }, text);
  element.onclick = () => attempt(element, action);
  return element;
}

/** A toast with an Undo button, which stays on offer if undoing fails. */
export function toastWithUndo(message, undo) {
  const offerAgain = (error) => toast(error.message, { action, failed: true });
  const action = button("Undo", () => undo().then(() => action.parentNode.remove(), offerAgain));
  toast(message, { action });
}

/** A link that saves a file. The page stays, whatever the service answers. */
export function downloadLink(text, href, kind = "") {
  function onclick(event) {
    forgetRefusals(event.target);
    if (!connection.lost) return;
    event.preventDefault();
    complain(new Error(UNREACHABLE));
  }
  return h(`a.button${kind}`, { href, download: "", onclick }, text);
}

/**
 * A `slot` of controls that save at once. `draw` gets `save(method, url, body)` before its values.
 * After a refusal the controls show what is saved again.
 */
export function savedChoices(draw) {
  function save(...request) {
    forgetRefusals(element);
    edit(...request).catch((error) => {
      complain(error);
      element.redraw();
    });
  }
  const element = slot(".stack", (...values) => draw(save, ...values));
  return element;
}

/** A button that asks for files and passes them to `action`. */
export function fileButton(text, inputProperties, action, properties = {}) {
  const chooser = h("input", { type: "file", hidden: true, ...inputProperties });
  const element = h("button", { type: "button", ...properties }, text);
  element.onclick = () => element.ariaBusy !== "true" && chooser.click();
  chooser.onchange = () => {
    const files = [...chooser.files];
    chooser.value = ""; // or the same file could not be chosen twice
    if (files.length) attempt(element, () => action(files));
  };
  return [element, chooser];
}

/** A form that keeps what was typed, and shows a refusal below its buttons so that none moves. */
export function form(selector, action, submitText, fields, ...otherButtons) {
  const submit = h("button.primary", submitText);
  const refusal = h("p.refusal", { role: "alert" });
  const element = h(`form${selector}`, fields, h(".row", submit, otherButtons), refusal);
  element.onsubmit = (event) => {
    event.preventDefault();
    attempt(submit, action, (error) => refusal.replaceChildren(...inPlainWords(error.message)));
  };
  return element;
}

export const field = (text, control, hint) =>
  h(".field", h("label", h("span", text), control), hint && h("small", hint));

export const checkbox = (properties = {}) => h("input", { type: "checkbox", ...properties });

export const tick = (text, control) => h("label.tick", control, text);

/** Why something could not be done, if there is a `message`. */
export const refusalOf = (message) =>
  message && h("p.refusal", { role: "alert" }, inPlainWords(message));

export const nameInput = (properties = {}) =>
  h("input", { required: true, autocapitalize: "none", autocomplete: "off", ...properties });

/** Each of `options` is [value, text], or a text that is its own value. */
export function select(options, properties = {}) {
  const choices = options
    .map((each) => [each].flat())
    .map(([value, text = value]) => new Option(text, value));
  return Object.assign(h("select", choices), properties);
}
