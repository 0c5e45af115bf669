// The offer that follows a deletion: archived messages that say the same, and which the assistant can still look up.

import { path, request, whose } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { announce } from "./feedback.js";
import { facts, since } from "./parts.js";

function entry(turn, box) {
  const about = facts(
    turn.role === "user" ? "You" : "Assistant",
    ["In ", h("bdi", turn.episode_id)],
    since("Sent", turn.occurred_at),
  );
  return h("li", h("label.choice", box, h("span.stored", turn.text)), about);
}

export async function offerToWithhold(turns) {
  const boxes = turns.map(() => h("input", { type: "checkbox", checked: true }));

  async function act() {
    const chosen = turns.filter((_, place) => boxes[place].checked);
    if (chosen.length === 0) throw new Error("Choose at least one message, or leave them.");
    for (const some of Map.groupBy(chosen, (turn) => JSON.stringify([turn.episode_id, turn.agent])).values()) {
      const body = { seqs: some.map((turn) => turn.seq) };
      await request("POST", path`episodes/${some[0].episode_id}/withhold`, { body, headers: whose(some[0]) });
    }
  }

  const body = [
    h("p", "The memory is deleted, but the assistant can still look up these archived messages."),
    h(
      "ul.entries",
      turns.map((turn, place) => entry(turn, boxes[place])),
    ),
    h("p.quiet", "A message that you withhold stays in the archive, and is never looked up again."),
  ];
  if (await ask({ title: "Withhold these too?", body, action: "Withhold", decline: "Leave them", danger: true, act }))
    announce("Withheld.");
}
