// A context as the arguments of a provider's call, and the provider's reply as a turn.

import { invalid } from "../errors.js";
import type { Schemas } from "../types.js";
import * as aiSdk from "./aiSdk.js";
import * as anthropic from "./anthropic.js";
import { takesBreakpoints } from "./caching.js";
import * as converse from "./converse.js";
import * as converseStream from "./converseStream.js";
import { ForeignTurnError, type Form, type Json, isBlank, isText, listedBlocks } from "./form.js";
import * as openaiChat from "./openaiChat.js";
import * as openaiResponses from "./openaiResponses.js";

/** Bedrock's Converse, Anthropic's Messages, OpenAI's Chat Completions and Responses, and Vercel's AI SDK. */
export const PROVIDERS = ["bedrock", "anthropic", "openai", "openai-responses", "ai-sdk"] as const;
export type Provider = (typeof PROVIDERS)[number];

/** Spread it into the provider's call. The items are `any`, since this package depends on no provider's types. */
export type Arguments<P extends Provider, O = unknown> = {
  bedrock: { system?: any[]; messages: any[] };
  anthropic: { system?: any[]; messages: any[] };
  openai: { messages: any[] };
  "openai-responses": { input: any[] };
  "ai-sdk": { system?: string; messages: any[] };
}[P] &
  (O extends { model: string } ? Record<P extends "bedrock" ? "modelId" : "model", string> : unknown) &
  (O extends { tools: object[] } ? (P extends "bedrock" ? { toolConfig?: any } : { tools?: any }) : unknown);

export const FORMS: Record<Provider, Form> = {
  bedrock: converse,
  anthropic,
  openai: openaiChat,
  "openai-responses": openaiResponses,
  "ai-sdk": aiSdk,
};

const resultCount = (turn: Json) => Object.values(FORMS).reduce((sum, form) => sum + form.resultCount(turn), 0);
const isRealUserTurn = (turn: Json) => turn.role === "user" && resultCount(turn) === 0;

/** Only Chat Completions has a field for who spoke, and not every name fits it, so the text says it. */
function withSpeaker(turn: Json): Json {
  const { name, role, content } = turn;
  if (!name || !["user", "assistant"].includes(role)) return turn;
  if (typeof content === "string" && content.trim()) return { ...turn, content: `${name}: ${content}` };
  const blocks = listedBlocks(turn);
  const first = blocks.find((block) => isText(block) && !isBlank(block));
  if (!first) return isRealUserTurn(turn) ? { ...turn, content: [{ text: `${name}:` }, ...blocks] } : turn;
  const named = { ...first, text: `${name}: ${first.text}` };
  return { ...turn, content: blocks.map((block) => (block === first ? named : block)) };
}

/** Providers want results directly after their calls, so what was said while a tool ran goes after them. */
function resultsFirst(turns: Json[]): Json[] {
  const ordered: Json[] = [];
  const meanwhile: Json[] = [];
  let waiting = 0;
  for (const turn of turns) {
    if (waiting > 0 && turn.role && turn.role !== "assistant" && resultCount(turn) === 0) {
      meanwhile.push(turn);
      continue;
    }
    ordered.push(turn);
    waiting += toolCalls(turn).length - resultCount(turn);
    if (waiting <= 0) ordered.push(...meanwhile.splice(0));
  }
  return [...ordered, ...meanwhile];
}

function exchangesOf(turns: Json[]): Json[][] {
  const exchanges: Json[][] = [];
  for (const turn of turns) {
    const latest = exchanges.at(-1);
    if (latest && !isRealUserTurn(turn)) latest.push(turn);
    else exchanges.push([turn]);
  }
  return exchanges;
}

