// Dialogs. Each adds a step to the browser's history, so that Back closes it.

import { button, field, form, nameInput } from "./controls.js";
import { focusOn, h } from "./dom.js";
import { complain, toast } from "./toast.js";

const main = document.querySelector("main");
let stepAddress = null; // set while the browser stands on a dialog's step

addEventListener("popstate", () => {
  const open = document.querySelectorAll("dialog[open]");
  const leftStep = stepAddress === location.href && !history.state?.dialog;
  stepAddress = history.state?.dialog ? location.href : null;
  for (const dialog of open) dialog.close();
  // A dialog closed by a button leaves its step behind. Back must not seem to do nothing.
  if (leftStep && !open.length) history.back();
});

export function showDialog(...children) {
  const dialog = h("dialog", children);
  const origin = document.activeElement.closest(".class, .card");
  dialog.onclose = () => {
    dialog.remove();
    // The browser gives the focus back to what had it, unless that was drawn anew meanwhile.
    if (document.activeElement === document.body) focusOn(origin?.isConnected ? origin : main);
  };
  dialog.onclick = (event) => {
    if (event.target === dialog && !dialog.querySelector("[aria-busy=true]")) dialog.close();
  };
  if (!history.state?.dialog) {
    history.pushState({ ...history.state, dialog: true }, "");
    stepAddress = location.href;
  }
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A dialog for looking at something, with a heading and a Close button. */
export function showSheet(title, ...children) {
  const close = button("Close", () => dialog.close());
  const dialog = showDialog(h(".card.sheet", h(".row", h("h2.grow", title), close), children));
  return dialog;
}

/**
 * A dialog with a form. It closes when `action` succeeds, and otherwise shows why not.
 *
 * What has been sent cannot be cancelled. For a long upload `action` gets a function to pass to
 * `call`, with which the dialog shows its progress and can break it off.
 */
export function showForm(action, submitText, fields, ...otherButtons) {
  const cancel = button("Cancel", () => dialog.close());
  const progress = h("progress", { hidden: true, ariaLabel: "Sending" });
  let sending;
  function followUpload(request) {
    [sending, cancel.disabled, progress.hidden] = [request, false, false];
    request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / total);
    request.upload.onload = () => {
      [sending, cancel.disabled] = [null, true];
      progress.removeAttribute("value");
    };
  }
  async function submit() {
    cancel.disabled = true;
    try {
      await action(followUpload);
      dialog.close();
    } catch (error) {
      if (dialog.open) throw error;
      if (sending) toast("Cancelled. Nothing was changed.");
      else complain(error);
    } finally {
      [sending, cancel.disabled, progress.hidden] = [null, false, true];
    }
  }
  const dialog = showDialog(form(".card", submit, submitText, fields, cancel, otherButtons));
  dialog.firstChild.append(progress);
  dialog.addEventListener("close", () => sending?.abort());
  return dialog;
}

/** A `showForm` for one name. `action` gets that name first. */
export function askForName(label, verb, action, { hint, buttons, ...inputProperties } = {}) {
  const input = nameInput(inputProperties);
  const submit = (follow) => action(input.value, follow);
  return showForm(submit, verb, field(label, input, hint), buttons);
}

/** Ask before `action`. Cancel has the focus, so that a stray Enter does no harm. */
export function askFirst(question, consequence, verb, action) {
  const dialog = showForm(action, verb, [h("h2", question), h("p", consequence)]);
  dialog.querySelector("button[type=button]").focus();
}
