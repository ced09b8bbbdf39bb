// The camera's latest picture, and the controls for getting another.

import { call, path } from "./api.js";
import { connection } from "./connection.js";
import { button } from "./controls.js";
import { h, slot } from "./dom.js";
import { when } from "./format.js";
import { image } from "./loading.js";
import { complain } from "./toast.js";

const AIM_MS = 60_000; // every pair moves the filter, so aiming ends by itself
const AIM_STEP_MS = 700;

/** A picture that skips pairs while one is still loading, so that a slow link never lags. */
export function livePicture(description) {
  const picture = image({ alt: description, draggable: false });
  const placeholder = h("span.placeholder", "No picture yet");
  const element = h(".picture.empty", picture, placeholder);
  let wanted,
    loadingOn = null; // the connection's number: a load from before a loss may never end
  function load() {
    if (loadingOn === connection.number || wanted === picture.getAttribute("src")) return;
    loadingOn = connection.number;
    picture.src = wanted;
  }
  picture.onload = picture.onerror = (event) => {
    loadingOn = null;
    element.classList.toggle("empty", event.type === "error");
    placeholder.textContent = "The picture did not load. Trying again…";
    load();
  };
  /** `recogniser` is needed only for a view that a model draws. */
  element.show = (reading, view, recogniser = "") => {
    if (!reading) {
      element.classList.add("empty"); // it may hold another camera's picture
      [wanted, loadingOn] = [null, null];
      return picture.removeAttribute("src");
    }
    const version = `${connection.number}-${reading.time}`;
    const { camera } = reading;
    wanted = path`live/${view}.jpg?camera=${camera}&recogniser=${recogniser}&at=${version}`;
    load();
  };
  return element;
}

/** Colour, unless it is dark and only NIR shows anything. */
export const plainView = (reading) => (reading?.dark_bands.includes("visible") ? "nir" : "visible");

/** A faulty camera leaves its last picture standing, perhaps for days. */
export const leftOverLabel = ({ reading, rig }) =>
  reading && !rig.ok && `Taken at ${when(reading.time)}`;

/** Takes picture after picture, until Stop is pressed, a minute passes or nobody is looking. */
function aimButton(refresh) {
  const element = h("button.aim", { title: "Take picture after picture for a minute" }, "Aim");
  let turn = null;
  function setTurn(next) {
    turn = next;
    element.textContent = turn ? "Stop" : "Aim";
    element.classList.toggle("primary", Boolean(turn));
  }
  async function aim() {
    const mine = { until: Date.now() + AIM_MS };
    setTurn(mine);
    const goesOn = () => element.isConnected && !document.hidden && Date.now() < mine.until;
    try {
      while (turn === mine && goesOn()) {
        await Promise.all([refresh(), new Promise((done) => setTimeout(done, AIM_STEP_MS))]);
      }
    } catch (error) {
      complain(error);
    }
    if (turn === mine) setTurn(null);
  }
  element.onclick = () => (turn ? setTurn(null) : aim());
  return element;
}

function drawScenes(simulation) {
  if (!simulation) return null;
  const { folders, held, showing } = simulation;
  const chip = (text, folder, pressed) =>
    button(text, () => call("POST", path`simulation`, { folder }), ".chip", {
      "aria-pressed": pressed,
    });
  return [
    h("small", "Simulated camera, showing"),
    chip("each in turn", null, !held),
    folders.map((name) => chip(name, name, held && name === showing)),
  ];
}

export function cameraControls() {
  let name;
  const refresh = () => call("POST", path`live/refresh?camera=${name}`);
  const taken = h("small.grow");
  const scenes = slot(".chips", drawScenes);
  const row = h(".row", taken, button("Refresh", refresh), aimButton(refresh));
  const element = h(".stack", row, scenes);
  element.show = ({ camera, reading, simulation }) => {
    name = camera;
    row.hidden = camera === null;
    taken.textContent = reading ? `Taken at ${when(reading.time)}` : "Waiting for the camera";
    scenes.show(simulation);
  };
  return element;
}

/** What the camera sees now, with the controls for getting another picture. */
export function cameraPreview() {
  const [picture, controls] = [livePicture("What the camera sees"), cameraControls()];
  function show(status) {
    picture.show(status.reading, plainView(status.reading));
    controls.show(status);
  }
  return { picture, controls, show };
}