/** What was retrieved goes before the user's latest words, so that all before it can stay in a prompt cache. */
function withRetrieved(exchange: Json[], retrieved: string, provider: Provider): Json[] {
  const [question, ...rest] = exchange;
  if (!question || !isRealUserTurn(question)) return [{ role: "user", content: retrieved }, ...exchange];
  let content: string | Json[] = [{ text: retrieved }, ...listedBlocks(question)];
  if (typeof question.content === "string") {
    // Not every host of Chat Completions takes blocks.
    const text = question.content;
    content = provider === "openai" ? `${retrieved}\n\n${text}` : [{ text: retrieved }, { text }];
  }
  return [{ ...question, content }, ...rest];
}

/** A request has room for one cache mark among its tools, and the last covers those before it. */
function withOneMark(tools: Json[]): Json[] {
  const earlier = tools.filter((tool) => tool.cache_control || tool.cachePoint).slice(0, -1);
  return tools.flatMap((tool) => {
    if (!earlier.includes(tool)) return [tool];
    const { cache_control: _, ...plain } = tool;
    return tool.cachePoint ? [] : [plain];
  });
}

/** The caller's model and tools, under the provider's names. */
export function ownArguments(provider: Provider, model?: string, tools: Json[] = []): Json {
  const named: Json = {};
  if (model) named[provider === "bedrock" ? "modelId" : "model"] = model;
  if (tools.length > 0 && provider === "bedrock") named.toolConfig = { tools: withOneMark(tools) };
  else if (tools.length > 0) named.tools = withOneMark(tools);
  return named;
}

/** Within an exchange, more turns only make the prompt longer. Its cache marks move, which changes no prefix. */
export function argumentsFor(
  provider: Provider,
  context: Schemas["Context"],
  instructions = "",
  cache?: boolean,
  model?: string,
): Json {
  let exchanges = exchangesOf(resultsFirst(context.messages.map(withSpeaker)));
  if (provider !== "ai-sdk") exchanges = exchanges.map(aiSdk.asText);
  if (context.retrieved) exchanges.push(withRetrieved(exchanges.pop() ?? [], context.retrieved, provider));
  const system = [instructions, context.system].filter(Boolean);
  try {
    return FORMS[provider].argumentsFor({ system, exchanges, model, cache: cache ?? takesBreakpoints(provider, model) });
  } catch (error) {
    if (!(error instanceof ForeignTurnError)) throw error;
    const advice = "Go on with the provider that it began with, or in a new session.";
    const detail = `The session has tool calls or media that are not in the form of ${provider}. ${advice}`;
    throw invalid(detail);
  }
}

function turnsIn(reply: any): Json[] {
  if (typeof reply === "string") return [{ role: "assistant", content: reply }];
  if (converseStream.isStream(reply)) return [converseStream.messageOf(reply)];
  if (Array.isArray(reply) && reply.every((turn) => turn?.role)) return reply;
  for (const form of Object.values(FORMS)) {
    const turns = form.replyTurns(reply ?? {});
    if (turns) return turns;
  }
  if (reply?.role === "assistant") return [reply];
  const ofStream = "Of a stream, pass the final response, or from Converse the list of its events.";
  throw invalid(`Pass the provider's response, its message, or its text. ${ofStream}`);
}

/** From a whole response, its message, or plain text. */
export function replyTurns(reply: any): Json[] {
  const turns = turnsIn(reply);
  const first = turns[0] ?? { role: "assistant" };
  if (first.content?.length || first.tool_calls?.length || first.refusal || first.type) return turns;
  return [{ ...first, content: "" }];
}

/** Those that the caller must run. */
const toolCalls = (turn: Json): Json[] => Object.values(FORMS).flatMap((form) => form.toolCalls(turn));

/** The calls of a reply that are still to be run. The AI SDK's reply has the results of those that it ran. */
export function openCalls(turns: Json[]): Json[] {
  const answered = new Set(turns.flatMap(aiSdk.toolResults).map((result) => result.toolCallId));
  return turns.flatMap(toolCalls).filter((call) => !answered.has(call.toolCallId));
}

export function resultTurns(provider: Provider, results: Json[]): Json[] {
  if (provider === "ai-sdk") return aiSdk.resultTurns(results);
  return provider.startsWith("openai") ? results : [{ role: "user", content: results }];
}
