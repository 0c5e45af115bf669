import { Chat, type ChatOptions } from "./chat.js";
import { encodeId, headerId, requestJson, restoreBytes, wellFormed } from "./encoding.js";
import { MemstewardError, invalid } from "./errors.js";
import { type Operations, ROUTES } from "./generated/operations.js";
import { getDocument, putDocument } from "./longTexts.js";
import type { Provider } from "./providers/chat.js";
import type { ToolOptions } from "./tools.js";
import { type Transport, pause, send } from "./transport.js";
import type { CallOptions, Page, Route, Schemas } from "./types.js";

const MCP: Route = { method: "POST", path: "/mcp", query: ["session_id", "project", "notebook_scope"], body: true };
const REQUEST_BYTES = 4 * 1024 * 1024;
// One record of an export can be larger than any other request.
const IMPORT_BYTES = 11 * 1024 * 1024;
const TAKES_BYTES = new Set<keyof Operations>([
  "appendTurns",
  "nextPrompt",
  "recordReply",
  "putCheckpoint",
  "appendCheckpointWrite",
  "putBlob",
]);

export interface ClientOptions {
  /** MEMSTEWARD_URL by default. */
  url?: string;
  /** MEMSTEWARD_KEY by default. */
  key?: string;
  user?: string;
  groups?: string[];
  /** The agent whose private data is meant. It needs the role `user` or `privacy`. */
  agent?: string;
  timeoutMs?: number;
  retries?: number;
  fetch?: typeof fetch;
}

export interface WaitOptions {
  timeoutMs?: number;
  signal?: AbortSignal;
}

interface ToolResult {
  content: [{ type: "text"; text: string }];
  isError: boolean;
}

export interface Memsteward extends Operations {}

/** One method for each operation of the API. It takes the path's, query's and body's fields in one object. */
export class Memsteward {
  readonly url: string;
  readonly user?: string;
  // Private fields stay out of logs and JSON, and these hold the key.
  readonly #options: ClientOptions;
  readonly #headers: Record<string, string> = {};
  readonly #transport: Transport;

  constructor(options: ClientOptions = {}) {
    const environment = globalThis.process?.env ?? {};
    const { url = environment.MEMSTEWARD_URL, key = environment.MEMSTEWARD_KEY, user, groups = [] } = options;
    if (!url || !/^https?:\/\//.test(url) || !URL.canParse(url)) {
      throw invalid("Pass a `url` such as http://127.0.0.1:8765, or set MEMSTEWARD_URL.");
    }
    if (key && !/^[!-~]+$/.test(key.trim())) {
      throw new MemstewardError("unauthenticated", "The key has characters that no key has. Copy it again.");
    }
    this.url = url.replace(/\/+$/, "");
    this.user = user;
    this.#options = { ...options, url, key };
    if (key) this.#headers["Authorization"] = `Bearer ${key.trim()}`;
    if (user !== undefined) this.#headers["Memory-User"] = headerId(user);
    if (groups.length > 0) this.#headers["Memory-Groups"] = groups.map(headerId).join(",");
    if (options.agent !== undefined) this.#headers["Memory-Agent"] = headerId(options.agent);
    // The timeout is a little over API Gateway's own, so that its answer arrives first.
    const { fetch = globalThis.fetch, timeoutMs = 35_000, retries = 3 } = options;
    this.#transport = { fetch, timeoutMs, retries };
    for (const name of Object.keys(ROUTES) as (keyof Operations)[]) {
      const value = (input: object = {}, call: CallOptions = {}) => this.#operate(name, input, call);
      Object.defineProperty(this, name, { value, writable: true, configurable: true });
    }
  }

