// What a reply drew on.

import { everything, path, request, whose } from "./api.js";
import { show, stillHere } from "./dialog.js";
import { fill, focusOn, h } from "./dom.js";
import { button } from "./feedback.js";
import { badge, capitalised, chips, count, facts, scopeName, storedText, storedValue } from "./parts.js";
import { turnEntry } from "./turns.js";

const GONE = {
  memory: "A memory that has since gone",
  episode: "An archived conversation that has since gone",
  document: "A document that has since gone",
};
const OWN = {
  goal: "The conversation’s goal",
  summary: "A summary of it",
  scratch: "Working notes",
  notebook: "The task notebook",
};
const STATES = {
  replaced: "Changed since",
  disputed: "Disputed since",
  revoked: "Revoked since",
  unavailable: "That version cannot be shown",
};

function noteOn(memory, version) {
  if (memory.disputed || memory.withheld || memory.valid_until) return "It is no longer used.";
  return memory.version === version ? "It still says this." : "It has been changed since.";
}

async function showVersion({ key, scope, version, agent }) {
  const [route, headers] = [path`memories/${key}`, whose({ agent })];
  const reads = [
    request("GET", route, { query: { scope }, headers }),
    everything(`${route}/history`, { scope }, headers),
  ];
  const [memory, history] = await stillHere(Promise.all(reads));
  const used = history.find((past) => past.version === version);
  const gone = h("p", "The version that was used is no longer kept.");
  await show(h("bdi", key), used ? [storedValue(used), h("p.quiet", noteOn(memory, version))] : gone);
}

export const memoryChip = (use) =>
  button([h("bdi", use.key), use.scope !== "user" && ` · ${scopeName(use.scope)}`], () => showVersion(use), "chip");

async function showArchived(source) {
  const turns = await stillHere(everything(path`episodes/${source.id}/turns`, {}, whose(source)));
  const used = turns.filter((turn) => source.seqs.includes(turn.seq)).map((turn) => turnEntry(turn));
  const gone = source.seqs.length - used.length;
  const entries = h("ol.entries", { tabindex: 0 }, used);
  await show(h("bdi", source.id), [entries, gone > 0 && h("p.quiet", `Deleted since: ${count(gone, "message")}.`)]);
}

function nameOf(source) {
  if (source.id === null) return GONE[source.type] ?? OWN[source.type] ?? capitalised(source.type);
  if (source.type === "episode") return [`${count(source.seqs.length, "message")} of `, h("bdi", source.id)];
  return [`${capitalised(source.type)} `, h("bdi", source.title || source.id), `, version ${source.version}`];
}

function sourceChip(source) {
  if (source.id === null || source.type === "document") return badge(nameOf(source));
  if (source.type === "memory") return memoryChip({ ...source, key: source.id });
  return button(nameOf(source), () => showArchived(source), "chip");
}

export function drewOn(contexts, turn) {
  // An entry stands until that part of a context holds something else.
  const last = (part) => contexts.findLast((entry) => entry.part === part && entry.after_seq < turn.seq);
  const sources = ["recalled", "retrieved", "system"].flatMap((part) => last(part)?.sources ?? []);
  const distinct = new Map(
    sources.map((source, place) => [source.id === null ? place : JSON.stringify(source), source]),
  );
  return sources.length > 0 && chips("Drew on", [...distinct.values()].map(sourceChip));
}

function explained(source) {
  const closed = source.id === null && source.state === "unavailable";
  const name = h("span.strong", closed ? capitalised(source.type) : nameOf(source));
  const text = source.text && storedText(source.shortened ? `${source.text}…` : source.text);
  const now = source.state === "replaced" && source.current_version && `Version ${source.current_version} is in use`;
  const changed = source.changed_lines > 0 && `Not kept: ${count(source.changed_lines, "line")} that changed`;
  const fetched = source.part === "recalled" && "Fetched by a tool";
  return h("li", facts(name, STATES[source.state], now, changed, fetched), text);
}

/** For support, which is shown each source as the model saw it, without what has since been withheld. */
export function explainButton(session, turn) {
  async function explain() {
    const route = path`sessions/${session.id}/turns/${String(turn.seq)}/sources`;
    const { sources } = await request("GET", route, { headers: whose(session) });
    const list = h("ul.entries", { "aria-label": "Drew on" }, sources.map(explained));
    focusOn(
      fill(place, h("div.notice", sources.length > 0 ? list : "Nothing from memory is recorded for this reply.")),
    );
  }
  const place = h("div", button("What it drew on", explain, "link"));
  return place;
}
