// The camera's latest pair, and the controls for getting another.

import { call, path } from "./api.js";
import { button, complain, h, slot, when } from "./dom.js";

const AIM_S = 60; // every pair moves the filter, so aiming ends by itself

/** A picture that skips pairs while one is still loading, so that a slow link never lags. */
export function livePicture(description) {
  const image = h("img", { alt: description, draggable: false });
  const element = h(".picture.empty", image, h("span.placeholder", "No picture yet"));
  let wanted,
    loading = false;
  const load = () => {
    if (loading || wanted === image.getAttribute("src")) return;
    loading = true;
    image.src = wanted;
  };
  image.onload = image.onerror = (event) => {
    loading = false;
    element.classList.toggle("empty", event.type === "error");
    load();
  };
  element.show = (reading, view, recogniser = "") => {
    if (!reading) return;
    wanted = path`live/${view}.jpg?recogniser=${recogniser}&at=${reading.time}`;
    load();
  };
  return element;
}

/** Colour, unless it is dark and only NIR shows anything. */
export const plainView = (reading) => (reading?.dark_bands.includes("visible") ? "nir" : "visible");

export function cameraControls() {
  const refresh = () => call("POST", path`live/refresh`);
  const aim = h(
    "button",
    { "aria-pressed": false, title: "Take pair after pair for a minute" },
    "Aim",
  );
  let aiming = null;
  aim.onclick = async () => {
    const turn = (aiming = aiming ? null : { until: performance.now() + 1000 * AIM_S });
    aim.ariaPressed = Boolean(turn);
    try {
      while (turn && turn === aiming && aim.isConnected && performance.now() < turn.until) {
        await Promise.all([refresh(), new Promise((done) => setTimeout(done, 700))]);
      }
    } catch (error) {
      complain(error);
    }
    if (turn === aiming) [aiming, aim.ariaPressed] = [null, false];
  };
  const taken = h("small.grow");
  const scenes = slot(".chips", (simulation) => {
    const chip = (text, folder, pressed) =>
      button(text, () => call("POST", path`simulation`, { folder }), ".chip", {
        "aria-pressed": pressed,
      });
    return (
      simulation && [
        h("small", "Simulated camera, showing"),
        chip("each in turn", null, !simulation.held),
        simulation.folders.map((name) =>
          chip(name, name, simulation.held && name === simulation.showing),
        ),
      ]
    );
  });
  const element = h(".stack", h(".row", taken, button("Refresh", refresh), aim), scenes);
  element.show = ({ reading, simulation }) => {
    taken.textContent = reading ? `Taken at ${when(reading.time)}` : "Waiting for the camera";
    scenes.show(simulation);
  };
  return element;
}
