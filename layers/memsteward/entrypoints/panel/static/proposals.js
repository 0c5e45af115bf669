// Suggested memories, which wait for the person's decision.

import { everything, find, path, request } from "./api.js";
import { credential } from "./credential.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { announce, button } from "./feedback.js";
import { cardList } from "./list.js";
import { badge, capitalised, card, empty, evidence, expiry, facts, since, storedValue, valueText } from "./parts.js";

const waiting = h("span.counter");
const showWaiting = (number) => fill(waiting, number > 0 && String(number));

function proposalCard(proposal, update) {
  const decide = (decision) => request("POST", path`proposals/${proposal.id}/${decision}`);

  function done(message) {
    update(null);
    announce(message);
  }

  async function approve() {
    const current = await find(path`memories/${proposal.key}`);
    if (current) {
      const body = [
        h("p.strong", "Remembered now"),
        storedValue(current),
        h("p.strong", "Suggested"),
        storedValue(proposal),
      ];
      if (!(await ask({ title: "Replace this memory?", body, action: "Replace", act: () => decide("approve") })))
        return;
    } else {
      await decide("approve");
    }
    done("Approved. It is now a memory.");
  }

  async function reject() {
    await decide("reject");
    done("Rejected. It was not kept.");
  }

  return card({
    title: proposal.key,
    badges: [badge(capitalised(proposal.kind))],
    body: [
      storedValue(proposal),
      proposal.reason && h("p.quiet.stored", `Why: ${proposal.reason}`),
      evidence(proposal.sources),
      facts(
        proposal.sources.length === 0 && "No evidence given",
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
  counter() {
    const held = credential();
    // Only a hint: the section itself reports a failure.
    everything("proposals").then(
      (items) => held === credential() && showWaiting(items.length),
      () => {},
    );
    return fill(waiting);
  },
  async load() {
    return cardList({
      items: await everything("proposals"),
      noun: ["suggestion", "suggestions"],
      words: (proposal) => [proposal.key, valueText(proposal)],
      draw: proposalCard,
      whenEmpty: empty("Nothing is waiting for you", "New suggestions will appear here."),
      onCount: showWaiting,
    });
  },
};
