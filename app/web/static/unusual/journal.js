// "This is usual", for a change in the journal.

import { call, path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { h, slot } from "../shared/dom.js";

/** Files the change's picture under `label`, the usual class, which applies at once. */
export function usualButton(change, label) {
  const url = path`journal/${change.id}/label`;
  const send = async (method, body) => element.show((await call(method, url, body)).corrected);
  const element = slot(".row.two-lines", (corrected) =>
    corrected
      ? [
          h("small.grow", "From now on this is usual."),
          button("Undo", () => send("DELETE"), ".quiet"),
        ]
      : [
          button("This is usual", () => send("PUT", { label }), ".primary"),
          h("small.grow", "Nothing in this picture will be reported again."),
        ],
  );
  element.show(change.corrected);
  return element;
}
