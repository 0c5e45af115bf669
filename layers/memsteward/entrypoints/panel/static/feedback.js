// Buttons that do work, and telling the person how it went.

import { fill, h } from "./dom.js";

const STATUS_MILLISECONDS = 6000;
const status = document.getElementById("status");
const alert = document.getElementById("alert");
let statusTimer;

export function clearMessages() {
  clearTimeout(statusTimer);
  fill(status);
  fill(alert);
}

export function announce(text) {
  clearMessages();
  fill(status, h("p.toast", text));
  statusTimer = setTimeout(() => fill(status), STATUS_MILLISECONDS);
}

export function complain(error) {
  clearMessages();
  // The whole page says so when the link has ended.
  if (error.code === "unauthenticated") return;
  fill(alert, h("p.toast.failed", error.message, h("button", { type: "button", click: clearMessages }, "Dismiss")));
}

/** Runs one piece of work at a time for a control. `disabled` would take the keyboard's focus away. */
export async function whileBusy(control, work, onError = complain) {
  if (control.ariaDisabled === "true") return;
  control.ariaDisabled = "true";
  try {
    await work();
  } catch (error) {
    onError(error);
  } finally {
    control.ariaDisabled = null;
  }
}

export function button(label, work, look = "plain") {
  const element = h(`button.${look}`, { type: "button", click: () => whileBusy(element, work) }, label);
  return element;
}

/** A placeholder that `load` fills, with a way to try again. */
export function loading(load) {
  const place = h("div.stack");
  async function attempt() {
    fill(place, h("p.quiet", "Loading…"));
    try {
      fill(place, await load());
    } catch (error) {
      fill(place, h("div.notice.bad", { role: "alert" }, h("p", error.message), button("Try again", attempt)));
    }
  }
  attempt();
  return place;
}
