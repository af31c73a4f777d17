// A camera's zones: their list, their outlines on the picture, and the tools that draw them as ranges of angles.

import { get } from "../core/api.js";
import { adjust, newDeadline } from "../core/commands.js";
import { element, ignoreDoubleClicks, show, syncList } from "../core/dom.js";
import { confirm, offerUndo, toast } from "../core/feedback.js";
import { degrees } from "../core/format.js";
import { addPanel } from "../core/panels.js";
import { cameraConfig, hasHead, state } from "../core/state.js";
import { stage, toolButton, useTool } from "../live/video.js";
import { ZONE_COLOURS, drawZones } from "../picture/drawing.js";
import { Pinhole } from "../picture/pinhole.js";

const HELP = {
  usable:
    "Zones stay fixed to the room as the camera turns. People in an exclusion zone, such as on a poster, are " +
    "ignored. If there are start zones, following starts only in one.",
  unusable: "Zones that stay fixed to the room need a head that reports where it points.",
};
const NAMES = { start: "Start", exclude: "Exclusion", count: "Count" };
const TONES = { start: "busy", exclude: "bad", count: "wary" };
const UNCHANGED = { drawn: [], disabled: [] };

const shapeOf = ({ kind, pan, tilt, polygon }) =>
  [kind, pan, tilt, polygon].map((part) => String(part ?? "")).join(" ");
const same = (one, other) => one.name === other.name && shapeOf(one) === shapeOf(other);
const changesOf = (status, camera) => status.zones[camera] ?? UNCHANGED;

let lastEdit = Promise.resolve();

/**
 * `edit` is given the daemon's present `{ drawn, disabled }` and the zones that act, and returns what changes.
 * Edits go one at a time, so that neither our last one nor another operator's is lost.
 */
export function changeZones(edit, camera = state.camera) {
  const deadline = newDeadline();
  const carryOut = async () => {
    const status = await get("status");
    const changes = changesOf(status, camera);
    const edited = { ...changes, ...edit(changes, status.config.cameras[camera].zones) };
    return adjust(`cameras.${camera}.zones`, edited, deadline);
  };
  return (lastEdit = lastEdit.then(carryOut).catch((error) => toast(`the zones were not changed: ${error.message}`)));
}

/** Adds a zone under the next free name. `shape` has its `pan` and `tilt`, or its `polygon`. */
export const addZone = (kind, shape) =>
  changeZones(({ drawn, disabled }, acting) => {
    let number = 1;
    while ([...acting, ...disabled].some(({ name }) => name === `${NAMES[kind]} ${number}`)) number++;
    return { drawn: [...drawn, { name: `${NAMES[kind]} ${number}`, kind, ...shape }] };
  });

/** A drawn zone is known by its shape, since its name may just have changed. */
const replaced = (zones, zone, ...by) => zones.flatMap((other) => (shapeOf(other) === shapeOf(zone) ? by : [other]));

async function remove(zone, camera) {
  if (!(await changeZones(({ drawn }) => ({ drawn: replaced(drawn, zone) }), camera))) return;
  offerUndo(`Deleted the zone “${zone.name}”.`, () =>
    changeZones(({ drawn }) => ({ drawn: [...replaced(drawn, zone), zone] }), camera),
  );
}

async function reset() {
  const { camera } = state;
  const before = changesOf(state.status, camera);
  const text = `This deletes every zone drawn for ${camera} (${before.drawn.length}), and enables all of the config's.`;
  if (!(await confirm({ title: "Back to the config's zones?", text, action: "Delete them" }))) return;
  if (await adjust(`cameras.${camera}.zones`, null))
    offerUndo("The config's zones are back.", () => changeZones(() => before, camera));
}

