// Forgetting something that was said, and the section that lists all that is withheld.

import { firstPage, request } from "./api.js";
import { ask, show } from "./dialog.js";
import { h } from "./dom.js";
import { announce, button, markOutdated } from "./feedback.js";
import { cardList, newestFirst } from "./list.js";
import { agentBadge, badge, card, empty, facts, labelled, since, storedText } from "./parts.js";
import { showOutcome, titleOf, withheldActions, withheldFacts } from "./withheld.js";

const NOT_FOUND = "No message or memory was found that says this. Try again with the exact words that you used.";
const JUDGING = "A language model is still looking. What it finds will be listed under Withheld.";

async function forgetSomething() {
  const about = h("textarea", { rows: 2, maxlength: 2000, dir: "auto" });
  const exact = h("textarea", { rows: 2, dir: "auto" });
  let outcome;

  async function act() {
    const lines = exact.value.split("\n").map((line) => line.trim());
    const body = { about: about.value.trim() || null, phrases: lines.filter(Boolean) };
    if (!body.about && body.phrases.length === 0) throw new Error("Write what to forget, or the exact words.");
    outcome = await request("POST", "forget", { body });
  }

  const body = [
    labelled("What should be forgotten?", about, "Say it as a statement, such as “I have asthma”."),
    labelled("Exact words (optional)", exact, "A name or a code on each line. What holds one cannot be restored."),
    h("p.quiet", "Messages, memories and notes that say it are withheld from the assistant."),
  ];
  if (!(await ask({ title: "Forget something I said", body, action: "Forget", danger: true, act }))) return;
  if (!(await showOutcome("What was found", outcome)))
    await show("Nothing was withheld", h("p", outcome.judging ? JUDGING : NOT_FOUND));
  markOutdated();
}

export const forgetButton = () => h("div.actions", button("Forget something I said", forgetSomething));

const withheldCard = (item) =>
  card({
    title: titleOf(item),
    badges: [item.standing === "disputed" && badge("While disputed", "warn"), agentBadge(item)],
    body: [storedText(item.text), facts(...withheldFacts(item), since("Withheld", item.withheld_at))],
    actions: withheldActions(item, announce),
  });

export const withheld = {
  id: "withheld",
  title: "Withheld",
  lead: "Sentences, memories and notebook entries that are still kept, but that the assistant is not shown.",
  async load() {
    const list = cardList({
      ...(await firstPage("withheld")),
      order: newestFirst("withheld_at"),
      noun: ["entry", "entries"],
      words: (item) => [item.text, item.key, item.session_id, item.project],
      draw: withheldCard,
      whenEmpty: empty("Nothing is withheld", "When you delete or dispute a memory, what says the same appears here."),
    });
    return [forgetButton(), list];
  },
};
