// How the live model did in training, and what would make it better.

import { call, path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { h, linkTo, slot } from "../shared/dom.js";
import { count, percent, sum, when } from "../shared/format.js";
import { loader } from "../shared/loading.js";
import { toast } from "../shared/toast.js";
import { inPlainWords } from "../shared/wording.js";
import { flawedExamples, mislabelledExamples } from "./doubts.js";

const CONFUSIONS_SHOWN = 5;

function confusionLines(confusions) {
  const lines = confusions.slice(0, CONFUSIONS_SHOWN).map(({ actual, taken_for, count: times }) => {
    const text = h("span.grow", h("b", actual), " was taken for ", h("b", taken_for));
    return h("li", text, h("small", `${times}×`));
  });
  return lines.length ? h("ul.lines", lines) : h("p", "No class was taken for another.");
}

/** Each class by itself: a good average can hide one that is never named. */
function classLines(byClass) {
  const lines = Object.entries(byClass).map(([name, report]) => {
    const nirWorth =
      report.with_nir !== null &&
      ` Best guess right: ${percent(report.with_nir)} with NIR, ` +
        `${percent(report.without_nir)} from colour alone.`;
    const text = h("span.grow", h("b", name), `: named ${percent(report.named)} of the time.`);
    text.append(nirWorth || "");
    return h("li", text, report.needs_more && h("small.notice", "Needs more examples"));
  });
  return lines.length > 0 && h("ul.lines", lines);
}

function comparisonNotice({ examples, right, previous_right }) {
  const scores =
    `Of ${count(examples, "example")} that they were not taught, this model got ${right} right ` +
    `and the previous one ${previous_right}.`;
  return right < previous_right
    ? h("p.notice", scores, " The previous model may serve you better.")
    : h("p", scores);
}

/** `suggest` is given the region in which training found the classes to differ, or null. */
export function modelReport(name, suggest) {
  async function goBack() {
    await call("POST", path`recognisers/${name}/model/previous`);
    toast("The other model is live now.");
  }
  const headline = slot(".stack", ({ accuracy, by_class, confusions, examples }, time, hasPrevious) => [
    accuracy !== null &&
      h("p.estimate", h("b", percent(accuracy)), " right on examples it had not seen"),
    h(
      "small",
      `Live model: ${count(sum(Object.values(examples)), "example")}, saved ${when(time)}`,
    ),
    h(
      ".row",
      h("a.button", { href: linkTo("watch", name) }, "Watch it work"),
      hasPrevious && button("Use the previous model", goBack),
    ),
    classLines(by_class),
    accuracy !== null && confusionLines(confusions),
  ]);
  const details = slot(".stack", ({ comparison, notes, suspects, flawed }) => [
    comparison && comparisonNotice(comparison),
    notes.map((note) => h("p.notice", inPlainWords(note))),
    mislabelledExamples(name, suspects),
    flawedExamples(name, flawed),
  ]);
  const loading = loader((report) => {
    details.show(report);
    suggest(report.suggested_region);
  });
  const element = h(".stack.report", headline, loading, details);
  element.show = ({ model, teaching }) => {
    element.hidden = !model;
    if (!model) return;
    headline.show(model.summary, teaching.model_time, teaching.has_previous_model);
    loading.load(path`recognisers/${name}/report`, [teaching.edits, teaching.model_time]);
  };
  return element;
}
