import { h } from "../shared/dom.js";
import { percent } from "../shared/format.js";

/** One row of a `.bars` grid. `share` is from 0 to 1. */
export const bar = (label, share, value, colour) => [
  h("span.name", label),
  h("span.bar", { style: { "--share": percent(share), "--colour": colour } }),
  h("span.number", value),
];
