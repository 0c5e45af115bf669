// Deleting a conversation or its archived copy, and saying what stays.

import { ifMatch, path, request, whose } from "./api.js";
import { ask, stillHere } from "./dialog.js";
import { fill, h } from "./dom.js";
import { announce, markOutdated } from "./feedback.js";
import { count, scopeName } from "./parts.js";

const OUTCOMES = { forgotten: "is forgotten", reverted: "goes back to what it said before" };

const previewOf = (owner) => request("GET", path`sessions/${owner.id}/cascade`, { headers: whose(owner) });
const stillKnown = (memories) =>
  memories.length > 0 && `The assistant keeps ${count(memories.length, "memory", "memories")} made from it.`;
const announceDeleted = (...stays) => announce(["Deleted.", ...stays].filter(Boolean).join(" "));

function cascadeList({ memories, episode_turns: archived, proposal_ids: proposals, notebook_entries: entries }) {
  const outcome = (memory) =>
    OUTCOMES[memory.outcome] ??
    (memory.removed_versions.length > 0
      ? "stays, but loses earlier versions"
      : "stays: it does not rest on this alone");
  const given = ({ scope }) => scope !== "user" && [", which you gave to ", h("bdi", scopeName(scope)), ","];
  const items = memories.map((memory) =>
    h("li", "The memory ", h("bdi.strong", memory.key), given(memory), ` ${outcome(memory)}`),
  );
  for (const { key, project, removed } of entries) {
    const fate = removed ? " is deleted" : " stays: it does not rest on this alone";
    items.push(h("li", "The entry ", h("bdi.strong", key), " in the notebook of ", h("bdi", project), fate));
  }
  return [
    items.length > 0 ? h("ul.bullets", items) : h("p.quiet", "No memory was made from it."),
    archived > 0 && h("p.quiet", `Deleted either way: ${count(archived, "message")} in the archive.`),
    proposals.length > 0 && h("p.quiet", `Deleted either way: ${count(proposals.length, "suggestion")} from it.`),
  ];
}

export async function deleteSession(session, update) {
  let shown = await stillHere(previewOf(session));
  const made = h("div.stack", cascadeList(shown));
  const cascade = h("input", { type: "checkbox" });

  async function act() {
    // After a lost answer the session may be gone, and the repeated request then says that it was deleted.
    const latest = cascade.checked && (await previewOf(session).catch(() => shown));
    if (latest && latest.raw !== shown.raw) {
      fill(made, cascadeList((shown = latest)));
      throw new Error("More or other things have come from it since this opened. Look at the list again.");
    }
    const options = { query: { cascade: cascade.checked }, headers: ifMatch(session) };
    await request("DELETE", path`sessions/${session.id}`, options);
  }

  const body = [
    h("p", "Its messages are deleted for good, with their archived copies and the quotes of them in memories."),
    h("label.choice", cascade, "Also delete what was made from it:"),
    made,
  ];
  if (!(await ask({ title: "Delete this conversation?", body, action: "Delete", danger: true, act }))) return;
  update(null);
  announceDeleted(stillKnown(shown.memories.filter(({ outcome }) => !cascade.checked || outcome === "kept")));
  // Other conversations may have used the memories that went.
  if (cascade.checked && shown.memories.length > 0) markOutdated();
}

export async function deleteEpisode(episode, update) {
  const { turns, memories } = await stillHere(previewOf(episode));
  const everywhere = h("input", { type: "checkbox" });
  const others = [
    turns > 0 && "the conversation itself, under Conversations",
    memories.length > 0 && "any quotes of it in memories",
  ].filter(Boolean);

  function act() {
    const route = everywhere.checked ? path`sessions/${episode.id}` : path`episodes/${episode.id}`;
    return request("DELETE", route, { headers: whose(episode) });
  }

  const body = [
    h("p", "The archived copy is deleted for good, so the assistant can no longer look anything up in it."),
    others.length > 0 && h("label.choice", everywhere, `Also delete ${others.join(", and ")}`),
    h("p.quiet", stillKnown(memories)),
  ];
  if (!(await ask({ title: "Delete this archived conversation?", body, action: "Delete", danger: true, act }))) return;
  update(null);
  announceDeleted(turns > 0 && !everywhere.checked && "It is still under Conversations.", stillKnown(memories));
}
