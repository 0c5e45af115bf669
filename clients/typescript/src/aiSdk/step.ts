// One call of the model: what is stored before it, the context that it gets, and what is stored after it.

import type { Memsteward } from "../client.js";
import { MemstewardError } from "../errors.js";
import { partsOf, toolCalls } from "../providers/aiSdk.js";
import type { Json } from "../providers/form.js";
import type { Schemas } from "../types.js";
import { withoutDeleted } from "./history.js";
import { placeOfQuestion, spokenText } from "./prompt.js";
import { newQuestions, newResults, replyTurn } from "./turns.js";

export interface MemoryOptions {
  /** For what is remembered and the session's recent turns; 4,000 by default. The user's message comes on top. */
  budgetTokens?: number;
  project?: string;
  /** The user's, such as `Asia/Tokyo`. */
  timezone?: string;
  /** False leaves archiving to `closeSession` or to the tenant's learning job. */
  archive?: boolean;
  /** False only recalls. Use it for a model that does not talk to the user, such as one that writes titles. */
  record?: boolean;
}

export interface Step {
  context: Schemas["Context"];
  record(content: Json[]): Promise<void>;
}

const TURNS_READ = 20;
const LONGEST_QUERY = 100_000;
const MOST_TOKENS = 2_000_000;

/** Gives undefined in place of that one error. */
function unless<T>(code: string, promise: Promise<T>): Promise<T | undefined> {
  return promise.catch((error) => {
    if (error instanceof MemstewardError && error.code === code) return undefined;
    throw error;
  });
}

/** What to store before the model's call, or undefined if the call is not a step of this session. */
async function newTurns(prompt: Json[], stored: Json[]): Promise<Json[] | undefined> {
  const place = placeOfQuestion(prompt);
  const callsIn = (messages: Json[]) => messages.flatMap(toolCalls).map((call) => call.toolCallId);
  const loop = callsIn(prompt.slice(place + 1));
  if (loop.length > 0) return callsIn(stored).some((id) => loop.includes(id)) ? newResults(prompt, stored) : undefined;
  const question = prompt[place];
  if (!question) return stored.length > 0 ? [] : undefined;
  return [...newResults(prompt, stored), ...(await newQuestions(prompt, stored))];
}

export async function beginStep(
  client: Memsteward,
  sessionId: string,
  prompt: Json[],
  options: MemoryOptions,
): Promise<Step> {
  const { budgetTokens = 4000, project, timezone, archive } = options;
  const question = spokenText(prompt[placeOfQuestion(prompt)] ?? {});

  let turns: any[] | undefined;
  if (options.record !== false) {
    const stored = await unless("not_found", client.listTurns({ session_id: sessionId, last: TURNS_READ }));
    turns = await newTurns(prompt, stored?.items ?? []);
    if (turns && !stored) turns = await withoutDeleted(client, sessionId, turns);
  }
  // No text has more tokens than bytes, so the message always fits.
  const budget = Math.min(budgetTokens + new Blob([question]).size, MOST_TOKENS);
  const shared = { session_id: sessionId, budget_tokens: budget, project, timezone };
  // A conflict means that the question was erased or deleted while the model worked. The run goes on unrecorded.
  const next = turns && (await unless("conflict", client.nextPrompt({ ...shared, turns })));
  if (!next) {
    const query = question.slice(0, LONGEST_QUERY) || undefined;
    const context = await client.context({ budget_tokens: budgetTokens, query, project, timezone });
    return { context, record: async () => {} };
  }

  const { id, context } = next;
  async function record(content: Json[]): Promise<void> {
    const reply: any = replyTurn(content);
    const calls = partsOf({ content }, "tool-call");
    if (!reply) return;
    const kept = calls.length > 0 ? { ...context, messages: [] } : undefined;
    const replied = await unless(
      "conflict",
      client.recordReply({ ...shared, turns: [reply], prompt_id: id, context: kept, archive }),
    );
    if (replied?.archive_error) console.warn(`The turns are stored, but not yet archived. ${replied.archive_error}`);
  }
  return { context, record };
}
