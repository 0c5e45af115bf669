// The items of the store, where agent frameworks keep what they remember.

import { everythingSearched, ifMatch, request } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { cardList } from "./list.js";
import { card, empty, expiry, facts, since, storedValue, valueText } from "./parts.js";

let link = null;

/** False only if the server says so: when it cannot be asked, the section stays in reach and reports the failure. */
export async function mayHaveNotes() {
  try {
    return (await request("POST", "store/search", { body: { limit: 1, include_values: false } })).items.length > 0;
  } catch {
    return true;
  }
}

export async function recheckNotes() {
  const asking = link;
  asking.classList.toggle("vacant", !(await mayHaveNotes()));
}

async function current(address) {
  try {
    return await request("POST", "store/get", { body: address });
  } catch (error) {
    if (error.code === "not_found") return null;
    throw error;
  }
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
      if (error.code === "version_conflict" || error.code === "not_found") latest = await current(address);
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
    body: [storedValue(note), facts(folder(note), since("Saved", note.updated_at), expiry(note.expires_at))],
    actions: [button("Delete", remove, "danger")],
  });
}

export const notes = {
  id: "notes",
  title: "Notes",
  lead: "Files and records that the assistant has written for itself while working with you.",
  /** Keeps the section's link out of sight until there is something behind it. */
  adopt(element) {
    link = element;
    link.classList.add("vacant");
    recheckNotes();
  },
  async load() {
    const shownIn = link;
    return cardList({
      items: await everythingSearched("store/search"),
      noun: ["note", "notes"],
      words: (note) => [note.key, ...note.namespace, valueText(note)],
      draw: noteCard,
      whenEmpty: empty("No notes", "The assistant has none about you."),
      onCount: (number) => shownIn.classList.toggle("vacant", number === 0),
    });
  },
};
