// The only code that talks to the server. Every address is relative, for a proxy's prefix.
import { noteTime } from "./clock.js";
import { redraw } from "./dom.js";

const READ_TIMEOUT_MS = 20_000;
const PROBE_TIMEOUT_MS = 3000;
const UNKNOWN = "It is not known whether this was done. Sending it again is safe.";
const STORES_NOTHING =
  /^session$|^sign-in\/|^designer\/(edit|check)$|^workflows\/.+\/(options\/preview|source\/merge)$/;

// The key of each change that has no clear answer yet. The same change gets the same key again,
// even from a dialog that was opened anew, so the server carries it out once.
const unanswered = new Map();

/** `trouble` is null, "database" or "server": what the last request could not reach. */
export const connection = {
  trouble: null,
  answeredAt: null,
  onSignedOut: () => {},
  onRepeated: () => {}, // The server had already carried out the change that it was sent.
};

export class ApiError extends Error {
  /** `fields` has the refusal of each field, by the server's name for it. */
  constructor(status, message, fields = {}) {
    super(message);
    Object.assign(this, { status, fields });
  }

  get isOutage() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

/** path`runs/${id}` escapes what it is given. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Escapes the relative path of a file, and keeps its slashes. */
export const filePath = (text) => text.split("/").map(encodeURIComponent).join("/");

export function queryText(query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const address = (route, query) => `api/${route}${queryText(query)}`;

export function get(route, query) {
  return request(address(route, query), { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
}

/** `body` is a file, sent as it is, or a value, sent as JSON. */
export async function send(method, route, body, query) {
  const [url, isFile] = [address(route, query), body instanceof File];
  const change = JSON.stringify([method, url, isFile ? [body.size, body.lastModified] : body]);
  if (!unanswered.has(change))
    unanswered.set(change, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  try {
    const answer = await request(url, {
      method,
      headers: {
        "X-Aurora-Request": "1",
        "Idempotency-Key": unanswered.get(change),
        "Content-Type": isFile ? "application/octet-stream" : "application/json",
      },
      body: isFile ? body : JSON.stringify(body),
    });
    unanswered.delete(change);
    return answer;
  } catch (error) {
    if ([404, 409, 422].includes(error.status)) unanswered.delete(change);
    if (error.isOutage && !STORES_NOTHING.test(route)) error.message += ` ${UNKNOWN}`;
    throw error;
  }
}

/** The icon needs no database, so it tells a server that is down from one that waits for it. */
function isServerUp() {
  const options = { cache: "no-store", signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) };
  return fetch("icon.svg", options).then(
    (response) => response.ok,
    () => false,
  );
}

async function request(url, options) {
  let response, text;
  const sentAt = Date.now();
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    if (options.signal?.aborted && (await isServerUp())) {
      report("database");
      throw new ApiError(503, "The database does not answer.");
    }
    report("server");
    throw new ApiError(0, "The panel's server does not answer.");
  }
  noteTime(response.headers.get("X-Aurora-Time"), sentAt);
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const body = isJson && text ? parseJson(text) : text;
  if (response.ok) {
    if (response.headers.has("Idempotent-Replayed")) connection.onRepeated();
    report(null);
    return body;
  }
  const error = new ApiError(
    response.status,
    body?.detail ?? `The server answered ${response.status}.`,
    body?.fields,
  );
  error.hasSessionEnded = response.headers.get("WWW-Authenticate")?.includes("invalid_token");
  error.wasChange = Boolean(options.method);
  if (error.isOutage) report(response.status === 503 && isJson ? "database" : "server");
  else report(null); // as when what the page shows was deleted during the outage
  if (response.status === 401) connection.onSignedOut(error);
  throw error;
}

/** Whole numbers too long for JavaScript keep their digits, when they are shown. */
function parseJson(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (key, value, context) =>
    Math.abs(typeof value === "number" && value) > Number.MAX_SAFE_INTEGER && context
      ? JSON.rawJSON(context.source)
      : value,
  );
}

function report(trouble) {
  if (!trouble) connection.answeredAt = new Date();
  if (trouble !== connection.trouble) redraw();
  connection.trouble = trouble;
}
