// One memory, as it stands.

import { h } from "./dom.js";
import { evidence } from "./evidence.js";
import { markOutdated } from "./feedback.js";
import { cardList, newestFirst } from "./list.js";
import { actionsFor, origin, validity } from "./memory-actions.js";
import {
  agentBadge,
  badge,
  capitalised,
  card,
  expiry,
  facts,
  scopeName,
  since,
  storedValue,
  valueText,
} from "./parts.js";

const NEARNESS = ["user", "project", "org"];
const FILTERS = {
  "Still true?": (memory) => memory.needs_confirmation && !memory.disputed,
  Disputed: (memory) => memory.disputed,
  Withheld: (memory) => memory.withheld,
  "In doubt": (memory) => memory.pending_change,
  "Always present": (memory) => memory.always,
  "Learnt automatically": (memory) => memory.approved_by === "policy",
  "No longer true": (memory) => Boolean(memory.valid_until),
};

/** As in a context, mandatory policy wins, the organisation's first. Otherwise the nearest wins, and then the latest. */
function outranks(rival, memory) {
  const [near, own] = [rival, memory].map(({ scope }) => NEARNESS.indexOf(scope.split(":")[0]));
  if (rival.key !== memory.key || rival.disputed || rival.withheld || rival.valid_until || memory.mandatory)
    return false;
  if (rival.agent && memory.agent) return false;
  return rival.mandatory || near < own || (near === own && near === 0 && rival.updated_at > memory.updated_at);
}

function overriddenBadge(memory, rivals) {
  const winners = rivals.filter((rival) => outranks(rival, memory));
  const reach = (rival) =>
    rival.scope.startsWith("project:") && rival.scope !== memory.scope ? scopeName(rival.scope) : rival.agent;
  if (winners.length === 0) return null;
  if (winners.every(reach)) return badge(["Overridden for ", h("bdi", winners.map(reach).join(", "))], "warn");
  return badge(winners.some((rival) => rival.mandatory) ? "Overridden by policy" : "Overridden, not used", "bad");
}

function standingBadge(memory) {
  if (memory.disputed) return badge("Disputed, not used", "bad");
  if (memory.valid_until) return badge("No longer true, not used", "bad");
  if (memory.withheld) return badge("Withheld, not used", "bad");
  if (memory.pending_change) return badge("In doubt: a change is suggested", "warn");
  return memory.needs_confirmation && badge("Still true?", "warn");
}

const keptWhileActive = ({ user }) => (user ? "Kept while they are active" : "Kept while you are active");

function memoryCard(memory, rivals, actions) {
  const reconfirmed = Date.parse(memory.affirmed_at) > Date.parse(memory.updated_at);
  return card({
    title: memory.key,
    badges: [
      badge(capitalised(memory.kind)),
      memory.mandatory && badge("Mandatory", "good"),
      memory.always && badge("Always present", "good"),
      memory.contributed && badge("From a member"),
      memory.project && badge(["Only in project ", h("bdi", memory.project)]),
      standingBadge(memory),
      overriddenBadge(memory, rivals),
      agentBadge(memory),
    ],
    body: [
      storedValue(memory),
      memory.dispute_reason && h("p.quiet.stored", `Reason for the dispute: ${memory.dispute_reason}`),
      memory.sources_kept
        ? h("details", h("summary", "Where it came from before it was edited"), evidence(memory))
        : evidence(memory),
      facts(
        origin(memory),
        memory.groups.length > 0 && `For ${memory.groups.join(", ")}`,
        (memory.valid_until || memory.valid_from !== memory.updated_at) && validity(memory),
        since("Saved", memory.updated_at),
        reconfirmed && since("Confirmed", memory.affirmed_at),
        memory.scope === "user" && !memory.expires_at ? keptWhileActive(memory) : expiry(memory.expires_at),
      ),
    ],
    actions,
  });
}

export function memoryList({ items, rest }, { editable = false, rivals, whenEmpty }) {
  let memories = [];
  let byKey;

  function noted(added) {
    memories = [...memories, ...added];
    byKey = Map.groupBy([...memories, ...rivals], ({ key }) => key);
    return added;
  }

  const rivalsOf = (memory) =>
    byKey.get(memory.key).filter((other) => other.scope !== memory.scope || other.agent !== memory.agent);
  function draw(memory, update) {
    const others = rivalsOf(memory);
    // A change can decide which of several memories under a key is in force, and ending a dispute releases others.
    const reachesOthers =
      others.some((other) => memories.includes(other)) || (memory.disputed && memories.some((each) => each.withheld));
    return memoryCard(memory, others, editable ? actionsFor(memory, reachesOthers ? markOutdated : update) : []);
  }
  return cardList({
    items: noted(items),
    rest: rest && (async () => noted(await rest())),
    order: newestFirst("updated_at"),
    noun: ["memory", "memories"],
    words: (memory) => [memory.key, memory.kind, memory.agent, valueText(memory)],
    filters: FILTERS,
    draw,
    whenEmpty,
  });
}
