// Sessions and archived episodes.

import { everything, firstPage, mapped, path, unlessGone, whose } from "./api.js";
import { deleteEpisode, deleteSession } from "./conversation-deletes.js";
import { h } from "./dom.js";
import { memoryChip } from "./drew-on.js";
import { button } from "./feedback.js";
import { cardList, newestFirst } from "./list.js";
import { agentBadge, badge, card, chips, count, empty, expiry, facts, since, storedText } from "./parts.js";
import { readEpisode, readSession } from "./transcript.js";
import { textOf, turnEntry } from "./turns.js";

const SHOWN_MATCHES = 3;

const opening = ({ opening: text }) => text && h("p.stored", `“${text}”`);

function matches(found, { user }) {
  const entries = found.slice(0, SHOWN_MATCHES).map(({ turn }) => turnEntry(turn, { user }));
  const others = found.length - entries.length;
  return [
    found.length > 0 && h("ol.entries.evidence", { "aria-label": "Matching messages" }, entries),
    others > 0 && h("p.quiet", `And ${count(others, "more message")}.`),
  ];
}

/** One with a `user` is being read by support, which changes nothing. */
function sessionCard(session, update, found) {
  const own = !session.user;
  const used = session.memories_used.map((use) => memoryChip({ ...use, agent: use.scope === "user" && session.agent }));
  return card({
    title: session.id,
    badges: [session.project && badge(`Project ${session.project}`), agentBadge(session)],
    body: [
      session.goal && storedText(session.goal),
      opening(session),
      matches(found, session),
      own && used.length > 0 && chips("Memories used", used),
      facts(count(session.turn_count, "message"), since("Active", session.updated_at), expiry(session.expires_at)),
    ],
    actions: [
      session.turn_count > 0 && button("Read", () => readSession(session)),
      own && button("Delete", () => deleteSession(session, update), "danger"),
    ],
  });
}

function episodeCard(episode, update, found) {
  return card({
    title: episode.id,
    badges: [agentBadge(episode)],
    body: [
      opening(episode),
      matches(found, episode),
      facts(count(episode.turn_count, "message"), since("Archived", episode.updated_at), expiry(episode.expires_at)),
    ],
    actions: [
      episode.turn_count > 0 && button("Read", () => readEpisode(episode)),
      button("Delete", () => deleteEpisode(episode, update), "danger"),
    ],
  });
}

async function messagesOf(of, owner) {
  const turns = await unlessGone(everything(of + path`/${owner.id}/turns`, {}, whose(owner)));
  return (turns ?? []).map((turn) => ({ turn, text: textOf(turn) }));
}

/** What the lists of sessions and of episodes have in common. */
async function conversations(of, user) {
  const [query, headers] = [{ limit: 100 }, whose({ user })];
  const reads = [firstPage(of, query, headers), firstPage("openings", { ...query, of }, headers)];
  const [listed, openings] = await Promise.all(reads);
  const name = ({ id, agent }) => JSON.stringify([id, agent]);
  const texts = new Map(openings.items.map((each) => [name(each), each.text]));
  const { items, rest } = mapped(listed, (item) => ({ ...item, user, opening: texts.get(name(item)) }));
  async function restWithOpenings() {
    for (const each of (await openings.rest?.()) ?? []) texts.set(name(each), each.text);
    return rest();
  }
  return {
    items,
    rest: rest && restWithOpenings,
    order: newestFirst("updated_at"),
    noun: ["conversation", "conversations"],
    messages: (owner) => messagesOf(of, owner),
  };
}

export async function sessionList(user) {
  const usedKeys = (session) => session.memories_used.map((use) => use.key);
  return cardList({
    ...(await conversations("sessions", user)),
    words: (each) => [each.id, each.goal, each.project, each.agent, each.opening, ...usedKeys(each)],
    draw: sessionCard,
    whenEmpty: empty("No conversations", "A conversation is kept here until it expires."),
  });
}

export const sessions = {
  id: "conversations",
  title: "Conversations",
  lead: "Your recent conversations. Read one to see what each reply drew on.",
  load: () => sessionList(),
};

export const episodes = {
  id: "archive",
  title: "Archive",
  lead: "Past conversations that the assistant may search.",
  async load() {
    return cardList({
      ...(await conversations("episodes")),
      words: (episode) => [episode.id, episode.agent, episode.opening],
      draw: episodeCard,
      whenEmpty: empty("Nothing is archived", "Conversations are archived only while you allow it under Privacy."),
    });
  },
};
