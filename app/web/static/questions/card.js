// One question at a time, with the others of its batch below it.

import { attempt, button, form, nameInput } from "../shared/controls.js";
import { h, slot } from "../shared/dom.js";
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
  let labels = [],
    examples = {};
  const pictureUrl = (id) => `${url}/${id}.jpg`;

  const act = (action, body) => attempt(element, () => post(action, body));
  // Nothing is answered unseen: a key that is pressed early must not label the next picture.
  const isInSight = () => current && picture.complete;
  const answer = (label) => isInSight() && act(`${current.id}/answer`, { label });
  const skip = () => current && act(`${current.id}/skip`);
  function undo() {
    if (!sheet?.can_undo) return;
    attempt(element, async () => {
      await post("undo");
      choose(sheet.questions[0]);
    });
  }
  async function answerAsNew() {
    await post(`${current.id}/answer`, { label: newClass.value });
    newClass.value = "";
    newClass.blur(); // so that the number keys work again
  }

  const heading = slot("", (title, hint) => [h("h2", title), h("small", hint)]);
  const picture = image({ alt: "The picture in question" });
  const caption = h("small.caption-line");
  // The buttons outlast their questions, so that a quick second tap is never taken for a stray one.
  const chips = new Map();
  const answers = h(".answers");
  const newClass = nameInput({ "aria-label": "New class" });
  const skipButton = button(["Skip", keyHint("S")], skip);
  const undoButton = button(["Undo", keyHint("U")], undo);
  const batch = slot(".batch-strip", (ids, chosen) =>
    ids.map((id, index) =>
      h(
        "button",
        {
          "aria-label": `Question ${index + 1}`,
          "aria-pressed": id === chosen,
          onclick: () => choose(sheet.questions[index]),
        },
        image({ src: pictureUrl(id) }),
      ),
    ),
  );
  const question = h(
    ".stack",
    h("figure.asked", picture, caption),
    answers,
    form(".inline", answerAsNew, "Name it", newClass),
  );
  const controls = h(".row", skipButton, undoButton);
  const element = h(".stack", { hidden: true }, heading, question, controls, batch);

  function choose(wanted) {
    current = sheet.questions.find(({ id }) => id === wanted?.id) ?? sheet.questions[0];
    question.hidden = skipButton.hidden = !current;
    undoButton.disabled = !sheet.can_undo;
    heading.show(...(current ? HEADINGS[sheet.stage] : withoutQuestion(sheet)));
    batch.show(
      sheet.questions.map(({ id }) => id),
      current?.id,
    );
    if (!current || picture.dataset.id === current.id) return;
    picture.dataset.id = current.id;
    picture.src = pictureUrl(current.id);
    const taken = current.time && new Date(current.time).toLocaleString();
    caption.textContent = [current.region, taken, current.source].filter(Boolean).join(" · ");
  }

  function onKey(event) {
    if (!element.isConnected) return removeEventListener("keydown", onKey);
    const isTyping = event.target.closest("input, select, dialog");
    if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    if (/^[1-9]$/.test(key) && labels[key - 1]) answer(labels[key - 1]);
    else if (key === "s") skip();
    else if (key === "u") undo();
  }
  addEventListener("keydown", onKey);

  function chipFor(label, index) {
    if (!chips.has(label)) chips.set(label, button("", () => answer(label), ".primary"));
    const chip = chips.get(label);
    const size = h("span.size", { "aria-hidden": "true" }, examples[label] ?? 0);
    chip.replaceChildren(index < NUMBER_KEYS ? keyHint(index + 1) : "", label, size);
    return chip;
  }

  element.show = (latest) => {
    sheet = latest;
    element.hidden = false;
    choose(current);
  };
  /** A new class comes last, so that no key changes its meaning while someone is answering. */
  element.offer = (classes, sizes) => {
    labels = [...new Set([...labels.filter((label) => classes.includes(label)), ...classes])];
    examples = sizes;
    const wanted = labels.map(chipFor);
    const isSame = wanted.every((chip, index) => chip === answers.children[index]);
    if (!isSame || wanted.length !== answers.children.length) answers.replaceChildren(...wanted);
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
