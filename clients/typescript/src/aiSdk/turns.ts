// Which of a prompt's messages the session lacks. An app sends its history again and again, whole or trimmed.

import { sha256 } from "../digest.js";
import { hasFailed, outputText, partsOf, textPart, toolCalls, toolResults } from "../providers/aiSdk.js";
import type { Json } from "../providers/form.js";
import { isQuestion, placeOfQuestion, spokenText } from "./prompt.js";

// Of one step's results together. It keeps their turn within the limit on its size, however it is escaped.
const RESULT_CHARACTERS = 300_000;

function parsedInput(call: Json): unknown {
  if (typeof call.input !== "string") return call.input;
  try {
    return JSON.parse(call.input);
  } catch {
    // The SDK tells the model of the mistake, and keeps an empty input too.
    return {};
  }
}

/** What the model said and the calls that the app must run. Reasoning and media stay out. */
export function replyTurn(content: Json[]): Json | undefined {
  const said = partsOf({ content }, "text").filter((part) => part.text.trim());
  const calls = toolCalls({ content }).map((call) => {
    return { type: "tool-call", toolCallId: call.toolCallId, toolName: call.toolName, input: parsedInput(call) };
  });
  const parts = [...said.map((part) => textPart(part.text)), ...calls];
  return parts.length > 0 ? { role: "assistant", content: parts } : undefined;
}

/** The results of the calls that the latest stored reply waits for, as text. */
export function newResults(prompt: Json[], stored: Json[]): Json[] {
  const waiting = toolCalls(stored.at(-1) ?? {}).map((call) => call.toolCallId);
  const latest = new Map(prompt.flatMap(toolResults).map((result) => [result.toolCallId, result]));
  const results = waiting.flatMap((id) => latest.get(id) ?? []);
  const content = results.map((result) => {
    const [text, most] = [outputText(result), Math.floor(RESULT_CHARACTERS / results.length)];
    const value =
      text.length > most ? `${text.slice(0, most)}\n[${text.length - most} characters are left out.]` : text;
    const output = { type: hasFailed(result) ? "error-text" : "text", value };
    return { type: "tool-result", toolCallId: result.toolCallId, toolName: result.toolName, output };
  });
  return content.length > 0 ? [{ role: "tool", content }] : [];
}

async function questionTurn(history: Json[], question: Json): Promise<Json> {
  const place = await sha256(JSON.stringify([...history, question].map((each) => [each.role, spokenText(each)])));
  const content = spokenText(question).trim() ? spokenText(question) : "[attachment]";
  return { role: "user", content, metadata: { ai_sdk_place: place.slice(0, 16) } };
}

/** The user's messages since the last reply. A retry or a regeneration sends one again, after the same history. */
export async function newQuestions(prompt: Json[], stored: Json[]): Promise<Json[]> {
  const messages = prompt.filter((message) => message.role !== "system");
  const asked = stored.filter((turn) => turn.role === "user");
  const latest = asked.at(-1);
  // An app that sends no history repeats a message only when the user does, unless the model has not answered it.
  const isRepeatable = messages.length === 1 && stored.at(-1) !== latest && latest?.seq !== 1;
  const turns: Json[] = [];
  for (let place = placeOfQuestion(messages); place >= 0; place--) {
    const message = messages[place] as Json;
    if (message.role !== "user") break;
    if (!isQuestion(message)) continue;
    const turn = await questionTurn(messages.slice(0, place), message);
    const earlier = turns.length === 0 && messages.length === 1 ? asked.slice(-1) : asked;
    if (!isRepeatable && earlier.some((each) => each.metadata?.ai_sdk_place === turn.metadata.ai_sdk_place)) break;
    turns.unshift(turn);
  }
  return turns;
}
