// A tool may hand the model's words to another model as a user's message. So each tool runs in a marked context.

import { AsyncLocalStorage } from "node:async_hooks";
import type { Json } from "../providers/form.js";

const inTool = new AsyncLocalStorage<true>();

export const isInsideTool = () => inTool.getStore() === true;

/** A generator's body runs in the context of whoever asks for its next value. */
function markedSteps(source: AsyncIterable<unknown>): AsyncIterableIterator<unknown> {
  const steps = source[Symbol.asyncIterator]();
  return {
    next: () => inTool.run(true, () => steps.next()),
    return: async (value) => (await inTool.run(true, () => steps.return?.(value))) ?? { done: true, value },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

function marked(tool: Json): Json {
  if (!tool.execute) return tool;
  function execute(...given: unknown[]) {
    const result = inTool.run(true, () => tool.execute(...given));
    return result?.[Symbol.asyncIterator] ? markedSteps(result) : result;
  }
  return { ...tool, execute };
}

export function markedTools(tools: Record<string, Json>): Json {
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, marked(tool)]));
}
