// Against scripted answers, for what the local server never does.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Memsteward } from "../src/index.js";

function scripted(statuses: number[], retries = 0) {
  const sent: Headers[] = [];
  const fetch = async (_: unknown, init?: RequestInit) => {
    sent.push(new Headers(init?.headers));
    return Response.json({ message: "From the gateway" }, { status: statuses.shift() ?? 200 });
  };
  return { sent, client: new Memsteward({ url: "http://127.0.0.1", key: "k", user: "ada", fetch, retries }) };
}

for (const [status, code] of [
  [401, "unauthenticated"],
  [403, "unauthenticated"],
  [404, "internal_error"],
  [429, "throttled"],
  [504, "unavailable"],
] as const) {
  test(`the gateway's ${status} is ${code}`, () => assert.rejects(scripted([status]).client.whoami(), { code }));
}

test("an unknown enum value or error code is kept as text", async () => {
  const answers = [
    Response.json({ key: "city", kind: "habit" }),
    Response.json({ code: "novel", detail: "No." }, { status: 409 }),
  ];
  const client = new Memsteward({ url: "http://127.0.0.1", key: "k", user: "ada", fetch: async () => answers.shift()! });
  assert.equal((await client.getMemory({ key: "city" })).kind, "habit");
  await assert.rejects(client.whoami(), { code: "novel", message: "No." });
});

test("retries share a key, and the next write has another", async () => {
  const { client, sent } = scripted([429, 503], 2);
  await client.putConsent({ memories: true });
  await client.putConsent({ memories: true });
  const keys = sent.map((headers) => headers.get("idempotency-key"));
  assert.deepEqual(
    keys.map((key) => key === keys[0]),
    [true, true, true, false],
  );
});

test("retries end, and a refusal has none", async () => {
  for (const [status, attempts] of [
    [503, 2],
    [403, 1],
  ] as const) {
    const { client, sent } = scripted([status, status, status], 1);
    await assert.rejects(client.whoami());
    assert.equal(sent.length, attempts);
  }
});

test("an abort stops the retries", async () => {
  const { client, sent } = scripted([503, 503], 3);
  const controller = new AbortController();
  const asked = client.whoami({}, { signal: controller.signal });
  controller.abort();
  await assert.rejects(asked, { name: "AbortError" });
  assert.equal(sent.length, 1);
});

test("what JSON or a URL would alter is not sent", async () => {
  const { client, sent } = scripted([]);
  for (const value of [NaN, 1n, new Map([[1, 2]]), Buffer.from("x")]) {
    await assert.rejects(client.putMemory({ key: "k", value }), { code: "invalid_request" });
  }
  for (const key of ["", "\ud800", "x".repeat(513)]) {
    await assert.rejects(client.getMemory({ key }), { code: "invalid_request" });
  }
  assert.throws(() => client.forUser(undefined as unknown as string), { code: "invalid_request" });
  assert.equal(sent.length, 0);
});

test("an import may be larger than other requests, as on the server", async () => {
  const { client, sent } = scripted([]);
  const records = (megabytes: number) => [{ type: "event", data: { payload: "x".repeat(megabytes * 1024 * 1024) } }];
  await client.importRecords({ records: records(10) });
  await assert.rejects(client.importRecords({ records: records(11) }), { code: "too_large" });
  await assert.rejects(client.putMemory({ key: "city", value: records(4) }), { code: "too_large" });
  assert.equal(sent.length, 1);
});
