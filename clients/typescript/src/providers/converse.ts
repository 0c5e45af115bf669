// Bedrock's Converse API. The model may not be known, so a request keeps to what all of them take.

import { joined, request, split } from "./alternating.js";
import { isClaude } from "./caching.js";
import {
  type Call,
  type Json,
  NO_OUTPUT,
  type Prompt,
  type ToolSpec,
  blocksInForm,
  isBlank,
  listedBlocks,
  toldCall,
  worthCaching,
} from "./form.js";

const BETWEEN = "I have the tools' results.";
const POINT = { cachePoint: { type: "default" } };

const isObject = (value: unknown) => typeof value === "object" && value !== null && !Array.isArray(value);
const isThinking = (block: Json) => "reasoningContent" in block;
const textBlock = (text: string) => ({ text });

function validResult(result: Json): Json {
  const content = listedBlocks(result)
    .filter((block) => !isBlank(block))
    .map((block) => ("json" in block && !isObject(block.json) ? textBlock(JSON.stringify(block.json)) : block));
  return { ...result, content: content.length > 0 ? content : [textBlock(NO_OUTPUT)] };
}

function blocksOf(turn: Json): Json[] {
  const blocks = blocksInForm(turn, textBlock, (block) => !block.type);
  for (const block of blocks) {
    if (block.toolResult) block.toolResult = validResult(block.toolResult);
    // A model may give no object for a tool without inputs, and Converse refuses that in a request.
    if (block.toolUse && !isObject(block.toolUse.input)) block.toolUse = { ...block.toolUse, input: {} };
  }
  return blocks;
}

/** A call and its result as text, and then the result's media. */
function told(use: Json, result: Json): Json[] {
  const lines = [`${use.name}(${JSON.stringify(use.input)})`];
  const media: Json[] = [];
  for (const block of result.content) {
    if ("text" in block) lines.push(block.text);
    else if ("json" in block) lines.push(JSON.stringify(block.json));
    else media.push(block);
  }
  return [textBlock(toldCall(lines, result.status === "error")), ...media];
}

/**
 * Converse refuses tool blocks without `toolConfig`, and the next question may be sent without tools.
 *
 * The call moves to its result's message, since a model imitates calls that it finds as text in its own.
 */
function tellCallsAsText(exchange: Json[]): void {
  const uses = new Map<string, Json>();
  for (const message of exchange) {
    const content: Json[] = [];
    for (const block of message.content) {
      if (block.toolUse) uses.set(block.toolUse.toolUseId, block.toolUse);
      else if (block.toolResult) content.push(...told(uses.get(block.toolResult.toolUseId) ?? {}, block.toolResult));
      else content.push(block);
    }
    message.content = content;
  }
}

/** Some models refuse a user's message that has both results and words. */
function withResultsApart(message: Json): Json[] {
  const results = listedBlocks(message).filter((block) => block.toolResult);
  const others = listedBlocks(message).filter((block) => !block.toolResult);
  if (message.role !== "user" || results.length === 0 || others.every((block) => block.cachePoint)) return [message];
  const between = { role: "assistant", content: [textBlock(BETWEEN)] };
  return [{ role: "user", content: results }, between, { role: "user", content: others }];
}

/** Removes the cache points that were stored with a message, and gives them. They would add up past the limit. */
function takePoints(message: Json): Json[] {
  const blocks = listedBlocks(message);
  message.content = blocks.filter((block) => !block.cachePoint);
  return blocks.filter((block) => block.cachePoint);
}

/** Nova takes a cache point only directly after text. Claude also takes one after the results of tools. */
function putPoint(exchange: Json[], point: Json, model?: string): void {
  const last: Json[] = exchange.at(-1)?.content ?? [];
  if (isClaude(model) && last.length > 0 && last.every((block) => block.toolResult)) {
    last.push({ ...point });
    return;
  }
  for (const { content } of [...exchange].reverse()) {
    const place = content.map((block: Json) => "text" in block).lastIndexOf(true);
    if (place < 0) continue;
    content.splice(place + 1, 0, { ...point });
    return;
  }
}

function setBreakpoints(system: Json, exchanges: Json[][], { cache, model }: Prompt): void {
  const stored = [[system], ...exchanges].map((exchange) => exchange.flatMap(takePoints));
  const latest = stored.flat().at(-1);
  // A model without a prompt cache refuses cache points. One that was stored shows that this model has a cache.
  if (!(cache ?? latest)) return;
  const ends = stored.at(-1)?.length ? exchanges.slice(-2) : worthCaching(exchanges);
  // Nova takes no lifetime, which a point that was stored for Claude may have.
  const point = latest && !model?.includes("amazon.nova") ? latest : POINT;
  for (const exchange of [[system], ...ends]) putPoint(exchange, point, model);
}

export function argumentsFor(prompt: Prompt): Json {
  const { system: content, exchanges } = split(prompt, blocksOf, isThinking);
  const system = { content };
  exchanges.slice(0, -1).forEach(tellCallsAsText);
  setBreakpoints(system, exchanges, prompt);
  return request(system.content, joined(exchanges).flatMap(withResultsApart));
}

export const replyTurns = ({ output }: Json): Json[] | undefined => (output?.message ? [output.message] : undefined);

export function toolCalls(turn: Json): Json[] {
  return listedBlocks(turn).filter(({ toolUse }) => toolUse && toolUse.type !== "server_tool_use");
}

export function resultCount(turn: Json): number {
  return turn.role === "user" ? listedBlocks(turn).filter((block) => block.toolResult).length : 0;
}

export function readCall(call: Json): Call | undefined {
  const { toolUseId, name, input } = call.toolUse ?? call;
  if (toolUseId === undefined) return undefined;
  // Not every model takes `status`, so it is sent only when it says something.
  const answer = (text: string, failed: boolean) => {
    return { toolResult: { toolUseId, content: [textBlock(text)], ...(failed && { status: "error" }) } };
  };
  return { name, input, answer };
}

export function tool({ name, description, inputSchema }: ToolSpec): Json {
  return { toolSpec: { name, description, inputSchema: { json: inputSchema } } };
}
