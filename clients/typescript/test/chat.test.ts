// Against the real server that MEMSTEWARD_URL and MEMSTEWARD_KEY name.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Memsteward } from "../src/index.js";

const newUser = () => new Memsteward().forUser(crypto.randomUUID());

const CALLS = {
  bedrock: { toolUse: { toolUseId: "c1", name: "weather", input: {} } },
  anthropic: { type: "tool_use", id: "c1", name: "weather", input: {} },
  openai: { type: "function", id: "c1", function: { name: "weather", arguments: "{}" } },
};
const REPLIES = {
  bedrock: { output: { message: { role: "assistant", content: [{ text: "" }, CALLS.bedrock] } }, $metadata: {} },
  anthropic: { type: "message", id: "m", role: "assistant", content: [CALLS.anthropic], usage: {} },
  openai: { choices: [{ message: { role: "assistant", content: null, tool_calls: [CALLS.openai] } }] },
};
const RESULTS = {
  bedrock: { toolResult: { toolUseId: "c1", content: [{ text: "Rain" }] } },
  anthropic: { type: "tool_result", tool_use_id: "c1", content: "Rain" },
  openai: { role: "tool", tool_call_id: "c1", content: "Rain" },
};

for (const provider of ["bedrock", "anthropic", "openai"] as const) {
  test(`a chat with ${provider} runs a tool, and is remembered in the next session`, async () => {
    const ada = newUser();
    await ada.putConsent({ memories: true, episodes: true });
    await ada.putMemory({ key: "units", value: "Wants metric units", kind: "preference" });
    const monday = ada.chat("monday", provider, { system: "Be brief." });
    await monday.ask("I am allergic to peanuts. How is the weather?");
    assert.deepEqual(await monday.record(REPLIES[provider]), [CALLS[provider]]);
    const [call, result] = (await monday.answer([RESULTS[provider]])).messages.slice(-2);
    assert.deepEqual(call.tool_calls ?? call.content, [CALLS[provider]]);
    const mark = provider === "anthropic" ? { cache_control: { type: "ephemeral" } } : {};
    assert.deepEqual(provider === "openai" ? [result] : result.content, [{ ...RESULTS[provider], ...mark }]);
    assert.deepEqual([await monday.record("Rain."), monday.archived], [[], true]);

    const request: any = await ada.chat("friday", provider, { system: "Be brief." }).ask("Am I allergic to peanuts?");
    assert.match(JSON.stringify(request.system ?? request.messages[0]), /Be brief.*metric units/);
    assert.match(JSON.stringify(request.messages.at(-1)), /I am allergic to peanuts.*Am I allergic/);
    const other = provider === "bedrock" ? "anthropic" : "bedrock";
    await assert.rejects(ada.chat("monday", other).ask(), { code: "invalid_request", message: /new session/ });
  });
}

test("the Responses API gets its own items back", async () => {
  const chat = newUser().chat("s", "openai-responses", { system: "Be brief." });
  const output = [
    { type: "reasoning", id: "r1", summary: [] },
    { type: "function_call", call_id: "c1", name: "weather", arguments: "{}" },
  ];
  const result = { type: "function_call_output", call_id: "c1", output: "Rain" };
  const { input } = await chat.ask("Weather?");
  assert.deepEqual(input, [
    { role: "system", content: "Be brief." },
    { role: "user", content: [{ type: "input_text", text: "Weather?" }] },
  ]);
  assert.deepEqual(await chat.record({ output }), [output[1]]);
  assert.deepEqual(await chat.answer([result]), { input: [...input, ...output, result] });
});

test("a chat grants no consent, and joins the messages of a call that failed", async () => {
  const bob = newUser();
  const chat = bob.chat("s", "bedrock");
  await chat.ask("Hello");
  const content = [{ text: "Hello" }, { text: "Anyone?" }];
  assert.deepEqual(await chat.ask("Anyone?"), { messages: [{ role: "user", content }] });
  await chat.record("Yes.");
  const { memories, episodes } = await bob.getConsent();
  assert.deepEqual([chat.archived, memories, episodes], [false, false, false]);
  await assert.rejects(chat.record({ choices: [{ delta: {} }] }), { code: "invalid_request" });
});

test("a loop only grows across chats, and a reply to a deleted question is refused", async () => {
  const ada = newUser();
  await ada.putConsent({ memories: true });
  await ada.putMemory({ key: "city", value: "Lives in Berlin" });
  const chat = () => ada.chat("s", "anthropic", { timezone: "Asia/Tokyo" });
  const asking = chat();
  await asking.ask("Which city do I live in?", { name: "Ilse" });
  const thought = { type: "thinking", thinking: "Hm.", signature: "s" };
  await asking.record({ role: "assistant", content: [thought, CALLS.anthropic] });
  await ada.putMemory({ key: "city", value: "Lives in Lisbon" });
  const { messages } = await chat().answer([RESULTS.anthropic]);
  assert.match(JSON.stringify(messages), /Lives in Berlin.*Ilse: Which city.*"thinking".*Rain/);
  assert.match((await ada.listTurns({ session_id: "s" })).items[0]!.occurred_at, /\+09:00$/);
  await ada.deleteSession({ session_id: "s" });
  await assert.rejects(chat().record("In Lisbon."), { code: "conflict" });
});

test("a chat that names its model and tools sets breakpoints, takes a stream, and notices other tools", async () => {
  const tools = [{ toolSpec: { name: "weather" } }, { toolSpec: { name: "tides" } }];
  const chat = newUser().chat("s", "bedrock", { model: "us.anthropic.claude-sonnet-5-6", tools, system: "Be brief." });
  const { modelId, toolConfig, system } = await chat.ask("How is the weather?");
  assert.deepEqual([modelId.length, toolConfig, system?.[1]], [30, { tools }, { cachePoint: { type: "default" } }]);
  const delta = (contentBlockIndex: number, delta: object) => ({ contentBlockDelta: { contentBlockIndex, delta } });
  const events = [
    { messageStart: { role: "assistant" } },
    ...[{ text: "H" }, { text: "m." }, { signature: "s" }].map((reasoningContent) => delta(0, { reasoningContent })),
    { contentBlockStart: { contentBlockIndex: 1, start: { toolUse: { toolUseId: "c1", name: "weather" } } } },
    ...["{", "}"].map((input) => delta(1, { toolUse: { input } })),
  ];
  assert.deepEqual(await chat.record(events), [CALLS.bedrock]);
  const [, reply, results] = (await chat.answer([RESULTS.bedrock])).messages;
  assert.deepEqual(reply.content[0], { reasoningContent: { reasoningText: { text: "Hm.", signature: "s" } } });
  assert.deepEqual(results.content, [RESULTS.bedrock, system?.[1]]);
  tools.pop();
  assert.deepEqual((await chat.ask()).messages[1].content, [CALLS.bedrock]);
});
