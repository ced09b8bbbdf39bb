// Calls to the HTTP API. A failure is thrown as an Error whose message can be shown.

export const UNREACHABLE = "The camera cannot be reached.";
const MAX_UPLOAD_MB = 128; // as in guard.py

let underWay = new AbortController();

/** path`recognisers/${name}`: each value stays one segment, whatever it holds. */
export const path = (parts, ...values) =>
  `api/${String.raw({ raw: parts }, ...values.map(encodeURIComponent))}`;

/** Fail every call that is waiting. On a silent network they would wait for minutes. */
export function abandonCalls() {
  underWay.abort();
  underWay = new AbortController();
}

/** `body` is a FormData, a zip File, or a value to send as JSON. Returns the answer's JSON. */
export async function call(method, url, body) {
  const request = { method, body, signal: underWay.signal };
  if (body instanceof File) request.headers = { "Content-Type": "application/zip" };
  else if (body !== undefined && !(body instanceof FormData)) {
    request.body = JSON.stringify(body);
    request.headers = { "Content-Type": "application/json" };
  }
  let response, text;
  try {
    response = await fetch(url, request);
    text = await response.text();
  } catch {
    throw new Error(UNREACHABLE);
  }
  const isJson = text && response.headers.get("Content-Type")?.includes("json");
  const answer = isJson ? JSON.parse(text) : null;
  if (!response.ok) throw new Error(answer?.detail ?? `The request failed (${response.status}).`);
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
