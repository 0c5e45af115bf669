// Sessions, with the memories each one used, and archived episodes.

import { everything, page, path, request } from "./api.js";
import { ask, show } from "./dialog.js";
import { focusOn, h } from "./dom.js";
import { announce, button, whileBusy } from "./feedback.js";
import { fieldText, indented } from "./json.js";
import { cardList, newestFirst } from "./list.js";
import { scopeName } from "./memory-card.js";
import { badge, capitalised, card, count, empty, expiry, facts, since, storedText, storedValue } from "./parts.js";

const TURNS_AT_ONCE = 50;

const blockText = (block) => (typeof block.text === "string" ? block.text : `[${block.type ?? Object.keys(block)[0]}]`);

function turnEntry(turn) {
  const text = Array.isArray(turn.content) ? turn.content.map(blockText).join("\n") : turn.content;
  const calls = turn.tool_calls && storedText(indented(fieldText(turn.raw, "tool_calls")), "pre.stored");
  const speaker = turn.role === "user" ? "You" : capitalised(turn.role);
  return h("li", facts(h("span.strong", speaker), since("Sent", turn.occurred_at)), text && storedText(text), calls);
}

async function readSession(session) {
  const entries = h("ol.entries", { tabindex: 0, "aria-label": "Messages" });
  const problem = h("p", { role: "alert" });
  const clicked = () =>
    whileBusy(
      more,
      async () => focusOn(await addPage()),
      (error) => problem.replaceChildren(error.message),
    );
  const more = h("button.plain", { type: "button", click: clicked }, "Show more");
  let cursor = null;

  async function addPage() {
    const { items, next } = await page(path`sessions/${session.id}/turns`, { limit: TURNS_AT_ONCE, cursor });
    const added = items.map(turnEntry);
    entries.append(...added);
    problem.replaceChildren();
    cursor = next;
    more.hidden = !next;
    return added[0];
  }

  await addPage();
  await show(h("bdi", session.id), [entries, more, problem]);
}

async function showUsed({ key, scope, version }) {
  const history = await everything(path`memories/${key}/history`, { scope });
  const used = history.find((past) => past.version === version);
  const note = history[0]?.version === version ? "It still says this." : "It has been changed since.";
  await show(
    h("bdi", key),
    used ? [storedValue(used), h("p.quiet", note)] : h("p", "The version that was used is no longer kept."),
  );
}

function memoriesUsed(uses) {
  if (uses.length === 0) return h("p.quiet", "No memories were used.");
  const chip = (use) =>
    h(
      "li",
      button([h("bdi", use.key), use.scope !== "user" && ` · ${scopeName(use.scope)}`], () => showUsed(use), "chip"),
    );
  return h("div.used", h("span.quiet", "Memories used"), h("ul", { "aria-label": "Memories used" }, uses.map(chip)));
}

function deleteButton(question, body, act, update) {
  async function remove() {
    if (!(await ask({ title: question, body, action: "Delete", danger: true, act }))) return;
    update(null);
    announce("Deleted.");
  }
  return button("Delete", remove, "danger");
}

function sessionCard(session, update) {
  const cascade = h("input", { type: "checkbox" });
  const warning = [
    h("p", "Its messages are deleted for good."),
    h("label.choice", cascade, "Also delete the memories and the archive made from it"),
  ];
  const act = () => request("DELETE", path`sessions/${session.id}`, { query: { cascade: cascade.checked } });
  return card({
    title: session.id,
    badges: [session.project && badge(`Project ${session.project}`)],
    body: [
      session.goal && storedText(session.goal),
      memoriesUsed(session.memories_used),
      facts(count(session.turn_count, "message"), since("Active", session.updated_at), expiry(session.expires_at)),
    ],
    actions: [
      session.turn_count > 0 && button("Read", () => readSession(session)),
      deleteButton("Delete this conversation?", warning, act, update),
    ],
  });
}

function episodeCard(episode, update) {
  const warning = h("p", "The assistant can no longer look anything up in it. This cannot be undone.");
  const act = () => request("DELETE", path`episodes/${episode.id}`);
  return card({
    title: episode.id,
    body: facts(
      count(episode.turn_count, "message"),
      since("Archived", episode.updated_at),
      expiry(episode.expires_at),
    ),
    actions: [deleteButton("Delete this archived conversation?", warning, act, update)],
  });
}

export const sessions = {
  id: "conversations",
  title: "Conversations",
  lead: "Your recent conversations, and the memories that the assistant was given in each.",
  async load() {
    return cardList({
      items: newestFirst(await everything("sessions", { limit: 100 }), "updated_at"),
      noun: ["conversation", "conversations"],
      words: (session) => [session.id, session.goal, session.project, ...session.memories_used.map((use) => use.key)],
      draw: sessionCard,
      whenEmpty: empty("No conversations", "A conversation is kept here until it expires."),
    });
  },
};

export const episodes = {
  id: "archive",
  title: "Archive",
  lead: "Past conversations that the assistant may search.",
  async load() {
    return cardList({
      items: newestFirst(await everything("episodes"), "updated_at"),
      noun: ["conversation", "conversations"],
      words: (episode) => [episode.id],
      draw: episodeCard,
      whenEmpty: empty("Nothing is archived", "Conversations are archived only while you allow it under Privacy."),
    });
  },
};
