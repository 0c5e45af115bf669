// A maintainer's review of documents.

import { everything, find, ifMatch, path, request } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { fieldText, indented } from "./json.js";
import { cardList, newestFirst } from "./list.js";
import { badge, card, count, empty, expiry, facts, since, storedText } from "./parts.js";

const STATUSES = { draft: ["Needs review", "warn"], approved: ["Approved", "good"], revoked: ["Revoked", "bad"] };
// Format and control characters, other than line breaks, tabs and the joiners that scripts and emoji need.
const INVISIBLE = /(?![\n\r\t\u200c\u200d])[\p{Cf}\p{Cc}]/gu;

const titleOf = (record) => record.title || record.id;
// A model reads what a reviewer cannot see.
const revealed = (text) =>
  text.replace(INVISIBLE, (mark) => `⟨U+${mark.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}⟩`);

function details(record) {
  return facts(
    h("bdi", record.id),
    `Version ${record.version}`,
    record.groups.length ? `For ${record.groups.join(", ")}` : "For everyone",
    since("Saved", record.updated_at),
    expiry(record.expires_at),
  );
}

function reviewBody(record) {
  return [
    details(record),
    record.warnings.map((warning) => h("p.notice.warn", warning.replace(/^\w+: /, "Warning: "))),
    record.subjects.length > 0 &&
      h("p.quiet.stored", `Removed if any of these people is erased: ${record.subjects.join(", ")}`),
    h("div.document.stored", { tabindex: 0, role: "region", "aria-label": "Text" }, revealed(record.text)),
    Object.keys(record.metadata).length > 0 && storedText(indented(fieldText(record.raw, "metadata")), "pre.stored"),
  ];
}

function documentCard(listed, update) {
  const route = path`documents/${listed.id}`;

  async function decide(question, done) {
    if (await ask(question)) announce(done);
    update(await find(route));
  }

  async function review() {
    const read = await request("GET", route);
    const act = () => request("POST", `${route}/approve`, { body: { etag: read.etag } });
    const action = read.status !== "approved" && `Approve version ${read.version}`;
    await decide({ title: h("bdi", revealed(titleOf(read))), body: reviewBody(read), action, act }, "Approved.");
  }

  async function revoke() {
    const body = h("p", h("bdi", titleOf(listed)), " leaves search and prompts at once. It can be approved again.");
    const act = () => request("POST", `${route}/revoke`, { headers: ifMatch(listed) });
    await decide({ title: "Revoke this document?", body, action: "Revoke", danger: true, act }, "Revoked.");
  }

  const serving = listed.approved_version !== null;
  const draft = listed.status === "draft";
  return card({
    title: titleOf(listed),
    badges: [
      badge(...STATUSES[listed.status]),
      draft && serving && badge(`Version ${listed.approved_version} is in use`),
      listed.warnings.length > 0 && badge(count(listed.warnings.length, "warning"), "bad"),
    ],
    body: details(listed),
    actions: [
      button(listed.status === "approved" ? "Read" : "Review", review, draft ? "primary" : "plain"),
      serving && button("Revoke", revoke, "danger"),
    ],
  });
}

export const documents = {
  id: "documents",
  title: "Documents",
  lead: "A document reaches search and prompts only once its exact text has been approved.",
  async load() {
    const items = newestFirst(await everything("documents"), "updated_at");
    return cardList({
      items: items.sort((a, b) => (b.status === "draft") - (a.status === "draft")),
      noun: ["document", "documents"],
      words: (record) => [record.id, record.title],
      draw: documentCard,
      whenEmpty: empty("No documents", "Documents that are added will wait here for review."),
    });
  },
};
