// The latest events of the chosen camera and of the whole box, in the operator's words.

import { byId, capitalised, element, show, syncList } from "../core/dom.js";
import { boxTime, boxZone } from "../core/format.js";
import { cameraNames, on, state } from "../core/state.js";

/** By tone, the words for each kind of event. */
const WORDS = {
  good: {
    acquired: "New target",
    switched: "Target changed",
    found: "Found again",
    regrouped: "Group changed",
    following: "Following",
    resumed: "Resumed",
    arrived: "Arrived",
    on_schedule: "On schedule",
    recovered: "Recovered",
  },
  busy: {
    entered: "Entered",
    rejoined: "Back in view",
    manual: "Held by hand",
    patrolling: "Patrolling",
    cued: "Cued",
    adjusted: "Setting changed",
    reloaded: "Config reloaded",
  },
  wary: {
    lost: "Target lost",
    released: "Target dropped",
    missing: "Out of sight",
    loitering: "Loitering",
    waiting: "Searching",
    missed: "Cue missed",
    paused: "Paused",
    yielded: "Steered elsewhere",
    stopped: "Stopped",
    cancelled: "Move cancelled",
    unverified: "Move not confirmed",
    limited: "At a limit",
    overload: "Overloaded",
    stopping: "Daemon stopping",
  },
  bad: { fault: "Fault", restart: "Restarted", stall: "Stalled", refused: "Refused" },
  plain: {
    left: "Left",
    widening: "Zooming out",
    homing: "Going home",
    off_schedule: "Off schedule",
    started: "Daemon started",
    watching: "Video is tracked",
  },
};

/** The supervisor reports every adjustment, each of whose settings is a camera's or the whole box's. */
function concernsCamera({ sender, event, reason }) {
  const ownerOf = (change) => change.match(/^cameras\.([^.]+)\./)?.[1];
  const owners = event === "adjusted" ? reason.split("; ").map(ownerOf) : [sender];
  return owners.some((owner) => owner === state.camera || !cameraNames().includes(owner));
}

/** Faults that stand, and that began before the console did or have left its history. */
const unlistedFaults = () =>
  state.status.faults
    .filter(({ reason }) => !state.events.some((event) => event.reason === reason))
    .map(({ sender, reason }) => ({ event: "fault", sender, reason, track: null }));

function createRow({ event, reason, track, zone, wall_ns: wallNs }) {
  const tone = Object.keys(WORDS).find((name) => event in WORDS[name]) ?? "plain";
  const title = [WORDS[tone][event] ?? capitalised(event), zone, track]
    .filter((part) => part || part === 0)
    .join(" · ");
  return element(
    "li",
    { dataset: { tone, event } },
    element("span", { className: "dot" }, title),
    element("time", { className: "faint" }, wallNs ? boxTime(wallNs) : "earlier"),
    element("p", { className: "faint" }, reason),
  );
}

function showEvents() {
  const events = [...unlistedFaults(), ...state.events].filter(concernsCamera).reverse();
  show(byId("time-zone"), boxZone());
  syncList(byId("events"), events, { key: ({ wall_ns: wallNs, reason }) => `${wallNs} ${reason}`, create: createRow });
}

export const mount = () => on("status", showEvents);
