// Suggestions that wait, across users, and for a `support` link one user's data to read.

import { firstPage, mapped, path, request, whose } from "./api.js";
import { sessionList } from "./conversations.js";
import { fill, h } from "./dom.js";
import { button, loading } from "./feedback.js";
import { fieldText } from "./json.js";
import { cardList } from "./list.js";
import { memoryList } from "./memory-card.js";
import { empty, labelled, valueText } from "./parts.js";
import { proposalCard } from "./proposals.js";

let openUser = "";
addEventListener("credential-changed", () => (openUser = ""));

function reviewCard(proposal, update) {
  function lookUp() {
    openUser = proposal.user;
    location.hash = people.id;
  }
  function decide(decision, conditions) {
    // Without the user's id, the memory that a proposal of their own would replace cannot be read first.
    const headers = proposal.user || proposal.scope !== "user" ? conditions : {};
    return request("POST", path`review/${proposal.reviewId}/${decision}`, { headers });
  }
  const unnamed = proposal.scope === "user" ? "From an unnamed user" : "From a member of the project";
  const from = proposal.user ? button(["From ", h("bdi", proposal.user)], lookUp, "link") : unnamed;
  return proposalCard(proposal, update, { decide, from: h("p", from) });
}

export const review = {
  id: "review",
  title: "Review",
  lead: "Suggested memories that wait for a decision. Sensitive ones are left to the person.",
  async load() {
    const listed = await firstPage("review", { limit: 100 });
    const asProposal = ({ id, user, proposal, raw }) => ({
      ...proposal,
      reviewId: id,
      user,
      raw: fieldText(raw, "proposal"),
    });
    return cardList({
      ...mapped(listed, asProposal),
      noun: ["suggestion", "suggestions"],
      words: (proposal) => [proposal.user, proposal.key, proposal.scope, valueText(proposal)],
      draw: reviewCard,
      whenEmpty: empty("Nothing is waiting", "New suggestions will appear here."),
    });
  },
};

async function dataOf(user) {
  const [memories, sessions] = await Promise.all([firstPage("memories", {}, whose({ user })), sessionList(user)]);
  const whenEmpty = empty("No memories", "An id must match exactly, so check it if there are no conversations either.");
  const theirs = mapped(memories, (memory) => ({ ...memory, user }));
  return [h("h2", "Conversations"), sessions, h("h2", "Memories"), memoryList(theirs, { rivals: [], whenEmpty })];
}

export const people = {
  id: "people",
  title: "Find a user",
  lead: "Read a user’s conversations and memories, without what is withheld. This is recorded in the audit log.",
  load() {
    const id = h("input", { type: "text", required: true, autocomplete: "off", value: openUser });
    const found = h("div");
    function open(event) {
      event?.preventDefault();
      const user = (openUser = id.value.trim());
      fill(found, user && loading(() => dataOf(user)));
    }
    open();
    const submit = h("button.primary", { type: "submit" }, "Find");
    return [h("form.toolbar", { submit: open }, labelled("User id", id), submit), found];
  },
};
