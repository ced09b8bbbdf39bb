// Labelling every region of one frame, by tapping those that show a class.

import { edit, path } from "../shared/api.js";
import { colourOf, NEUTRAL } from "../shared/colours.js";
import { button } from "../shared/controls.js";
import { dot, h, slot } from "../shared/dom.js";
import { offerUndo } from "../shared/examples.js";
import { count } from "../shared/format.js";
import { placeAt, tappedRegion } from "./boxes.js";

const LEFT_OUT = null; // in place of a class: the region makes no example
const TILE_SHAPE = 4 / 3;

/** One region of the frame, enlarged to fill a tile. */
function cutOut(frame, { left, top, right, bottom }) {
  const [width, height] = [right - left, bottom - top];
  const shape = (width * frame.width) / (height * frame.height) / TILE_SHAPE;
  const offset = (start, size) => `${(100 * start) / (1 - size) || 0}%`;
  const style = {
    width: `${100 * Math.min(shape, 1)}%`,
    height: `${100 * Math.min(1 / shape, 1)}%`,
    "background-image": `url("${frame.url}")`,
    "background-size": `${100 / width}% ${100 / height}%`,
    "background-position": `${offset(left, width)} ${offset(top, height)}`,
  };
  return h("span.cut-out", h("span", { style }));
}

export function regionLabeller(id) {
  const tapped = new Map(); // the class that a person gave a region
  let frame, brush, usual, savedAs;
  let regions = [],
    classes = [],
    palette = [],
    classesNow = {};

  const otherThan = (label) => classes.find((each) => each !== label) ?? LEFT_OUT;
  /** An untapped region has the model's answer, and before there is a model, the usual class. */
  function labelOf(region) {
    const answer = frame?.answers?.[region];
    const guess = frame?.answers ? (classesNow[answer] ?? answer) : usual;
    const label = tapped.has(region) ? tapped.get(region) : guess;
    return classes.includes(label) ? label : LEFT_OUT;
  }
  const colour = (label) => (label === LEFT_OUT ? NEUTRAL : colourOf(label, palette));
  const lookOf = (label) => (label === LEFT_OUT ? ".unsure" : label === brush ? ".filled" : "");
  function tap(region) {
    tapped.set(region, labelOf(region) === brush ? otherThan(brush) : brush);
    draw();
  }
  function pick(label) {
    brush = label;
    if (!tapped.size && label !== LEFT_OUT) usual = otherThan(label);
    draw();
  }

  const chip = (label) =>
    button([dot(colour(label)), label ?? "unclear"], () => pick(label), ".chip", {
      ariaPressed: label === brush,
    });
  const chips = slot(".chips", () => [
    h("b.prompt", "Tap those that are"),
    [...classes, LEFT_OUT].map(chip),
  ]);
  const layer = slot(".boxes.tappable", (labels) =>
    regions.map((region, index) =>
      h(
        `span.box${lookOf(labels[index])}`,
        { style: { ...placeAt(region), "--colour": colour(labels[index]) } },
        h("span.tag", region.name),
      ),
    ),
  );
  layer.onclick = (event) => {
    const region = tappedRegion(event, layer, regions);
    if (region) tap(region.name);
  };
  const tiles = slot(".region-tiles", (labels) =>
    regions.map((region, index) =>
      h(
        "button",
        { onclick: () => tap(region.name), style: { "--colour": colour(labels[index]) } },
        frame && cutOut(frame, region),
        h("span", h("b", `${region.name}: `), labels[index] ?? "unclear"),
      ),
    ),
  );

  const labelled = () =>
    regions.map((each) => [each.name, labelOf(each.name)]).filter(([, label]) => label);
  const onShow = () => JSON.stringify([frame?.id, regions, labelled()]);
  function markSaved(shown) {
    savedAs = shown;
    draw();
  }
  async function saveLabels() {
    const [labels, shown] = [labelled(), onShow()]; // more may be tapped before the answer comes
    const url = path`recognisers/${id}/frames/${frame.id}/labels`;
    const back = await edit("POST", url, { labels: Object.fromEntries(labels) });
    markSaved(shown);
    offerUndo(id, back, `Saved ${count(labels.length, "example")}.`, () => markSaved(null));
  }
  const save = button("Save", saveLabels, ".primary");
  const tally = h("small.grow.two-lines");

  function draw() {
    const labels = regions.map((region) => labelOf(region.name));
    chips.show(classes, palette, brush);
    for (const part of [layer, tiles]) part.show(labels, regions, palette, brush, frame?.id);
    tally.textContent = [...classes, LEFT_OUT]
      .map((label) => [labels.filter((each) => each === label).length, label ?? "left out"])
      .filter(([number]) => number)
      .map((words) => words.join(" "))
      .join(", ");
    const [examples, isSaved] = [labelled().length, savedAs === onShow()];
    save.textContent = isSaved ? "Saved" : `Save ${count(examples, "example")}`;
    save.ariaDisabled = !frame || !examples || isSaved;
  }

  return {
    layer,
    above: h(".two-lines", chips),
    below: h(".stack", h(".row", tally, save), tiles),
    use(shown) {
      frame = shown;
      tapped.clear();
      draw();
    },
    show({ teaching, model }) {
      [regions, classes] = [teaching.regions, Object.keys(teaching.examples)];
      [palette, classesNow] = [teaching.palette, model?.classes_now ?? {}];
      if (brush === LEFT_OUT || classes.includes(brush)) draw();
      else pick(classes[1] ?? classes[0] ?? LEFT_OUT);
    },
  };
}
