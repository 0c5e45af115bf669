// Decides what the credential may see, and moves between the sections.

import { request } from "./api.js";
import { episodes, sessions } from "./conversations.js";
import { credential, hold, keep, takeLink } from "./credential.js";
import { closeDialogs } from "./dialog.js";
import { documents } from "./documents.js";
import { fill, focusOn, h } from "./dom.js";
import { button, clearMessages, loading } from "./feedback.js";
import { withheld } from "./forgetting.js";
import { forgetSearches } from "./list.js";
import { memories, policy, shared } from "./memories.js";
import { notes } from "./notes.js";
import { badge } from "./parts.js";
import { privacy } from "./privacy.js";
import { proposals } from "./proposals.js";
import { erasureProgress, followErasure } from "./receipt.js";
import { revokeKey, signOutButton } from "./sign-out.js";
import { people, review } from "./support.js";
import { now } from "./transport.js";

const NEW_LINK = "Ask the application that sent you here for a new link.";
const DAY_MILLISECONDS = 86_400_000;
const [view, navigation, access] = ["view", "sections", "access"].map((id) => document.getElementById(id));
let sections = [];
// The latest overview, which may be on its way. Null while no sections show.
let overview = null;
let outdated = false;
let expiryTimer;

function showPage(title, lead, content) {
  outdated = false;
  closeDialogs();
  clearMessages();
  forgetSearches();
  document.title = `${title} · What I remember`;
  const heading = h("h1", title);
  fill(view, h("div.heading", heading, h("p.quiet", lead)), content);
  focusOn(heading);
}

/** A page without sections, which leaves nothing of the last one on the screen. */
function showAlone(title, lead, content) {
  clearTimeout(expiryTimer);
  sections = [];
  overview = null;
  fill(navigation);
  const { token, leaving } = credential();
  fill(access, token && !leaving && signOutButton());
  showPage(title, lead, content);
}

function end(title) {
  hold({});
  showAlone(title, NEW_LINK);
}

async function finishSigningOut() {
  showAlone("Signing out…");
  const failure = await revokeKey();
  if (failure) showAlone("You are not signed out yet", failure, button("Try again", finishSigningOut, "primary"));
  else end("You are signed out");
}

const currentSection = () => sections.find(({ id }) => `#${id}` === location.hash) ?? sections[0];

function contentOf(section) {
  let tries = 0;
  return loading(() => {
    if (tries++ > 0) refreshOverview();
    return section.load(overview);
  });
}

function showSection() {
  const section = currentSection();
  if (!section) return;
  for (const link of navigation.children) link.ariaCurrent = link.hash === `#${section.id}` ? "page" : null;
  showPage(section.title, section.lead, contentOf(section));
}

function markLinks(latest) {
  for (const [place, section] of sections.entries()) {
    const link = navigation.children[place];
    link.classList.toggle("vacant", Boolean(section.isVacant?.(latest)));
    fill(link.querySelector(".counter"), String(section.count?.(latest) || ""));
  }
}

async function refreshOverview() {
  if (!overview) return;
  const asked = (overview = request("GET", "overview"));
  // The counters are only a hint, and a section that needs the overview reports its failure.
  const latest = await asked.catch(() => null);
  if (latest && overview === asked) markLinks(latest);
}

/** Reads the section again once something has shown it to be out of date, but never behind an open dialog. */
function refreshIfOutdated() {
  if (!outdated || !overview || document.querySelector("dialog")) return;
  outdated = false;
  refreshOverview();
  view.lastElementChild.replaceWith(contentOf(currentSection()));
  focusOn(view.querySelector("h1"));
}

function sectionsFor({ roles, has_user }) {
  const personal = has_user && (roles.includes("user") || roles.includes("agent"));
  const supports = roles.includes("support") && !has_user;
  return [
    ...(personal ? [memories, notes, proposals, sessions, episodes, withheld, policy, privacy] : []),
    ...(roles.includes("maintainer") ? [documents, shared] : []),
    ...(supports || roles.includes("maintainer") ? [review] : []),
    ...(supports ? [people] : []),
  ];
}

const linkTo = (section) => h("a", { href: `#${section.id}` }, section.title, " ", h("span.counter"));

function showAccess({ expires_at: expiresAt, agent }) {
  const left = expiresAt ? Date.parse(expiresAt) - now() : Infinity;
  const soon = left < DAY_MILLISECONDS;
  if (soon) expiryTimer = setTimeout(() => end("This link has expired"), left);
  const until =
    soon &&
    h("span.quiet", `Link works until ${new Date(expiresAt).toLocaleTimeString(undefined, { timeStyle: "short" })}`);
  fill(access, agent && badge(["Only what ", h("bdi", agent), " sees"], "warn"), until, signOutButton());
}

async function start() {
  const held = credential();
  if (held.leaving) return finishSigningOut();
  if (!held.token) return showAlone("This page opens from a link", NEW_LINK);
  if (held.erasure) return showAlone("Your erasure", "", erasureProgress(held.erasure));
  showAlone("Opening…");
  let first;
  try {
    first = await request("GET", "overview");
  } catch (error) {
    return showAlone("The panel could not be opened", error.message, button("Try again", start, "primary"));
  }
  keep({ lasting: !first.identity.expires_at && !first.identity.roles.includes("user") });
  sections = sectionsFor(first.identity);
  if (sections.length === 0)
    return showAlone("This link shows nothing", "It was not made for a person, a maintainer or support.");
  fill(navigation, sections.map(linkTo));
  overview = Promise.resolve(first);
  markLinks(first);
  showAccess(first.identity);
  showSection();
}

function navigate() {
  // A new link opened in this tab changes only the fragment.
  if (takeLink()) return dispatchEvent(new Event("credential-changed"));
  refreshOverview();
  showSection();
}

function linkEnded() {
  // An erasure ends the link, and its own answer may have been lost.
  const { erasing, leaving } = credential();
  if (erasing) followErasure(erasing.id, erasing.token);
  else end(leaving ? "You are signed out" : "This link no longer works");
}

addEventListener("hashchange", navigate);
addEventListener("credential-changed", start);
addEventListener("written", refreshOverview);
addEventListener("dialog-closed", refreshIfOutdated);
addEventListener("outdated", () => {
  outdated = true;
  refreshIfOutdated();
});
addEventListener("link-ended", linkEnded);
document.getElementById("skip").addEventListener("click", (event) => {
  event.preventDefault();
  view.focus();
});
takeLink();
start();
