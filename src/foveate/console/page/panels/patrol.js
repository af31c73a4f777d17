// The chosen head's patrol: its shots and their order, the time at each, and the hours of patrol and following.

import { isFixed } from "../core/cameras.js";
import { command } from "../core/commands.js";
import { element, ignoreDoubleClicks, onChange, show, syncList } from "../core/dom.js";
import { offerUndo } from "../core/feedback.js";
import { checkbox, editControl, textField } from "../core/field.js";
import { boxZone } from "../core/format.js";
import { addPanel } from "../core/panels.js";
import { cameraConfig, on, state } from "../core/state.js";
import { knownShots, sameName, stopsOf } from "./shots.js";

const SECONDS = { type: "number", min: 1, max: 86400, step: "any" };
const SETTINGS = ["patrol", "patrol_enabled", "dwell_s", "patrol_hours", "follow_hours"];

const set = (key, value) => editControl(state.camera, key, () => value);
const editStops = (camera, edit) => editControl(camera, "patrol", (patrol) => edit(stopsOf(patrol)));

/** A tour may come to one shot twice. */
const keysOf = (stops) => stops.map(({ shot }, index) => `${stops.slice(0, index).filter((stop) => stop.shot === shot).length} ${shot}`);

/** `edit` is given the stops as they are by then, and the place of that stop among them. */
const editStop = ({ camera, key }, edit) =>
  editStops(camera, (stops) => (keysOf(stops).includes(key) ? edit(stops, keysOf(stops).indexOf(key)) : stops));

const move = (item, by) => editStop(item, (stops, at) => (stops[at + by] ? stops.with(at, stops[at + by]).with(at + by, stops[at]) : stops));

async function remove(item) {
  if (!(await editStop(item, (stops, at) => stops.toSpliced(at, 1)))) return;
  offerUndo(`Took “${item.stop.shot}” out of the patrol.`, () => editStops(item.camera, (stops) => stops.toSpliced(item.index, 0, item.stop)));
}

function createRow() {
  const button = (sign, act) => element("button", { className: "quiet sign", onclick: () => act(row.item) }, sign);
  const setDwell = (text) => editStop(row.item, (stops, at) => stops.with(at, { ...stops[at], dwell_s: text ? Number(text) : null }));
  const row = element(
    "li",
    {},
    element("span", { className: "name" }),
    textField(SECONDS, setDwell),
    button("↑", (item) => move(item, -1)),
    button("↓", (item) => move(item, 1)),
    button("×", remove),
  );
  return row;
}

function showRow(row, item) {
  const { stop, index, isLast, isMissing, isPresent } = (row.item = item);
  const [name, dwell, up, down, out] = row.children;
  show(name, `${stop.shot}${isMissing ? " (no such shot: skipped)" : ""}`);
  row.dataset.tone = isMissing ? "bad" : isPresent ? "good" : "plain";
  dwell.showValue(stop.dwell_s);
  dwell.placeholder = `${cameraConfig().control.dwell_s} s`;
  const labels = [`Seconds at ${stop.shot}`, `Move ${stop.shot} earlier`, `Move ${stop.shot} later`, `Take ${stop.shot} out of the patrol`];
  [dwell, up, down, out].forEach((node, at) => (node.ariaLabel = node.title = labels[at]));
  [up.ariaDisabled, down.ariaDisabled] = [index === 0, isLast]; // A disabled button would lose the focus.
}

function listedStops(shots) {
  const { camera } = state;
  const stops = stopsOf(cameraConfig().control.patrol);
  const present = state.status.heads[camera]?.shot ?? "";
  return keysOf(stops).map((key, index) => ({
    camera,
    key,
    index,
    stop: stops[index],
    isLast: index === stops.length - 1,
    isMissing: shots?.every(({ name }) => !sameName(name, stops[index].shot)),
    isPresent: sameName(present, stops[index].shot),
  }));
}

const adjusted = () => Object.entries(state.status.overrides).filter(([name]) => SETTINGS.some((key) => name === `cameras.${state.camera}.control.${key}`));

async function reset() {
  const before = Object.fromEntries(adjusted());
  if (!(await command("adjust", { settings: Object.fromEntries(Object.keys(before).map((name) => [name, null])) }))) return;
  offerUndo("The config's patrol and hours are back.", () => command("adjust", { settings: before }));
}

export function mount() {
  const heading = element("h2");
  const enabled = checkbox({ id: "patrol-on" }, "Patrol while there is nobody to follow", (checked) => set("patrol_enabled", checked));
  const list = element("ol", { id: "patrol-stops", className: "rows", ariaLabel: "The patrol's shots, in order" });
  const choice = element("select", { id: "patrol-choice", ariaLabel: "Shot to add" });
  const add = element("button", { id: "patrol-add", ariaLabel: "Add to the patrol" }, "Add");
  const adding = element("div", { className: "entry" }, choice, add);
  const hours = (key) => textField({ id: key, placeholder: "always", spellcheck: false }, (text) => set(key, text || "always"));
  const fields = {
    dwell_s: textField({ id: "dwell_s", required: true, ...SECONDS }, (text) => set("dwell_s", Number(text))),
    patrol_hours: hours("patrol_hours"),
    follow_hours: hours("follow_hours"),
  };
  const help = element("p", { className: "faint" });
  const back = element("button", { className: "quiet", id: "patrol-reset", onclick: reset }, "Back to the config's patrol and hours");
  const offer = onChange((names) => choice.replaceChildren(...names.map((name) => new Option(name, name, false, name === choice.value))));

  add.onclick = async () => {
    const [shot, at] = [choice.value, choice.selectedIndex];
    if (await editStops(state.camera, (stops) => [...stops, { shot }])) choice.selectedIndex = (at + 1) % choice.length;
  };
  function update() {
    const [{ control }, shots] = [cameraConfig(), knownShots()];
    show(heading, `This camera: ${state.camera}`);
    enabled.showValue(control.patrol_enabled);
    list.dataset.empty = shots?.length === 0 ? "Store some shots first, under Shots." : "The patrol has no shots yet.";
    syncList(list, listedStops(shots), { key: ({ camera, key }) => `${camera} ${key}`, create: createRow, update: showRow });
    offer(shots?.map(({ name }) => name) ?? []);
    adding.hidden = !shots?.length;
    for (const [key, field] of Object.entries(fields)) field.showValue(control[key]);
    show(help, `Hours are the machine's (${boxZone()}), such as “mon-fri 18:00-07:00; sat-sun”.`);
    back.hidden = !adjusted().length;
  }
  const labelled = (words, input, className = "field") => element("label", { className }, words, input);
  const node = element(
    "div",
    { className: "settings" },
    heading,
    enabled,
    list,
    adding,
    labelled("Usual seconds at a shot", fields.dwell_s, "spread"),
    labelled("Patrol hours", fields.patrol_hours),
    labelled("Following hours", fields.follow_hours),
    help,
    back,
  );
  ignoreDoubleClicks(node);
  on("camera", () => Object.values(fields).forEach((field) => field.revert()));
  addPanel({ name: "patrol", title: "Patrol", node, update, applies: () => !isFixed(state.camera) });
}
