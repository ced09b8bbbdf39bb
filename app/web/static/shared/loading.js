// Lists and pictures that keep trying until they have loaded.

import { call } from "./api.js";
import { connection } from "./connection.js";
import { changeDetector, h } from "./dom.js";

const RETRY_MS = 3000;

/**
 * A line that says "Loading…" or why loading failed, and is hidden otherwise.
 * Its `load(url, version)` passes the answer to `use`, and again whenever an argument changes.
 */
export function loader(use) {
  const element = h("small.loading", "Loading…");
  const changed = changeDetector();
  let wanted,
    timer,
    busy = false;

  async function fetchWanted() {
    if (busy) return; // one call at a time, so that an old answer cannot follow a new one
    clearTimeout(timer);
    busy = true;
    const asked = wanted;
    const outcome = await call("GET", asked.url).then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    busy = false;
    if (asked !== wanted) fetchWanted();
    if (asked.url !== wanted.url) return;
    element.hidden = !outcome.error;
    if (!outcome.error) return use(outcome.answer);
    element.textContent = `${outcome.error.message.replace(/\.$/, "")}. Trying again…`;
    timer = setTimeout(() => element.isConnected && fetchWanted(), RETRY_MS);
  }

  element.load = (url, version) => {
    if (!changed(url, version, connection.number)) return;
    wanted = { url };
    fetchWanted();
  };
  return element;
}

/** An <img> that asks again after a failure, for as long as it is on the page. */
export function image(properties) {
  const element = h("img", { alt: "", ...properties });
  element.addEventListener("error", () => {
    const failed = element.src;
    setTimeout(() => {
      if (element.isConnected && element.src === failed) element.src = failed;
    }, RETRY_MS);
  });
  return element;
}
