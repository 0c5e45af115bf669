// Consent, export and erasure.

import { everything, request } from "./api.js";
import { credential, keep } from "./credential.js";
import { ask } from "./dialog.js";
import { download, fill, h, newId } from "./dom.js";
import { announce, button, showProgress, whileBusy } from "./feedback.js";
import { card, count, facts, labelled, onDay } from "./parts.js";
import { followErasure } from "./receipt.js";

const RECORDERS = {
  user: "By you",
  agent: "Through the assistant",
  privacy: "By a privacy officer",
  import: "Imported",
};
const LIMITED_LINK =
  "This link cannot take a copy of everything or erase it. Ask the application that sent you here for one that can.";
const CONSENTS = {
  memories: {
    label: "Remember things about me",
    hint: "Preferences, facts and corrections, kept between conversations.",
    loss: "All your memories and suggestions are deleted, and so is everything under Notes.",
    stays: "Your conversations stay, with the working notes in them, and so do the assistant’s task notebooks.",
  },
  episodes: {
    label: "Archive my conversations",
    hint: "Lets the assistant look things up in past conversations.",
    loss: "All your archived conversations are deleted.",
    stays: "Recent conversations stay until they expire.",
  },
};

function consentSwitch(kind, showConsent) {
  const { label, hint, loss, stays } = CONSENTS[kind];
  const [id, hintId] = [newId(), newId()];
  const attributes = {
    id,
    type: "button",
    role: "switch",
    "data-kind": kind,
    "aria-describedby": hintId,
  };
  const control = h("button.switch", { ...attributes, click: () => whileBusy(control, toggle) });

  const set = async (wanted) => showConsent(await request("PUT", "consent", { body: { [kind]: wanted } }));

  async function toggle() {
    if (control.ariaChecked === "false") {
      await set(true);
      announce("Switched on.");
      return;
    }
    const body = [h("p", `${loss} Switching it on again does not bring them back.`), h("p.quiet", stays)];
    const question = { title: "Switch off and delete?", body, action: "Switch off and delete", danger: true };
    if (await ask({ ...question, act: () => set(false) })) announce("Switched off and deleted.");
  }

  return h("div.setting", h("div", h("label", { for: id }, label), h("p.hint", { id: hintId }, hint)), control);
}

function consentHistory({ history, by_default }) {
  const said = (change) =>
    Object.entries(CONSENTS)
      .filter(([kind]) => change[kind] !== null)
      .map(([kind, { label }]) => h("p", `${label}: switched ${change[kind] ? "on" : "off"}`));
  const entry = (change) =>
    h(
      "li",
      said(change),
      facts(onDay(change.at), RECORDERS[change.by], change.notice && ["Notice ", h("bdi", change.notice)]),
    );
  const entries = h("ol.entries", history.toReversed().map(entry));
  return [
    by_default.map((kind) => h("p.quiet", `“${CONSENTS[kind].label}” is on by your organisation’s default.`)),
    history.length > 0 && h("details", h("summary", "History of your choices"), entries),
  ];
}

function collect(route) {
  showProgress("Collecting your data…");
  return everything(route, {}, {}, (read) => showProgress(`Collecting your data… ${count(read, "record")} so far.`));
}

async function exportRecords() {
  const records = await collect("export");
  const lines = records.map((record) => `${record.raw}\n`);
  download("my-data.jsonl", "application/jsonl", lines);
  announce(`Downloaded ${count(records.length, "record")}.`);
}

async function exportPage() {
  // A heading comes again with each record beneath it.
  const pieces = new Map((await collect("export/readable")).map(({ position, html }) => [position, html]));
  const parts = [...pieces.keys()].sort().map((position) => pieces.get(position));
  download("my-data.html", "text/html", parts);
  announce("Downloaded.");
}

async function eraseEverything({ next_erasure_id: id, next_receipt_token: token }) {
  const typed = h("input", { type: "text", autocomplete: "off", autocapitalize: "none" });
  async function act() {
    if (typed.value.trim().toLowerCase() !== "erase") throw new Error("Type the word erase to go on.");
    // Only the erasure itself can say what became of a request whose answer is lost.
    keep({ erasing: id && { id, token } });
    try {
      const erasure = await request("POST", "erasures", { body: {}, mayEndLink: true });
      followErasure(erasure.id, erasure.receipt_token);
    } catch (error) {
      if (id && error.code === "unsure") return followErasure(id, token, credential().token);
      keep({ erasing: null });
      throw error;
    }
  }
  const body = [
    h(
      "p",
      "Your memories, conversations, archive and everything else held about you are deleted for good, and this link stops working.",
    ),
    h("p.quiet", "What you gave to a project goes too, unless a colleague or a maintainer has confirmed it."),
    labelled("Type “erase” to confirm", typed),
  ];
  await ask({ title: "Erase everything?", body, action: "Erase everything", danger: true, act });
}

export const privacy = {
  id: "privacy",
  title: "Privacy",
  lead: "Choose what may be kept, take a copy, or have it all erased.",
  async load(overview) {
    const [consent, known] = await Promise.all([request("GET", "consent"), overview]);
    const history = h("div.stack");
    const switches = Object.keys(CONSENTS).map((kind) => consentSwitch(kind, showConsent));
    const choices = card({ title: "What may be kept", body: [switches, history] });
    // An answer also tells of what was switched elsewhere.
    function showConsent(latest) {
      for (const control of choices.querySelectorAll(".switch"))
        control.ariaChecked = String(latest[control.dataset.kind]);
      fill(history, consentHistory(latest));
    }
    showConsent(consent);
    if (!known.may_export_and_erase) return [choices, h("p.notice", LIMITED_LINK)];
    return [
      choices,
      card({
        title: "Take a copy",
        body: h("p.quiet", "Everything held about you: as a page to read, or as data that another program can import."),
        actions: [button("Download a page", exportPage), button("Download my data", exportRecords)],
      }),
      card({
        title: "Erase everything",
        body: h(
          "p.quiet",
          "Deletes everything held about you. You get a signed receipt once every store has been checked and found empty.",
        ),
        actions: [button("Erase everything…", () => eraseEverything(known), "danger")],
      }),
    ];
  },
};
