// What this tab holds: the link's key or, after an erasure, the token that reads its receipt.

const NAME = "memsteward";
let held = restored();
let visit = new AbortController();

function restored() {
  try {
    return JSON.parse(sessionStorage.getItem(NAME)) ?? {};
  } catch {
    return {};
  }
}

export const credential = () => held;

/** Keeps something beside the credential, through a reload too. */
export function keep(more) {
  held = { ...held, ...more };
  try {
    sessionStorage.setItem(NAME, JSON.stringify(held));
  } catch {
    // With storage blocked the panel still works, until it is reloaded.
  }
}

/** Ends the visit of the credential before it. */
export function hold(next) {
  visit.abort();
  visit = new AbortController();
  held = {};
  keep(next);
}

/**
 * Waits for `start(signal)`, but never goes on if the credential has changed meanwhile.
 * Every request, pause and dialog waits in this way, so no work outlives the link that it began under.
 */
export function duringVisit(start) {
  const { signal } = visit;
  return new Promise((resolve, reject) => {
    const unlessOver = (settle) => (outcome) => signal.aborted || settle(outcome);
    start(signal).then(unlessOver(resolve), unlessOver(reject));
  });
}

/** Moves a key out of the address bar, and says whether there was one. */
export function takeLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return false;
  history.replaceState(null, "", location.pathname);
  // Anything else could not be sent in a header.
  hold({ token: /^[!-~]+$/.test(token) ? token : "damaged" });
  return true;
}
