const MAX_UPLOAD_MB = 128;

/** path`recognisers/${name}`: each value stays one segment, whatever it holds. */
export const path = (parts, ...values) =>
  `api/${String.raw({ raw: parts }, ...values.map(encodeURIComponent))}`;

export async function call(method, url, body) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const request = isJson
    ? { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } }
    : { method, body };
  const response = await fetch(url, request).catch(() => {
    throw new Error("The camera cannot be reached.");
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.detail ?? `The request failed (${response.status}).`);
  return answer;
}

export async function upload(url, fieldName, files) {
  // Checked here too, because a browser reports a refusal in mid-upload as a lost connection.
  if (files.reduce((bytes, file) => bytes + file.size, 0) > (MAX_UPLOAD_MB - 1) * 2 ** 20) {
    throw new Error(`One upload holds at most ${MAX_UPLOAD_MB} MB. Send fewer files at a time.`);
  }
  const body = new FormData();
  for (const file of files) body.append(fieldName, file);
  return call("POST", url, body);
}
