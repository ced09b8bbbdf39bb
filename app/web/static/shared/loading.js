// Lists and pictures that keep trying until they have loaded.

import { call, editsDone } from "./api.js";
import { connection } from "./connection.js";
import { changeDetector, h } from "./dom.js";

const RETRY_MS = 3000;

/**
 * A line that says "Loading…" or why loading failed, and is hidden otherwise.
 * Its `load(url, version)` passes the answer to `use`, and again whenever an argument changes.
 * `reload()` asks again in any case.
 */
export function loader(use) {
  const element = h("small.loading", "Loading…");
  const changed = changeDetector();
  let wanted, timer, busy;

  async function fetchWanted() {
    if (busy) return; // one call at a time, so that an old answer cannot follow a new one
    clearTimeout(timer);
    busy = true;
    const editsBefore = editsDone;
    await editsBefore;
    const asked = wanted;
    const answer = await call("GET", asked.url).catch((error) => error);
    busy = false;
    // An answer from before the latest edit would undo it on the screen.
    if (asked.url !== wanted.url || editsBefore !== editsDone) return fetchWanted();
    if (asked !== wanted) fetchWanted();
    element.hidden = !(answer instanceof Error);
    if (element.hidden) return use(answer);
    if (answer.status === 404) return (element.textContent = answer.message);
    element.textContent = `${answer.message.replace(/\.$/, "")}. Trying again…`;
    timer = setTimeout(() => element.isConnected && fetchWanted(), RETRY_MS);
  }

  element.reload = (url = wanted.url) => {
    wanted = { url };
    fetchWanted();
  };
  element.load = (url, version) => changed(url, version, connection.number) && element.reload(url);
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
