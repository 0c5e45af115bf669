// The sections that list memories: a person's own, the policy that applies to them, and a maintainer's.

import { everything, request } from "./api.js";
import { fill, h } from "./dom.js";
import { announce, button, loading } from "./feedback.js";
import { memoryList, scopeName } from "./memory-card.js";
import { editMemory } from "./memory-editor.js";
import { mayHaveNotes } from "./notes.js";
import { empty, labelled } from "./parts.js";

function withoutMemories(consent, hasNotes) {
  const see = (words, section) => [words, h("a", { href: `#${section.toLowerCase()}` }, section), "."];
  if (!consent.memories) return empty("Remembering is switched off", see("You can switch it on under ", "Privacy"));
  if (hasNotes) return empty("No memories yet", see("What the assistant writes for itself is under ", "Notes"));
  return empty("Nothing is remembered yet", "What you ask the assistant to remember will appear here.");
}

export const memories = {
  id: "memories",
  title: "Memories",
  lead: "What the assistant keeps about you from one conversation to the next.",
  async load() {
    const asked = [request("GET", "consent"), everything("memories"), mayHaveNotes()];
    const [consent, items, hasNotes] = await Promise.all(asked);
    return memoryList(items, { editable: true, whenEmpty: withoutMemories(consent, hasNotes) });
  },
};

async function sharedScopes() {
  const scopes = new Set(["org"]);
  for (const session of await everything("sessions")) {
    if (session.project) scopes.add(`project:${session.project}`);
    for (const { scope } of session.memories_used) scopes.add(scope);
  }
  scopes.delete("user");
  return scopes;
}

export const policy = {
  id: "policy",
  title: "Policy",
  lead: "Rules and standards from your organisation and your projects. They are not about you, and only a maintainer can change them.",
  async load() {
    const items = [];
    for (const scope of await sharedScopes()) items.push(...(await everything("memories", { scope })));
    const whenEmpty = empty("No policy applies to you", "Nothing has been set for your organisation or your projects.");
    return memoryList(items, { editable: false, whenEmpty });
  },
};

export const shared = {
  id: "shared",
  title: "Shared memories",
  lead: "Policy for the whole organisation, and standards for one project.",
  load() {
    const project = h("input", { type: "text", autocomplete: "off", placeholder: "Whole organisation" });
    const list = h("div");
    let scope = "org";

    function open() {
      const whenEmpty = empty("No shared memories here", `${scopeName(scope)} has none yet.`);
      fill(
        list,
        loading(async () => memoryList(await everything("memories", { scope }), { editable: true, whenEmpty })),
      );
    }

    function choose(event) {
      event?.preventDefault();
      scope = project.value ? `project:${project.value}` : "org";
      open();
    }

    async function add() {
      // A project that was typed but not yet opened is still the one that is meant.
      choose();
      if (!(await editMemory(scope)).saved) return;
      open();
      announce("Added.");
    }

    open();
    const openButton = h("button.plain", { type: "submit" }, "Open");
    return [
      h(
        "form.toolbar",
        { submit: choose },
        labelled("Project", project),
        openButton,
        button("Add a memory", add, "primary"),
      ),
      list,
    ];
  },
};