function createRow({ zone, drawn, camera }) {
  const input = element("input", { maxLength: 80, ariaLabel: `Name of the ${zone.kind} zone`, readOnly: !drawn });
  const button = element("button", { className: "quiet" });
  const row = element(
    "li",
    { dataset: { tone: TONES[zone.kind] } },
    input,
    button,
    element("span", { className: "faint" }),
  );
  input.oninput = () => (row.edited = true);
  input.onkeydown = ({ key }) => {
    if (key !== "Escape") return;
    [input.value, row.edited] = [row.item.zone.name, false];
    button.focus();
  };
  input.onchange = async () => {
    const [typed, name] = [input.value, input.value.trim() || row.item.zone.name];
    await changeZones(({ drawn }) => ({ drawn: replaced(drawn, zone, { ...row.item.zone, name }) }), camera);
    if (input.value === typed) [input.value, row.edited] = [row.item.zone.name, false];
  };
  button.onclick = () => {
    const { zone, enabled } = row.item;
    if (drawn) return remove(zone, camera);
    changeZones(
      ({ disabled }) => ({ disabled: [...disabled.filter((other) => !same(zone, other)), ...(enabled ? [zone] : [])] }),
      camera,
    );
  };
  return row;
}

function showRow(row, item) {
  const { zone, drawn, enabled } = (row.item = item);
  const [input, button, words] = row.children;
  const range = (axis) => zone[axis] && `${axis} ${zone[axis].map(degrees).join(" to ")}`;
  const extent = zone.polygon?.length
    ? `${zone.polygon.length} corners`
    : ["pan", "tilt"].map(range).filter(Boolean).join(", ");
  if (!row.edited && input.value !== zone.name) input.value = zone.name;
  input.disabled = !enabled;
  show(button, drawn ? "Delete" : enabled ? "Disable" : "Enable");
  button.ariaLabel = `${button.textContent} ${zone.name}`;
  show(words, `${drawn ? "Drawn" : `From the config${enabled ? "" : ", disabled"}`}: ${extent}`);
}

function listedZones() {
  const { camera } = state;
  const { drawn, disabled } = changesOf(state.status, camera);
  const ofConfig = cameraConfig().zones.filter((zone) => !drawn.some((other) => same(zone, other)));
  return [
    ...ofConfig.map((zone) => ({ zone, camera, drawn: false, enabled: true })),
    ...disabled.map((zone) => ({ zone, camera, drawn: false, enabled: false })),
    ...drawn.map((zone) => ({ zone, camera, drawn: true, enabled: true })),
  ];
}

function drawButton(kind, title) {
  function onBox(box, overlay) {
    useTool(null);
    const pinhole = Pinhole.of(overlay);
    return pinhole ? addZone(kind, pinhole.ranges(box)) : toast(HELP.unusable);
  }
  return toolButton(
    { hint: "Drag over the picture to draw the zone", colour: ZONE_COLOURS[kind], onBox },
    { value: kind },
    title,
  );
}

export function mount() {
  const help = element("p", { className: "faint", id: "zones-help" });
  const list = element("ul", { id: "zone-list", ariaLabel: "Zones" });
  const tools = element(
    "div",
    { className: "pair", id: "zone-tools" },
    drawButton("start", "Draw start"),
    drawButton("exclude", "Draw exclusion"),
  );
  const back = element(
    "button",
    { className: "quiet", id: "zones-reset", onclick: reset },
    "Back to the config's zones",
  );
  const key = ({ zone, drawn, camera }) => `${camera} ${drawn || zone.name} ${shapeOf(zone)}`;
  function update() {
    tools.hidden = !hasHead() || state.overlay?.pose?.measured === false;
    show(help, tools.hidden ? HELP.unusable : HELP.usable);
    back.hidden = !state.status.zones[state.camera];
    syncList(list, listedZones(), { key, create: createRow, update: showRow });
  }
  ignoreDoubleClicks(list);
  stage.layers.push((context, transform, overlay) =>
    drawZones(context, transform, overlay, cameraConfig()?.zones ?? []),
  );
  addPanel({
    name: "zones",
    title: "Zones",
    node: element("div", {}, tools, list, back, help),
    update,
    leave: () => useTool(null),
  });
}
