// The language-model middleware of one call of `generateText` or `streamText`.

import type { LanguageModelMiddleware } from "ai";
import type { Memsteward } from "../client.js";
import { invalid } from "../errors.js";
import type { Json } from "../providers/form.js";
import { withBreakpoints } from "./caching.js";
import { isInsideTool } from "./delegation.js";
import { screened } from "./history.js";
import { withContext } from "./prompt.js";
import { type MemoryOptions, type Step, beginStep } from "./step.js";
import { recorded } from "./stream.js";
import { bound, withBoundThinking } from "./thinking.js";

/** A sub-agent is known by the tool that it runs in, so no tool may bypass `withMemory`. */
function requireOwnTools(offered: Json[] = [], own: Json = {}): void {
  const names = offered.filter((tool) => tool.type === "function").map((tool) => tool.name);
  if (names.length > 0 && !names.some((name) => name in own)) {
    throw invalid("tools: pass them to withMemory, with the call's other options.");
  }
}

/** If the call transforms its stream, the reply is recorded by `transform`, which must come after the others. */
export function memoryFor(client: Memsteward, sessionId: string, call: Json, options: MemoryOptions) {
  let latest: Step | undefined;

  async function prepare(params: any, model: any) {
    requireOwnTools(params.tools, call.tools);
    const isDelegated = isInsideTool();
    const step = await beginStep(client, sessionId, params.prompt, isDelegated ? { ...options, record: false } : options);
    const history = isDelegated ? params.prompt : await screened(client, sessionId, params.prompt);
    const { prompt, binding } = await withBoundThinking(withContext(history, step.context), params.tools);
    latest = step;
    return { step, binding, params: { ...params, prompt: withBreakpoints(prompt, params, model) } };
  }

  const middleware: LanguageModelMiddleware = {
    specificationVersion: "v3",
    async wrapGenerate({ model, params }) {
      const { step, binding, params: prepared } = await prepare(params, model);
      const result = await model.doGenerate(prepared);
      await step.record(result.content);
      return { ...result, content: result.content.map((part) => bound(part, binding)) };
    },
    async wrapStream({ model, params }) {
      const { step, binding, params: prepared } = await prepare(params, model);
      const result = await model.doStream(prepared);
      const binder = new TransformStream({ transform: (part, stream) => stream.enqueue(bound(part, binding)) });
      const stream = result.stream.pipeThrough(binder);
      if (call.experimental_transform) return { ...result, stream };
      return { ...result, stream: recorded(stream, step.record, params.abortSignal) };
    },
  };

  function transform() {
    const { readable, writable } = new TransformStream();
    return { writable, readable: recorded(readable, async (content) => latest?.record(content), call.abortSignal) };
  }

  return { middleware, transform };
}
