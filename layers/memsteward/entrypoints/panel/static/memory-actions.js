// What can be done to one memory.

import { everything, find, ifMatch, path, request, whose } from "./api.js";
import { ask, show } from "./dialog.js";
import { h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { fieldText } from "./json.js";
import { editMemory, put } from "./memory-editor.js";
import { facts, labelled, onDay, since, storedValue } from "./parts.js";
import { offerToWithhold } from "./still-said.js";

const SOURCES = {
  user_explicit: "You said so",
  agent: "Noted by the assistant",
  approved_summary: "An approved summary",
  approved_proposal: "An approved suggestion",
  imported: "Imported",
};

export const scopeName = (scope) => (scope === "org" ? "Organisation" : `Project ${scope.slice("project:".length)}`);

export function origin(memory) {
  if (memory.scope !== "user") return scopeName(memory.scope);
  return memory.approved_by === "policy" ? "Learnt automatically" : (SOURCES[memory.source] ?? memory.source);
}

export const validity = ({ valid_from, valid_until }) =>
  valid_until ? ["True from ", onDay(valid_from), " until ", onDay(valid_until)] : ["True since ", onDay(valid_from)];

export function actionsFor(memory, update) {
  const route = path`memories/${memory.key}`;
  const query = { scope: memory.scope };
  const own = memory.scope === "user";
  const common = own && !memory.agent;
  const versions = () => everything(`${route}/history`, query, whose(memory));
  let latest = memory;
  let stillSaid = [];

  async function change(method, suffix, body, where = { ...query, common }) {
    try {
      latest = await request(method, route + suffix, { query: where, body, headers: ifMatch(memory) });
    } catch (error) {
      if (error.code === "version_conflict" || error.code === "not_found")
        latest = await find(route, { query, headers: whose(memory) });
      throw error;
    }
  }

  async function forget() {
    await (own ? change("POST", "/forget", undefined, { common }) : change("DELETE", ""));
    [stillSaid, latest] = [latest?.still_said ?? [], null];
  }

  // Also after a refusal, which may have found a newer version.
  const thenRedraw = (work) => async () => {
    try {
      await work();
    } finally {
      if (latest !== memory) update(latest);
    }
    if (stillSaid.length > 0) await offerToWithhold(stillSaid);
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
    if (await ask({ title: "Delete this memory?", body, action: "Delete", danger: true, act: forget }))
      announce("Deleted.");
  }

  async function undo() {
    const [, before] = await versions();
    const outcome = before ? [h("p.strong", "It goes back to"), storedValue(before)] : h("p.quiet", "It is forgotten.");
    const restore = async () => {
      // The sources are those of what is being undone.
      const changes = { kind: before.kind, keep_sources: false };
      latest = await put(memory.key, memory.scope, memory, changes, fieldText(before.raw, "value"));
    };
    const act = before ? restore : forget;
    const body = [h("p.strong", "Learnt"), storedValue(memory), outcome];
    if (await ask({ title: "Undo what was learnt?", body, action: "Undo", danger: true, act })) announce("Undone.");
  }

  async function history() {
    const version = (past) =>
      h(
        "li",
        facts(`Version ${past.version}`, origin(past), validity(past), since("Saved", past.updated_at)),
        storedValue(past),
      );
    await show(
      ["History of ", h("bdi", memory.key)],
      h("ol.entries", { tabindex: 0 }, (await versions()).map(version)),
    );
  }

  const doubtful = memory.needs_confirmation || memory.disputed || Boolean(memory.valid_until);
  return [
    (own || doubtful) && button("Confirm", thenRedraw(confirm), doubtful ? "primary" : "plain"),
    memory.approved_by === "policy" && !memory.valid_until && button("Undo", thenRedraw(undo)),
    button("Edit", thenRedraw(edit)),
    own && !memory.disputed && button("Dispute", thenRedraw(dispute)),
    memory.version > 1 && button("History", history),
    button("Delete", thenRedraw(remove), "danger"),
  ];
}
