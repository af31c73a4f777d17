// Polygon zones on a camera that does not turn: drawing one, and moving its corners. zones.js lists them.

import { isFixed } from "../core/cameras.js";
import { addStyles, byId, element, show } from "../core/dom.js";
import { offerUndo, toast } from "../core/feedback.js";
import { on, state } from "../core/state.js";
import { stage, useTool } from "../live/video.js";
import { ZONE_COLOURS } from "../picture/drawing.js";
import { MIN_CORNERS, PolygonEditor } from "../picture/polygon.js";
import { addZone, changeZones } from "./zones.js";

const KINDS = { count: "Count", start: "Start", exclude: "Exclusion" };
const HELP = {
  idle: "A count zone reports who enters it, by their feet, so draw it on the floor. Following starts only in a start zone, and people in an exclusion zone are ignored: both go by the head.",
  drawing: "Mark each corner on the picture. Mark the last one twice, or press Save.",
  editing: "Drag a corner, or Tab to it and use the arrows; Enter saves. A click on the picture adds a corner.",
};

const save = element("button", { id: "polygon-save", className: "primary", onclick: () => editor.finish() }, "Save");
const erase = element("button", { id: "polygon-erase", onclick: () => editor.removeChosen() }, "Remove corner");
const cancel = element("button", { id: "polygon-cancel", onclick: () => useTool(null) }, "Cancel");
const actions = element("div", { className: "choices" }, cancel, erase, save);
const kinds = element("div", { className: "choices", role: "group", ariaLabel: "Draw a polygon" });
const heading = element("h2");
const help = element("p", { className: "faint" });
let editor = null;

function showState() {
  [kinds.hidden, actions.hidden] = [Boolean(editor), !editor];
  show(heading, editor?.title ?? "Draw a polygon");
  show(help, HELP[editor ? (editor.isNew ? "drawing" : "editing") : "idle"]);
  save.disabled = !(editor?.corners.length >= MIN_CORNERS);
  erase.disabled = !editor?.mayRemove;
}

/** If the daemon refuses the polygon, the editor stays, so that it can be mended. */
function edit({ title, kind, polygon = [], store }, opener) {
  let storing = false;
  async function onFinish(corners) {
    if (corners.length < MIN_CORNERS) return toast(`a zone needs ${MIN_CORNERS} corners.`);
    if (storing) return;
    storing = true;
    if ((await store(corners)) && editor === made) useTool(null);
    storing = false;
  }
  function onClose() {
    const hadFocus = document.activeElement.matches("body, #picture, #polygon-tools button");
    editor = null;
    showState();
    if (hadFocus) (opener.isConnected ? opener : kinds.firstChild).focus({ preventScroll: true });
  }
  const made = new PolygonEditor(stage, { title, polygon, colour: ZONE_COLOURS[kind], onChange: showState, onFinish, onClose });
  useTool(made);
  editor = made;
  made.open();
}

const isSame = (one, other) => one.kind === other.kind && String(one.polygon) === String(other.polygon);
const without = (zones, zone) => zones.filter((other) => !isSame(other, zone));

/** The config is never rewritten, so a zone of the config is disabled and a drawn one takes its place. */
async function reshape({ zone, drawn: wasDrawn, camera }, polygon) {
  const moved = { ...zone, polygon };
  if (isSame(zone, moved)) return true;
  const swap = (zones, from, to) => (zones.some((other) => isSame(other, from)) ? zones.map((other) => (isSame(other, from) ? { ...other, polygon: to.polygon } : other)) : [...zones, to]);
  const [apply, undo] = wasDrawn
    ? [({ drawn }) => ({ drawn: swap(drawn, zone, moved) }), ({ drawn }) => ({ drawn: swap(drawn, moved, zone) })]
    : [
        ({ drawn, disabled }) => ({ drawn: [...drawn, moved], disabled: [...disabled, zone] }),
        ({ drawn, disabled }) => ({ drawn: without(drawn, moved), disabled: without(disabled, zone) }),
      ];
  const answer = await changeZones(apply, camera);
  if (answer) offerUndo(`Changed the corners of “${zone.name}”.`, () => changeZones(undo, camera));
  return answer;
}

function addCornerButtons() {
  for (const row of byId("zone-list").children) {
    if (!row.item.zone.polygon?.length) continue;
    const button = row.querySelector(".corners") ?? row.appendChild(element("button", { className: "quiet corners" }, "Corners"));
    button.ariaLabel = `Corners of ${row.item.zone.name}`;
    button.onclick = () => {
      const { item } = row;
      edit({ ...item.zone, title: `Corners of ${item.zone.name}`, store: (corners) => reshape(item, corners) }, button);
    };
  }
}

export function mount() {
  for (const [kind, name] of Object.entries(KINDS)) {
    const button = element("button", { value: kind, ariaLabel: `Draw a polygon: ${name}`, dataset: { kind } }, name);
    button.onclick = () => edit({ kind, title: `New ${name.toLowerCase()} zone`, store: (polygon) => addZone(kind, { polygon }) }, button);
    kinds.append(button);
  }
  const tools = element("div", { id: "polygon-tools", className: "settings", hidden: true }, heading, kinds, actions, help);
  byId("zones").prepend(tools);
  addStyles(import.meta.resolve("../styles/polygons.css"));
  new MutationObserver(addCornerButtons).observe(byId("zone-list"), { childList: true });
  on("status", () => {
    tools.hidden = !isFixed(state.camera);
    addCornerButtons();
  });
  showState();
}
