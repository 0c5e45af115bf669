// What can be done to one memory.

import { everything, find, ifMatch, path, request, whose } from "./api.js";
import { ask, show, stillHere } from "./dialog.js";
import { h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { fieldText } from "./json.js";
import { editMemory, put } from "./memory-editor.js";
import { facts, labelled, onDay, scopeName, since, storedValue, valueText } from "./parts.js";
import { showOutcome, watchWithheld } from "./withheld.js";

const SOURCES = {
  user_explicit: "You said so",
  agent: "Noted by the assistant",
  approved_summary: "An approved summary",
  approved_proposal: "An approved suggestion",
  imported: "Imported",
};

const REACH = "Messages and other memories that say the same are withheld from the assistant.";
const QUERY_CHARACTERS = 1000;
// The relevance from which another memory is offered as one that may say the same.
const ALIKE_FROM = 0.6;

export function origin(memory) {
  if (memory.scope !== "user") return scopeName(memory.scope);
  if (memory.user && memory.source === "user_explicit") return "They said so";
  return memory.approved_by === "policy" ? "Learnt automatically" : (SOURCES[memory.source] ?? memory.source);
}

export const validity = ({ valid_from, valid_until }) =>
  valid_until ? ["True from ", onDay(valid_from), " until ", onDay(valid_until)] : ["True since ", onDay(valid_from)];

/** What still says the value from before an edit: archived messages, which are marked, and other memories. */
async function stillSaying(before) {
  const query = valueText(before).slice(0, QUERY_CHARACTERS).toWellFormed();
  const body = { query, types: ["episode", "memory"], limit: 20 };
  const { items } = await request("POST", "search", { body, headers: whose(before), reads: true });
  const isAlike = (hit) => hit.scope === "user" && hit.id !== before.key && hit.relevance >= ALIKE_FROM;
  return {
    outdated: items.filter((hit) => hit.superseded).map((hit) => ({ ...hit, episode_id: hit.id, agent: before.agent })),
    still_remembered: items.filter(isAlike).map((hit) => ({ key: hit.id, text: hit.text })),
  };
}

export function actionsFor(memory, update) {
  const route = path`memories/${memory.key}`;
  const query = { scope: memory.scope };
  const own = memory.scope === "user";
  const common = own && !memory.agent;
  const versions = () => stillHere(everything(`${route}/history`, query, whose(memory)));
  let latest = memory;
  let newlyWithheld = null;
  // Once a change has been made, this shows what else it reached.
  let report = null;

  async function watch() {
    if (own) newlyWithheld ??= await watchWithheld();
  }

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
    const outcome = latest;
    latest = null;
    if (own) report = () => showOutcome("The memory is deleted", outcome);
  }

  // Also after a refusal, which may have found a newer version.
  const thenRedraw = (work) => async () => {
    try {
      await work();
    } finally {
      if (latest !== memory) update(latest);
    }
    try {
      await report?.();
    } catch (error) {
      throw new Error(`That is done, but what else it reached could not be read. See Withheld. ${error.message}`);
    } finally {
      report = null;
    }
  };

  async function edit() {
    const outcome = await editMemory(memory.scope, memory, { beforeSaving: watch });
    latest = outcome.latest;
    if (outcome.unchanged) announce("Nothing was changed.");
    if (!outcome.saved) return;
    announce("Saved.");
    if (own) report = reportEdit;
  }

  async function reportEdit() {
    const [withheld, others] = await stillHere(Promise.all([newlyWithheld(), stillSaying(memory)]));
    await showOutcome("The memory is saved", { withheld, ...others });
  }

  async function reportDispute() {
    await showOutcome("The memory is disputed", { withheld: await stillHere(newlyWithheld()) });
  }

  async function confirm() {
    await change("POST", "/reaffirm");
    if (memory.contributed) return announce("Confirmed. It now stays if the member takes it back or is erased.");
    announce(latest.expires_at ? "Confirmed. Its lifetime starts again." : "Confirmed.");
  }

  async function pin() {
    await change("POST", "/pin", { always: !memory.always });
    announce(latest.always ? "Pinned. The assistant has it in every conversation." : "Unpinned.");
  }

  async function dispute() {
    const reason = h("textarea", { rows: 3, maxlength: 1000, dir: "auto" });
    const body = [
      storedValue(memory),
      labelled("What is wrong? (optional)", reason, "It is not used again until you edit or confirm it."),
      h("p.quiet", REACH),
    ];
    async function act() {
      await watch();
      await change("POST", "/dispute", { reason: reason.value || null });
      report = reportDispute;
    }
    if (await ask({ title: "Dispute this memory", body, action: "Dispute", act }))
      announce("Disputed. It is no longer used.");
  }

  async function remove() {
    const body = [
      storedValue(memory),
      h("p.quiet", "Its earlier versions go too. This cannot be undone."),
      own && h("p.quiet", REACH),
    ];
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

  const unused = memory.disputed || memory.withheld || Boolean(memory.valid_until);
  const doubtful = unused || memory.needs_confirmation;
  return [
    (own || doubtful || memory.contributed) && button("Confirm", thenRedraw(confirm), doubtful ? "primary" : "plain"),
    memory.approved_by === "policy" && !memory.valid_until && button("Undo", thenRedraw(undo)),
    button("Edit", thenRedraw(edit)),
    own && !memory.disputed && button("Dispute", thenRedraw(dispute)),
    own && !unused && button(memory.always ? "Unpin" : "Pin", thenRedraw(pin)),
    memory.version > 1 && button("History", history),
    button("Delete", thenRedraw(remove), "danger"),
  ];
}
