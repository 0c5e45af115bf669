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

/** What was read, or null if it is not there. */
export async function unlessGone(reading) {
  try {
    return await reading;
  } catch (error) {
    if (error.code === "not_found") return null;
    throw error;
  }
}

export const find = (route, options) => unlessGone(request("GET", route, options));

const listing = (text) => ({ ...JSON.parse(text), items: elements(fieldText(text, "items")).map(parsed) });

export const page = async (route, query, headers) => listing(await send("GET", route, { query, headers }));

async function toTheEnd(pageAt, cursor = null, onProgress = () => {}) {
  const all = [];
  do {
    const { items, next } = await pageAt(cursor);
    all.push(...items);
    onProgress(all.length);
    cursor = next;
  } while (cursor);
  return all;
}

/** The first `items` of a list and, if there are more, a function `rest` that reads them. */
async function begun(pageAt) {
  const first = await pageAt(null);
  return { ...first, rest: first.next && (() => toTheEnd(pageAt, first.next)) };
}

const pagesOf = (route, query, headers) => (cursor) => page(route, { limit: PAGE_SIZE, ...query, cursor }, headers);

export const everything = (route, query, headers, onProgress) =>
  toTheEnd(pagesOf(route, query, headers), null, onProgress);
export const firstPage = (route, query, headers) => begun(pagesOf(route, query, headers));

/** For a list that takes its limit and cursor in a body. */
export const firstPageSearched = (route, headers) =>
  begun(async (cursor) =>
    listing(await send("POST", route, { body: { limit: PAGE_SIZE, cursor }, headers, reads: true })),
  );

export const mapped = ({ items, rest }, change) => ({
  items: items.map(change),
  rest: rest && (async () => (await rest()).map(change)),
});

/** Several lists that have been begun, as one. */
export function joined(lists) {
  const unfinished = lists.filter((list) => list.rest);
  const rest = async () => (await Promise.all(unfinished.map((list) => list.rest()))).flat();
  return { items: lists.flatMap((list) => list.items), rest: unfinished.length > 0 && rest };
}

/** The headers that reach something which is private to an agent or, for support, belongs to a user. */
export const whose = ({ agent, user }) => ({
  ...(agent && { "Memory-Agent": encodeURIComponent(agent) }),
  ...(user && { "Memory-User": encodeURIComponent(user) }),
});

/** The headers of a write that must meet the resource as it was shown. */
export const ifMatch = (resource) => ({ ...whose(resource), "If-Match": resource.etag });
