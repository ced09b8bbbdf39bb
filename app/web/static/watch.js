import { call, path } from "./api.js";
import { card, colourOf, complain, dot, h, linkTo, percent, slot, when } from "./dom.js";
import { cameraControls, livePicture } from "./live.js";

const CLASSES_SHOWN = 8;
const CHANGES_LISTED = 5;
const CHANGES_DRAWN = 40;
const VIEWS = [
  ["visible", "Visible", ""],
  ["nir", "Near-infrared", ""],
  ["false-colour", "False colour", "NIR as red"],
  ["attention", "Attention", "blue tells most"],
];
const REASONS = {
  "weak evidence": "no class is clearly ahead",
  unfamiliar: "it is unlike the examples",
  "no signal": "the picture is blank",
  "different scenes": "the two bands show different scenes",
};

function figure([view, title, hint]) {
  const picture = livePicture(`${title} view`);
  const element = h(
    "button.figure",
    { "aria-pressed": false, title: "Enlarge" },
    picture,
    h("span.caption", h("b", title), hint && h("small", hint)),
  );
  element.onclick = () => {
    element.ariaPressed = element.classList.toggle("large");
  };
  return { element, picture, view };
}

function drawState(name, state, result, withheld, classes) {
  if (!classes) {
    return [
      h("h2", "Nothing is recognised yet"),
      h("p", "Show the camera a few examples of each thing to tell apart. Training takes seconds."),
      h(".row", h("a.button.primary", { href: linkTo("teach", name) }, "Teach it")),
    ];
  }
  let latest = state === "camera fault" ? "none" : (withheld ?? "none yet");
  if (state === "camera fault") result = null; // it is from before the fault
  if (result) latest = result.label ?? `unknown, as ${REASONS[result.reason] ?? result.reason}`;
  const scores = Object.entries(result?.scores ?? {}).sort((a, b) => b[1] - a[1]);
  return [
    h("h2.eyebrow", "Steady state"),
    h("p.state", dot(colourOf(state, classes)), h("span", state)),
    h("small", `Latest pair: ${latest}`),
    h(
      ".bars",
      scores
        .slice(0, CLASSES_SHOWN)
        .map(([label, score]) =>
          bar(label, score, percent(score), colourOf(result.label && label, classes)),
        ),
    ),
  ];
}

const bar = (label, share, value, colour) => [
  h("span.name", label),
  h("span.bar", { style: { "--share": percent(share), "--colour": colour } }),
  h("span.number", value),
];

function drawTimeline(changes, classes) {
  if (!changes.length) return h("small", "No change of state yet.");
  const ends = [...changes.slice(1).map((change) => Date.parse(change.time)), Date.now()];
  return [
    h(
      ".band",
      { "aria-hidden": true },
      changes.map((change, index) =>
        h("span", {
          title: `${change.state}, from ${when(change.time)}`,
          style: {
            "flex-grow": Math.max(ends[index] - Date.parse(change.time), 1),
            background: colourOf(change.state, classes),
          },
        }),
      ),
    ),
    h(".row", h("small.grow", when(changes[0].time)), h("small", "now")),
    h(
      "ul.lines",
      changes
        .slice(-CHANGES_LISTED)
        .reverse()
        .map((change) =>
          h(
            "li",
            dot(colourOf(change.state, classes)),
            h("span.grow", change.state),
            h("small", when(change.time)),
          ),
        ),
    ),
  ];
}

function drawRig(rig, reading, mqtt) {
  const { capture, ...stages } = reading?.timings_ms ?? {};
  const longest = Math.max(...Object.values(stages));
  const line = (good, text, detail) =>
    h("li", dot(good ? "var(--good)" : "var(--bad)"), h("span.grow", text), h("small", detail));
  return [
    h(
      "ul.lines",
      line(rig.ok, rig.ok ? "Camera and filter work" : `Fault: ${rig.layer}`, `${rig.moves} moves`),
      reading?.dark_bands.map((band) =>
        line(false, `No ${band === "nir" ? "NIR" : band} light`, ""),
      ),
      mqtt.state !== "off" && line(mqtt.state === "connected", "MQTT", mqtt.state),
    ),
    reading && h("small", `The last pair took ${Math.round(capture)} ms to capture, then:`),
    h(
      ".bars",
      Object.entries(stages).map(([stage, ms]) =>
        bar(stage, ms / longest, `${ms.toFixed(1)} ms`, "var(--neutral)"),
      ),
    ),
  ];
}

export function watchView() {
  const figures = VIEWS.map(figure);
  const controls = cameraControls();
  const state = slot("section.card.verdict", drawState);
  const timeline = slot(".stack", drawTimeline);
  const timelineCard = card("Timeline", timeline);
  const rig = slot(".stack", drawRig);
  let listedFor,
    changes = [];
  const element = h(
    ".watch",
    state,
    h(
      "section.card.views",
      h(
        ".figures",
        figures.map((each) => each.element),
      ),
      controls,
    ),
    h(".stack.aside", timelineCard, card("Rig", rig)),
  );

  function update(status, recogniser) {
    const classes = recogniser?.model?.classes;
    for (const { element, picture, view } of figures) {
      const overlay = view === "attention";
      element.hidden = overlay && !classes;
      if (!element.hidden) picture.show(status.reading, view, overlay ? recogniser.name : "");
    }
    controls.show(status);
    state.show(
      recogniser?.name,
      recogniser?.state,
      recogniser?.result,
      recogniser?.withheld,
      classes,
    );
    rig.show(status.rig, status.reading, status.mqtt);
    timelineCard.hidden = !classes;
    if (!classes) return;
    const drawChanges = () => timeline.show(changes, classes, status.reading?.number);
    drawChanges();
    if (listedFor !== (listedFor = status.last_change)) {
      call("GET", path`history`).then((all) => {
        changes = all.filter((change) => change.model === recogniser.name).slice(-CHANGES_DRAWN);
        drawChanges();
      }, complain);
    }
  }
  return { element, update };
}
