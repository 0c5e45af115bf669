// Resources and lists of the API.

import { elements, fieldText } from "./json.js";
import { send } from "./transport.js";

const PLAIN_ID = /^[A-Za-z0-9][A-Za-z0-9._:@-]*$/;
const PAGE_SIZE = 500;

function encodeId(id) {
  if (PLAIN_ID.test(id)) return id;
  const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(id)));
  return `~${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/** A template tag that encodes each id in a path. */
export const path = (parts, ...ids) => String.raw(parts, ...ids.map(encodeId));

// `raw` keeps the text, for values that must be shown and sent back exactly.
const parsed = (text) => ({ ...JSON.parse(text), raw: text });

export async function request(method, route, options) {
  const text = await send(method, route, options);
  return text ? parsed(text) : null;
}

/** A resource, or null if it is not there. */
export async function find(route, options) {
  try {
    return await request("GET", route, options);
  } catch (error) {
    if (error.code === "not_found") return null;
    throw error;
  }
}

const listing = (text) => ({ items: elements(fieldText(text, "items")).map(parsed), next: JSON.parse(text).next });

export const page = async (route, query, headers) => listing(await send("GET", route, { query, headers }));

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

export const everything = (route, query = {}, headers = {}) =>
  toTheEnd((cursor) => page(route, { limit: PAGE_SIZE, ...query, cursor }, headers));

/** For a list that takes its limit and cursor in a body. */
export const everythingSearched = (route, headers) =>
  toTheEnd(async (cursor) =>
    listing(await send("POST", route, { body: { limit: PAGE_SIZE, cursor }, headers, reads: true })),
  );

/** The header that reaches something which is private to an agent. */
export const whose = ({ agent }) => (agent ? { "Memory-Agent": encodeURIComponent(agent) } : {});

/** The headers of a write that must meet the resource as it was shown. */
export const ifMatch = (resource) => ({ ...whose(resource), "If-Match": resource.etag });
