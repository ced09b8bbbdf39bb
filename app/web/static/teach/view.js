// Teach: frame the view or draw regions, show each class, and train.

import { regionsCard } from "../regions/teach.js";
import { card, changeDetector, h } from "../shared/dom.js";
import { classesCard } from "./classes.js";
import { optionsCard } from "./options.js";
import { framingCard } from "./region.js";
import { modelReport } from "./report.js";
import { trainControls } from "./training.js";
import { uploadsCard } from "./upload-list.js";

export function teachView(recogniser) {
  const { id, teaching } = recogniser;
  const picture = teaching.regions ? regionsCard(id) : framingCard(id, "1. Frame the view");
  const classes = classesCard(recogniser);
  const training = trainControls(id);
  const report = modelReport(recogniser, picture.suggest);
  const options = optionsCard(recogniser);
  const uploads = uploadsCard(id);
  const train = card("3. Train", training, report);
  const element = teaching.regions
    ? h(".columns.wide-first", picture, h(".stack", train, classes, options))
    : h(".columns", picture, h(".stack", classes, train, uploads, options));
  const classesChanged = changeDetector();
  function update(status, recogniser) {
    for (const part of [picture, training, options]) part.show(status, recogniser);
    for (const part of [classes, report]) part.show(recogniser);
    if (classesChanged(recogniser.teaching.class_ids)) uploads.redraw();
  }
  return { element, update };
}
