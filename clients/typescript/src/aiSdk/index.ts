// The entry `memsteward/ai-sdk`, for versions 6 and 7 of Vercel's AI SDK.

import { type LanguageModel, type ToolSet, gateway, jsonSchema, tool, wrapLanguageModel } from "ai";
import type { Memsteward } from "../client.js";
import type { Json } from "../providers/form.js";
import { MemoryTools, type ToolOptions } from "../tools.js";
import { markedTools } from "./delegation.js";
import { memoryFor } from "./middleware.js";
import type { MemoryOptions } from "./step.js";

export type { MemoryOptions };

/**
 * The options of `generateText`, `streamText` or `ToolLoopAgent`, with long-term memory. Each call of the model gets
 * the user's context, and the conversation is recorded as the session `sessionId`.
 *
 * It takes all the options so that its middleware lies outside every other, and sees the reply as the user is shown it.
 * A call made inside one of the tools is a sub-agent's, and is not recorded. An aborted reply is stored as far as it
 * came. Pass `{ record: false }` for any other call that is no conversation with the user. Give a user message that you
 * wrote, such as a summary, `providerOptions: { memsteward: { record: false } }`.
 */
export function withMemory<Call extends { model: LanguageModel }>(
  client: Memsteward,
  sessionId: string,
  call: Call,
  options: MemoryOptions = {},
): Call {
  const { tools, prepareStep, prepareCall, experimental_transform: transforms }: Json = call;
  if (prepareCall) {
    const prepared = async (given: Json) => withMemory(client, sessionId, await settled(prepareCall, given), options);
    return { ...call, prepareCall: prepared };
  }
  const { middleware, transform } = memoryFor(client, sessionId, call, options);
  const wrapped = (model: LanguageModel) => wrapLanguageModel({ model: resolved(model), middleware });
  const changes: Json = { model: wrapped(call.model) };
  if (tools) changes.tools = markedTools(tools);
  if (transforms) changes.experimental_transform = [transforms, transform].flat();
  if (prepareStep) {
    changes.prepareStep = async (given: Json) => {
      const step = await prepareStep({ ...given, model: resolved(call.model) });
      return step?.model ? { ...step, model: wrapped(step.model) } : step;
    };
  }
  return { ...call, ...changes };
}

/** An agent's options for one call. */
async function settled(prepareCall: (given: Json) => any, given: Json): Promise<any> {
  return { ...((await prepareCall(given)) ?? given), prepareCall: undefined };
}

/** As the SDK resolves a model's name. */
function resolved(model: LanguageModel): any {
  return typeof model === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model) : model;
}

/** The memory tools, for `tools`. A refusal reaches the model as a tool error. */
export function memoryTools(client: Memsteward, options: ToolOptions = {}): ToolSet {
  const tools = new MemoryTools(client, options);
  const entries = tools.specs.map(({ name, description, inputSchema }) => {
    async function execute(
      input: unknown,
      { toolCallId, abortSignal }: { toolCallId: string; abortSignal?: AbortSignal },
    ) {
      const { output } = await tools.dispatch({ type: "tool-call", toolCallId, toolName: name, input }, abortSignal);
      if (output.type === "error-text") throw new Error(output.value);
      return JSON.parse(output.value);
    }
    return [name, tool({ description, inputSchema: jsonSchema(inputSchema), execute })];
  });
  return Object.fromEntries(entries);
}
