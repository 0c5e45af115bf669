// The sections that list memories: a person's own, the policy that applies to them, and a maintainer's.

import { everything, firstPage, joined } from "./api.js";
import { stillHere } from "./dialog.js";
import { fill, h } from "./dom.js";
import { announce, button, loading } from "./feedback.js";
import { forgetButton } from "./forgetting.js";
import { memoryList } from "./memory-card.js";
import { editMemory } from "./memory-editor.js";
import { chips, empty, labelled, scopeName } from "./parts.js";

function withoutMemories({ remembers, stores }) {
  const see = (words, section) => [words, h("a", { href: `#${section.toLowerCase()}` }, section), "."];
  if (!remembers) return empty("Remembering is switched off", see("You can switch it on under ", "Privacy"));
  if (stores.length > 0)
    return empty("No memories yet", see("What the assistant writes for itself is under ", "Notes"));
  return empty("Nothing is remembered yet", "What you ask the assistant to remember will appear here.");
}

export const memories = {
  id: "memories",
  title: "Memories",
  lead: "What the assistant keeps about you from one conversation to the next.",
  async load(overview) {
    const [listed, known] = await Promise.all([firstPage("memories"), overview]);
    const rivals = known.mandatory.map((policy) => ({ ...policy, mandatory: true }));
    return [memoryList(listed, { editable: true, rivals, whenEmpty: withoutMemories(known) }), forgetButton()];
  },
};

const projectIds = async () => (await everything("projects")).map(({ id }) => id);

/** The application may give the assistant a project's rules, and this link no grant to read them. */
async function closedProjects(open) {
  const used = new Set((await everything("sessions")).map(({ project }) => project));
  const closed = [...used].filter((project) => project && !open.includes(project));
  const text = "Rules of these projects may apply to your conversations too, but this link cannot show them: ";
  return closed.length > 0 && h("p.notice.warn", text, h("bdi", closed.join(", ")));
}

export const policy = {
  id: "policy",
  title: "Policy",
  lead: "Rules and standards from your organisation and your projects. They are not about you, and are not changed here.",
  async load() {
    const projects = await projectIds();
    const lists = [];
    for (const scope of ["org", ...projects.map((id) => `project:${id}`)])
      lists.push(await firstPage("memories", { scope }));
    const [rivals, closed] = await Promise.all([everything("memories"), closedProjects(projects)]);
    const whenEmpty = empty(
      "No policy to show",
      "None is set for your organisation or the projects that this link opens.",
    );
    return [closed, memoryList(joined(lists), { rivals, whenEmpty })];
  },
};

const ONLY_EXACT = "A memory here reaches nobody unless an application uses exactly this name.";

// The project stays open when the section is read again.
let openProject = "";
addEventListener("hashchange", () => (openProject = ""));

export const shared = {
  id: "shared",
  title: "Shared memories",
  lead: "Policy for the whole organisation, and standards for one project.",
  async load() {
    const projects = await projectIds();
    const project = h("input", { type: "text", autocomplete: "off", placeholder: "Whole organisation" });
    const list = h("div");
    project.value = openProject;
    let scope;

    /** A name that no project has may be a slip. One that was given its first memory just now is no longer unknown. */
    async function isUnknown() {
      if (!openProject || projects.includes(openProject)) return false;
      return (await firstPage("memories", { scope, limit: 1 })).items.length === 0;
    }

    const unknownNotice = () =>
      h("p.notice.warn", `There is no project “${openProject}” yet. ${ONLY_EXACT} Check the spelling.`);

    function open() {
      const whenEmpty = empty("No shared memories here", `${scopeName(scope)} has none yet.`);
      async function read() {
        const reads = [
          firstPage("memories", { scope }),
          isUnknown(),
          openProject ? everything("memories", { scope: "org" }) : [],
        ];
        const [listed, unknown, rivals] = await Promise.all(reads);
        return [unknown && unknownNotice(), memoryList(listed, { editable: true, rivals, whenEmpty })];
      }
      fill(list, loading(read));
    }

    function chip(id) {
      function pick() {
        project.value = id;
        choose();
      }
      return button(h("bdi", id), pick, "chip");
    }

    function choose(event) {
      event?.preventDefault();
      project.value = openProject = project.value.trim();
      scope = project.value ? `project:${project.value}` : "org";
      open();
    }

    async function add() {
      // A project that was typed but not yet opened is still the one that is meant.
      choose();
      const unknown = await stillHere(isUnknown());
      if (!(await editMemory(scope, null, { warning: unknown && unknownNotice() })).saved) return;
      open();
      announce(unknown ? `Added to “${openProject}”, which is a new project. ${ONLY_EXACT}` : "Added.");
    }

    choose();
    const openButton = h("button.plain", { type: "submit" }, "Open");
    return [
      h(
        "form.toolbar",
        { submit: choose },
        labelled("Project", project),
        openButton,
        button("Add a memory", add, "primary"),
      ),
      projects.length > 0 && chips("Choose from", projects.sort().map(chip)),
      list,
    ];
  },
};
