// Calls to the HTTP API. A failure is thrown as an Error whose message can be shown.

export const UNREACHABLE = "nirscene cannot be reached.";
const MAX_UPLOAD_MB = 128; // as in guard.py

const underWay = new Set();

/** path`recognisers/${name}`: each value stays one segment, whatever it holds. */
export const path = (parts, ...values) =>
  `api/${String.raw({ raw: parts }, ...values.map(encodeURIComponent))}`;

/** Fail every call that is waiting. On a silent network they would wait for minutes. */
export const abandonCalls = () => underWay.forEach((request) => request.abort());

/**
 * `body` is a FormData, a zip File, or a value to send as JSON. Returns the answer's JSON.
 * `follow` gets the XMLHttpRequest, which unlike `fetch` tells how much of an upload has gone.
 */
export async function call(method, url, body, follow) {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  request.open(method, url);
  if (body instanceof File) request.setRequestHeader("Content-Type", "application/zip");
  else if (body && !(body instanceof FormData)) {
    body = JSON.stringify(body);
    request.setRequestHeader("Content-Type", "application/json");
  }
  follow?.(request);
  underWay.add(request);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  underWay.delete(request);
  const { status, response } = request;
  if (status && status < 400) return response;
  const isOutOfReach = !status || status >= 502; // or a proxy says that it is
  const message = response?.detail ?? (isOutOfReach ? UNREACHABLE : `It failed (${status}).`);
  throw Object.assign(new Error(message), { status });
}

/** Settles once every edit so far has been answered. Each new edit replaces it. */
export let editsDone = Promise.resolve();

/** A `call` for a quick change. Edits go out one by one, so a slow link cannot reorder them. */
export function edit(method, url, body) {
  const answer = editsDone.then(() => call(method, url, body));
  editsDone = answer.catch(() => {});
  return answer;
}

export async function upload(url, fieldName, files) {
  // Checked here too, because a browser reports a refusal in mid-upload as a lost connection.
  if (files.reduce((bytes, file) => bytes + file.size, 0) > (MAX_UPLOAD_MB - 1) * 2 ** 20) {
    throw new Error(`One upload holds at most ${MAX_UPLOAD_MB} MB.`);
  }
  const body = new FormData();
  for (const file of files) body.append(fieldName, file);
  return call("POST", url, body);
}
