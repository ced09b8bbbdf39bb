// Follows the service's status, and notices when it stops coming.

import { abandonCalls } from "./api.js";
import { addPalettes } from "./colours.js";

const SILENCE_MS = 15_000; // three of the heartbeats that routes/watch.py sends
const RETRY_MS = 2000;

export const connection = {
  status: null, // the last one heard, as GET api/status gives it
  heardAt: null, // when, by this browser's clock
  lost: false,
  number: 0, // rises with each new connection: what was loaded before may be out of date
};

/** Call `changed` after each change of `connection`. */
export function followStatus(changed) {
  let stream, timer;

  function after(ms, action) {
    clearTimeout(timer);
    timer = setTimeout(action, ms);
  }

  function connect() {
    stream?.close();
    clearTimeout(timer);
    if (connection.heardAt && Date.now() - connection.heardAt > SILENCE_MS) connection.lost = true;
    changed();
    // A hidden tab is no viewer: it asks for no pictures, and frees one of six connections.
    if (document.hidden) return;
    stream = new EventSource("api/events");
    stream.onopen = () => connection.number++;
    stream.addEventListener("status", hear);
    stream.onerror = () => {
      lose();
      reloadIfSignedOut();
    };
    after(SILENCE_MS, giveUp);
  }

  function hear(event) {
    Object.assign(connection, { status: JSON.parse(event.data), heardAt: Date.now(), lost: false });
    connection.status.recognisers.forEach(addPalettes);
    after(SILENCE_MS, giveUp);
    changed();
  }

  // A frozen service, or a network that drops packets, closes nothing and reports no error.
  function giveUp() {
    abandonCalls();
    lose();
  }

  function lose() {
    stream.close();
    connection.lost = true;
    after(RETRY_MS, connect);
    changed();
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}

/** An EventSource does not say why it failed, and the token may have changed. */
async function reloadIfSignedOut() {
  const signal = AbortSignal.timeout(SILENCE_MS);
  const answer = await fetch("api/status", { signal }).catch(() => null);
  if (answer?.status === 401) location.reload();
}
