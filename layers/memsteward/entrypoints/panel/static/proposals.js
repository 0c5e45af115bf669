// Suggested memories, which wait for the person's decision.

import { find, firstPage, ifMatch, path, request, whose } from "./api.js";
import { ask, thisPage } from "./dialog.js";
import { fill, h } from "./dom.js";
import { evidence } from "./evidence.js";
import { announce, button } from "./feedback.js";
import { cardList } from "./list.js";
import {
  agentBadge,
  badge,
  capitalised,
  card,
  empty,
  expiry,
  facts,
  onDay,
  scopeName,
  since,
  storedValue,
  valueText,
} from "./parts.js";

/** The memory that approving would change. Another owner's memory under the same key stays as it is. */
async function affected(proposal) {
  const { key, scope, agent } = proposal;
  const memory = await find(path`memories/${key}`, { query: { scope }, headers: whose(proposal) }).catch((error) => {
    // Several agents have the key, and so no common memory has it. Or the reader may not see this one.
    if (!["conflict", "forbidden", "user_required"].includes(error.code)) throw error;
  });
  return memory && (scope !== "user" || memory.agent === agent) ? memory : null;
}

function outcome(proposal, after) {
  if (proposal.merge_into && !proposal.retracts) return "Approved. The two memories are now one.";
  if (!after) return "Approved, but no memory was stored.";
  if (proposal.retracts && after.valid_until) return "Approved. It is no longer used.";
  // What was said earlier than the memory does not displace it.
  if (proposal.retracts || claim(after) !== claim(proposal)) return "Approved, but the memory keeps what it said.";
  if (after.disputed) return "Approved, but the memory stays disputed, and is not used until it is confirmed.";
  if (after.withheld) return "Approved, but the memory stays withheld, and is not used.";
  if (after.valid_until) return "Approved, but the memory is still marked as no longer true.";
  return "Approved. It is now a memory.";
}

/** As the server compares two values. */
const claim = (item) => valueText(item).toLowerCase().replace(/\s+/g, " ").trim().replace(/\.$/, "");

function question({ retracts, merge_into: other }) {
  if (retracts) return { title: "Mark it as no longer true?", action: "Mark it", label: "Why it is no longer true" };
  if (other) return { title: `Merge it into ${other}?`, action: "Merge", label: "Suggested" };
  return { title: "Replace this memory?", action: "Replace", label: "Suggested" };
}

/** A reviewer decides through the review, and is told whom the proposal is `from`. */
export function proposalCard(proposal, update, { decide: decideInReview, from }) {
  const decideOwn = (decision, headers) => request("POST", path`proposals/${proposal.id}/${decision}`, { headers });
  const decide = decideInReview ?? decideOwn;
  // A maintainer is shown neither who suggested it nor their words.
  const isAnonymous = Boolean(decideInReview) && !proposal.user;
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
    const { title, action, label } = question(proposal);
    const body = [h("p.strong", "Remembered now"), remembered, h("p.strong", label), storedValue(proposal)];
    return ask({ title, body, action, act });
  }

  async function approve() {
    const isHere = thisPage();
    const current = await affected(proposal);
    if (!current) await approveOver(null);
    else if (!isHere() || !(await confirmOver(current))) return;
    // Without the user's id, support cannot read what came of it.
    if (isAnonymous && proposal.scope === "user") return done("Approved.");
    done(
      await affected(proposal).then(
        (after) => outcome(proposal, after),
        () => "Approved.",
      ),
    );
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
      proposal.sensitive && badge("Sensitive, only you decide", "warn"),
      proposal.always && badge("Always present", "good"),
      proposal.scope !== "user" && badge(["For everyone in ", h("bdi", scopeName(proposal.scope))]),
      agentBadge(proposal),
    ],
    body: [
      from,
      storedValue(proposal),
      proposal.reason && h("p.quiet.stored", `Why: ${proposal.reason}`),
      evidence(proposal),
      facts(
        proposal.sources.length === 0 && !isAnonymous && "No evidence given",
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
      ...(await firstPage("proposals")),
      noun: ["suggestion", "suggestions"],
      words: (proposal) => [proposal.key, valueText(proposal)],
      draw: (proposal, update) => proposalCard(proposal, update, {}),
      whenEmpty: empty("Nothing is waiting for you", "New suggestions will appear here."),
    });
  },
};
