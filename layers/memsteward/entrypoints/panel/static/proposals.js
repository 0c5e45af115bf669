// Suggested memories, which wait for the person's decision.

import { everything, find, ifMatch, path, request, whose } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { cardList } from "./list.js";
import {
  agentBadge,
  badge,
  capitalised,
  card,
  empty,
  evidence,
  expiry,
  facts,
  onDay,
  since,
  storedValue,
  valueText,
} from "./parts.js";

/** The memory that approving would change. Another owner's memory under the same key stays as it is. */
async function affected(proposal) {
  const memory = await find(path`memories/${proposal.key}`, { headers: whose(proposal) }).catch((error) => {
    // Several agents have the key, and so no common memory has it.
    if (error.code !== "conflict") throw error;
  });
  return memory?.agent === proposal.agent ? memory : null;
}

function proposalCard(proposal, update) {
  const decide = (decision, headers) => request("POST", path`proposals/${proposal.id}/${decision}`, { headers });
  const approveOver = (current) => decide("approve", current ? ifMatch(current) : { "If-None-Match": "*" });

  function done(message) {
    update(null);
    announce(message);
  }

  function confirmOver(shown) {
    const remembered = h("div", storedValue(shown));
    async function act() {
      try {
        await approveOver(shown);
      } catch (error) {
        if (error.code !== "version_conflict") throw error;
        shown = await affected(proposal);
        fill(remembered, shown ? storedValue(shown) : h("p.quiet", "Nothing. It has been deleted."));
        throw new Error("The memory changed after this opened. It is shown above as it is now.");
      }
    }
    const suggested = proposal.retracts ? "Why it is no longer true" : "Suggested";
    const body = [h("p.strong", "Remembered now"), remembered, h("p.strong", suggested), storedValue(proposal)];
    const [title, action] = proposal.retracts
      ? ["Mark it as no longer true?", "Mark it"]
      : ["Replace this memory?", "Replace"];
    return ask({ title, body, action, act });
  }

  // What was said earlier than the memory does not displace it.
  async function outcome() {
    const after = await affected(proposal);
    if (proposal.retracts && after.valid_until) return "Approved. It is no longer used.";
    if (!proposal.retracts && valueText(after) === valueText(proposal)) return "Approved. It is now a memory.";
    return "Approved, but the memory keeps what it said.";
  }

  async function approve() {
    const current = await affected(proposal);
    if (!current) await approveOver(null);
    else if (!(await confirmOver(current))) return;
    done(current ? await outcome().catch(() => "Approved.") : "Approved. It is now a memory.");
  }

  async function reject() {
    await decide("reject");
    done("Rejected. It was not kept.");
  }

  return card({
    title: proposal.key,
    badges: [
      badge(capitalised(proposal.kind)),
      proposal.retracts && badge("No longer true", "warn"),
      agentBadge(proposal),
    ],
    body: [
      storedValue(proposal),
      proposal.reason && h("p.quiet.stored", `Why: ${proposal.reason}`),
      evidence(proposal.sources),
      facts(
        proposal.sources.length === 0 && "No evidence given",
        proposal.valid_from && ["From ", onDay(proposal.valid_from)],
        since("Suggested", proposal.created_at),
        expiry(proposal.expires_at),
      ),
    ],
    actions: [button("Approve", approve, "primary"), button("Reject", reject)],
  });
}

export const proposals = {
  id: "suggestions",
  title: "Suggestions",
  lead: "Things the assistant would like to remember. None is used until you approve it.",
  count: (overview) => overview.pending_proposals,
  async load() {
    return cardList({
      items: await everything("proposals"),
      noun: ["suggestion", "suggestions"],
      words: (proposal) => [proposal.key, valueText(proposal)],
      draw: proposalCard,
      whenEmpty: empty("Nothing is waiting for you", "New suggestions will appear here."),
    });
  },
};
