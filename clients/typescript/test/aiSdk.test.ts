// The real AI SDK with its mock model, against the real server. It imports the package by name, so it also runs in a
// project that has installed the packed file.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ToolLoopAgent, generateText, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Memsteward } from "memsteward";
import { memoryTools, withMemory } from "memsteward/ai-sdk";
import { z } from "zod";

const USAGE: any = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
const stopWhen = stepCountIs(9);
const text = (said: string) => ({ type: "text", text: said });
const thought = { type: "reasoning", text: "Hm.", providerMetadata: { anthropic: { signature: "sealed" } } };
const call = (toolName: string, input: object) => {
  return { type: "tool-call", toolCallId: crypto.randomUUID(), toolName, input: JSON.stringify(input) };
};
const user = (content: string) => ({ role: "user" as const, content });
const assistant = (content: string) => ({ role: "assistant" as const, content });
const doing = (execute: (input: any) => unknown) => tool({ inputSchema: z.looseObject({}), execute });

function streamed(part: any, id: string): any[] {
  if (part.type === "tool-call") return [part];
  const deltas = part.text.split(/(?= )/).map((delta: string) => ({ type: `${part.type}-delta`, id, delta }));
  const end = { type: `${part.type}-end`, id, providerMetadata: part.providerMetadata };
  return [{ type: `${part.type}-start`, id }, ...deltas, end];
}

/** Each reply is a text, a list of parts, or an error to throw. */
function scripted(...replies: (string | any[] | Error)[]) {
  const prompts: any[] = [];
  async function doGenerate({ prompt }: any): Promise<any> {
    prompts.push(prompt);
    const reply = replies.shift() ?? "Done.";
    if (reply instanceof Error) throw reply;
    const content = typeof reply === "string" ? [text(reply)] : reply;
    const unified = content.some((part) => part.type === "tool-call") ? "tool-calls" : "stop";
    return { content, finishReason: { unified, raw: unified }, usage: USAGE, warnings: [] };
  }
  async function doStream(options: any): Promise<any> {
    const { content, finishReason } = await doGenerate(options);
    const parts = content.flatMap((part: any, place: number) => streamed(part, String(place)));
    return { stream: (ReadableStream as any).from([...parts, { type: "finish", finishReason, usage: USAGE }]) };
  }
  return Object.assign(new MockLanguageModelV3({ doGenerate, doStream }), { prompts });
}

async function newUser() {
  const ada = new Memsteward().forUser(crypto.randomUUID());
  await ada.putConsent({ memories: true, episodes: true });
  return ada;
}

/** What other sessions can recall, without the tools' output. */
async function archived(ada: Memsteward, episode_id = "s") {
  const { items } = await ada.listEpisodeTurns({ episode_id });
  return items.filter((turn) => turn.role !== "tool" && turn.text).map((turn) => `${turn.role}: ${turn.text}`);
}

const stored = async (ada: Memsteward) => (await ada.listTurns({ session_id: "s" })).items.map((turn) => turn.content);
const thoughtsIn = (prompt: unknown) => JSON.stringify(prompt).split('"sealed"').length - 1;

function masked() {
  const mask = (part: any) => (part.type === "text-delta" ? { ...part, text: part.text.replace(/\d/g, "#") } : part);
  return new TransformStream({ transform: (part, stream) => stream.enqueue(mask(part)) });
}

const RUNS = {
  generateText: async (options: any) => (await generateText(options)).text,
  async streamText(options: any) {
    let failure: unknown;
    const result = streamText({ ...options, onError: ({ error }) => void (failure = error) });
    await result.consumeStream();
    if (failure) throw failure;
    return result.text;
  },
};

