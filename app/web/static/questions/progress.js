// How teaching is going: how often it was right, whether to go on, and what has been read.

import { h, slot } from "../shared/dom.js";
import { count } from "../shared/format.js";

const FEWEST_GUESSES = 5; // for a score to mean anything

function reading(files, filesRead, waiting, isReading) {
  const pictures = `${count(waiting, "picture")} to choose from.`;
  if (!isReading || !files) return h("small", pictures);
  return [
    h("small", `${pictures} Read ${filesRead} of ${count(files, "file")}…`),
    h("progress", { max: files, value: filesRead, "aria-label": "Reading" }),
  ];
}

const unreadableFiles = (total, problems) =>
  total > 0 &&
  h(
    "details",
    h("summary", `${count(total, "file")} could not be read`),
    h(
      "ul.lines.refusal",
      problems.map((problem) => h("li", problem)),
    ),
  );

function measure(estimate, answered) {
  const soFar = `${count(answered, "answer")} so far.`;
  if (!estimate || estimate.asked < FEWEST_GUESSES)
    return h("p", `${soFar} It guesses each answer before you give it. Its score will show here.`);
  const { right, asked, enough } = estimate;
  return [
    h("p", h("span.score", `${right} of ${asked}`), " right in its latest guesses"),
    h(
      "small",
      `${soFar} It guessed before you answered. It asks about the pictures that it finds ` +
        "hardest, so expect better on the rest.",
    ),
    enough
      ? h("p.notice.enough", "More answers would add little. You can train it now.")
      : h("p", "More answers should still help."),
  ];
}

export function progressReport() {
  const parts = [measure, reading, unreadableFiles].map((draw) => slot(".stack", draw));
  const element = h(".stack", parts);
  element.show = (sheet) => {
    parts[0].show(sheet.estimate, sheet.answered);
    parts[1].show(sheet.files, sheet.files_read, sheet.waiting, sheet.reading);
    parts[2].show(sheet.unreadable, sheet.problems);
  };
  return element;
}
