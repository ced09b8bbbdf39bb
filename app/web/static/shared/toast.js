// A short message at the foot of the screen.

import { h } from "./dom.js";
import { inPlainWords } from "./wording.js";

const SHOWN_MS = { plain: 4000, failed: 20_000 };

const holder = document.getElementById("toast");
let timer;

export const closeToast = () => holder.replaceChildren();

/** With an `action`, a button or a link, it stays until it is closed or replaced. */
export function toast(message, { action, failed } = {}) {
  holder.replaceChildren(
    h(
      failed ? ".toast.failed" : ".toast",
      h("span", inPlainWords(message)),
      action,
      h("button", { onclick: closeToast, "aria-label": "Close" }, "×"),
    ),
  );
  clearTimeout(timer);
  if (!action) timer = setTimeout(closeToast, failed ? SHOWN_MS.failed : SHOWN_MS.plain);
}

export const complain = (error) => toast(error.message, { failed: true });
