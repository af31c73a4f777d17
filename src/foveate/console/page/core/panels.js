// The tabs beside the picture. One panel is on show at a time.

import { byId, element, onPress, press } from "./dom.js";
import { on, state } from "./state.js";

const panels = new Map();
let chosen = localStorage.getItem("panel");
let shown = null;

/**
 * Adds a tab that shows `node`, and has `name` as its value and as the node's id.
 * `update` is called with each status while it is on show, and `leave` when it no longer is.
 * `applies` tells whether the chosen camera has a use for it.
 */
export function addPanel({ name, title, node, update, leave, applies = () => true }) {
  const tab = element("button", { value: name }, title);
  Object.assign(node, { id: name, hidden: true }).classList.add("panel");
  panels.set(name, { tab, node, update, leave, applies });
  byId("tabs").append(tab);
  byId("panels").append(node);
}

function showPanels() {
  const usable = [...panels.keys()].filter((name) => panels.get(name).applies());
  const name = usable.includes(chosen) ? chosen : usable[0];
  if (name !== shown) panels.get(shown)?.leave?.();
  shown = name;
  for (const [other, { tab, node }] of panels) {
    tab.hidden = !usable.includes(other);
    node.hidden = other !== name;
  }
  press(byId("tabs"), name);
  panels.get(name)?.update?.();
}

on("status", showPanels);
onPress(byId("tabs"), (name) => {
  localStorage.setItem("panel", (chosen = name));
  if (state.camera) showPanels();
});
