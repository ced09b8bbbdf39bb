import { regionsOnPicture } from "../regions/watch.js";
import { cameraControls } from "../shared/camera.js";
import { card, h } from "../shared/dom.js";
import { liveFigures } from "./figures.js";
import { rigHealth } from "./health.js";
import { recentChanges } from "./recent.js";
import { verdictCard } from "./verdict.js";

export function watchView({ name }) {
  const verdict = verdictCard();
  const figures = liveFigures();
  const regions = regionsOnPicture(name);
  const controls = cameraControls();
  const recent = recentChanges(name);
  const health = rigHealth();
  const heading = h("h2.live-heading");
  const element = h(
    ".watch",
    verdict,
    h("section.card.views", regions, figures, controls),
    h(".stack.aside", recent, card(null, heading, health)),
  );
  function update(status, recogniser) {
    verdict.show(recogniser);
    const hasRegions = recogniser?.regions.length > 0;
    [regions.hidden, figures.hidden] = [!hasRegions, hasRegions];
    (hasRegions ? regions : figures).show(status, recogniser);
    controls.show(status);
    recent.show(status, recogniser);
    const named = status.cameras.length > 1 && status.camera;
    heading.textContent = named ? `Camera: ${named}` : "Camera";
    health.show(status);
  }
  return { element, update };
}
