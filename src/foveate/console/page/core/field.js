// Text fields, checkboxes and lists whose value is the daemon's. Each shows the value in force.

import { adjust, newDeadline } from "./commands.js";
import { addStyles, element } from "./dom.js";
import { state } from "./state.js";

addStyles(import.meta.resolve("../styles/forms.css"));

/**
 * An input that calls `send(text)` on Enter or when it is left, and drops what was typed on Esc.
 * Call its `showValue` with each value in force: that never disturbs typing.
 */
export function textField(properties, send) {
  const input = element("input", { autocomplete: "off", ...properties });
  let [inForce, edited] = ["", false];
  const revert = () => ([input.value, edited] = [inForce, false]);
  input.oninput = () => (edited = true);
  input.onblur = () => input.value === inForce && revert();
  input.addEventListener("keydown", ({ key }) => key === "Escape" && revert());
  input.onchange = async () => {
    const typed = input.value;
    if (!edited || !input.reportValidity()) return;
    if (typed !== inForce) await send(typed.trim());
    if (input.value === typed) revert();
  };
  input.showValue = (value) => {
    inForce = String(value ?? "");
    if (!edited && input.value !== inForce) revert();
  };
  return Object.assign(input, { revert });
}

/** A labelled checkbox that calls `send(checked)`, and changes only when its `showValue` is called. */
export function checkbox(properties, words, send) {
  const input = element("input", { type: "checkbox", ...properties });
  input.onclick = (event) => {
    event.preventDefault();
    send(input.checked);
  };
  const label = element("label", { className: "check" }, input, element("span", {}, words));
  return Object.assign(label, { showValue: (checked) => (input.checked = checked) });
}

let lastEdit = Promise.resolve();

/** Sets one of a camera's `control` settings to `edit(its value)`. Edits go one at a time, so none is lost. */
export function editControl(camera, key, edit) {
  const deadline = newDeadline();
  const send = () => adjust(`cameras.${camera}.control.${key}`, edit(state.status.config.cameras[camera].control[key]), deadline);
  return (lastEdit = lastEdit.then(send).catch(reportError));
}
