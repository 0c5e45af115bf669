// The fixtures are those of the Python client, in tests/providers/forms.json.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { MemoryTools, Memsteward } from "../src/index.js";
import { takesBreakpoints } from "../src/providers/caching.js";
import { FORMS, type Provider, argumentsFor, openCalls, replyTurns, resultTurns } from "../src/providers/chat.js";

const fixtures = JSON.parse(readFileSync(new URL("../../../../tests/providers/forms.json", import.meta.url), "utf8"));

for (const [name, { messages, cache, expected }] of Object.entries<any>(fixtures.prompts)) {
  test(`the arguments for ${name}`, () => {
    for (const [provider, wanted] of Object.entries(expected)) {
      const context: any = { system: "Policy.", retrieved: "Recalled.", messages: structuredClone(messages) };
      const make = () => argumentsFor(provider as Provider, context, "Be brief.", cache ?? undefined);
      if (wanted === "refused") assert.throws(make, /not in the form/);
      else assert.deepEqual(make(), wanted, provider);
    }
  });
}

for (const [name, { provider, reply, turns, answers }] of Object.entries<any>(fixtures.replies)) {
  test(`the turns of ${name}, and the answers to its calls`, () => {
    assert.deepEqual(replyTurns(reply), turns);
    const calls = openCalls(turns).map((call) => FORMS[provider as Provider].readCall(call));
    const results = calls.map((call, place) => call?.answer(call.name, place > 0) ?? {});
    assert.deepEqual(results.length > 0 ? resultTurns(provider, results) : [], answers);
  });
}

test("which models take breakpoints", () => {
  for (const [provider, model, takes] of fixtures.breakpoints) assert.equal(takesBreakpoints(provider, model) ?? null, takes, model);
});

test("a tool's definition in each form", () => {
  const spec = { name: "look", description: "Look.", inputSchema: { type: "object", properties: {} } };
  for (const [provider, wanted] of Object.entries(fixtures.tool))
    assert.deepEqual(FORMS[provider as Provider].tool(spec), wanted);
});

test("a chat's tools run a model's call, and answer its mistakes", async () => {
  const ada = new Memsteward().forUser(crypto.randomUUID());
  await ada.putConsent({ memories: true });
  const chat = ada.chat("a session", "openai");
  await chat.ask("I use Helix.");
  const called = (name: string, input: string) => ({ id: "c", type: "function", function: { name, arguments: input } });
  const answer = async (name: string, input: string) =>
    JSON.parse((await chat.tools.dispatch(called(name, input))).content);
  assert.equal((await answer("remember", '{"key": "editor", "value": "Uses Helix"}')).key, "editor");
  for (const input of ["{", "[]", "{}"]) assert.equal((await answer("remember", input)).error, "invalid_request");
  assert.equal(chat.tools.handles(called("weather", "{}")), false);
  assert.deepEqual(
    new MemoryTools(ada, { names: ["recall"] }).definitions("anthropic").map((each) => each.name),
    ["recall"],
  );
});
