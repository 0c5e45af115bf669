// Decides what the credential may see, and moves between the sections.

import { now, request } from "./api.js";
import { episodes, sessions } from "./conversations.js";
import { credential, hold, takeLink } from "./credential.js";
import { closeDialogs } from "./dialog.js";
import { documents } from "./documents.js";
import { fill, focusOn, h } from "./dom.js";
import { button, clearMessages, loading } from "./feedback.js";
import { memories, policy, shared } from "./memories.js";
import { notes, recheckNotes } from "./notes.js";
import { privacy } from "./privacy.js";
import { proposals } from "./proposals.js";
import { erasureProgress } from "./receipt.js";

const NEW_LINK = "Ask the application that sent you here for a new link.";
const DAY_MILLISECONDS = 86_400_000;
const [view, navigation, access] = ["view", "sections", "access"].map((id) => document.getElementById(id));
let sections = [];
let expiryTimer;

function showPage(title, lead, content) {
  closeDialogs();
  clearMessages();
  document.title = `${title} · What I remember`;
  const heading = h("h1", title);
  fill(view, h("div.heading", heading, h("p.quiet", lead)), content);
  focusOn(heading);
}

/** A page without sections, which leaves nothing of the last one on the screen. */
function showAlone(title, lead, content) {
  clearTimeout(expiryTimer);
  sections = [];
  fill(navigation);
  fill(access);
  showPage(title, lead, content);
}

function end(title) {
  hold({});
  showAlone(title, NEW_LINK);
}

function showSection() {
  const section = sections.find(({ id }) => `#${id}` === location.hash) ?? sections[0];
  if (!section) return;
  for (const link of navigation.children) link.ariaCurrent = link.hash === `#${section.id}` ? "page" : null;
  showPage(section.title, section.lead, loading(section.load));
}

function sectionsFor({ roles, has_user }) {
  const personal = has_user && (roles.includes("user") || roles.includes("agent"));
  return [
    ...(personal ? [memories, notes, proposals, sessions, episodes, policy, privacy] : []),
    ...(roles.includes("maintainer") ? [documents, shared] : []),
  ];
}

function linkTo(section) {
  const link = h("a", { href: `#${section.id}` }, section.title, " ", section.counter?.());
  section.adopt?.(link);
  return link;
}

function showAccess(expiresAt) {
  const left = expiresAt ? Date.parse(expiresAt) - now() : Infinity;
  const soon = left < DAY_MILLISECONDS;
  if (soon) expiryTimer = setTimeout(() => end("This link has expired"), left);
  const until =
    soon &&
    h("span.quiet", `Link works until ${new Date(expiresAt).toLocaleTimeString(undefined, { timeStyle: "short" })}`);
  fill(
    access,
    until,
    button("Sign out", () => end("You are signed out"), "link"),
  );
}

async function start() {
  const held = credential();
  if (!held.token) return showAlone("This page opens from a link", NEW_LINK);
  if (held.erasure)
    return showAlone(
      "Your erasure",
      "Your data became unreadable the moment you asked.",
      erasureProgress(held.erasure),
    );
  showAlone("Opening…");
  let identity;
  try {
    identity = await request("GET", "whoami");
  } catch (error) {
    if (held === credential())
      showAlone("The panel could not be opened", error.message, button("Try again", start, "primary"));
    return;
  }
  if (held !== credential()) return;
  sections = sectionsFor(identity);
  if (sections.length === 0)
    return showAlone("This link shows nothing", "It was made neither for a person nor for a maintainer.");
  fill(navigation, sections.map(linkTo));
  showAccess(identity.expires_at);
  showSection();
}

// A new link opened in this tab changes only the fragment.
addEventListener("hashchange", () => (takeLink() ? start() : showSection()));
addEventListener("credential-changed", start);
addEventListener("consent-changed", proposals.counter);
addEventListener("consent-changed", recheckNotes);
addEventListener("link-ended", () => end("This link has expired"));
document.getElementById("skip").addEventListener("click", (event) => {
  event.preventDefault();
  view.focus();
});
takeLink();
start();
