// The pairing screen, at `#HEAD/pairing/FIXED`: the same spots of the floor are marked in both cameras' pictures.

import { call } from "../core/api.js";
import { fixedCameras, headCameras } from "../core/cameras.js";
import { ask, newDeadline } from "../core/commands.js";
import { addStyles, byId, capitalised, element, ignoreDoubleClicks, onChange, show, syncList } from "../core/dom.js";
import { confirm, offerUndo, toast } from "../core/feedback.js";
import { addScreen, addressOf } from "../core/screens.js";
import { on, state } from "../core/state.js";
import { Pinhole } from "../picture/pinhole.js";
import { cueControls } from "./cues.js";
import { PairingPicture } from "./pairing-picture.js";

const [MIN_SPOTS, MAX_SPOTS] = [6, 30];
const TURN_SHARE = 0.25; // Of the field of view, for each press.
const ZOOM_STEP = 1.5;
const RETRY_MS = 3000;
const NUDGES = [
  ["←", "Turn left", -1, 0, 0],
  ["→", "Turn right", 1, 0, 0],
  ["↑", "Turn up", 0, 1, 0],
  ["↓", "Turn down", 0, -1, 0],
  ["+", "Zoom in", 0, 0, 1],
  ["−", "Zoom out", 0, 0, -1],
];

/** The work on each pair of cameras, which outlasts a visit to another screen. A spot has `fixed` and `direction`. */
const drafts = new Map();
/** That of the cameras on show, or null. */
let draft = null;

const isWhole = ({ fixed, direction }) => Boolean(fixed && direction);
const isPaused = () => state.status.heads[draft.head]?.state === "paused";
const pixelOf = ([pan, tilt], overlay) => Pinhole.of(overlay)?.outline({ pan: [pan, pan], tilt: [tilt, tilt] }).border[0]?.[0];

const pictures = {
  fixed: new PairingPicture("pairing-fixed", (point) => mark(draft, { fixed: point }), ({ width, height }) => draft?.spots.map(({ fixed }) => fixed && [fixed[0] * width, fixed[1] * height]) ?? []),
  head: new PairingPicture("pairing-head", markOnHead, (overlay) => draft?.spots.map(({ direction }) => direction && pixelOf(direction, overlay)) ?? []),
};
const cues = cueControls();
const choice = element("select", { id: "pairing-camera", ariaLabel: "Fixed camera", onchange: () => (location.hash = `${addressOf(draft.head)}/${choice.value}`) });
const step = element("p", { id: "pairing-step", role: "status" });
const hold = element("button", { id: "pairing-hold", className: "primary", onclick: async () => (await ask("pause")) && pictures.fixed.stage.canvas.focus() }, "Pause the head");
const list = element("ol", { id: "pairing-spots", className: "wrapping", ariaLabel: "Spots", dataset: { empty: "No spots yet" } });
const submit = element("button", { id: "pairing-submit", className: "primary", onclick: pair }, "Pair");
const refusal = element("p", { id: "pairing-refusal", className: "problem", role: "alert" });
const quality = element("p", { id: "pairing-quality", className: "dot", role: "status" });
const unusable = element("section", { className: "card", id: "pairing-unusable" });
const work = element("div", { id: "pairing-work" });

/** A spot takes its two marks in either order. Until it has both, a new mark replaces the last. */
function mark({ spots }, half) {
  if (spots.every(isWhole) && spots.length >= MAX_SPOTS) return toast(`a pairing takes at most ${MAX_SPOTS} spots.`);
  if (spots.every(isWhole)) spots.push({});
  Object.assign(spots.at(-1), half);
  update();
}

/** The daemon turns the point into a pan and tilt at once, so that the head may then move on. */
async function markOnHead(point) {
  const marked = draft;
  if (!isPaused()) return toast("pause the head first, so that it holds still.");
  const answer = await ask("pair", { fixed: marked.fixed, store: false, points: [{ fixed: [0, 0], head: point }] });
  if (answer) mark(marked, { direction: answer.result.points[0].direction });
}

function remove(spot) {
  const { spots } = draft;
  const at = spots.indexOf(spot);
  spots.splice(at, 1);
  if (isWhole(spot)) offerUndo(`Removed spot ${at + 1}.`, () => (spots.splice(Math.min(at, spots.filter(isWhole).length), 0, spot), update(), true));
  update();
}

function nudge(right, up, closer) {
  const pose = pictures.head.overlay?.pose;
  if (!pose?.view_deg) return toast("the head's position is not known.");
  const turn = (axis, sign) => sign * (pose.flipped[axis] ? -1 : 1) * TURN_SHARE * pose.view_deg;
  const within = (angle, most) => Math.max(-most, Math.min(angle, most));
  if (closer) return ask("goto", { zoom: Math.max(pose.zoom * ZOOM_STEP ** closer, 1) });
  return ask("goto", right ? { pan: within(pose.pan + turn(0, right), 180) } : { tilt: within(pose.tilt + turn(1, up), 90) });
}

/** Not through `ask`, since a refusal here must stay on the page. */
async function askPair({ head, fixed }, points, headers) {
  const response = await call(`cameras/${head}/pair`, { body: { fixed, points }, headers });
  return (await response.json()).result.quality;
}

async function fetchQuality(asked) {
  asked.nextAt = Infinity;
  try {
    asked.quality = await askPair(asked, []);
  } catch (error) {
    const isUnpaired = error.message.includes("has not been paired");
    [asked.quality, asked.whyNone] = [null, isUnpaired ? "Not paired yet." : capitalised(error.message)];
    if (!isUnpaired) asked.nextAt = performance.now() + RETRY_MS;
  }
  update();
}

