// Home, and the head's own numbered presets.

import { ask } from "../core/commands.js";
import { byId, element, onPress } from "../core/dom.js";
import { confirm, toast } from "../core/feedback.js";
import { addShortcut } from "../core/keys.js";
import { hasHead, state } from "../core/state.js";

const recall = (number) => hasHead() && ask("preset", { number: Number(number) });

async function store() {
  const { camera } = state;
  const input = element("input", { id: "store-number", type: "number", min: 0, max: 255, required: true });
  const agreed = await confirm({
    title: `Store a preset of ${camera}`,
    text: "The present pose replaces whatever the head keeps under that number.",
    action: "Store",
    fields: [element("label", { className: "spread" }, "Preset number", input)],
  });
  const number = input.valueAsNumber;
  if (agreed && (await ask("preset", { number, store: true }, camera)))
    toast(`This pose is now preset ${number}.`, "good");
}

export function mount() {
  byId("store").onclick = store;
  byId("home").onclick = () => ask("home");
  byId("presets").onsubmit = (event) => {
    event.preventDefault();
    recall(byId("preset").value);
  };
  onPress(byId("preset-keys"), recall);
  addShortcut("0123456789", recall);
  addShortcut("h", () => hasHead() && ask("home"));
}
