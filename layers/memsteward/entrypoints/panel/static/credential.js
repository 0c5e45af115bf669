// What this tab holds: the link's key or, after an erasure, the token that reads its receipt.

const NAME = "memsteward";
let held = restored();

function restored() {
  try {
    return JSON.parse(sessionStorage.getItem(NAME)) ?? {};
  } catch {
    return {};
  }
}

export const credential = () => held;

export function hold(next) {
  held = next;
  try {
    sessionStorage.setItem(NAME, JSON.stringify(next));
  } catch {
    // With storage blocked the panel still works, until it is reloaded.
  }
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

takeLink();