for (const [name, run] of Object.entries(RUNS)) {
  const say = (ada: Memsteward, session: string, options: any) => run(withMemory(ada, session, options));

  test(`${name}: a run of several steps is stored once, its prompt only grows, and it is recalled`, async () => {
    const ada = await newUser();
    await ada.putMemory({ key: "units", value: "Wants imperial units", kind: "preference" });
    const model = scripted(
      [thought, call("remember", { key: "units", value: "Wants metric units", kind: "preference" })],
      [thought, text("One moment."), call("weather", { city: "Oslo" }), call("recall", { query: "units" })],
      "Take an umbrella.",
    );
    const tools = { ...memoryTools(ada, { sessionId: "s" }), weather: doing(() => ({ sky: "drizzle" })) };
    const prompt = "I want metric units. Weather in Oslo?";
    await say(ada, "s", { model, system: "Be brief.", prompt, tools, stopWhen });

    assert.deepEqual(await archived(ada), [
      `user: ${prompt}`,
      "assistant: One moment.",
      "assistant: Take an umbrella.",
    ]);
    const [first, second, third] = model.prompts;
    assert.match(first[1].content, /imperial/);
    assert.deepEqual([second.slice(0, first.length), third.slice(0, second.length)], [first, second]);
    assert.deepEqual(model.prompts.map(thoughtsIn), [0, 1, 2]);
    assert.equal((await ada.search({ query: "drizzle", types: ["episode"] })).items[0]?.role, "tool");
    await say(ada, "later", { model, prompt: "Do I need an umbrella?" });
    assert.match(JSON.stringify(model.prompts.at(-1)), /Take an umbrella/);
  });

  test(`${name}: a message is stored when the model fails, and not again by a retry or a regeneration`, async () => {
    const ada = await newUser();
    const model = scripted(new Error("down"), "One.", "Two.", new Error("down"));
    await assert.rejects(say(ada, "s", { model, messages: [user("Yes")] }), /down/);
    assert.deepEqual(await stored(ada), ["Yes"]);
    await say(ada, "s", { model, messages: [user("Yes")] });
    await say(ada, "s", { model, messages: [user("Yes")] });
    const messages = [user("Yes"), assistant("Two."), user("Yes")];
    await assert.rejects(say(ada, "s", { model, messages }), /down/);
    await say(ada, "s", { model, messages: [...messages, user("Hello?")] });
    const said = ["user: Yes", "assistant: One.", "assistant: Two.", "user: Yes", "user: Hello?", "assistant: Done."];
    assert.deepEqual(await archived(ada), said);
  });

  test(`${name}: a task for a sub-agent is not the user's, in this session or another`, async () => {
    const ada = await newUser();
    const delegate = (session: string) => {
      const model = scripted([call("look", {})], "No yacht.");
      return say(ada, session, { model, prompt: "I own a yacht.", tools: { look: doing(() => "Nothing") }, stopWhen });
    };
    const here = doing(() => delegate("s"));
    const there = doing(async function* () {
      yield "Working.";
      yield await delegate("sub");
    });
    const model = scripted([call("here", {})], [call("there", {})], "You have none.");
    await say(ada, "s", { model, prompt: "Boats?", tools: { here, there }, stopWhen });
    assert.deepEqual(await archived(ada), ["user: Boats?", "assistant: You have none."]);
    assert.deepEqual(
      (await ada.listSessions()).items.map((session) => session.id),
      ["s"],
    );
  });

  test(`${name}: a history that is trimmed or summarised says nothing anew, and loses its thinking`, async () => {
    const ada = await newUser();
    const model = scripted([thought, call("look", {})], [thought, call("look", {})], "Found it.");
    const summary = { ...user("Summary: the user lost a key."), providerOptions: { memsteward: { record: false } } };
    const prepareStep = ({ stepNumber, messages }: any) =>
      stepNumber < 2 ? {} : { messages: [summary, ...messages.slice(-2)] };
    const tools = { look: doing(() => "Nothing") };
    await say(ada, "s", { model, prompt: "Where is my key?", tools, stopWhen, prepareStep });
    await say(ada, "s", { model, messages: [summary, assistant("Found it."), user("Thanks")] });
    assert.deepEqual(await archived(ada), [
      "user: Where is my key?",
      "assistant: Found it.",
      "user: Thanks",
      "assistant: Done.",
    ]);
    assert.deepEqual(model.prompts.map(thoughtsIn), [0, 1, 0, 0]);
  });

  test(`${name}: nothing is stored for a user who is erased during the run`, async () => {
    const ada = await newUser();
    const erase = doing(async () => (await ada.waitForReceipt(await ada.requestErasure({}))) && "Erased");
    const model = scripted([call("erase", {})], "Done, Hal of 1 High St.");
    assert.match(await say(ada, "s", { model, prompt: "Erase me.", tools: { erase }, stopWhen }), /Hal/);
    assert.deepEqual((await ada.listSessions()).items, []);
  });

  test(`${name}: a reply keeps what it drew on`, async () => {
    const ada = await newUser();
    await ada.putMemory({ key: "city", value: "Lives in Porto" });
    const model = scripted([call("look", {})], "In Porto.");
    await say(ada, "s", { model, prompt: "Where do I live?", tools: { look: doing(() => "Nothing") }, stopWhen });
    const { sources } = await ada.explainReply({ session_id: "s", seq: 4 });
    assert.deepEqual(
      sources.map((source) => source.id),
      ["city"],
    );
  });

  test(`${name}: what is forgotten or deleted is not in the next prompt`, async () => {
    const ada = await newUser();
    const model = scripted([call("save", { code: 58213 })], "The code 58213 is noted. Bees are lovely.", "Sorry.");
    const [messages, tools] = [[] as any[], { save: doing(() => ({ saved: "Code 58213" })) }];
    for (const said of ["My gate code is 58213. I keep bees.", "I was fired from Initech."]) {
      messages.push(user(said));
      const result: any = await generateText(withMemory(ada, "s", { model, messages, tools, stopWhen }));
      messages.push(...(result.responseMessages ?? result.response.messages));
    }
    await ada.forget({ phrases: ["58213"] });
    await ada.deleteTurn({ session_id: "s", seq: 5 });
    await say(ada, "s", { model, messages: [...messages, user("What do you know?")], tools });
    assert.doesNotMatch(JSON.stringify(model.prompts.at(-1)), /58213|Initech/);
    assert.match(JSON.stringify(model.prompts.at(-1)), /I keep bees.*tool-result.*Bees are lovely.*Sorry/);
  });
}

