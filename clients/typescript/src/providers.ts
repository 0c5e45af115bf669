// A context as the arguments of a provider's call, and the provider's reply as a turn.

import { MemstewardError } from "./errors.js";
import type { Schemas } from "./types.js";

/** Bedrock's Converse, Anthropic's Messages and OpenAI's Chat Completions. */
export const PROVIDERS = ["bedrock", "anthropic", "openai"] as const;
export type Provider = (typeof PROVIDERS)[number];

/** Spread it into the provider's call. The items are `any`, since this package depends on no provider's types. */
export type Arguments<P extends Provider> = P extends "openai" ? { messages: any[] } : { system?: any[]; messages: any[] };

type Json = Record<string, any>;
const OPENAI_PARTS = ["image_url", "input_audio", "file", "refusal"];

function foreign(provider: Provider): MemstewardError {
  const advice = "Go on with the provider that it began with, or in a new session.";
  const detail = `The session has tool calls or media that are not in the form of ${provider}. ${advice}`;
  return new MemstewardError("invalid_request", detail);
}

const textBlock = (provider: Provider, text: string) => (provider === "bedrock" ? { text } : { type: "text", text });
const contentBlocks = (turn: Json): Json[] => (Array.isArray(turn.content) ? turn.content : []);

/** Text passes from one provider to another. Anything else goes back only to its own. */
function blockFor(provider: Provider, block: Json): Json {
  if ((block.type ?? "text") === "text" && typeof block.text === "string") {
    // The SDK's helpers add this to a reply, and the API refuses it.
    const { parsed_output, ...own } = block;
    return provider === "anthropic" && block.type ? own : textBlock(provider, block.text);
  }
  const owner = !block.type ? "bedrock" : OPENAI_PARTS.includes(block.type) ? "openai" : "anthropic";
  if (owner !== provider) throw foreign(provider);
  return block;
}

function blocksFor(provider: Provider, turn: Json): Json[] {
  const content = turn.content || turn.refusal || [];
  const blocks: Json[] = typeof content === "string" ? [{ text: content }] : content;
  // Models do answer with blank text, but no provider takes it back.
  return blocks.map((block) => blockFor(provider, block)).filter(({ text }) => typeof text !== "string" || text.trim());
}

function isRealUserTurn(turn: Json): boolean {
  return turn.role === "user" && !contentBlocks(turn).some((block) => block.type === "tool_result" || block.toolResult);
}

/** What was retrieved goes before the user's latest words, so that all before it can stay in a prompt cache. */
function withRetrieved(provider: Provider, { messages, retrieved }: Schemas["Context"]): Json[] {
  if (!retrieved) return messages;
  const latest: Json | undefined = messages.filter(isRealUserTurn).at(-1);
  if (!latest) return [{ role: "user", content: retrieved }, ...messages];
  const asText = provider === "openai" && typeof latest.content === "string";
  const content = asText ? `${retrieved}\n\n${latest.content}` : [{ text: retrieved }, ...blocksFor(provider, latest)];
  return messages.map((turn) => (turn === latest ? { ...turn, content } : turn));
}

function forOpenai(system: string[], turns: Json[]): Json {
  const messages: Json[] = system.length > 0 ? [{ role: "system", content: system.join("\n\n") }] : [];
  for (const turn of turns) {
    const blocks = Array.isArray(turn.content) && blocksFor("openai", turn);
    messages.push(blocks ? { ...turn, content: blocks.length > 0 ? blocks : "" } : turn);
  }
  return { messages };
}

export function argumentsFor(provider: Provider, context: Schemas["Context"], instructions = ""): Json {
  const texts = [instructions, context.system].filter(Boolean);
  const turns = withRetrieved(provider, context);
  if (provider === "openai") return forOpenai(texts, turns);
  const system: Json[] = texts.map((text) => textBlock(provider, text));
  const messages: Json[] = [];
  for (const turn of turns) {
    if (turn.role === "tool" || turn.tool_calls?.length) throw foreign(provider);
    const [content, last] = [blocksFor(provider, turn), messages.at(-1)];
    if (turn.role === "system" || turn.role === "developer") system.push(...content);
    // Converse refuses two messages of one role in a row.
    else if (last && last.role === turn.role) last.content.push(...content);
    else if (content.length > 0) messages.push({ role: turn.role, content });
  }
  return system.length > 0 ? { system, messages } : { messages };
}

/** From a whole response, its message, or plain text. */
export function replyTurn(reply: any): Json {
  if (typeof reply === "string") return { role: "assistant", content: reply };
  const message = reply?.output?.message ?? reply?.choices?.[0]?.message ?? reply;
  if (message?.role !== "assistant") {
    const wanted = "Pass the response of Converse, Messages or Chat Completions, its message, or its text.";
    throw new MemstewardError("invalid_request", `${wanted} Of a stream, pass the final message.`);
  }
  if (message.type === "message") return { role: "assistant", content: message.content };
  return message.content || message.tool_calls?.length || message.refusal ? message : { ...message, content: "" };
}

/** Those that the caller must run. A provider has already run its own tools. */
export function toolCalls(turn: Json): Json[] {
  const isCall = ({ type, toolUse }: Json) => type === "tool_use" || (toolUse && toolUse.type !== "server_tool_use");
  return [...(turn.tool_calls ?? []), ...contentBlocks(turn).filter(isCall)];
}
