// What is withheld from the assistant, and what the person can do about each piece.

import { everything, path, request, whose } from "./api.js";
import { ask, show } from "./dialog.js";
import { fill, focusOn, h } from "./dom.js";
import { button, markOutdated } from "./feedback.js";
import { facts, scopeName, speaker, storedText } from "./parts.js";

const GROUNDS = {
  cited: "The memory came from it",
  named: "You named it",
  drawn_on: "A reply that drew on it",
  alike: "It seems to say the same",
  judged: "A language model found that it tells the same",
  requested: "You asked to keep it off the record",
};
const LATER = "You can come back to these under Withheld.";
const JUDGING = "A language model is still checking, and may withhold more or release a look-alike.";

const TYPES = {
  memory_version: "Earlier version of ",
  proposal: "Suggestion ",
  goal: "Goal",
  note: "Note ",
  notebook_entry: "Notebook entry ",
  notebook_status: "Notebook status",
  store_item: "Stored item ",
};
// A version is deleted with its memory, a proposal by rejecting it, and a status when the assistant next writes one.
const UNDELETABLE = new Set(["memory_version", "proposal", "notebook_status"]);

export function titleOf(item) {
  if (item.type in TYPES) return [TYPES[item.type], item.key && h("bdi", item.key)];
  return item.key ? ["Memory ", h("bdi", item.key)] : speaker(item.role);
}

const isGiven = ({ scope }) => Boolean(scope) && scope !== "user";
const place = (id) => id && ["In ", h("bdi", id)];
export const withheldFacts = (item) => [
  place(item.session_id),
  item.project && !isGiven(item) && ["In your notebook of ", h("bdi", item.project)],
  isGiven(item) && ["You gave it to ", h("bdi", scopeName(item.scope))],
  item.project ? "It says the same, or was learnt from what does" : GROUNDS[item.evidence],
];

/** Each action resolves to what it did, or to nothing if it was called off. */
async function confirmed(question, item, consequence, outcome) {
  const body = [storedText(item.text), h("p.quiet", consequence)];
  return (await ask({ ...question, body, danger: true })) && outcome;
}

async function restore(item) {
  await request("DELETE", path`withheld/${item.id}`);
  return "Restored. The assistant can use it again.";
}

function deleteMessage(item) {
  const act = () => request("POST", path`withheld/${item.id}/delete`);
  const consequence = "The whole message that holds this is deleted for good, also from the archive.";
  return confirmed({ title: "Delete this message?", action: "Delete", act }, item, consequence, "Deleted.");
}

function deleteMemory(item) {
  const query = { common: item.agent === null };
  const act = () => request("POST", path`memories/${item.key}/forget`, { query, headers: whose(item) });
  const consequence = "It is deleted for good with its earlier versions, and whatever says the same is withheld.";
  return confirmed({ title: "Delete this memory?", action: "Delete", act }, item, consequence, "Deleted.");
}

function takeBack(item) {
  const act = () => request("DELETE", path`memories/${item.key}`, { query: { scope: item.scope } });
  const consequence = "What you gave is deleted for good. If it replaced something, the project has that again.";
  return confirmed({ title: "Take this back?", action: "Delete", act }, item, consequence, "Deleted.");
}

function deleteEntry(item) {
  const query = { scope: isGiven(item) ? "project" : "user" };
  const act = () => request("DELETE", path`notebooks/${item.project}/entries/${item.key}`, { query });
  const consequence = "The whole entry is deleted for good from the notebook.";
  return confirmed({ title: "Delete this entry?", action: "Delete", act }, item, consequence, "Deleted.");
}

const DELETES = {
  goal: (item) => ["PATCH", path`sessions/${item.session_id}`, { goal: null }],
  note: (item) => ["DELETE", path`sessions/${item.session_id}/scratch/${item.key}`],
  store_item: ({ namespace, key }) => ["POST", "store/delete", { namespace, key }],
};

function deleteWriting(item) {
  const [method, route, body] = DELETES[item.type](item);
  const act = () => request(method, route, { body, headers: whose(item) });
  const consequence = "All of it is deleted for good, also what is not withheld.";
  return confirmed({ title: ["Delete: ", titleOf(item)], action: "Delete", act }, item, consequence, "Deleted.");
}

function deleteWithheld(item) {
  if (item.type in DELETES) return deleteWriting(item);
  if (item.project) return deleteEntry(item);
  if (isGiven(item)) return takeBack(item);
  return item.key ? deleteMemory(item) : deleteMessage(item);
}

export function withholdMessage(turn) {
  const body = { seqs: [turn.seq] };
  const act = () => request("POST", path`episodes/${turn.episode_id}/withhold`, { body, headers: whose(turn) });
  const consequence = "You can still read the message, but the assistant never sees it again. This cannot be undone.";
  return confirmed({ title: "Withhold this message?", action: "Withhold", act }, turn, consequence, "Withheld.");
}

/** `done(outcome)` follows an action. What it changed may show elsewhere in the section, which is read again. */
export function actionButton(label, action, done, look) {
  async function work() {
    const outcome = await action();
    if (!outcome) return;
    await done(outcome);
    markOutdated();
  }
  return button(label, work, look);
}

export const withheldActions = (item, done) => [
  item.restorable && actionButton("Restore", () => restore(item), done),
  !UNDELETABLE.has(item.type) && actionButton("Delete", () => deleteWithheld(item), done, "danger"),
];

function entry(item, about, actionsFor) {
  const actions = h("div.actions");
  const done = (outcome) => focusOn(fill(actions, h("p.strong", outcome)));
  fill(actions, actionsFor(item, done));
  return h("li", facts(h("span.strong", titleOf(item)), ...about), storedText(item.text), actions);
}

const withheldEntry = (item) => entry(item, withheldFacts(item), withheldActions);
const messageEntry = (turn) =>
  entry(turn, [place(turn.episode_id)], (_, done) => actionButton("Withhold", () => withholdMessage(turn), done));

const group = (label, text, entries) =>
  entries.length > 0 && [
    h("p", h("span.strong", `${label}. `), text),
    h("ul.entries", { "aria-label": label }, entries),
  ];

/** Shows what else a change reached, if anything, and resolves to whether it did. `outcome` is as a forget's answer. */
export async function showOutcome(title, outcome) {
  const { withheld = [], still_said: said = [], still_remembered: remembered = [], outdated = [] } = outcome;
  const doubtful = [...remembered.map(withheldEntry), ...said.map(messageEntry)];
  const groups = [
    group("Withheld", `These are kept, but the assistant no longer sees them. ${LATER}`, withheld.map(withheldEntry)),
    group("Still used", "These may say the same, and the assistant can still see them.", doubtful),
    group("Out of date", "The assistant can still look these up, marked as out of date.", outdated.map(messageEntry)),
  ];
  if (!groups.some(Boolean)) return false;
  const closed = show(title, [groups, outcome.judging && h("p.quiet", JUDGING)]);
  if (withheld.some((item) => item.key)) markOutdated();
  await closed;
  return true;
}

/** For a change whose answer does not say what it withheld. Resolves to a function that lists what is new since. */
export async function watchWithheld() {
  const before = new Set((await everything("withheld")).map((item) => item.id));
  return async () => (await everything("withheld")).filter((item) => !before.has(item.id));
}
