// The dialog that edits a memory, or adds a shared one.

import { ApiError, find, ifMatch, path, request } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { fieldText, objectText } from "./json.js";
import { capitalised, labelled, storedValue, valueText } from "./parts.js";

const KINDS = ["fact", "preference", "correction", "summary", "procedure"];
const BLANK = {
  value: "",
  kind: "fact",
  mandatory: false,
  groups: [],
  ttl_seconds: null,
  raw: '{"value":"","metadata":{}}',
};

function valueField(memory) {
  const isText = typeof memory.value === "string";
  const area = h(isText ? "textarea" : "textarea.code", { rows: 6, dir: "auto", required: true });
  area.value = valueText(memory);
  const atFirst = area.value;
  function json() {
    // A text area changes line endings, so a value that was not touched goes back as it came.
    if (area.value === atFirst) return fieldText(memory.raw, "value");
    if (isText) return JSON.stringify(area.value);
    try {
      JSON.parse(area.value);
    } catch (error) {
      throw new Error(`This is not valid JSON: ${error.message}`);
    }
    return area.value;
  }
  return {
    element: labelled("What to remember", area, !isText && "This value is structured: keep it valid JSON."),
    json,
  };
}

function sharingFields(memory) {
  const kind = h(
    "select",
    KINDS.map((value) => h("option", { value, selected: value === memory.kind }, capitalised(value))),
  );
  const groups = h("textarea", { rows: 2 }, memory.groups.join("\n"));
  const mandatory = h("input", { type: "checkbox", checked: memory.mandatory });
  const atFirst = groups.value;
  const typedGroups = () =>
    groups.value
      .split("\n")
      .map((group) => group.trim())
      .filter(Boolean);
  return {
    element: [
      labelled("Kind", kind),
      labelled("Groups", groups, "One on each line. Leave it empty for everyone."),
      h("label.choice", mandatory, "Mandatory: always in the prompt, and never overridden"),
    ],
    values: () => ({
      kind: kind.value,
      mandatory: mandatory.checked,
      groups: groups.value === atFirst ? memory.groups : typedGroups(),
    }),
  };
}

function put(key, scope, base, changes, value) {
  const { kind, mandatory, groups, ttl_seconds } = base;
  const headers = base.etag ? ifMatch(base) : { "If-None-Match": "*" };
  const exact = { value, metadata: fieldText(base.raw, "metadata") };
  const plain = { kind, mandatory, groups, ttl_seconds, keep_sources: true, source: "user_explicit", ...changes };
  return request("PUT", path`memories/${key}`, { query: { scope }, headers, body: objectText(plain, exact) });
}

/** Resolves to whether it was `saved`, and to the `latest` version seen. */
export async function editMemory(scope, memory = null) {
  let latest = memory;
  const name = h("input", { type: "text", required: true, autocomplete: "off" });
  const value = valueField(memory ?? BLANK);
  const sharing = scope === "user" ? null : sharingFields(memory ?? BLANK);
  const newer = h("div");

  async function explainConflict() {
    if (!memory) return new Error("That name is taken. Choose another, or edit the memory that has it.");
    const current = await find(path`memories/${memory.key}`, { scope });
    if (!current) return new ApiError("not_found");
    latest = current;
    fill(newer, h("div.notice", h("p.strong", "It now says"), storedValue(current)));
    return new Error("This changed while you were editing. Save again to replace it with your text.");
  }

  async function act() {
    try {
      latest = await put(memory?.key ?? name.value, scope, latest ?? BLANK, sharing?.values(), value.json());
    } catch (error) {
      throw error.code === "version_conflict" ? await explainConflict() : error;
    }
  }

  const title = memory ? ["Edit ", h("bdi", memory.key)] : "Add a shared memory";
  const body = [!memory && labelled("Name", name), value.element, sharing?.element, newer];
  const saved = await ask({ title, body, action: "Save", act });
  return { saved, latest };
}
