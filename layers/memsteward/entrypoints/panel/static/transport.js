// One request to the API that serves this page, with its retries.

import { credential, duringVisit } from "./credential.js";

const ROOT = new URL("../", import.meta.url);
const RETRIES = 2;
const SLOW_MILLISECONDS = 4000;
// A little over the gateway's own limit.
const TIMEOUT_MILLISECONDS = 35_000;
const FRIENDLIER = {
  consent_required: "Remembering is switched off. Switch it on under Privacy first.",
  not_found: "This is no longer there. It may have expired or been deleted.",
  version_conflict: "This has changed since you opened it, so nothing was done.",
};
const UNSURE = " The change may or may not have been made; trying again is safe.";

let clockOffset = 0;
let waiting = new AbortController();
let slowRequests = 0;
// The last write whose answer never came. Sending it again uses its idempotency key, so it applies only once.
let unanswered = null;

/** The server's time, since a device's clock can be far out. */
export const now = () => Date.now() + clockOffset;
export const pause = (milliseconds) => duringVisit(() => new Promise((resolve) => setTimeout(resolve, milliseconds)));

export class ApiError extends Error {
  constructor(code, detail) {
    super(FRIENDLIER[code] ?? detail);
    this.code = code;
  }
}

/** Gives up on every request under way. */
export function stopWaiting() {
  waiting.abort();
  waiting = new AbortController();
}

function problemOf(status, text) {
  try {
    const { code, detail } = JSON.parse(text);
    if (code) return new ApiError(code, detail);
  } catch {
    // A gateway's own answer.
  }
  if (status === 401 || status === 403) return new ApiError("unauthenticated", "The link no longer works.");
  if (status === 0) return new ApiError("unavailable", "The server cannot be reached. Check your connection.");
  return new ApiError("unavailable", `The server could not answer (${status}). Try again in a moment.`);
}

function countSlow(change) {
  slowRequests += change;
  dispatchEvent(new CustomEvent("slow", { detail: slowRequests > 0 }));
}

/** A status of 0 means that no answer came. */
async function exchange(url, options, signals) {
  let slow = false;
  const timer = setTimeout(() => {
    slow = true;
    countSlow(1);
  }, SLOW_MILLISECONDS);
  try {
    const signal = AbortSignal.any([...signals, AbortSignal.timeout(TIMEOUT_MILLISECONDS)]);
    const response = await fetch(url, { ...options, signal, cache: "no-store", credentials: "omit" });
    const serverTime = Date.parse(response.headers.get("Date"));
    if (serverTime) clockOffset = serverTime - Date.now();
    return { status: response.status, text: await response.text() };
  } catch {
    return { status: 0, text: "" };
  } finally {
    clearTimeout(timer);
    if (slow) countSlow(-1);
  }
}

async function answerTo(url, options) {
  const stopped = waiting.signal;
  for (let attempt = 0; ; attempt += 1) {
    const answer = await duringVisit((visit) => exchange(url, options, [visit, stopped]));
    if (![0, 429, 503].includes(answer.status) || attempt === RETRIES || stopped.aborted) return answer;
    await pause(500 * 2 ** attempt);
  }
}

function idempotencyKeyFor(request) {
  if (unanswered?.request !== request)
    unanswered = { request, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  return unanswered.key;
}

/** The answer's text. `reads` marks a POST that changes nothing, and `mayEndLink` one that ends its own key. */
export async function send(method, route, { query = {}, body, headers = {}, ...kind } = {}) {
  const { reads = method === "GET", mayEndLink = false } = kind;
  const url = new URL(`v1/${route}`, ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const sent = { ...headers, Authorization: `Bearer ${credential().token}` };
  const options = { method, headers: sent, body: typeof body === "object" ? JSON.stringify(body) : body };
  if (body) sent["Content-Type"] = "application/json";
  if (!reads) sent["Idempotency-Key"] = idempotencyKeyFor(JSON.stringify([url, options]));

  const { status, text } = await answerTo(url, options);
  const answered = status > 0 && status < 500;
  if (answered && !reads) unanswered = null;
  if (answered && status < 300) {
    if (!reads && !mayEndLink) dispatchEvent(new Event("written"));
    return text;
  }
  const error = problemOf(status, text);
  if (error.code === "unauthenticated") {
    // This ends the visit, and so the work that was waiting for the answer.
    await duringVisit(async () => dispatchEvent(new Event("link-ended")));
  }
  throw answered || reads ? error : new ApiError("unsure", error.message + UNSURE);
}
