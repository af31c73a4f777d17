// The card that says what the camera is doing and why, and whom it sees.

import { byId, degrees, element, show } from "./dom.js";
import { magnificationOf } from "./room.js";

const TONES = {
  good: ["pursuit", "rest", "step", "tracking"],
  busy: ["saccade", "manual", "home"],
  wary: ["paused", "coast", "wait", "widen"],
  bad: ["offline", "blind", "runaway", "no video"],
};

function buttonFor(id) {
  const parts = [element("canvas"), element("b", {}, id), element("span"), element("progress", { title: "Score" })];
  return element("button", { value: id, title: `Follow ${id}` }, ...parts);
}

/** Buttons stay while their tracks do, or a click would often land on one that has just been replaced. */
function showTracks(scene, portray) {
  const list = byId("tracks");
  const unused = new Map([...list.children].map((button) => [Number(button.value), button]));
  for (const { id, state, score } of scene?.tracks ?? []) {
    const button = unused.get(id) ?? list.appendChild(buttonFor(id));
    const [portrait, , words, bar] = button.children;
    button.dataset.state = state;
    const followed = id === scene.target || scene.targets.includes(id);
    button.setAttribute("aria-current", followed);
    show(words, state === "coasting" ? "unseen" : followed ? "target" : "tracked");
    bar.value = score;
    portray(portrait, id);
    unused.delete(id);
  }
  for (const button of unused.values()) button.remove();
}

function modeOf(scene, hasHead, starting) {
  if (starting && !scene?.pose) return ["connecting", ""];
  if (!scene) return ["no video", "no picture comes from this camera"];
  if (scene.pose) return [scene.pose.mode, scene.pose.reason];
  if (hasHead) return ["offline", "the head has not said where it points"];
  return [scene.target === null ? "watching" : "tracking", "this camera has no head to steer"];
}

/** `scene` is null while no pictures come, which is no trouble while `starting`. */
export function showState(scene, { hasHead, starting, portray }) {
  const pose = scene?.pose;
  const [mode, reason] = modeOf(scene, hasHead, starting);
  show(byId("mode"), mode, Object.keys(TONES).find((tone) => TONES[tone].includes(mode)) ?? "plain");
  const awaited = scene?.waiting_for.length ? `waiting for ${scene.waiting_for.join(", ")}, whom you chose` : "";
  show(byId("reason"), [reason, awaited].filter(Boolean).join("; "));
  show(byId("pan"), pose && !pose.crop ? degrees(pose.pan) : "–");
  show(byId("tilt"), pose && !pose.crop ? degrees(pose.tilt) : "–");
  show(byId("zoom"), pose ? `${magnificationOf(pose).toFixed(1)}×` : "–");
  const pause = byId("pause");
  pause.value = mode === "paused" || mode === "manual" ? "resume" : "pause";
  pause.classList.toggle("primary", pause.value === "resume");
  show(pause, pause.value === "resume" ? "Resume" : "Pause");
  pause.hidden = byId("pose").hidden = byId("steering").hidden = !hasHead;
  showTracks(scene, portray);
}
