// Taking what has been forgotten or deleted out of the history that the app sends.

import type { Memsteward } from "../client.js";
import { hasFailed, outputText, textPart } from "../providers/aiSdk.js";
import type { Json } from "../providers/form.js";
import { placeOfQuestion, spokenText } from "./prompt.js";

const WITHHELD = "[withheld]";
type Edit = (text: string) => string;

function editedPart(part: Json, edit: Edit): Json {
  if (part.type === "tool-call") {
    const shown = edit(JSON.stringify(part.input ?? {}));
    return { ...part, input: shown === WITHHELD ? {} : JSON.parse(shown) };
  }
  if (part.type !== "tool-result") return part;
  const value = edit(outputText(part));
  if (value === outputText(part)) return part;
  return { ...part, output: { type: hasFailed(part) ? "error-text" : "text", value } };
}

/** Passes each text of a message through `edit`, always in the same order. */
function edited(message: Json, edit: Edit): Json {
  if (message.role === "system") return message;
  const said = spokenText(message);
  const shown = said.trim() ? edit(said) : said;
  const parts: Json[] = message.content.map((part: Json) => editedPart(part, edit));
  if (shown === said) return { ...message, content: parts };
  const gone = shown === WITHHELD ? ["text", "reasoning", "file"] : ["text", "reasoning"];
  return { ...message, content: [textPart(shown), ...parts.filter((part) => !gone.includes(part.type))] };
}

/** Unanswered messages before the latest may be left from a session that has been deleted. */
export async function withoutDeleted(client: Memsteward, session_id: string, questions: Json[]): Promise<Json[]> {
  if (questions.length < 2) return questions;
  const { texts } = await client.screenHistory({ session_id, texts: questions.map((turn) => turn.content) });
  return questions.filter((_, place) => place === questions.length - 1 || texts[place] !== WITHHELD);
}

/** The open exchange stays as it is, since the user may be asking to forget something. */
export async function screened(client: Memsteward, session_id: string, prompt: Json[]): Promise<Json[]> {
  const asked = placeOfQuestion(prompt);
  // A summary may have taken the question's place.
  const end = asked >= 0 ? asked : prompt.map((message) => message.role).lastIndexOf("user") + 1;
  if (prompt.slice(0, end).every((message) => message.role === "system")) return prompt;
  if (!(await client.screenHistory({ session_id })).is_needed) return prompt;
  const sent: string[] = [];
  for (const message of prompt.slice(0, Math.max(end, asked + 1))) {
    edited(message, (text) => {
      sent.push(text);
      return text;
    });
  }
  const { texts } = await client.screenHistory({ session_id, texts: sent });
  let next = 0;
  return prompt.map((message, place) => (place < end ? edited(message, () => texts[next++] as string) : message));
}
