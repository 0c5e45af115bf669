// The events of a streamed Converse call as one message. Unlike other SDKs, those of AWS do not put it together.

import { invalid } from "../errors.js";
import type { Json } from "./form.js";

export const isStream = (reply: any) => Array.isArray(reply) && Boolean(reply[0]?.messageStart);

const joined = (deltas: Json[], name: string) => deltas.map((delta) => delta[name] ?? "").join("");

function reasoning(deltas: Json[]): Json {
  const signature = joined(deltas, "signature");
  const redacted = deltas.find((delta) => delta.redactedContent);
  return redacted ?? { reasoningText: { text: joined(deltas, "text"), ...(signature && { signature }) } };
}

function toolUse(start: Json, deltas: Json[]): Json {
  const written = deltas.map((delta) => delta.toolUse.input).join("");
  try {
    return { ...start, input: JSON.parse(written || "{}") };
  } catch {
    throw invalid("The stream ends inside a tool call. Ask again, with a larger maxTokens.");
  }
}

function blockOf({ start, deltas }: { start: Json; deltas: Json[] }): Json {
  if (start.toolUse) return { toolUse: toolUse(start.toolUse, deltas) };
  // Of a tool that Bedrock ran itself.
  if (start.toolResult) return { toolResult: { ...start.toolResult, content: deltas.flatMap((d) => d.toolResult) } };
  const thoughts = deltas.flatMap((delta) => delta.reasoningContent ?? []);
  return thoughts.length > 0 ? { reasoningContent: reasoning(thoughts) } : { text: joined(deltas, "text") };
}

export function messageOf(events: Json[]): Json {
  const blocks: { start: Json; deltas: Json[] }[] = [];
  for (const event of events) {
    const part = event.contentBlockStart ?? event.contentBlockDelta;
    if (!part) continue;
    const block = (blocks[part.contentBlockIndex] ??= { start: {}, deltas: [] });
    if (part.start) block.start = part.start;
    else block.deltas.push(part.delta);
  }
  return { role: "assistant", content: Object.values(blocks).map(blockOf) };
}
