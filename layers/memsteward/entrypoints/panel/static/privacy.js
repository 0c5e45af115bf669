// Consent, export and erasure.

import { everything, request } from "./api.js";
import { hold } from "./credential.js";
import { ask } from "./dialog.js";
import { download, h, newId } from "./dom.js";
import { announce, button, whileBusy } from "./feedback.js";
import { card, count, labelled } from "./parts.js";

const CONSENTS = {
  memories: {
    label: "Remember things about me",
    hint: "Preferences, facts and corrections, kept between conversations.",
    loss: "All your memories and suggestions are deleted, and so are the assistant’s notes.",
  },
  episodes: {
    label: "Archive my conversations",
    hint: "Lets the assistant look things up in past conversations.",
    loss: "All your archived conversations are deleted.",
  },
};

function consentSwitch(kind, granted) {
  const { label, hint, loss } = CONSENTS[kind];
  const [id, hintId] = [newId(), newId()];
  const attributes = {
    id,
    type: "button",
    role: "switch",
    "aria-checked": String(granted),
    "aria-describedby": hintId,
  };
  const control = h("button.switch", { ...attributes, click: () => whileBusy(control, toggle) });

  async function set(wanted) {
    control.ariaChecked = String((await request("PUT", "consent", { body: { [kind]: wanted } }))[kind]);
    dispatchEvent(new Event("consent-changed"));
  }

  async function toggle() {
    if (control.ariaChecked === "false") {
      await set(true);
      announce("Switched on.");
      return;
    }
    const body = h("p", `${loss} Switching it on again does not bring them back.`);
    const question = { title: "Switch off and delete?", body, action: "Switch off and delete", danger: true };
    if (await ask({ ...question, act: () => set(false) })) announce("Switched off and deleted.");
  }

  return h("div.setting", h("div", h("label", { for: id }, label), h("p.hint", { id: hintId }, hint)), control);
}

async function exportEverything() {
  announce("Collecting your data…");
  const records = await everything("export");
  download(
    "my-data.jsonl",
    "application/jsonl",
    records.map((record) => `${record.raw}\n`),
  );
  announce(`Downloaded ${count(records.length, "record")}.`);
}

async function eraseEverything() {
  const typed = h("input", { type: "text", autocomplete: "off", autocapitalize: "none" });
  async function act() {
    if (typed.value.trim().toLowerCase() !== "erase") throw new Error("Type the word erase to go on.");
    const erasure = await request("POST", "erasures", { body: {} });
    // The link's key has just died with the rest of the user's data.
    hold({ token: erasure.receipt_token, erasure: erasure.id });
    dispatchEvent(new Event("credential-changed"));
  }
  const body = [
    h(
      "p",
      "Your memories, conversations, archive and everything else held about you are deleted for good, and this link stops working.",
    ),
    labelled("Type “erase” to confirm", typed),
  ];
  await ask({ title: "Erase everything?", body, action: "Erase everything", danger: true, act });
}

export const privacy = {
  id: "privacy",
  title: "Privacy",
  lead: "Choose what may be kept, take a copy, or have it all erased.",
  async load() {
    const consent = await request("GET", "consent");
    return [
      card({
        title: "What may be kept",
        body: Object.keys(CONSENTS).map((kind) => consentSwitch(kind, consent[kind])),
      }),
      card({
        title: "Take a copy",
        body: h("p.quiet", "One file with everything held about you, including the assistant’s working notes."),
        actions: [button("Download my data", exportEverything)],
      }),
      card({
        title: "Erase everything",
        body: h(
          "p.quiet",
          "Deletes everything held about you. You get a signed receipt once every store has been checked and found empty.",
        ),
        actions: [button("Erase everything…", eraseEverything, "danger")],
      }),
    ];
  },
};
