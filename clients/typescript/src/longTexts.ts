// A document's text that is too long for one request is sent and read in parts.

import { sha256 } from "./digest.js";
import { MemstewardError, invalid } from "./errors.js";
import type { Operations } from "./generated/operations.js";
import type { CallOptions, Schemas } from "./types.js";

const DOCUMENT_BYTES = 20 * 1024 * 1024;
const WHOLE_BYTES = 2 * 1024 * 1024;
// This fits a request even if every character needs an escape, and is indexed in one step.
const PART_BYTES = 512 * 1024;

type Send = (name: keyof Operations, input: object, options: CallOptions) => Promise<any>;
type Document = Schemas["Document"];

/** After a line if one ends in its second half, or else after a word or a character. */
function endOfPart(data: Uint8Array, start: number): number {
  let end = start + PART_BYTES;
  if (end >= data.length) return data.length;
  const middle = start + PART_BYTES / 2;
  for (const separator of "\n ") {
    const found = data.subarray(middle, end).lastIndexOf(separator.charCodeAt(0));
    if (found >= 0) return middle + found + 1;
  }
  // In UTF-8, a byte that starts with the bits 10 continues a character.
  while (data[end]! >> 6 === 0b10) end -= 1;
  return end;
}

async function inParts(text: string): Promise<Schemas["DocumentPartInput"][]> {
  if (/\p{Surrogate}/u.test(text)) {
    throw invalid("text: it must be valid Unicode; this one has half a surrogate pair.");
  }
  const data = new TextEncoder().encode(text);
  if (data.length > DOCUMENT_BYTES) {
    throw new MemstewardError("too_large", `text is ${data.length} bytes; the limit is ${DOCUMENT_BYTES}. Split it.`);
  }
  // A byte order mark is part of the text.
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const digest = await sha256(text);
  const parts = [];
  for (let offset = 0; offset < data.length; ) {
    const end = endOfPart(data, offset);
    parts.push({ text: decoder.decode(data.subarray(offset, end)), part: { sha256: digest, offset } });
    offset = end;
  }
  return parts;
}

export async function putDocument(send: Send, input: any, options: CallOptions): Promise<Document> {
  const { document_id, text, groups, subjects } = input;
  if (typeof text !== "string" || input.part || new Blob([JSON.stringify(text)]).size <= WHOLE_BYTES) {
    return send("putDocument", input, options);
  }
  const parts = await inParts(text);
  const last = parts.pop();
  // The conditions and the idempotency key belong to the request that makes the draft.
  const each = { signal: options.signal, traceparent: options.traceparent };
  const warnings: string[] = [];
  for (const part of parts) {
    if (input.dry_run) warnings.push(...(await send("putDocument", { ...input, ...part }, each)).warnings);
    else await send("putDocumentPart", { document_id, groups, subjects, ...part }, each);
  }
  const draft: Document = await send("putDocument", { ...input, ...last }, options);
  return { ...draft, warnings: [...new Set([...warnings, ...draft.warnings])] };
}

export async function getDocument(send: Send, input: object, options: CallOptions): Promise<Document> {
  const document: Document = await send("getDocument", input, options);
  while (document.next) {
    const following: Document = await send("getDocument", { ...input, cursor: document.next }, options);
    document.text += following.text!;
    document.next = following.next;
  }
  return document;
}
