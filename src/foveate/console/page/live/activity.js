// Who has the head, with Pause and Resume. It rests on the status, so it needs neither video nor a pose.

import { ask } from "../core/commands.js";
import { byId, capitalised, show } from "../core/dom.js";
import { addShortcut } from "../core/keys.js";
import { hasHead, on, state } from "../core/state.js";
import { targetsOf } from "../picture/drawing.js";

const DROPPED_MS = 30000;

/** The title and tone of each state of the head. */
const STATES = {
  following: ["Following", "good"],
  waiting: ["Waiting", "wary"],
  searching: ["Searching", "wary"],
  manual: ["Held by hand", "busy"],
  paused: ["Paused", "wary"],
  patrol: ["Patrolling", "busy"],
  cued: ["Cued", "busy"],
  off_schedule: ["Off schedule", "plain"],
  home: ["At home", "plain"],
  idle: ["Ready", "plain"],
  offline: ["Head offline", "bad"],
  fault: ["Stopped", "bad"],
};

let chosen = [];
let dropped = null;

const activity = () => state.status?.heads[state.camera];
const people = (ids) => `${ids.length > 1 ? "people" : "person"} ${ids.join(", ")}`;

/** Notes whom the operator chose, so that the page can say when the daemon gives them up. */
export function noteChoice(ids) {
  [chosen, dropped] = [ids.map((id) => ({ id, seen: false })), null];
}

function checkChoice(overlay) {
  if (!overlay.tracking) return;
  const kept = [...targetsOf(overlay), ...overlay.waiting_for];
  for (const id of overlay.waiting_for) if (!chosen.some((person) => person.id === id)) chosen.push({ id });
  for (const person of chosen) person.seen ||= kept.includes(person.id);
  const gone = chosen.filter(({ id, seen }) => seen && !kept.includes(id));
  if (!gone.length) return;
  chosen = chosen.filter((person) => !gone.includes(person));
  dropped = { text: `${people(gone.map(({ id }) => id))}, whom you chose, was dropped`, at: performance.now() };
}

function detailOf({ state: name, text, tracks = [], resumes_in_s: seconds }) {
  const awaited = state.overlay?.waiting_for.length ? state.overlay.waiting_for : tracks;
  if (name === "manual") return seconds === undefined ? "until you resume" : `following resumes in ${seconds}\u00a0s`;
  if (name === "paused" && text.startsWith("following is paused")) return "the shot is kept until you resume";
  if (name === "following" && tracks.length) return people(tracks);
  if (name === "waiting" && awaited.length) return `for ${people(awaited)}, chosen by hand`;
  return text.split("; ")[0].replace(/^(patrolling,|at home,|cued) /, "");
}

/** The title, its tone and a line of detail. */
function describe() {
  const now = activity();
  const [title, tone] = STATES[now?.state] ?? [capitalised(now?.state ?? ""), "plain"];
  if (state.outage)
    return ["Not connected", "bad", `${now ? `last known: ${title.toLowerCase()}. ` : ""}${capitalised(state.outage)}`];
  if (!state.status) return ["Connecting", "plain", ""];
  if (!state.camera) return ["No camera", "bad", "nothing is shown or steered"];
  if (!hasHead()) return ["Watching", "plain", "this camera has no head to steer"];
  if (!now) return ["Starting", "plain", "the head has not reported yet"];
  const headFault = state.status.faults.find(({ sender, cause }) => sender === state.camera && cause === "head");
  const catchingUp = now.state === "following" && state.overlay?.pose?.mode === "saccade";
  const schedule = now.off_schedule && now.state !== "off_schedule" && now.text.split("; ").at(-1);
  return [
    catchingUp ? "Catching up" : title,
    tone,
    [detailOf(now), schedule, headFault?.reason].filter(Boolean).join("; "),
  ];
}

function showActivity() {
  const [title, tone, detail] = describe();
  const recently = dropped && performance.now() < dropped.at + DROPPED_MS && !state.outage;
  const name = activity()?.state;
  show(byId("mode"), title, tone);
  show(byId("reason"), recently ? `${dropped.text}; ${detail}` : detail, recently ? "wary" : "plain");
  byId("reason").title = byId("reason").textContent;
  show(
    byId("spoken"),
    [title.replace("Catching up", "Following"), recently && dropped.text].filter(Boolean).join(": "),
  );
  byId("pause").hidden = !hasHead();
  byId("pause").ariaPressed = name === "paused" && !state.outage;
  const resumable = hasHead() && ["paused", "manual"].includes(name);
  if (!resumable && document.activeElement === byId("resume")) byId("pause").focus();
  byId("resume").hidden = !resumable;
}

export function mount() {
  on("tick", showActivity);
  on("status", showActivity);
  on("picture", checkChoice);
  on("camera", () => noteChoice([]));
  byId("pause").onclick = () => ask("pause");
  byId("resume").onclick = () => ask("resume");
  addShortcut("p", () => hasHead() && ask(activity()?.state === "paused" && !state.outage ? "resume" : "pause"));
}
