// One memory, with what can be done to it.

import { everything, find, ifMatch, path, request } from "./api.js";
import { ask, show } from "./dialog.js";
import { h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { cardList, newestFirst } from "./list.js";
import { editMemory } from "./memory-editor.js";
import { badge, capitalised, card, evidence, expiry, facts, labelled, since, storedValue, valueText } from "./parts.js";

const SOURCES = {
  user_explicit: "You said so",
  agent: "Noted by the assistant",
  approved_summary: "An approved summary",
  approved_proposal: "An approved suggestion",
  imported: "Imported",
};

export const scopeName = (scope) => (scope === "org" ? "Organisation" : `Project ${scope.slice("project:".length)}`);
const origin = (memory) =>
  memory.scope === "user" ? (SOURCES[memory.source] ?? memory.source) : scopeName(memory.scope);

function actionsFor(memory, update) {
  const route = path`memories/${memory.key}`;
  const query = { scope: memory.scope };
  let latest = memory;

  async function change(method, suffix, body) {
    try {
      latest = await request(method, route + suffix, { query, body, headers: ifMatch(memory) });
    } catch (error) {
      if (error.code === "version_conflict" || error.code === "not_found") latest = await find(route, query);
      throw error;
    }
  }

  // Also after a refusal, which may have found a newer version.
  const thenRedraw = (work) => async () => {
    try {
      await work();
    } finally {
      if (latest !== memory) update(latest);
    }
  };

  async function edit() {
    const outcome = await editMemory(memory.scope, memory);
    latest = outcome.latest;
    if (outcome.saved) announce("Saved.");
  }

  async function confirm() {
    await change("POST", "/reaffirm");
    announce("Confirmed. Its lifetime starts again.");
  }

  async function dispute() {
    const reason = h("textarea", { rows: 3, maxlength: 1000, dir: "auto" });
    const body = [
      storedValue(memory),
      labelled("What is wrong? (optional)", reason, "It is not used again until you edit or confirm it."),
    ];
    const act = () => change("POST", "/dispute", { reason: reason.value || null });
    if (await ask({ title: "Dispute this memory", body, action: "Dispute", act }))
      announce("Disputed. It is no longer used.");
  }

  async function remove() {
    const body = [storedValue(memory), h("p.quiet", "Its earlier versions go too. This cannot be undone.")];
    const act = () => change("DELETE", "");
    if (await ask({ title: "Delete this memory?", body, action: "Delete", danger: true, act })) announce("Deleted.");
  }

  async function history() {
    const version = (past) =>
      h("li", facts(`Version ${past.version}`, origin(past), since("Saved", past.updated_at)), storedValue(past));
    await show(
      ["History of ", h("bdi", memory.key)],
      h("ol.entries", { tabindex: 0 }, (await everything(`${route}/history`, query)).map(version)),
    );
  }

  const own = memory.scope === "user";
  const doubtful = memory.needs_confirmation || memory.disputed;
  return [
    (own || doubtful) && button("Confirm", thenRedraw(confirm), doubtful ? "primary" : "plain"),
    button("Edit", thenRedraw(edit)),
    own && !memory.disputed && button("Dispute", thenRedraw(dispute)),
    memory.version > 1 && button("History", history),
    button("Delete", thenRedraw(remove), "danger"),
  ];
}

function memoryCard(memory, actions) {
  const reconfirmed = Date.parse(memory.affirmed_at) > Date.parse(memory.updated_at);
  return card({
    title: memory.key,
    badges: [
      badge(capitalised(memory.kind)),
      memory.mandatory && badge("Mandatory", "good"),
      memory.disputed ? badge("Disputed, not used", "bad") : memory.needs_confirmation && badge("Still true?", "warn"),
    ],
    body: [
      storedValue(memory),
      memory.dispute_reason && h("p.quiet.stored", `Reason for the dispute: ${memory.dispute_reason}`),
      evidence(memory.sources),
      facts(
        origin(memory),
        memory.groups.length > 0 && `For ${memory.groups.join(", ")}`,
        since("Saved", memory.updated_at),
        reconfirmed && since("Confirmed", memory.affirmed_at),
        expiry(memory.expires_at),
      ),
    ],
    actions,
  });
}

export function memoryList(memories, { editable, whenEmpty }) {
  return cardList({
    items: newestFirst(memories, "updated_at"),
    noun: ["memory", "memories"],
    words: (memory) => [memory.key, memory.kind, valueText(memory)],
    draw: (memory, update) => memoryCard(memory, editable ? actionsFor(memory, update) : []),
    whenEmpty,
  });
}