test("a history that is sent again after its session was deleted is neither shown nor stored", async () => {
  const [ada, model] = [await newUser(), scripted("Noted, Hal.", "Hi.", "Bye.")];
  const messages: any[] = [user("I live at 1 High St.")];
  await generateText(withMemory(ada, "s", { model, messages }));
  messages.push({ role: "assistant", content: "Noted, Hal." }, user("I was fired from Initech."));
  await ada.appendTurns({ session_id: "s", turns: [{ role: "user", content: "I was fired from Initech." }] });
  await ada.deleteSession({ session_id: "s" });
  for (const said of ["Hello", "Thanks"]) {
    messages.push(user(said));
    const { text } = await generateText(withMemory(ada, "s", { model, messages }));
    messages.push({ role: "assistant", content: text });
  }
  assert.doesNotMatch(JSON.stringify(model.prompts.slice(1)), /High|Hal\b|Initech/);
  assert.match(JSON.stringify(model.prompts.at(-1)), /Hello.*Hi\..*Thanks/);
  assert.deepEqual(await archived(ada), ["user: Hello", "assistant: Hi.", "user: Thanks", "assistant: Bye."]);
});

test("an app that sends no history is reminded of it, and its user may repeat themselves", async () => {
  const [ada, model] = [await newUser(), scripted()];
  for (const prompt of ["I am called Ada.", "Yes", "Yes"])
    await generateText(withMemory(ada, "s", { model, prompt }));
  assert.match(model.prompts[2][0].content[0].text, /user: I am called Ada/);
  assert.equal((await archived(ada)).filter((line) => line === "user: Yes").length, 2);
});

test("the reply is stored as it was shown, wherever other middleware or a transform changes it", async () => {
  const ada = await newUser();
  const wrapGenerate = async ({ doGenerate }: any) => ({ ...(await doGenerate()), content: [text("I cannot say.")] });
  const guarded = (model: any) => wrapLanguageModel({ model, middleware: { specificationVersion: "v3", wrapGenerate } });
  const model = scripted("It is 4711.", "It is 4711.", "It is 4711.", [text("Is it 4711?"), call("look", {})], "4711");
  await generateText(withMemory(ada, "s", { model: guarded(model), prompt: "1" }));
  const prepare = (given: any) => ({ ...given, model: guarded(given.model) });
  await generateText(withMemory(ada, "s", { model, prompt: "2", prepareStep: prepare }));
  await new ToolLoopAgent(withMemory(ada, "s", { model, prepareCall: prepare })).generate({ prompt: "3" });
  const tools = { look: doing(() => "Nothing") };
  await RUNS.streamText(withMemory(ada, "s", { model, prompt: "4", tools, stopWhen, experimental_transform: masked }));
  const replies = (await archived(ada)).filter((line) => line.startsWith("assistant")).map((line) => line.slice(11));
  assert.deepEqual(replies, [...Array(3).fill("I cannot say."), "Is it ####?", "####"]);
});

test("tools that bypass withMemory are refused", async () => {
  const options = withMemory(await newUser(), "s", { model: scripted(), prompt: "Hello" });
  await assert.rejects(generateText({ ...options, tools: { look: doing(() => "") } }), /pass them to withMemory/);
});

