// How the live model did in training, and what would make it better.

import { call, path } from "../shared/api.js";
import { button } from "../shared/controls.js";
import { changeDetector, h, linkTo, slot } from "../shared/dom.js";
import { count, percent, sum, when } from "../shared/format.js";
import { loader } from "../shared/loading.js";
import { toast } from "../shared/toast.js";
import { inPlainWords } from "../shared/wording.js";
import { flawedExamples, mistakenExamples } from "./doubts.js";

/** Each class by itself, since a good average can hide one that is never named. */
function drawClasses({ by_class, confusions }, classesNow) {
  const named = (label) => h("b", classesNow[label] ?? label);
  const lines = Object.entries(by_class).map(([label, report]) => {
    const mistakes = confusions
      .filter(({ actual }) => actual === label)
      .map((each) => [" Taken for ", named(each.taken_for), ` ${count(each.count, "time")}.`]);
    const nirWorth =
      report.with_nir !== report.without_nir &&
      ` Best guess right: ${percent(report.with_nir)} with NIR, ` +
        `${percent(report.without_nir)} from colour alone.`;
    const share = `: named ${percent(report.named)} of the time.`;
    const text = h("span.grow", named(label), share, mistakes, nirWorth);
    return h("li", text, report.needs_more && h("small.notice", "Needs more examples"));
  });
  return h("ul.lines", lines);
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
export function modelReport({ id, name }, suggest) {
  async function goBack() {
    await call("POST", path`recognisers/${id}/model/previous`);
    toast("The other model is live now.");
  }
  const headline = slot(".stack", ({ accuracy, examples }, time, hasPrevious) => [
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
  ]);
  const classes = slot(".stack", drawClasses);
  const advice = slot(".stack", (comparison, notes, hasMistakes) => [
    comparison && comparisonNotice(comparison),
    notes.map((note) => h("p.notice", inPlainWords(note))),
    hasMistakes && h("h3", "Its mistakes. Are these labels right?"),
  ]);
  const [mistakes, flawed] = [mistakenExamples(id, () => loading.reload()), flawedExamples(id)];
  const modelChanged = changeDetector();
  let modelTime;
  const loading = loader((report) => {
    const afresh = modelChanged(modelTime);
    advice.show(report.comparison, report.notes, report.suspects.length > 0);
    mistakes.show(report.suspects, afresh);
    flawed.show(report.flawed, afresh);
    suggest?.(report.suggested_region);
  });
  const lists = [mistakes.element, flawed.element];
  const element = h(".stack.report", headline, classes, loading, advice, lists);
  element.show = ({ model, teaching }) => {
    element.hidden = !model;
    if (!model) return;
    modelTime = teaching.model_time;
    headline.show(model.summary, modelTime, teaching.has_previous_model);
    classes.show(model.summary, model.classes_now);
    loading.load(path`recognisers/${id}/report`, [teaching.edits, teaching.class_ids, modelTime]);
  };
  return element;
}
