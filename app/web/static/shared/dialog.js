// Dialogs. Each adds a step to the browser's history, so that Back closes it.

import { button, form } from "./controls.js";
import { h } from "./dom.js";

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
  dialog.onclose = () => dialog.remove();
  dialog.onclick = (event) => {
    if (event.target === dialog) dialog.close();
  };
  if (!history.state?.dialog) history.pushState({ dialog: true }, "");
  stepAddress = location.href;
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

/** A dialog with a form. It closes when `action` succeeds, and otherwise shows why not. */
export function showForm(action, submitText, fields, ...otherButtons) {
  async function submit() {
    await action();
    dialog.close();
  }
  const cancel = button("Cancel", () => dialog.close());
  const dialog = showDialog(form(".card", submit, submitText, fields, cancel, otherButtons));
  return dialog;
}

/** Ask before `action`. Cancel has the focus, so that a stray Enter does no harm. */
export function askFirst(question, consequence, verb, action) {
  const dialog = showForm(action, verb, [h("h2", question), h("p", consequence)]);
  dialog.querySelector("button[type=button]").focus();
}
