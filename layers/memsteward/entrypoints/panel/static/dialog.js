// Modal dialogs. The browser keeps the focus inside one, and returns it afterwards.

import { fill, h, newId } from "./dom.js";
import { whileBusy } from "./feedback.js";

/** Resolves to whether `act` was carried out. If it fails the dialog stays, with what was typed. */
export function ask({ title, body, action, act, danger = false }) {
  const [titleId, bodyId] = [newId(), newId()];
  const problem = h("div", { role: "alert" });
  const submit = h(danger ? "button.destructive" : "button.primary", { type: "submit" }, action);
  const cancel = h(
    "button.plain",
    { type: "button", click: () => busy() || dialog.close() },
    action ? "Cancel" : "Close",
  );
  const busy = () => submit.ariaDisabled === "true";
  const showProblem = (error) => fill(problem, h("p.notice.bad", error.message)).scrollIntoView({ block: "nearest" });

  function submitted(event) {
    event.preventDefault();
    const carryOut = async () => {
      fill(problem);
      await act();
      dialog.close("done");
    };
    whileBusy(submit, carryOut, showProblem);
  }

  const content = h("div.stack", { id: bodyId }, body, problem);
  const form = h(
    "form",
    { submit: submitted },
    h("h2", { id: titleId }, title),
    content,
    h("div.actions", cancel, action && submit),
  );
  const attributes = { "aria-labelledby": titleId, "aria-describedby": danger && bodyId };
  const dialog = h("dialog", { ...attributes, cancel: (event) => busy() && event.preventDefault() }, form);
  document.body.append(dialog);
  dialog.showModal();
  (content.querySelector("textarea, input[type=text], [tabindex]") ?? cancel).focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}

export const show = (title, body) => ask({ title, body });

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
