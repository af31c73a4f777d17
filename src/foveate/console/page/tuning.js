// Settings that can be changed while the daemon runs.

import { byId, element, show } from "./dom.js";

const SETTINGS = [
  { table: "tracking", key: "method", label: "Method" },
  { table: "tracking", key: "failure_threshold", label: "Failure threshold", help: "A track is lost below this score." },
  { table: "tracking", key: "choose", label: "Who becomes the target" },
  { table: "detection", key: "detector", label: "Detector" },
  { table: "detection", key: "threshold", label: "Detection threshold", help: "The least score of a new face. It holds for every camera." },
];

export class Tuning {
  #camera;
  #rows;

  constructor(choices, adjust) {
    this.choices = choices;
    this.#rows = SETTINGS.map((setting) => this.#row(setting, adjust));
    const note = element("p", { className: "faint" }, "Changes act at once, and outlast a restart.");
    byId("tuning").replaceChildren(...this.#rows.map(({ node }) => node), note);
  }

  show(status, camera) {
    this.#camera = camera;
    for (const row of this.#rows) {
      const { table, key, input, output, reset, help } = row;
      const value = (table === "tracking" ? status.config.cameras[camera] : status.config)[table][key];
      reset.hidden = !(this.#name(row) in status.overrides);
      if (row.editing) continue;
      const shown = String(value ?? 0.5);
      if (input.value !== shown) input.value = shown;
      input.classList.toggle("unset", value === null);
      if (input.type === "range") show(output, value?.toFixed(2) ?? "automatic");
      else show(help, this.choices[key][value] ?? "");
    }
  }

  #name = ({ table, key }) => `${table === "tracking" ? `cameras.${this.#camera}.` : ""}${table}.${key}`;

  #row(setting, adjust) {
    const choices = this.choices[setting.key];
    const id = `set-${setting.key}`;
    const names = choices && (Array.isArray(choices) ? choices : Object.keys(choices));
    const input = names
      ? element("select", { id }, ...names.map((name) => new Option(name)))
      : element("input", { id, type: "range", min: 0, max: 1, step: 0.01 });
    const output = element("output");
    const reset = element("button", { className: "quiet", title: "Back to the config's value" }, "Reset");
    const help = element("p", { className: "faint" }, setting.help ?? "");
    const title = element("div", { className: "spread" }, element("label", { htmlFor: id }, setting.label), output, reset);
    const row = { ...setting, input, output, reset, help, node: element("div", {}, title, input, help) };
    input.oninput = () => {
      row.editing = true;
      input.classList.remove("unset");
      if (!names) show(output, input.valueAsNumber.toFixed(2));
    };
    input.onchange = async () => {
      await adjust(this.#name(row), names ? input.value : input.valueAsNumber);
      row.editing = false;
    };
    input.onblur = () => (row.editing = false);
    reset.onclick = () => adjust(this.#name(row), null);
    return row;
  }
}
