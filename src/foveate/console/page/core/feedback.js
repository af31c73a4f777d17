// Passing messages, and the two guards for what destroys something: a question before, or Undo after.

import { byId, capitalised, element } from "./dom.js";
import { on } from "./state.js";

const TOAST_MS = 6000;
const UNDO_MS = 20000;
const MAX_TOASTS = 3;

function addToast(text, tone, lastsMs, ...buttons) {
  const list = byId("toasts");
  const node = element("p", { dataset: { tone } }, element("span", {}, capitalised(text)), ...buttons);
  [...list.children].find((other) => !buttons.length && other.textContent === node.textContent)?.remove();
  list.append(node);
  if (list.children.length > MAX_TOASTS) list.firstChild.remove();
  setTimeout(() => node.remove(), lastsMs);
  return node;
}

export const toast = (text, tone = "bad") => void addToast(text, tone, TOAST_MS);

/** Says what was done, with a button. `undo` resolves to something true if it worked. */
export function offerUndo(text, undo) {
  const button = element("button", { className: "undo", title: "Undo (Ctrl+Z)" }, "Undo");
  const node = addToast(text, "plain", UNDO_MS, button);
  button.onclick = async () => {
    button.disabled = true;
    if (await undo()) node.remove();
    button.disabled = false;
  };
}

export const undoLast = () => [...byId("toasts").querySelectorAll(".undo:enabled")].at(-1)?.click();

/**
 * Asks, and resolves to whether the operator pressed `action`. `fields` are further nodes for the form.
 * Esc answers no, and so does a change of camera.
 */
export function confirm({ title, text, action, fields = [] }) {
  const cancel = element(
    "button",
    { type: "button", autofocus: !fields.length, onclick: () => dialog.close() },
    "Cancel",
  );
  const buttons = element(
    "div",
    { className: "pair" },
    cancel,
    element("button", { value: "yes", className: "primary" }, action),
  );
  const form = element(
    "form",
    { method: "dialog" },
    element("h3", {}, title),
    element("p", {}, text),
    ...fields,
    buttons,
  );
  const dialog = element("dialog", { className: "question", ariaLabel: title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

on("camera", () => document.querySelector("dialog.question")?.close());