for (const ending of ["abort", "error", "abort after a transform"]) {
  test(`a stream that ends in an ${ending} is stored as far as it was shown`, async () => {
    const [ada, abort] = [await newUser(), new AbortController()];
    let source!: ReadableStreamDefaultController;
    const stream = new ReadableStream({ start: (controller) => void (source = controller) });
    for (const part of streamed(text("Once upon"), "0").slice(0, -1)) source.enqueue(part);
    abort.signal.addEventListener("abort", () => source.error(abort.signal.reason));
    const model = new MockLanguageModelV3({ doStream: async () => ({ stream }) });
    const experimental_transform = ending.includes("transform") ? masked : undefined;
    const options = { model, prompt: "A story?", abortSignal: abort.signal, experimental_transform };
    let shown = "";
    async function read() {
      for await (const delta of streamText(withMemory(ada, "s", options)).textStream) {
        shown += delta;
        if (shown !== "Once upon") continue;
        if (ending !== "error") abort.abort();
        else source.error(new Error("cut"));
      }
    }
    await (ending !== "error" ? read() : assert.rejects(read(), /cut/));
    for (let tries = 0; tries < 100 && (await ada.listEpisodes()).items.length === 0; tries++) {
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    assert.deepEqual(await archived(ada), ["user: A story?", "assistant: Once upon"]);
  });
}

test("a call that waits for approval goes on in a later request", async () => {
  const ada = await newUser();
  const model = scripted([thought, call("pay", { sum: 5 })], "Paid.");
  const tools = {
    pay: tool({ inputSchema: z.object({ sum: z.number() }), needsApproval: true, execute: () => "Receipt 9" }),
  };
  const paused = await generateText(withMemory(ada, "s", { model, prompt: "Pay it.", tools, stopWhen }));
  const { approvalId } = paused.content.find((part) => part.type === "tool-approval-request") as any;
  const approval: any = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
  const messages = [user("Pay it."), ...paused.response.messages, approval];
  await generateText(withMemory(ada, "s", { model, messages, tools, stopWhen }));
  assert.deepEqual(await archived(ada), ["user: Pay it.", "assistant: Paid."]);
  assert.deepEqual(model.prompts.map(thoughtsIn), [0, 1]);
});

test("a long message, a file and a huge result fit, and a refusal is a tool error", async () => {
  const ada = new Memsteward().forUser(crypto.randomUUID());
  const model = scripted([call("dump", {}), call("remember", { key: "k", value: "v" })]);
  const file = { type: "file", mediaType: "image/png", data: new Uint8Array(3_000_000) };
  const messages: any = [{ role: "user", content: [text("Read this. ".repeat(5000)), file] }];
  const tools = { ...memoryTools(ada, { names: ["remember"] }), dump: doing(() => "row ".repeat(1_000_000)) };
  await generateText(withMemory(ada, "s", { model, messages, tools, stopWhen }));
  const [dump, refusal] = model.prompts[1].at(-1).content;
  assert.deepEqual([dump.output.value.length, refusal.output.type], [4_000_000, "error-text"]);
  assert.match(refusal.output.value, /has not allowed memories/);
  assert.equal((await stored(ada)).length, 4);
});

for (const provider of ["ai-sdk", "openai"] as const) {
  test(`a chat with ${provider} takes the SDK's messages with a tool call, and goes on`, async () => {
    const ada = await newUser();
    const [chat, model] = [ada.chat("s", provider), scripted([thought, call("weather", { city: "Oslo" })], "Rain.")];
    const tools = { weather: doing(() => ({ rows: "drizzle ".repeat(5000) })) };
    const result: any = await generateText({ model, tools, stopWhen, ...(await chat.ask("Weather?")) });
    assert.deepEqual(
      await chat.record(provider === "ai-sdk" ? result : (result.responseMessages ?? result.response.messages)),
      [],
    );
    await generateText({ model, tools, ...(await chat.ask("And tomorrow?")) });
    assert.match(JSON.stringify(model.prompts.at(-1)), /Oslo.*drizzle.*Shortened to fit.*Rain\..*tomorrow/);
    assert.equal(thoughtsIn(model.prompts.at(-1)), 0);
    assert.deepEqual(await archived(ada), ["user: Weather?", "assistant: Rain."]);
  });
}

test("only a model that takes cache breakpoints gets them", async () => {
  const marks: number[] = [];
  for (const [provider, modelId] of [
    ["anthropic.messages", "claude-sonnet-5-6"],
    ["amazon-bedrock", "us.amazon.nova-2-lite-v1:0"],
    ["amazon-bedrock", "us.meta.llama4-maverick-17b-instruct-v1:0"],
  ]) {
    const model = Object.assign(scripted(), { provider, modelId });
    const messages = [user("Hello"), assistant("Hello."), user("And now?")];
    await generateText(withMemory(await newUser(), "s", { model, system: "Be brief.", messages }));
    marks.push(JSON.stringify(model.prompts[0]).split(/cacheControl|cachePoint/).length - 1);
  }
  assert.deepEqual(marks, [2, 2, 0]);
});
