// A control for one setting. It shows the value in force, and another only while that is being sent.

import { adjust } from "./commands.js";
import { element, show } from "./dom.js";
import { cameraNames, state } from "./state.js";

const valueAt = (name) => name.split(".").reduce((table, key) => table?.[key], state.status.config) ?? null;

/**
 * `name` gives the dotted name. With `options`, pairs of a value and its words, it is a list; an option whose
 * value is null unsets the setting. Otherwise it is a slider from 0 to 1, and `automatic` gives the value that
 * acts while it is unset. `help` gives a line about the value in force. Returns `{ node, update }`.
 */
export function settingControl({ id, label, name, options, automatic, help = () => "" }) {
  const input = options
    ? element("select", { id }, ...options.map(([value, words]) => new Option(words, value ?? "")))
    : element("input", { id, type: "range", min: 0, max: 1, step: 0.01 });
  const output = element("span", { className: "faint value" });
  const reset = element(
    "button",
    { className: "quiet", ariaLabel: `Reset: ${label}`, title: "Back to the config's value" },
    "Reset",
  );
  const note = element("p", { className: "faint" });
  const title = element("div", { className: "spread" }, element("label", { htmlFor: id }, label), output, reset);
  let dragging = false;
  let sending = 0;

  function update() {
    const value = valueAt(name());
    const adjusted = name() in state.status.overrides;
    if (!adjusted && document.activeElement === reset) input.focus();
    reset.hidden = !adjusted;
    if ((dragging || sending) && !state.outage) return;
    const acting = value ?? automatic?.() ?? null;
    if (input.value !== String(acting ?? "")) input.value = acting ?? "";
    show(note, help(value));
    if (options) {
      // An adjustment cannot take away what the config sets.
      const unset = [...input.options].find((option) => !option.value);
      if (unset) unset.disabled = value !== null && !adjusted;
      return;
    }
    input.hidden = acting === null;
    input.classList.toggle("unset", value === null);
    show(output, [acting?.toFixed(2), value === null && "automatic"].filter(Boolean).join(", "));
  }

  async function send(value) {
    dragging = false;
    input.ariaBusy = Boolean(++sending);
    await adjust(name(), value);
    input.ariaBusy = Boolean(--sending);
    if (state.camera) update();
  }

  input.oninput = () => {
    dragging = true;
    if (!options) show(output, input.valueAsNumber.toFixed(2));
  };
  input.onchange = () => send(options ? input.value || null : input.valueAsNumber);
  input.onblur = input.onpointerup = input.onpointercancel = () => (dragging = false);
  reset.onclick = () => send(null);
  return { node: element("div", { className: "setting" }, title, input, note), update };
}

/** Controls under a heading that says what they act on: the chosen camera, or the `wholeBox`. */
export function settingGroup(controls, { wholeBox = false } = {}) {
  const heading = element("h2");
  function update() {
    const count = cameraNames().length;
    show(
      heading,
      wholeBox ? `The whole machine${count > 1 ? `: all ${count} cameras` : ""}` : `This camera: ${state.camera}`,
    );
    for (const control of controls) control.update();
  }
  return { node: element("div", { className: "settings" }, heading, ...controls.map(({ node }) => node)), update };
}
