// Memories and notebooks as tools. Their definitions are the server's, and they run there.

import type { Memsteward } from "./client.js";
import { MemstewardError, invalid } from "./errors.js";
import { TOOLS } from "./generated/tools.js";
import { FORMS, type Provider } from "./providers/chat.js";
import type { Call, Json, ToolSpec } from "./providers/form.js";

export type ToolName = keyof typeof TOOLS;

export interface ToolOptions {
  /** Memories cite this session, which must exist by then, as their source. */
  sessionId?: string;
  /** With it, the model can name no other project. */
  project?: string;
  notebookScope?: "user" | "project";
  /** Every tool by default. */
  names?: ToolName[];
}

function readCall(call: Json): Call | undefined {
  return Object.values(FORMS)
    .map((form) => form.readCall(call))
    .find(Boolean);
}

function parsed(input: unknown): object {
  try {
    // For a tool without required inputs, some models send nothing at all.
    if (typeof input === "string") input = JSON.parse(input.trim() || "{}");
  } catch {
    throw invalid("The arguments are not valid JSON. Call the tool again.");
  }
  input ??= {};
  if (typeof input !== "object" || Array.isArray(input)) {
    throw invalid("The arguments must be a JSON object. Call the tool again.");
  }
  return input as object;
}

/** Runs a model's calls for the client's user. */
export class MemoryTools {
  readonly specs: ToolSpec[];
  readonly #client: Memsteward;
  readonly #options: ToolOptions;

  constructor(client: Memsteward, options: ToolOptions = {}) {
    const unknown = options.names?.find((name) => !Object.hasOwn(TOOLS, name));
    if (unknown) throw invalid(`There is no tool ${unknown}. The tools are ${Object.keys(TOOLS).join(", ")}.`);
    this.specs = Object.values(TOOLS).filter(({ name }) => options.names?.includes(name as ToolName) ?? true);
    this.#client = client;
    this.#options = options;
  }

  /** For the `tools` of that provider's request. */
  definitions(provider: Provider): any[] {
    return this.specs.map(FORMS[provider].tool);
  }

  /** Whether a content block or tool call is a call of one of these tools. */
  handles(call: object): boolean {
    const name = readCall(call)?.name;
    return this.specs.some((spec) => spec.name === name);
  }

  /** The result, in the form of the provider that the call came from. A refusal is a tool error in it. */
  async dispatch(call: object, signal?: AbortSignal): Promise<any> {
    const found = readCall(call);
    if (!found) throw invalid("This is not a tool call. Pass one block or call of the model's answer.");
    try {
      const names = this.specs.map((spec) => spec.name).join(", ");
      if (!this.handles(call)) throw invalid(`There is no such tool. The memory tools are ${names}.`);
      const result = await this.#client.callTool(found.name, parsed(found.input), this.#options, signal);
      return found.answer(result.content[0].text, result.isError);
    } catch (error) {
      if (!(error instanceof MemstewardError)) throw error;
      return found.answer(JSON.stringify({ error: error.code, detail: error.message }), true);
    }
  }
}
