// Reading the prompt that the app holds, and putting a context into it.

import { partsOf, textPart } from "../providers/aiSdk.js";
import type { Json } from "../providers/form.js";
import type { Schemas } from "../types.js";

export function spokenText(message: Json): string {
  if (typeof message.content === "string") return message.content;
  return partsOf(message, "text")
    .map((part) => part.text)
    .join("\n");
}

/** An app marks a message that it wrote itself, such as a summary, with `{ memsteward: { record: false } }`. */
export const isQuestion = (message: Json) =>
  message.role === "user" && message.providerOptions?.memsteward?.record !== false;

export function placeOfQuestion(messages: Json[]): number {
  return messages.map(isQuestion).lastIndexOf(true);
}

/** The session's recent exchanges that the app has trimmed or never sends. A context does not retrieve those. */
function unsent(prompt: Json[], recent: Json[]): string {
  const sent = new Set(prompt.map((message) => `${message.role}:${spokenText(message)}`));
  // The latest question counts too if a summary has replaced it.
  const end = placeOfQuestion(recent) + (placeOfQuestion(prompt) < 0 ? 1 : 0);
  const lines = recent
    .slice(0, Math.max(end, 0))
    .filter((turn) => ["user", "assistant"].includes(turn.role) && spokenText(turn).trim())
    .map((turn) => ({ role: turn.role, text: spokenText(turn) }))
    .filter(({ role, text }) => !sent.has(`${role}:${text}`))
    .map(({ role, text }) => `${role}: ${text.replaceAll("<", "&lt;").replaceAll("\n", "\n ")}`);
  return lines.length > 0 ? `<earlier_in_this_conversation>\n${lines.join("\n")}\n</earlier_in_this_conversation>` : "";
}

/** Policy and preferences follow the app's instructions. What was retrieved goes before the user's latest words. */
export function withContext(prompt: Json[], context: Schemas["Context"]): Json[] {
  const messages = [...prompt];
  const retrieved = [context.retrieved, unsent(prompt, context.messages)].filter(Boolean).join("\n");
  let place = placeOfQuestion(messages);
  if (place < 0) place = messages.findIndex((message) => message.role === "user");
  const question = messages[place];
  if (retrieved && question) messages[place] = { ...question, content: [textPart(retrieved), ...question.content] };
  const start = messages.findIndex((message) => message.role !== "system");
  if (context.system) messages.splice(Math.max(start, 0), 0, { role: "system", content: context.system });
  return messages;
}
