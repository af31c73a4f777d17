// The tools that choose the target: a click on a person, and a box around anything.

import { ask } from "../core/commands.js";
import { byId } from "../core/dom.js";
import { hasHead, state } from "../core/state.js";
import { centreOf, targetsOf } from "../picture/drawing.js";
import { noteChoice } from "./activity.js";
import { stage, toolButton, useTool } from "./video.js";

const REACH_PX = 16; // People move and fingers are blunt.

/** Sends a `follow`, and then ends any hold or pause so that the head goes at once. */
export async function follow(body) {
  const [camera, steers] = [state.camera, hasHead()];
  noteChoice([]);
  const answer = await ask("follow", body);
  if (!answer) return;
  if (camera === state.camera) noteChoice(answer.result.targets);
  // That pause is a guard against a runaway, and only Resume itself lifts it.
  const guarded = state.status.faults.some(({ sender, cause }) => sender === camera && cause === "reversed");
  if (steers && answer.result.targets.length && !guarded) await ask("resume", {}, camera);
}

/** Adds someone to those who are framed together, or takes them out. */
export function toggleInGroup(id) {
  const group = state.overlay ? targetsOf(state.overlay) : [];
  const tracks = group.includes(id) ? group.filter((other) => other !== id) : [...group, id];
  return follow(tracks.length ? { tracks } : {});
}

/** The track whose head is at the point, or else the one whose body is. */
function trackAt([x, y], { tracks }) {
  const [reachX, reachY] = stage.transform.scales.map((scale) => REACH_PX / scale);
  const distance = ({ box }) =>
    Math.hypot((x - centreOf(box)[0]) / (box[2] * 0.7 + reachX), (y - centreOf(box)[1]) / (box[3] * 0.7 + reachY));
  const covers = ([left, top, w, h]) => x >= left && x <= left + w && y >= top && y <= top + h;
  const offCentre = ({ body }) => Math.abs(x - centreOf(body)[0]) / body[2];
  const heads = tracks.filter((track) => distance(track) <= 1).sort((a, b) => distance(a) - distance(b));
  const bodies = tracks.filter(({ body }) => body && covers(body)).sort((a, b) => offCentre(a) - offCentre(b));
  return heads[0] ?? bodies[0];
}

function onClick(point, overlay, event) {
  const track = trackAt(point, overlay);
  if (track) event.shiftKey ? toggleInGroup(track.id) : follow({ track: track.id });
}

/** The pose lets the daemon move the box by however far the head has turned since that picture. */
function onBox(box, { pose }) {
  useTool(null);
  follow({ box, seen_from: pose?.view_deg ? [pose.pan, pose.tilt, pose.view_deg] : null });
}

export function mount() {
  stage.gestures.defaultTool = { hint: "Click someone to follow", onClick, onBox, isClickable: trackAt };
  const tool = { hint: "Drag a box around what to follow", onBox };
  byId("tools").prepend(
    toolButton(tool, { id: "box", className: "quiet", title: "Draw a box around anything, to follow it" }, "Draw box"),
  );
}
