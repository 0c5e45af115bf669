// A context as the arguments of a provider's call, and the provider's reply as a turn.

import { MemstewardError } from "./errors.js";
import type { Schemas } from "./types.js";

/** Bedrock's Converse, Anthropic's Messages, and OpenAI's Chat Completions and Responses. */
export const PROVIDERS = ["bedrock", "anthropic", "openai", "openai-responses"] as const;
export type Provider = (typeof PROVIDERS)[number];

/** Spread it into the provider's call. The items are `any`, since this package depends on no provider's types. */
export type Arguments<P extends Provider> = {
  bedrock: { system?: any[]; messages: any[] };
  anthropic: { system?: any[]; messages: any[] };
  openai: { messages: any[] };
  "openai-responses": { input: any[] };
}[P];

type Json = Record<string, any>;
const TEXT_TYPES = [undefined, "text", "input_text", "output_text"];

/** Whose a block is, by its type. */
function ownerOf(type?: string): Provider {
  if (!type) return "bedrock";
  if (["image_url", "input_audio", "file", "refusal"].includes(type)) return "openai";
  return ["input_image", "input_file"].includes(type) ? "openai-responses" : "anthropic";
}

function foreign(provider: Provider): MemstewardError {
  const advice = "Go on with the provider that it began with, or in a new session.";
  const detail = `The session has tool calls or media that are not in the form of ${provider}. ${advice}`;
  return new MemstewardError("invalid_request", detail);
}

function textBlock(provider: Provider, text: string): Json {
  return provider === "bedrock" ? { text } : { type: provider === "openai-responses" ? "input_text" : "text", text };
}

const contentBlocks = (turn: Json): Json[] => (Array.isArray(turn.content) ? turn.content : []);

/** Text passes from one provider to another. Anything else goes back only to its own. */
function blockFor(provider: Provider, block: Json): Json {
  if (TEXT_TYPES.includes(block.type) && typeof block.text === "string") {
    // Anthropic's may have citations.
    return provider === "anthropic" && block.type === "text" ? block : textBlock(provider, block.text);
  }
  if (ownerOf(block.type) !== provider) throw foreign(provider);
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
  const asText = provider.startsWith("openai") && typeof latest.content === "string";
  const content = asText ? `${retrieved}\n\n${latest.content}` : [{ text: retrieved }, ...blocksFor(provider, latest)];
  return messages.map((turn) => (turn === latest ? { ...turn, content } : turn));
}

function openaiMessage(provider: Provider, turn: Json): Json {
  if (provider === "openai-responses" ? turn.type : !turn.type && !Array.isArray(turn.content)) return turn;
  const blocks = blocksFor(provider, turn);
  // Only a user's message may have blocks in the Responses API, unless it is a reply of its own.
  const isText = blocks.every((block) => "text" in block) && turn.role !== "user";
  const calls = Object.entries(turn).filter(([name]) => name === "tool_calls" || name === "tool_call_id");
  const content = isText ? blocks.map((block) => block.text).join("\n") : blocks;
  return { role: turn.role, content, ...Object.fromEntries(calls) };
}

function alternating(provider: Provider, texts: string[], turns: Json[]): Json {
  const system = texts.map((text) => textBlock(provider, text));
  const messages: Json[] = [];
  for (const turn of turns) {
    const [content, last] = [blocksFor(provider, turn), messages.at(-1)];
    if (turn.role === "system" || turn.role === "developer") system.push(...content);
    // Converse refuses two messages of one role in a row.
    else if (last && last.role === turn.role) last.content.push(...content);
    else if (content.length > 0) messages.push({ role: turn.role, content });
  }
  return system.length > 0 ? { system, messages } : { messages };
}

export function argumentsFor(provider: Provider, context: Schemas["Context"], instructions = ""): Json {
  for (const { role, tool_calls } of context.messages) {
    const isChatCall = role === "tool" || tool_calls;
    if ((!role && provider !== "openai-responses") || (isChatCall && provider !== "openai")) throw foreign(provider);
  }
  const texts = [instructions, context.system].filter(Boolean);
  const turns = withRetrieved(provider, context);
  if (!provider.startsWith("openai")) return alternating(provider, texts, turns);
  const preamble = texts.length > 0 ? [{ role: "system", content: texts.join("\n\n") }] : [];
  const messages = [...preamble, ...turns.map((turn) => openaiMessage(provider, turn))];
  return provider === "openai" ? { messages } : { input: messages };
}

/** From a whole response, its message, or plain text. */
export function replyTurns(reply: any): Json[] {
  if (typeof reply === "string") return [{ role: "assistant", content: reply }];
  if (Array.isArray(reply?.output)) return reply.output.length > 0 ? reply.output : replyTurns("");
  const message = reply?.output?.message ?? reply?.choices?.[0]?.message ?? reply;
  if (message?.role !== "assistant") {
    const wanted = "Pass the provider's response, its message, or its text. Of a stream, pass the final response.";
    throw new MemstewardError("invalid_request", wanted);
  }
  // Anthropic's response is its message.
  if (message.usage) return [{ role: "assistant", content: message.content }];
  return [message.content || message.tool_calls?.length || message.refusal ? message : { ...message, content: "" }];
}

/** Those that the caller must run. A provider has already run its own tools. */
export function toolCalls(turn: Json): Json[] {
  if (turn.type === "function_call" || turn.type === "custom_tool_call") return [turn];
  const isCall = ({ type, toolUse }: Json) => type === "tool_use" || (toolUse && toolUse.type !== "server_tool_use");
  return [...(turn.tool_calls ?? []), ...contentBlocks(turn).filter(isCall)];
}
