// One question at a time, with the others of its batch below it.

import { attempt, button, form, nameInput } from "../shared/controls.js";
import { h, keyedList, slot } from "../shared/dom.js";
import { image } from "../shared/loading.js";

const NUMBER_KEYS = 9;
const HEADINGS = {
  name: ["Name these pictures", "They are very different. Name what you want it to tell apart."],
  ask: ["Which is this?", "These are the pictures that would teach it most."],
};

const keyHint = (key) => h("kbd", { "aria-hidden": "true" }, key);

/** `post(action, body)` sends an answer, a skip or an undo, and shows the sheet that comes back. */
export function questionCard(url, post) {
  let sheet, current;
  let labels = [];
  const pictureUrl = (id) => `${url}/${id}.jpg`;

  // Nothing is answered unseen: until the next picture is in sight, no tap or key counts for it.
  const isInSight = () => current && picture.complete && element.ariaBusy !== "true";
  const reply = (action, body) =>
    isInSight() && attempt(element, () => post(`${current.id}/${action}`, body));
  const answer = (label) => picture.naturalWidth && reply("answer", { label });
  const skip = () => reply("skip");
  function undo() {
    if (!sheet?.can_undo) return;
    attempt(element, async () => {
      await post("undo");
      choose(sheet.questions[0]);
    });
  }
  async function answerAsNew() {
    if (!isInSight()) return;
    element.ariaBusy = true;
    await post(`${current.id}/answer`, { label: newClass.value }).finally(
      () => (element.ariaBusy = false),
    );
    newClass.value = "";
    newClass.blur(); // so that the number keys work again
  }

  const heading = slot("", (title, hint) => [h("h2", title), h("small.two-lines", hint)]);
  const picture = image({ alt: "The picture in question" });
  const caption = h("small.caption-line");
  // The buttons outlast their questions, so that a quick second tap is never taken for a stray one.
  const answers = keyedList(".answers", (label) => {
    const chip = slot("button.primary", (index, size) => [
      index < NUMBER_KEYS && keyHint(index + 1),
      label,
      h("span.size", { "aria-hidden": "true" }, size),
    ]);
    return Object.assign(chip, { onclick: () => answer(label) });
  });
  const newClass = nameInput({ "aria-label": "New class" });
  const skipButton = button(["Skip", keyHint("S")], skip);
  const undoButton = button(["Undo", keyHint("U")], undo);
  const batch = slot(".batch-strip", (questions, chosen) =>
    questions.map((each, index) => {
      const properties = { ariaLabel: `Question ${index + 1}`, ariaPressed: each.id === chosen };
      return button(image({ src: pictureUrl(each.id) }), () => choose(each), "", properties);
    }),
  );
  const question = h(
    ".stack",
    h("figure.asked", picture, caption),
    answers,
    form(".inline", answerAsNew, "Name it", newClass),
  );
  const controls = h(".row", skipButton, undoButton);
  const element = h(".stack.asking", { hidden: true }, heading, question, controls, batch);

  function choose(wanted) {
    current = sheet.questions.find(({ id }) => id === wanted?.id) ?? sheet.questions[0];
    question.hidden = skipButton.hidden = !current;
    undoButton.ariaDisabled = !sheet.can_undo;
    heading.show(...(current ? HEADINGS[sheet.stage] : withoutQuestion(sheet)));
    batch.show(sheet.questions, current?.id);
    if (!current || picture.dataset.id === current.id) return;
    picture.dataset.id = current.id;
    picture.removeAttribute("src"); // or the last picture would stand there while this one loads
    picture.src = pictureUrl(current.id);
    const taken = current.time && new Date(current.time).toLocaleString();
    caption.textContent = [current.region, taken, current.source].filter(Boolean).join(" · ");
  }

  element.onKey = ({ key }) => {
    if (/^[1-9]$/.test(key) && labels[key - 1]) answer(labels[key - 1]);
    else if (key.toLowerCase() === "s") skip();
    else if (key.toLowerCase() === "u") undo();
  };
  element.show = (latest) => {
    sheet = latest;
    element.hidden = false;
    choose(current);
  };
  /** A new class comes last, so that no key changes its meaning while someone is answering. */
  element.offer = (classes, sizes) => {
    labels = [...new Set([...labels.filter((label) => classes.includes(label)), ...classes])];
    for (const [label, chip] of answers.show(labels))
      chip.show(labels.indexOf(label), sizes[label] ?? 0);
    newClass.placeholder = labels.length ? "Another class" : "A name, such as open";
  };
  return element;
}

function withoutQuestion({ reading, answered }) {
  if (reading) return ["Looking through the pictures…", "The first question is on its way."];
  return [
    answered ? "No questions are left" : "Nothing to ask about yet",
    "Upload clips or pictures. New views that a camera's model is unsure of gather here too.",
  ];
}
