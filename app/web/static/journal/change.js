// One change of state, close up: its pictures, why it was decided, and "this was really…".

import { call, path } from "../shared/api.js";
import { connection } from "../shared/connection.js";
import { attempt, button } from "../shared/controls.js";
import { showDialog, showSheet } from "../shared/dialog.js";
import { h, slot } from "../shared/dom.js";
import { evidenceScale } from "../shared/evidence.js";
import { captioned, pairUrl } from "../shared/examples.js";
import { percent, when } from "../shared/format.js";
import { image, loader } from "../shared/loading.js";
import { inPlainWords, reasonInWords } from "../shared/wording.js";
import { usualButton } from "../unusual/journal.js";
import { gapInWords, lengthInWords, regionOf } from "./stretches.js";

function summary(change) {
  const { time, previous, state, confidence, reason, clock_behind } = change;
  const why = state === "unknown" ? `Unknown because ${reasonInWords(reason)}` : reason;
  return [
    `From ${when(time)}, ${lengthInWords(change)}.`,
    previous !== state && `Before that: ${previous}.`,
    reason ? `${why.replace(/\.$/, "")}.` : confidence !== null && `${percent(confidence)} sure.`,
    clock_behind && "The camera’s clock had gone back, so this time may be wrong.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** A chip for each class. Pressing one files the picture as an example of it. */
function corrector(change, labels) {
  const url = path`journal/${change.id}/label`;
  const chips = slot(".chips", (corrected) => [
    h("b", "This was really"),
    labels.map((label) => {
      const onclick = () => send("PUT", { label });
      return h("button.chip", { "aria-pressed": label === corrected, onclick }, label);
    }),
  ]);
  const outcome = slot(".row.two-lines", (corrected, refusal) => {
    if (refusal) return h("small.refusal", { role: "alert" }, inPlainWords(refusal));
    if (!corrected) return h("small", "The picture becomes an example of the class you choose.");
    return [
      h("small.grow", `Filed as an example of “${corrected}”. Train again to learn from it.`),
      h("button.quiet", { onclick: () => send("DELETE") }, "Undo"),
    ];
  });
  function show({ corrected }) {
    chips.show(corrected);
    outcome.show(corrected);
  }
  const send = (method, body) =>
    attempt(
      chips,
      async () => show(await call(method, url, body)),
      (error) => outcome.show(null, error.message),
    );
  show(change);
  return h(".stack", chips, outcome);
}

/** A captioned picture. A tap fills the screen with it, or more than that on a phone. */
function enlargeable(src, title, ...caption) {
  function enlarge() {
    const close = button("Close", () => dialog.close());
    const picture = h(".enlarged", { onclick: () => dialog.close() }, image({ src, alt: title }));
    const dialog = showDialog(h(".card", h(".row", h("h2.grow", title), close), picture));
    picture.scrollLeft = (picture.scrollWidth - picture.clientWidth) / 2;
  }
  const figure = captioned(src, title, ...caption);
  const properties = { onclick: enlarge, "aria-label": `Enlarge: ${title}` };
  figure.prepend(h("button.figure", properties, figure.firstChild));
  return figure;
}

function similarExample({ id, model }) {
  const loading = loader((example) =>
    element.replaceWith(
      enlargeable(
        pairUrl(model.split("/")[0], example.id, "lit"),
        "Most similar example",
        h("small", `It was taught as “${example.label}”.`),
      ),
    ),
  );
  const element = h(".stack", h("b", "Most similar example"), loading);
  loading.load(path`journal/${id}/similar`);
  return element;
}

function evidenceMap({ id }) {
  const scale = slot("", ({ best, runner_up }) => evidenceScale(best, runner_up));
  const loading = loader(scale.show);
  loading.load(path`journal/${id}/evidence`);
  const note = h("small", "What decides the answer of today’s model.");
  return enlargeable(path`journal/${id}/evidence.jpg`, "Evidence", note, scale, loading);
}

function pictures(change, { model, teaching }, teacher) {
  const url = (view) => path`journal/${change.id}/${view}.jpg`;
  const hasExamples = Object.values(teaching?.examples ?? {}).some(Boolean);
  return h(
    ".change-pictures",
    enlargeable(url("lit"), "What the camera saw"),
    teacher,
    model && evidenceMap(change),
    model && hasExamples && similarExample(change),
    change.has_nir && enlargeable(url("nir"), "Near-infrared"),
  );
}

function showChange(change) {
  const [name, region] = [change.model.split("/")[0], regionOf(change)];
  const recogniser = connection.status.recognisers.find((each) => each.name === name) ?? {};
  const labels = recogniser.teaching?.labels ?? [];
  const usualClass = recogniser.teaching?.unusual && recogniser.model?.classes[0];
  const teach = () =>
    usualClass
      ? change.state !== usualClass && usualButton(change, usualClass)
      : labels.length > 0 && corrector(change, labels);
  showSheet(
    region ? `${region}: ${change.state}` : change.state,
    h("p", inPlainWords(summary(change))),
    change.has_picture
      ? pictures(change, recogniser, teach())
      : h("small", "No picture of it is kept."),
  );
}

function showGap(gap) {
  const why =
    gap.reason === "service off"
      ? "nirscene was off."
      : "This recogniser was not looking: it had no model, or the computer was asleep or busy.";
  const until = gap.to === Infinity ? "now" : when(gap.to);
  const times = gap.time ? `From ${when(gap.from)} until ${until}. ${why}` : `Until ${until}.`;
  showSheet(gapInWords(gap), h("p", times));
}

export const showStretch = (stretch) => (stretch.state === null ? showGap : showChange)(stretch);
