import type { Memsteward } from "./client.js";
import { sha256 } from "./digest.js";
import { invalid } from "./errors.js";
import {
  type Arguments,
  PROVIDERS,
  type Provider,
  argumentsFor,
  openCalls,
  ownArguments,
  replyTurns,
  resultTurns,
} from "./providers/chat.js";
import { MemoryTools } from "./tools.js";
import type { Schemas } from "./types.js";

export interface ChatOptions {
  /** The model's name or id. It joins the arguments, and tells whether they may have cache breakpoints. */
  model?: string;
  /** The definitions of your tools, in the provider's form. They join the arguments. */
  tools?: object[];
  /** Your own instructions. They come first, and do not count against the budget. */
  system?: string;
  budgetTokens?: number;
  project?: string;
  /** The user's, such as `Asia/Tokyo`. Dates are read and shown in it, and turns get its offset. */
  timezone?: string;
  /** False leaves archiving to `closeSession` or to the tenant's learning job. */
  archive?: boolean;
  /** Whether to set cache breakpoints. By default they are set for `anthropic`, and for each `model` that takes them. */
  cache?: boolean;
}

// A larger context might not leave a request room for the reply.
const MOST_RETURNED_TOKENS = 100_000;

/** A conversation that remembers. All its state is on the server, so make one for each request if you like. */
export class Chat<P extends Provider, O = unknown> {
  /** What the latest arguments were made from, with what was used and dropped. */
  context?: Schemas["Context"];
  /** Whether other sessions can recall the latest exchange. It stays false without consent to episodes. */
  archived = false;
  /** The memory tools for this session and project. */
  readonly tools: MemoryTools;
  readonly #client: Memsteward;
  readonly #options: ChatOptions;
  #promptId?: string;
  #awaitsReply = false;

  constructor(
    client: Memsteward,
    readonly sessionId: string,
    readonly provider: P,
    options: ChatOptions,
  ) {
    if (!PROVIDERS.includes(provider)) throw invalid(`provider: use one of ${PROVIDERS.join(", ")}.`);
    this.#client = client;
    this.#options = options;
    this.tools = new MemoryTools(client, { sessionId, project: options.project });
  }

  /** Store the user's message, and give the arguments for the model. Without one, only give them again. */
  async ask(content?: string | object[], { name }: { name?: string } = {}): Promise<Arguments<P, O>> {
    if (content === undefined && name !== undefined) throw invalid("name: pass it with the message that this person sent.");
    if (content === undefined) return this.#promptAfter([]);
    if ((typeof content === "string" ? content.trim() : content).length === 0) {
      throw invalid("The user's message is empty, and no provider takes that.");
    }
    return this.#promptAfter([{ role: "user", content, name }]);
  }

  /** Store the model's reply, and give the tool calls in it. If its question has gone, the error is `conflict`. */
  async record(reply: string | object): Promise<any[]> {
    const turns: any[] = replyTurns(reply);
    const calls = openCalls(turns);
    const replied = await this.#client.recordReply({
      ...this.#sharedFields(),
      turns,
      prompt_id: this.#awaitsReply ? this.#promptId : undefined,
      context: calls.length > 0 ? this.#contextToKeep() : undefined,
      archive: this.#options.archive,
    });
    this.archived = replied.archived;
    this.#awaitsReply = false;
    if (calls.length === 0) this.#promptId = undefined;
    if (replied.archive_error) console.warn(`The turns are stored, but not yet archived. ${replied.archive_error}`);
    return calls;
  }

  /** Store the results of those calls, in the provider's form, and give the next arguments. */
  async answer(results: object[]): Promise<Arguments<P, O>> {
    if (!results.length) throw invalid("results: pass a list with one result for each tool call.");
    return this.#promptAfter(resultTurns(this.provider, results));
  }

  #sharedFields() {
    const { budgetTokens, project, timezone } = this.#options;
    return { session_id: this.sessionId, budget_tokens: budgetTokens, project, timezone };
  }

  async #promptAfter(turns: any[]): Promise<Arguments<P, O>> {
    const { system, model, tools, cache } = this.#options;
    const own = ownArguments(this.provider, model, tools);
    // Claude's thinking is bound to all of this, so the server leaves it out once this has changed.
    const setup = await sha256(JSON.stringify([this.provider, system ?? "", own]));
    const prompt = await this.#client.nextPrompt({ ...this.#sharedFields(), turns, prompt_id: this.#promptId, setup });
    this.context = prompt.context;
    this.#promptId = prompt.id;
    this.#awaitsReply = true;
    if (turns.length > 0) this.archived = false;
    return { ...own, ...argumentsFor(this.provider, this.context, system, cache, model) } as Arguments<P, O>;
  }

  /** The server stores a context only once a reply calls tools. Sending it back saves a second search. */
  #contextToKeep() {
    if (!this.context || !this.#awaitsReply || this.context.tokens > MOST_RETURNED_TOKENS) return undefined;
    return { ...this.context, messages: [] };
  }
}
