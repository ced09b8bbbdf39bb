import { cameraControls } from "../shared/camera.js";
import { card, h } from "../shared/dom.js";
import { liveFigures } from "./figures.js";
import { rigHealth } from "./health.js";
import { recentChanges } from "./recent.js";
import { verdictCard } from "./verdict.js";

export function watchView({ name }) {
  const verdict = verdictCard(name);
  const figures = liveFigures();
  const controls = cameraControls();
  const recent = recentChanges(name);
  const health = rigHealth();
  const element = h(
    ".watch",
    verdict,
    h("section.card.views", figures, controls),
    h(".stack.aside", recent, card(null, h("h2.live-heading", "Camera"), health)),
  );
  function update(status, recogniser) {
    verdict.show(recogniser);
    figures.show(status, recogniser);
    controls.show(status);
    recent.show(status, recogniser);
    health.show(status);
  }
  return { element, update };
}