async function pair() {
  const asked = draft;
  const question = { title: "Replace the pairing?", text: `If these spots fit, the present pairing of ${asked.fixed} with ${asked.head} is lost.`, action: "Replace" };
  if (submit.ariaBusy === "true" || (asked.quality && !(await confirm(question)))) return;
  [submit.ariaBusy, asked.refusal] = [true, ""];
  try {
    asked.quality = await askPair(asked, asked.spots.filter(isWhole), { "Foveate-Deadline": newDeadline() });
    toast(`Paired ${asked.fixed} with ${asked.head}. The head stays paused until you resume it.`, "good");
  } catch (error) {
    asked.refusal = capitalised(error.message);
  }
  submit.ariaBusy = false;
  update();
}

function stepWords() {
  const [{ spots, head, fixed }, last] = [draft, draft.spots.at(-1)];
  if (!isPaused()) return `Mark ${MIN_SPOTS} or more spots of the floor in both pictures. The head must hold still for that.`;
  if (last && !isWhole(last)) return `Spot ${spots.length}: now mark the same spot in the picture of ${last.fixed ? head : fixed}.`;
  if (spots.length >= MIN_SPOTS) return "Press Pair, or mark more spots for a closer fit.";
  return `Spot ${spots.length + 1} of ${MIN_SPOTS}: mark a spot on the floor. Spread them near and far, left and right.`;
}

function qualityWords() {
  if (!draft.quality) return draft.whyNone ?? "Not known yet.";
  const { method, points, error_deg: error, coverage, view_deg: view } = draft.quality;
  const by = method === "walk" ? `${points} points of a walk` : `${points} spots`;
  return `Paired to within ${error.toFixed(1)}°, by ${by} across ${Math.round(100 * coverage)}% of the picture. ${draft.fixed} sees about ${view}°.`;
}

function showSpot(row, [index, spot]) {
  show(row.firstChild, `${index + 1}${isWhole(spot) ? "" : "…"} ×`);
  Object.assign(row.firstChild, { ariaLabel: `Remove spot ${index + 1}`, title: `Remove spot ${index + 1}`, onclick: () => remove(spot) });
}

const offer = onChange((names, chosen) => choice.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen))));

const showUnusable = onChange((heads, fixed, named) => {
  const links = heads.flatMap((head) => fixed.map((other) => element("a", { className: "button", href: `${addressOf(head, "pairing")}/${other}` }, `Pair ${other} with ${head}`)));
  const why = links.length ? (named ? `There is no fixed camera “${named}”.` : "Choose a fixed camera and a head.") : "Pairing needs a fixed camera, and a camera on a head.";
  unusable.replaceChildren(element("h3", {}, why), element("p", { className: "wrapping" }, ...links));
});

function update() {
  if (!state.status) return;
  const [heads, fixeds, named] = [headCameras(), fixedCameras(), location.hash.split("/")[2]];
  const [head, fixed] = [state.camera, named || fixeds[0]];
  const last = draft;
  byId("screens").querySelector("[data-screen=pairing]").hidden = !(heads.length && fixeds.length);
  const key = state.screen === "pairing" && heads.includes(head) && fixeds.includes(fixed) && `${head} ${fixed}`;
  if (key && !drafts.has(key)) drafts.set(key, { head, fixed, spots: [] });
  draft = drafts.get(key) ?? null;
  [work.hidden, unusable.hidden] = [!draft, Boolean(draft)];
  pictures.fixed.update(draft?.fixed ?? null, `Fixed camera: ${fixed}`);
  pictures.head.update(draft?.head ?? null, `Head: ${head}`);
  if (!draft) return showUnusable(heads, fixeds, fixeds.includes(named) ? "" : named);
  if (!state.outage && (draft !== last || performance.now() > draft.nextAt)) fetchQuality(draft);
  offer(fixeds, fixed);
  choice.hidden = fixeds.length < 2;
  hold.hidden = isPaused();
  show(step, stepWords());
  syncList(list, [...draft.spots.entries()], { key: ([index]) => index, create: () => element("li", {}, element("button")), update: showSpot });
  submit.disabled = draft.spots.filter(isWhole).length < MIN_SPOTS;
  show(refusal, draft.refusal ?? "");
  show(quality, qualityWords(), draft.quality ? "good" : "plain");
  cues.update(head, fixed, Boolean(draft.quality));
}

export function mount() {
  const nudges = NUDGES.map(([sign, words, ...push]) => element("button", { ariaLabel: words, title: words, onclick: () => nudge(...push) }, sign));
  pictures.head.node.append(element("div", { id: "pairing-steering", className: "choices", role: "group", ariaLabel: "Steer the head" }, ...nudges));
  work.append(
    element("div", { id: "pairing-guide", className: "wrapping" }, choice, step, hold),
    pictures.fixed.node,
    pictures.head.node,
    element("section", { className: "card" }, element("h2", {}, "Spots"), element("div", { className: "spread" }, list, submit), refusal, quality),
    cues.node,
  );
  ignoreDoubleClicks(list);
  addStyles(import.meta.resolve("../styles/pairing.css"));
  addScreen({ name: "pairing", title: "Pairing", node: element("div", { id: "pairing" }, unusable, work) });
  byId("screens").querySelector("[data-screen=pairing]").hidden = true;
  for (const topic of ["status", "screen", "tick"]) on(topic, update);
  addEventListener("visibilitychange", update);
}
