// Whom a key press is for: a field, the control that has the focus, or the camera.

import { undoLast } from "./feedback.js";
import { state } from "./state.js";

const TEXT_FIELDS = "textarea, input:not([type=range], [type=number], [type=checkbox], [type=radio])";
const OWN_KEYS = "input, select, [data-own-keys]";
const TYPING_PAUSE_MS = 1000;

const shortcuts = [];
let typedAt = -Infinity;
let byPointer = false;

const isModified = (event) => event.ctrlKey || event.metaKey || event.altKey;
const isInText = (event) => Boolean(event.target.closest?.(TEXT_FIELDS));

/** Also true while typing goes on after its field has gone, as when another operator deletes that row. */
function isTyping(event) {
  const goesOn = event.target === document.body && event.timeStamp < typedAt + TYPING_PAUSE_MS;
  return isInText(event) || goesOn || Boolean(event.target.closest?.("[type=number]"));
}

/** A list or slider keeps its keys if Tab led to it. One that was only clicked leaves them to the camera. */
export function isForCamera(event) {
  if (event.defaultPrevented || isModified(event) || isTyping(event)) return false;
  if (state.screen !== "live" || document.querySelector("dialog[open]")) return false;
  return byPointer || !event.target.closest?.(OWN_KEYS);
}

/** `keys` lists the signs that call `act`. With `anywhere`, only a text field keeps them from it. */
export const addShortcut = (keys, act, { anywhere = false } = {}) => shortcuts.push({ keys: [...keys], act, anywhere });

/** Esc ends whatever is armed or half done. */
export const onEscape = (cancel) => addEventListener("keydown", ({ key }) => key === "Escape" && cancel());

addEventListener("pointerdown", () => ([byPointer, typedAt] = [true, -Infinity]), true);
addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (key === "tab") byPointer = false;
  if (isTyping(event)) typedAt = key === "escape" ? -Infinity : event.timeStamp;
  if (event.repeat || isInText(event)) return;
  if (key === "z" && (event.ctrlKey || event.metaKey)) return undoLast();
  const shortcut = shortcuts.find(({ keys }) => keys.includes(key));
  if (!shortcut || !(shortcut.anywhere ? !isModified(event) : isForCamera(event))) return;
  event.preventDefault();
  shortcut.act(key);
});
