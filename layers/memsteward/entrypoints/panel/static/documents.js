// A maintainer's review of documents.

import { find, firstPage, ifMatch, path, request } from "./api.js";
import { ask, show, stillHere } from "./dialog.js";
import { fill, h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { fieldText, indented } from "./json.js";
import { cardList, newestFirst } from "./list.js";
import { badge, card, count, empty, expiry, facts, since } from "./parts.js";

const STATUSES = { draft: ["Needs review", "warn"], approved: ["Approved", "good"], revoked: ["Revoked", "bad"] };
const FILTERS = Object.fromEntries(
  Object.entries(STATUSES).map(([status, [label]]) => [label, (record) => record.status === status]),
);
const STATE = ["etag", "status", "approved_version"];
// What has no look of its own, apart from line breaks and tabs.
const INVISIBLE = /(?![\n\r\t])[\p{Cf}\p{Cc}\p{Default_Ignorable_Code_Point}]+/gu;
// Emoji and some scripts need a selector or a joiner after a character. A longer run can hide a message.
const NEEDED = /^(?:\p{Emoji}\ufe0f\u200d?|[^\0-\u024f][\u200c\u200d])$/u;

const titleOf = (record) => record.title || record.id;
// A model reads what a reviewer cannot see.
function revealed(text) {
  const spelt = (mark) => `⟨U+${mark.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`;
  return text.replace(INVISIBLE, (run, at) => {
    const before = [...text.slice(Math.max(0, at - 2), at)].at(-1) ?? "";
    const isKeycap = text[at + run.length] === "\u20e3";
    return NEEDED.test(before + run) && (before > "\x7f" || isKeycap) ? run : [...run].map(spelt).join("");
  });
}

const readers = (groups) => (groups.length ? `For ${revealed(groups.join(", "))}` : "For everyone");

function details(record) {
  return facts(
    h("bdi", revealed(record.id)),
    `Version ${record.version}`,
    readers(record.groups),
    since("Saved", record.updated_at),
    expiry(record.expires_at),
  );
}

/** A long text is shown a part at a time, each of the version that was opened. */
function textOf(record) {
  const text = h("div.document.stored", { tabindex: 0, role: "region", "aria-label": "Text" }, revealed(record.text));
  if (record.parts === 1) return text;
  const read = [record];
  const place = h("span", { role: "status" }, `Part 1 of ${record.parts}`);
  let shown = 0;
  async function turn(step) {
    const wanted = Math.min(Math.max(shown + step, 0), record.parts - 1);
    try {
      read[wanted] ??= await request("GET", path`documents/${record.id}`, { query: { cursor: read[shown].next } });
    } catch (error) {
      return fill(place, error.message);
    }
    shown = wanted;
    fill(text, revealed(read[shown].text)).scrollTop = 0;
    fill(place, `Part ${shown + 1} of ${record.parts}`);
  }
  return [h("div.actions", place, button("Previous part", () => turn(-1)), button("Next part", () => turn(1))), text];
}

function reviewBody(record) {
  return [
    details(record),
    record.warnings.map((warning) => h("p.notice.warn", warning.replace(/^\w+: /, "Warning: "))),
    record.subjects.length > 0 &&
      h("p.quiet.stored", `Removed if any of these people is erased: ${record.subjects.join(", ")}`),
    textOf(record),
    Object.keys(record.metadata).length > 0 && h("pre.stored", revealed(indented(fieldText(record.raw, "metadata")))),
  ];
}

function conflictBetween(read, now) {
  const changes = [
    now.revocations !== read.revocations && "It has been revoked since you opened it.",
    now.etag !== read.etag && `It has changed since you opened it, and is now at version ${now.version}.`,
  ];
  const message = [...changes.filter(Boolean), "Nothing was approved."].join(" ");
  return Object.assign(new Error(message), { code: "version_conflict" });
}

/** A revoked document can have a draft too. */
const hasDraft = (record) => record.status !== "approved" && record.version !== record.revoked_version;

function leftByRejecting({ approved_version: approved, revoked_version: revoked }) {
  if (approved !== null) return `Version ${approved} stays in use.`;
  return revoked === null ? "Nothing is left of the document." : `Version ${revoked} is kept, and stays revoked.`;
}

function documentCard(listed, update) {
  const route = path`documents/${listed.id}`;

  async function decide(question, done) {
    if (await ask(question)) announce(done);
    const latest = await find(route);
    // Drawing it again would take the focus from its button.
    if (!latest || STATE.some((field) => latest[field] !== listed[field])) update(latest);
  }

  async function review() {
    const read = await stillHere(request("GET", route));
    async function act() {
      try {
        await request("POST", `${route}/approve`, { body: { etag: read.etag, revocations: read.revocations } });
      } catch (error) {
        throw error.code === "version_conflict" ? conflictBetween(read, await request("GET", route)) : error;
      }
    }
    const action = read.status !== "approved" && `Approve version ${read.version}`;
    await decide({ title: h("bdi", revealed(titleOf(read))), body: reviewBody(read), action, act }, "Approved.");
  }

  async function readInUse() {
    const read = await stillHere(request("GET", route, { query: { approved: true } }));
    await show(h("bdi", revealed(titleOf(read))), reviewBody(read));
  }

  async function reject() {
    const rest = leftByRejecting(listed);
    const body = h("p", `Version ${listed.version} is deleted for good. ${rest}`);
    const act = () => request("POST", `${route}/reject`, { headers: ifMatch(listed) });
    await decide({ title: "Reject this draft?", body, action: "Reject", danger: true, act }, `Rejected. ${rest}`);
  }

  async function revoke() {
    const stays = draft
      ? `It is not deleted, and the draft of version ${listed.version} stays too.`
      : "It is not deleted, and can be approved again.";
    const body = [
      h("p", `Version ${listed.approved_version} of `, h("bdi", title), " leaves search and prompts at once."),
      h("p.quiet", `Replies that drew on it are withheld from the assistant. ${stays}`),
    ];
    const act = () => request("POST", `${route}/revoke`, { headers: ifMatch(listed) });
    await decide(
      { title: "Revoke this document?", body, action: "Revoke", danger: true, act },
      "Revoked. No version is in use.",
    );
  }

  const serving = listed.approved_version !== null;
  const draft = hasDraft(listed);
  const title = revealed(serving ? listed.approved_title || listed.id : titleOf(listed));
  const bothVersions = () => [
    facts(h("span.strong", "In use"), `Version ${listed.approved_version}`, readers(listed.approved_groups)),
    h("p", h("span.strong", "Draft: "), h("bdi", revealed(titleOf(listed)))),
  ];
  return card({
    title,
    badges: [
      badge(...STATUSES[listed.status]),
      listed.warnings.length > 0 && badge(count(listed.warnings.length, "warning"), "bad"),
    ],
    body: [draft && serving && bothVersions(), details(listed)],
    actions: [
      button(listed.status === "approved" ? "Read" : "Review", review, draft ? "primary" : "plain"),
      draft && serving && button(`Read version ${listed.approved_version}`, readInUse),
      draft && button("Reject", reject),
      serving && button("Revoke", revoke, "danger"),
    ],
  });
}

export const documents = {
  id: "documents",
  title: "Documents",
  lead: "A document reaches search and prompts only once its exact text has been approved.",
  async load() {
    return cardList({
      ...(await firstPage("documents")),
      order: (a, b) => hasDraft(b) - hasDraft(a) || newestFirst("updated_at")(a, b),
      noun: ["document", "documents"],
      words: (record) => [record.id, record.title, record.approved_title],
      filters: FILTERS,
      draw: documentCard,
      whenEmpty: empty("No documents", "Documents that are added will wait here for review."),
    });
  },
};