  /** A client that acts for this user. */
  forUser(user: string, groups: string[] = []): Memsteward {
    headerId(user);
    return new Memsteward({ ...this.#options, user, groups });
  }

  /** A client that works on what one agent keeps about this user. */
  forAgent(agent: string): Memsteward {
    return new Memsteward({ ...this.#options, agent });
  }

  /** A conversation that remembers across sessions, as far as the user has consented. */
  chat<P extends Provider, O extends ChatOptions>(sessionId: string, provider: P, options?: O): Chat<P, O> {
    return new Chat(this, sessionId, provider, options ?? {});
  }

  /** Every item of a list, fetched a page at a time: `client.paginate(client.listTurns, { session_id })`. */
  async *paginate<Input, Item>(
    method: (input: Input, options?: CallOptions) => Promise<Page<Item>>,
    input: NoInfer<Input>,
    options?: CallOptions,
  ): AsyncGenerator<Item> {
    let page = await method(input, options);
    yield* page.items;
    while (page.next !== null) {
      page = await method({ ...input, cursor: page.next }, options);
      yield* page.items;
    }
  }

  /** Pass the answer of `requestErasure`: its token outlives the user's key. */
  waitForReceipt(erasure: Schemas["Erasure"], options: WaitOptions = {}): Promise<Schemas["Receipt"]> {
    const key = erasure.receipt_token;
    const reader = key ? new Memsteward({ ...this.#options, key, user: undefined, groups: [], agent: undefined }) : this;
    const look = async () => (await reader.getErasure({ erasure_id: erasure.id }, { signal: options.signal })).receipt;
    return poll(look, options, `Erasure ${erasure.id} is not complete`);
  }

  /** Wait until a document's approved version can be found. The timeout starts again whenever it makes progress. */
  async waitUntilIndexed(documentId: string, options: WaitOptions = {}): Promise<Schemas["Document"]> {
    let done = 0;
    const look = async () => {
      const input = { document_id: documentId, with_text: false };
      const document = await this.getDocument(input, { signal: options.signal });
      if (document.approved_version === null) {
        throw new MemstewardError("conflict", "The document has no approved version, so it will not be indexed.");
      }
      return document.indexed || (document.progress ?? 0) > done ? document : null;
    };
    for (;;) {
      const document = await poll(look, options, "The document is not indexed");
      if (document.indexed) return document;
      done = document.progress ?? 0;
    }
  }

  /** A link to the user's "what I remember" panel. Whoever holds it is that user until it lapses. */
  async panelLink(ttlSeconds = 900, projects?: string[]): Promise<string> {
    const { user, groups } = this.#options;
    if (user === undefined) throw new MemstewardError("user_required", "A panel link is for one user. Call forUser.");
    const made = await this.createKey({ roles: ["user"], user, groups, projects, ttl_seconds: ttlSeconds });
    return `${this.url}/panel#token=${made.key}`;
  }

  /** Run a memory tool, and give its result in MCP's form. `MemoryTools` gives it in a provider's. */
  async callTool(name: string, input: object, options: ToolOptions = {}, signal?: AbortSignal): Promise<ToolResult> {
    const setting = { session_id: options.sessionId, project: options.project, notebook_scope: options.notebookScope };
    const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } };
    const answer = await this.#send(MCP, { ...setting, ...message }, { signal }, false);
    if (answer?.result) return answer.result;
    throw new MemstewardError("internal_error", `${this.url} did not run the tool. Check the URL and the versions.`);
  }

  #operate(name: keyof Operations, input: object, options: CallOptions): Promise<unknown> {
    if (name === "putDocument") return putDocument(this.#call.bind(this), input, options);
    if (name === "getDocument") return getDocument(this.#call.bind(this), input, options);
    return this.#call(name, input, options);
  }

  async #call(name: keyof Operations, input: object, options: CallOptions): Promise<unknown> {
    const answer = await this.#send(ROUTES[name], input, options, TAKES_BYTES.has(name));
    for (const turn of turnsIn(name, answer)) restoreBytes(turn.content);
    return answer;
  }

  async #send(route: Route, input: object, options: CallOptions, takesBytes: boolean): Promise<any> {
    const { url, fields } = locate(this.url, route, input);
    const headers = { ...this.#headers, ...conditions(route, options) };
    if (options.traceparent) headers["traceparent"] = options.traceparent;
    const body = route.body ? requestJson(fields, takesBytes) : undefined;
    if (body !== undefined) {
      // A server may hang up on a body that it will not read, which would look like an outage.
      const mostBytes = route === ROUTES.importRecords ? IMPORT_BYTES : REQUEST_BYTES;
      if (new Blob([body]).size > mostBytes) {
        throw new MemstewardError("too_large", `A request may be at most ${mostBytes} bytes. Split it.`);
      }
      headers["Content-Type"] = "application/json";
    }
    return send(this.#transport, url, { method: route.method, headers, body, signal: options.signal });
  }
}

function turnsIn(name: keyof Operations, answer: any): any[] {
  if (name === "listTurns") return answer.items;
  if (name === "context") return answer.messages;
  return name === "nextPrompt" ? answer.context.messages : [];
}

/** The request's URL, and the fields that are left for its body. */
function locate(base: string, route: Route, input: object): { url: URL; fields: object } {
  const fields: Record<string, unknown> = { ...input };
  const take = (name: string) => {
    const value = fields[name];
    delete fields[name];
    return typeof value === "number" ? String(value) : value;
  };
  const url = new URL(base + route.path.replace(/\{(\w+)\}/g, (_, name) => encodeId(take(name) as string)));
  // Without a body, an unknown field goes into the query, where the server refuses it by name.
  for (const name of route.body ? route.query : Object.keys(fields)) {
    const value = take(name);
    if (value !== undefined && value !== null) url.searchParams.set(name, wellFormed(String(value)));
  }
  return { url, fields };
}

function conditions(route: Route, { ifMatch, ifAbsent, idempotencyKey }: CallOptions): Record<string, string> {
  const headers: Record<string, string> = ifAbsent ? { "If-None-Match": "*" } : {};
  if (ifMatch !== undefined) {
    if (!/^[!-~][ -~]*$/.test(ifMatch)) {
      throw invalid("ifMatch: pass the `etag` of what was read, unchanged.");
    }
    headers["If-Match"] = ifMatch;
  }
  if (route.method !== "GET") headers["Idempotency-Key"] = headerId(idempotencyKey ?? crypto.randomUUID());
  return headers;
}

async function poll<T>(look: () => Promise<T | null>, options: WaitOptions, what: string): Promise<T> {
  const deadline = performance.now() + (options.timeoutMs ?? 300_000);
  for (let wait = 50; ; wait = Math.min(wait * 1.5, 2000)) {
    const found = await look();
    if (found !== null) return found;
    const left = deadline - performance.now();
    if (left <= 0) throw new MemstewardError("unavailable", `${what} yet. The server keeps at it; ask again later.`);
    await pause(Math.min(wait, left), options.signal);
  }
}
