// A short message at the foot of the screen.

import { h } from "./dom.js";
import { inPlainWords } from "./wording.js";

const SHOWN_MS = { plain: 4000, withAction: 10_000 };

const holder = document.getElementById("toast");
let timer;

export const closeToast = () => holder.replaceChildren();

function closeAfter(ms) {
  const isInUse = () => holder.querySelector(":focus-visible, [aria-busy=true]");
  timer = setTimeout(() => (isInUse() ? closeAfter(ms) : closeToast()), ms);
}

/** `action` is a button. News leaves by itself; a failure stays until the person does more. */
export function toast(message, { action, failed } = {}) {
  const close = h("button", { onclick: closeToast, "aria-label": "Dismiss" }, "×");
  const text = h("span", inPlainWords(message));
  holder.replaceChildren(h(failed ? ".toast.failed" : ".toast", text, action, close));
  clearTimeout(timer);
  if (!failed) closeAfter(action ? SHOWN_MS.withAction : SHOWN_MS.plain);
}

export const complain = (error) => toast(error.message, { failed: true });
