import { MemstewardError, invalid } from "./errors.js";

const ID_BYTES = 512;
const PLAIN_ID = /^[A-Za-z0-9][A-Za-z0-9._:@-]*$/;
const LONE_SURROGATE = /\p{Surrogate}/u;
// Where Bedrock Converse's blocks hold bytes.
const CONVERSE_BINARY = [
  ...["image", "document", "video", "audio"].map((kind) => [kind, "source", "bytes"]),
  ["guardContent", "image", "source", "bytes"],
  ["reasoningContent", "redactedContent"],
];

export function toBase64(bytes: Uint8Array): string {
  let binary = "";
  for (let start = 0; start < bytes.length; start += 8192) {
    binary += String.fromCharCode(...bytes.subarray(start, start + 8192));
  }
  return btoa(binary);
}

/** Encoders would quietly replace half a surrogate pair, and so make two ids one. */
export function wellFormed(text: string): string {
  if (LONE_SURROGATE.test(text)) throw invalid("An id must be valid Unicode; this one has half a surrogate pair.");
  return text;
}

function idBytes(id: unknown): Uint8Array {
  if (typeof id !== "string") throw invalid(`An id must be a string, not ${id === null ? "null" : typeof id}.`);
  const bytes = new TextEncoder().encode(wellFormed(id));
  if (bytes.length === 0 || bytes.length > ID_BYTES) {
    throw invalid(`An id must be 1 to ${ID_BYTES} bytes of UTF-8; this one is ${bytes.length}.`);
  }
  return bytes;
}

/** An id as it stands in a path. */
export function encodeId(id: string): string {
  const bytes = idBytes(id);
  if (PLAIN_ID.test(id)) return id;
  return `~${toBase64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

export function headerId(id: string): string {
  idBytes(id);
  return encodeURIComponent(id);
}

/** Refuses what `JSON.stringify` would quietly change. Bytes become base64 if `binary` allows them. */
export function requestJson(body: object, binary: boolean): string {
  function replace(this: Record<string, unknown>, name: string, value: unknown): unknown {
    // `value` has been through `toJSON`, which a Buffer has.
    const original = this[name];
    if (original instanceof Uint8Array && binary) return toBase64(original);
    if (ArrayBuffer.isView(original) || [ArrayBuffer, Map, Set].some((kind) => original instanceof kind)) {
      throw invalid(`A ${original?.constructor.name} is not JSON. Convert it first.`);
    }
    if (typeof value === "number" && !Number.isFinite(value)) throw invalid("NaN and Infinity cannot be stored.");
    return value;
  }
  try {
    return JSON.stringify(body, replace);
  } catch (cause) {
    if (cause instanceof MemstewardError) throw cause;
    throw new MemstewardError("invalid_request", "The value is not JSON: it has a cycle or a BigInt.", { cause });
  }
}

function decodeAt(node: any, [name, ...rest]: string[]): void {
  if (name === undefined || typeof node !== "object" || node === null) return;
  if (rest.length > 0) return decodeAt(node[name], rest);
  if (typeof node[name] !== "string") return;
  try {
    node[name] = Uint8Array.from(atob(node[name]), (character) => character.charCodeAt(0));
  } catch {
    // Not base64, so it stays as it was stored.
  }
}

/** In place, and only in Converse's blocks: the other providers take base64 themselves. */
export function restoreBytes(content: unknown): void {
  for (const block of Array.isArray(content) ? content : []) {
    for (const path of CONVERSE_BINARY) decodeAt(block, path);
    restoreBytes(block?.toolResult?.content);
  }
}
