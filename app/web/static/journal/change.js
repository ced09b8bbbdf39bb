// One change of state: its pictures, why it was decided, and "this was really…".

import { call, path } from "../shared/api.js";
import { connection } from "../shared/connection.js";
import { attempt } from "../shared/controls.js";
import { showSheet } from "../shared/dialog.js";
import { h, slot } from "../shared/dom.js";
import { evidenceScale } from "../shared/evidence.js";
import { captioned, pairUrl } from "../shared/examples.js";
import { duration, percent, when } from "../shared/format.js";
import { loader } from "../shared/loading.js";
import { inPlainWords, reasonInWords } from "../shared/wording.js";
import { usualButton } from "../unusual/journal.js";

function summary({ time, until, previous, state, confidence, reason, clock_behind }) {
  const lasted = duration(Date.parse(until) - Date.parse(time));
  const why = state === "unknown" ? `Unknown because ${reasonInWords(reason)}` : reason;
  return [
    `From ${when(time)}, for ${lasted}.`,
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

function similarExample({ id, model }) {
  const loading = loader((example) =>
    element.replaceWith(
      captioned(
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
  return captioned(path`journal/${id}/evidence.jpg`, "Evidence", note, scale, loading);
}

function pictures(change, { model, teaching }) {
  const url = (view) => path`journal/${change.id}/${view}.jpg`;
  const hasExamples = Object.values(teaching?.examples ?? {}).some(Boolean);
  return h(
    ".gallery",
    captioned(url("visible"), "Visible"),
    model && evidenceMap(change),
    model && hasExamples && similarExample(change),
    change.has_nir && captioned(url("nir"), "Near-infrared"),
  );
}

export function showChange(change) {
  const [name, region] = change.model.split("/");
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
    change.has_picture && teach(),
    change.has_picture ? pictures(change, recogniser) : h("small", "No picture of it is kept."),
  );
}
