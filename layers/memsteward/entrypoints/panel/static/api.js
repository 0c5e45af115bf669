// Calls to the API that serves this page.

import { credential } from "./credential.js";
import { elements, fieldText } from "./json.js";

const ROOT = new URL("../", import.meta.url);
const PLAIN_ID = /^[A-Za-z0-9][A-Za-z0-9._:@-]*$/;
const RETRIES = 2;
const PAGE_SIZE = 500;
const FRIENDLIER = {
  consent_required: "Remembering is switched off. Switch it on under Privacy first.",
  not_found: "This is no longer there. It may have expired or been deleted.",
  version_conflict: "This has changed since you opened it. Look at it again first.",
};

let clockOffset = 0;

/** The server's time, since a device's clock can be far out. */
export const now = () => Date.now() + clockOffset;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class ApiError extends Error {
  constructor(code, detail) {
    super(FRIENDLIER[code] ?? detail);
    this.code = code;
  }
}

function encodeId(id) {
  if (PLAIN_ID.test(id)) return id;
  const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(id)));
  return `~${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/** A template tag that encodes each id in a path. */
export const path = (parts, ...ids) => String.raw(parts, ...ids.map(encodeId));

function problemOf(status, text) {
  try {
    const { code, detail } = JSON.parse(text);
    if (code) return new ApiError(code, detail);
  } catch {
    // A gateway's own answer.
  }
  if (status === 401 || status === 403) return new ApiError("unauthenticated", "The link no longer works.");
  return new ApiError("unavailable", `The server could not answer (${status}). Try again in a moment.`);
}

async function exchange(url, options) {
  try {
    const response = await fetch(url, { ...options, cache: "no-store", credentials: "omit" });
    const serverTime = Date.parse(response.headers.get("Date"));
    if (serverTime) clockOffset = serverTime - Date.now();
    return { status: response.status, text: await response.text() };
  } catch {
    throw new ApiError("unavailable", "The server cannot be reached. Check your connection and try again.");
  }
}

async function send(method, route, { query = {}, body, headers = {} } = {}) {
  const { token } = credential();
  const url = new URL(`v1/${route}`, ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const sent = { ...headers, Authorization: `Bearer ${token}` };
  if (method !== "GET") sent["Idempotency-Key"] = crypto.getRandomValues(new Uint32Array(4)).join("-");
  if (body) sent["Content-Type"] = "application/json";
  const options = { method, headers: sent, body: typeof body === "object" ? JSON.stringify(body) : body };

  for (let attempt = 0; ; attempt += 1) {
    const { status, text } = await exchange(url, options);
    if (status < 300) return text;
    if ((status === 429 || status === 503) && attempt < RETRIES) {
      await pause(500 * 2 ** attempt);
      continue;
    }
    const error = problemOf(status, text);
    // A late answer to an earlier key must not sign out its successor.
    if (error.code === "unauthenticated" && token === credential().token) dispatchEvent(new Event("link-ended"));
    throw error;
  }
}

// `raw` keeps the text, for values that must be shown and sent back exactly.
const parsed = (text) => ({ ...JSON.parse(text), raw: text });

export async function request(method, route, options) {
  const text = await send(method, route, options);
  return text ? parsed(text) : null;
}

/** A resource, or null if it is not there. */
export async function find(route, query) {
  try {
    return await request("GET", route, { query });
  } catch (error) {
    if (error.code === "not_found") return null;
    throw error;
  }
}

const listing = (text) => ({ items: elements(fieldText(text, "items")).map(parsed), next: JSON.parse(text).next });

export const page = async (route, query) => listing(await send("GET", route, { query }));

async function toTheEnd(pageAt) {
  const all = [];
  let cursor = null;
  do {
    const { items, next } = await pageAt(cursor);
    all.push(...items);
    cursor = next;
  } while (cursor);
  return all;
}

export const everything = (route, query = {}) =>
  toTheEnd((cursor) => page(route, { limit: PAGE_SIZE, ...query, cursor }));

/** For a list that takes its limit and cursor in a body. */
export const everythingSearched = (route) =>
  toTheEnd(async (cursor) => listing(await send("POST", route, { body: { limit: PAGE_SIZE, cursor } })));

export const ifMatch = (resource) => ({ "If-Match": resource.etag });
