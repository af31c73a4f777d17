// The chosen head's named shots: store, recall, rename and delete.

import { get } from "../core/api.js";
import { configOf, isFixed } from "../core/cameras.js";
import { ask } from "../core/commands.js";
import { capitalised, element, show, syncList } from "../core/dom.js";
import { confirm, toast } from "../core/feedback.js";
import { editControl, textField } from "../core/field.js";
import { degrees } from "../core/format.js";
import { addPanel } from "../core/panels.js";
import { on, state } from "../core/state.js";

const REFRESH_MS = 3000;
const MAX_NAME = 64;

const list = element("ul", { id: "shot-list", className: "rows", ariaLabel: "Shots" });
const problem = element("p", { className: "problem", role: "status" });
const heading = element("h2");
let shots = null;
let nextAt = 0;
let changes = 0;

/** Names match as they do in the daemon: in any letter case, however their accents and spaces were typed. */
const nameKey = (name) => name.toUpperCase().normalize().split(/\s+/).join(" ").trim();
export const sameName = (one, other) => nameKey(one) === nameKey(other);

/** The patrol's stops, each as `{ shot, dwell_s }`. The setting also allows a bare name. */
export const stopsOf = (patrol) => patrol.map((stop) => (typeof stop === "string" ? { shot: stop, dwell_s: null } : stop));

const isToured = (name, camera) => stopsOf(configOf(camera).control.patrol).some(({ shot }) => sameName(shot, name));

async function fetchShots() {
  const number = ++changes;
  nextAt = Infinity;
  const answer = await get(`cameras/${state.camera}/shots`).catch((error) => ({ error }));
  if (number !== changes) return;
  nextAt = performance.now() + REFRESH_MS;
  shots = answer.result?.shots ?? shots;
  show(problem, capitalised(answer.error?.message ?? ""));
  showShots();
}

/** The chosen camera's shots, or null until they are known. They are fetched only while someone asks. */
export function knownShots() {
  if (performance.now() >= nextAt && !state.outage) fetchShots();
  return shots;
}

/** Drops any answer that is on its way. */
function setShots(known) {
  changes++;
  [shots, nextAt] = [known, known ? performance.now() + REFRESH_MS : 0];
  showShots();
}

async function change(verb, body, camera) {
  const answer = await ask(`shots/${verb}`, body, camera);
  if (answer && camera === state.camera) setShots(answer.result.shots);
  return answer;
}

async function store(name, preset) {
  const { camera } = state;
  const old = shots?.find((shot) => sameName(shot.name, name));
  const what = preset === undefined ? "the head's present pan, tilt and zoom" : `the head's preset ${preset}`;
  if (old && !(await confirm({ title: `Replace “${old.name}”?`, text: `The name will stand for ${what}.`, action: "Replace" }))) return false;
  const answer = await change("store", { name, preset, replace: Boolean(old) }, camera);
  if (answer) toast(`Stored the shot “${name}”.`, "good");
  return answer;
}

/** The patrol follows the new name, or it would skip the shot. */
async function rename(name, to, camera) {
  if (!to || !(await change("rename", { name, to }, camera)) || !isToured(name, camera)) return;
  await editControl(camera, "patrol", (patrol) => stopsOf(patrol).map((stop) => (sameName(stop.shot, name) ? { ...stop, shot: to } : stop)));
}

async function remove(name, camera) {
  const text = `This cannot be undone.${isToured(name, camera) ? " The shot also leaves the patrol." : ""}`;
  if (!(await confirm({ title: `Delete “${name}”?`, text, action: "Delete" }))) return;
  if (!(await change("delete", { name }, camera)) || !isToured(name, camera)) return;
  await editControl(camera, "patrol", (patrol) => stopsOf(patrol).filter(({ shot }) => !sameName(shot, name)));
}

const placeOf = ({ pan, tilt, zoom, preset }) =>
  pan === null ? `Preset ${preset}` : `Pan ${degrees(pan)}, tilt ${degrees(tilt)}${zoom ? `, ${zoom.toFixed(1)}×` : ""}`;

function createRow() {
  const { camera } = state;
  const row = element(
    "li",
    {},
    textField({ maxLength: MAX_NAME, className: "name" }, (to) => rename(row.shot.name, to, camera)),
    element("button", { onclick: () => ask("recall", { name: row.shot.name }, camera) }, "Go"),
    element("span", { className: "faint" }),
    element("button", { className: "quiet", onclick: () => remove(row.shot.name, camera) }, "Delete"),
  );
  return row;
}

function showRow(row, shot) {
  const [input, go, place, erase] = row.children;
  row.shot = shot;
  input.showValue(shot.name);
  [input.ariaLabel, go.ariaLabel, erase.ariaLabel] = ["Name of the shot", "Go to", "Delete"].map((words) => `${words} ${shot.name}`);
  show(place, placeOf(shot));
}

function showShots() {
  // A shot is known by its pose, so that its row keeps the focus when it is renamed.
  const key = ({ pan, tilt, zoom, preset }) => `${pan} ${tilt} ${zoom} ${preset}`;
  list.dataset.empty = shots ? "None yet. Steer to a view, and give it a name." : "Not known yet";
  syncList(list, shots ?? [], { key, create: createRow, update: showRow });
}

export function mount() {
  const name = element("input", { id: "shot-name", required: true, maxLength: MAX_NAME, pattern: ".*\\S.*", autocomplete: "off", placeholder: "Name this view", ariaLabel: "Name of the new shot" });
  const preset = element("input", { id: "shot-preset", type: "number", min: 0, max: 255 });
  const instead = element("details", {}, element("summary", {}, "Name one of the head's presets instead"), element("label", { className: "spread" }, "Preset number", preset));
  const form = element("form", { className: "entry" }, name, element("button", { className: "primary" }, "Store"), instead);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await store(name.value.trim(), instead.open && preset.value ? preset.valueAsNumber : undefined)) form.reset();
  };
  instead.ontoggle = () => (preset.required = instead.open);
  function update() {
    show(heading, `This camera: ${state.camera}`);
    knownShots();
  }
  on("camera", () => (setShots(null), form.reset(), show(problem, "")));
  addPanel({ name: "shots", title: "Shots", node: element("div", { className: "settings" }, heading, form, problem, list), update, applies: () => !isFixed(state.camera) });
}
