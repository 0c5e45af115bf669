// A streamed reply is recorded as far as it was passed on, however the stream ends.

import type { Json } from "../providers/form.js";

/** It reads a model's stream, which has one step, or that of `streamText`, which has several. */
export function recorded(
  source: ReadableStream,
  record: (content: Json[]) => Promise<void>,
  signal?: AbortSignal,
): ReadableStream {
  const reader = source.getReader();
  const content: Json[] = [];
  const texts = new Map<string, Json>();
  let breakingOff: Promise<void> | undefined;

  /** Nobody is left to throw to, and the calls of a broken reply are not run. */
  function breakOff(): Promise<void> {
    signal?.removeEventListener("abort", breakOff);
    const said = content.splice(0).filter((part) => part.type === "text");
    breakingOff ??= record(said).catch((error) => console.warn(`The start of a reply was not stored. ${error}`));
    return breakingOff;
  }

  function note(part: Json): void {
    if (part.type === "text-start") {
      const text = { type: "text", text: "" };
      texts.set(part.id, text);
      content.push(text);
    }
    const text = texts.get(part.id);
    if (part.type === "text-delta" && text) text.text += part.delta ?? part.text;
    if (part.type === "tool-call") content.push(part);
  }

  async function pull(controller: ReadableStreamDefaultController): Promise<void> {
    const { done, value } = await reader.read().catch(async (error) => {
      await breakOff();
      throw error;
    });
    if (signal?.aborted) await breakOff();
    // Before the end is passed on, since a serverless function may be frozen right after it.
    else if (done || value.type === "finish" || value.type === "finish-step") await record(content.splice(0));
    else note(value);
    if (!done) return controller.enqueue(value);
    signal?.removeEventListener("abort", breakOff);
    controller.close();
  }

  async function cancel(reason: unknown): Promise<void> {
    await Promise.all([breakOff(), reader.cancel(reason)]);
  }

  signal?.addEventListener("abort", breakOff);
  return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
}
