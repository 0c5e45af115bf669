// The items of the store, where agent frameworks keep what they remember.

import { everything, firstPageSearched, ifMatch, joined, mapped, request, unlessGone, whose } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { cardList } from "./list.js";
import { agentBadge, badge, card, empty, expiry, facts, since, storedValue, valueText } from "./parts.js";

async function current(address, agent) {
  const note = await unlessGone(request("POST", "store/get", { body: address, headers: whose({ agent }), reads: true }));
  return note && { ...note, agent };
}

const folder = ({ namespace }) =>
  namespace.length > 0 && ["In ", namespace.map((label, depth) => [depth > 0 && " / ", h("bdi", label)])];

function noteCard(note, update) {
  const address = { namespace: note.namespace, key: note.key };
  let latest = note;

  async function act() {
    try {
      latest = await request("POST", "store/delete", { body: address, headers: ifMatch(note) });
    } catch (error) {
      if (error.code === "version_conflict" || error.code === "not_found") latest = await current(address, note.agent);
      throw error;
    }
  }

  async function remove() {
    const body = [storedValue(note), h("p.quiet", "The assistant can no longer read it. This cannot be undone.")];
    const deleted = await ask({ title: "Delete this note?", body, action: "Delete", danger: true, act });
    // Also after a refusal, which may have found a newer version.
    if (latest !== note) update(latest);
    if (deleted) announce("Deleted.");
  }

  return card({
    title: note.key,
    badges: [note.withheld && badge("Partly withheld", "warn"), agentBadge(note)],
    body: [storedValue(note), facts(folder(note), since("Saved", note.updated_at), expiry(note.expires_at))],
    actions: [button("Delete", remove, "danger")],
  });
}

export const notes = {
  id: "notes",
  title: "Notes",
  lead: "Files and records that the assistant has written for itself while working with you.",
  isVacant: (overview) => overview.stores.length === 0,
  async load(overview) {
    const lists = [];
    for (const agent of (await overview).stores) {
      const found = await firstPageSearched("store/search", whose({ agent }));
      lists.push(mapped(found, (note) => ({ ...note, agent })));
    }
    // A list leaves out what is withheld, which must not read as gone.
    const withholds = (await everything("withheld")).some(({ type }) => type === "store_item");
    const link = h("a", { href: "#withheld" }, "Withheld");
    const list = cardList({
      ...joined(lists),
      noun: ["note", "notes"],
      words: (note) => [note.key, note.agent, ...note.namespace, valueText(note)],
      draw: noteCard,
      whenEmpty: withholds ? empty("No other notes") : empty("No notes", "The assistant has none about you."),
    });
    return [withholds && h("p.notice", "More is kept than shows here. See ", link, "."), list];
  },
};
