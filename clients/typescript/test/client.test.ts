// Against the real server that MEMSTEWARD_URL and MEMSTEWARD_KEY name.

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { ERROR_CODES, Memsteward } from "../src/index.js";

const client = new Memsteward();

async function consenting(name: string): Promise<Memsteward> {
  const user = client.forUser(`${name} é/${crypto.randomUUID()}`);
  await user.putConsent({ memories: true });
  return user;
}

test("a memory reaches the context, and is gone after an erasure", async () => {
  const [ada, neighbour] = [await consenting("ada"), await consenting("neighbour")];
  await neighbour.putMemory({ key: "editor", value: "vim" });
  await ada.appendTurns({ session_id: "pr 1", turns: [{ role: "user", content: "Add a dependency" }] });
  await ada.putMemory({ key: "package-manager", value: "prefer pnpm", kind: "preference" });
  assert.match((await ada.context({ budget_tokens: 500, session_id: "pr 1" })).system, /prefer pnpm/);

  const own = new Memsteward({ key: new URL(await ada.panelLink()).hash.replace("#token=", "") });
  const receipt = await own.waitForReceipt(await own.requestErasure());

  assert.equal(receipt.counts.memories, 1);
  assert.deepEqual((await ada.listMemories()).items, []);
  assert.equal((await neighbour.getMemory({ key: "editor" })).value, "vim");
});

test("any text is an id, and pages are followed", async () => {
  const user = await consenting("ids");
  const keys = ["plain", "a/b", "..", "~x", "a b?c#d%20", "line\n", "日本語", "🙂"];
  for (const key of keys) await user.putMemory({ key, value: { key } });
  const found = [];
  for await (const memory of user.paginate(user.listMemories, { limit: 3 })) found.push(memory.key);
  assert.deepEqual(found.sort(), [...keys].sort());
  assert.deepEqual((await user.getMemory({ key: "a/b" })).value, { key: "a/b" });
});

test("bytes in a Converse turn come back as bytes", async () => {
  const user = await consenting("bytes");
  const bytes = Uint8Array.from({ length: 20_000 }, (_, index) => index % 256);
  const image = (data: Uint8Array) => ({ image: { format: "png", source: { bytes: data } } });
  await user.appendTurns({ session_id: "s", turns: [{ role: "user", content: [image(Buffer.from(bytes))] }] });
  assert.deepEqual((await user.listTurns({ session_id: "s" })).items[0]?.content, [image(bytes)]);
  assert.deepEqual((await user.context({ budget_tokens: 9000, session_id: "s" })).messages[0]?.content, [image(bytes)]);
});

test("refusals are typed", async () => {
  const user = await consenting("refusals");
  const first = await user.putMemory({ key: "k", value: 1 });
  await user.putMemory({ key: "k", value: 2 }, { ifMatch: first.etag });
  await assert.rejects(user.putMemory({ key: "k", value: 3 }, { ifMatch: first.etag }), { code: "version_conflict" });
  await assert.rejects(user.putMemory({ key: "k", value: 3 }, { ifAbsent: true }), { status: 412 });
  await assert.rejects(user.getMemory({ key: "absent" }), { name: "MemstewardError", code: "not_found" });
  await assert.rejects(new Memsteward({ key: "wrong" }).whoami(), { code: "unauthenticated" });
  // @ts-expect-error: the types know the fields too
  await assert.rejects(user.listMemories({ scoop: "org" }), { code: "invalid_request", message: /scoop/ });
  // @ts-expect-error: and their values
  await assert.rejects(user.putMemory({ key: "k", value: 1, kind: "rumour" }), { code: "invalid_request" });
});

test("a write whose answer is lost is applied once", async () => {
  let lost = 0;
  const losing: typeof fetch = async (...request) => {
    const response = await fetch(...request);
    if (lost++ === 0) throw new TypeError("connection reset");
    return response;
  };
  const user = new Memsteward({ fetch: losing, user: crypto.randomUUID() });
  await user.appendTurns({ session_id: "s", turns: [{ role: "user", content: "once" }] });
  assert.equal(lost, 2);
  assert.equal((await user.getSession({ session_id: "s" })).turn_count, 1);
});

test("an approved document is found by its groups only", async () => {
  const document_id = "guides/release.md";
  const draft = await client.putDocument({ document_id, text: "Releases leave on Thursdays.", groups: ["ops, EU"] });
  await client.approveDocument({ document_id, etag: draft.etag });
  await client.waitUntilIndexed(document_id);
  const hits = async (groups: string[]) => (await client.forUser("reader", groups).search({ query: "releases" })).items;
  assert.equal((await hits(["ops, EU"]))[0]?.id, document_id);
  assert.deepEqual(await hits(["ops"]), []);
  assert.equal(await client.deleteDocument({ document_id }), undefined);
});

test("a long text is sent and read in parts, as one document", async () => {
  const document_id = "manual";
  const text = `\ufeff${"€".repeat(200_000)}\n\n${`${"-".repeat(999)}\n`.repeat(1600)}The end.`;
  const planned = await client.putDocument({ document_id, text, dry_run: true });
  const draft = await client.putDocument({ document_id, text }, { ifAbsent: true });
  assert.deepEqual([draft.parts, draft.sha256], [5, planned.sha256]);
  assert.ok((await client.getDocument({ document_id })).text === text);
  await assert.rejects(client.putDocument({ document_id, text: text.repeat(10) }), { code: "too_large" });
  await client.deleteDocument({ document_id });
});

test("the error codes are the server's", async () => {
  const api: any = await client.openapi();
  const listed: string = api.components.schemas.Problem.properties.code.description;
  const codes = [...listed.matchAll(/^- `(\w+)`/gm)].map((found) => found[1]);
  assert.deepEqual([...ERROR_CODES].sort(), codes.sort());
});

test("logging a client does not show its key", () => {
  assert.ok(!(inspect(client) + JSON.stringify(client)).includes(process.env.MEMSTEWARD_KEY!));
});
