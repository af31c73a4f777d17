// Steering by pad and keys. A move lasts half a second unless renewed, so a page that dies stops the head.

import { ask } from "../core/commands.js";
import { byId, show } from "../core/dom.js";
import { toast } from "../core/feedback.js";
import { degrees } from "../core/format.js";
import { addShortcut, isForCamera } from "../core/keys.js";
import { hasHead, on, state } from "../core/state.js";
import { magnificationOf } from "../picture/pinhole.js";
import { stream } from "./video.js";

const RENEW_MS = 120;
const MOVE_S = 0.5;
const PAD_DEAD = 0.12;
const KNOB_SHARE = 0.27; // Of the pad's width.
const KEY_PUSH = { gentle: 0.5, brisk: 0.85 };
const ZOOM_SPEED = 0.5;
const KEYS = {
  ArrowLeft: [-1, 0, 0],
  ArrowRight: [1, 0, 0],
  ArrowUp: [0, 1, 0],
  ArrowDown: [0, -1, 0],
  "+": [0, 0, 1],
  "=": [0, 0, 1],
  "-": [0, 0, -1],
  _: [0, 0, -1],
};

/** What is held down: by its source, a function that gives its push from -1 to 1 on pan, tilt and zoom. */
const held = new Map();
let timer = null;
let shifted = false;
let steered = null;
let pose = null;

function showKnob(x, y) {
  const reach = KNOB_SHARE * byId("pad").clientWidth;
  byId("knob").style.translate = `${x * reach}px ${-y * reach}px`;
  byId("knob").classList.toggle("held", Boolean(x || y));
}

function renew() {
  const pushes = [...held.values()].map((push) => push());
  const [x, y, z] = [0, 1, 2].map((axis) =>
    Math.max(
      -1,
      Math.min(
        pushes.reduce((sum, push) => sum + push[axis], 0),
        1,
      ),
    ),
  );
  showKnob(x, y);
  // Fine near the centre, as slow on the screen when zoomed in, and in the picture's directions.
  const gain = Math.min(Math.hypot(x, y), 1) / (pose ? Math.max(magnificationOf(pose), 1) : 1);
  const [pan, tilt] = [x, y].map((push, axis) =>
    Math.abs(push) < PAD_DEAD ? 0 : push * gain * (pose?.flipped[axis] ? -1 : 1),
  );
  if (stream.steer({ request: "move", pan, tilt, zoom: z * ZOOM_SPEED, seconds: MOVE_S })) return;
  releaseAll();
  toast("the page is not connected, so it cannot steer.");
}

function hold(source, push) {
  steered = state.camera;
  held.set(source, push);
  timer ??= setInterval(renew, RENEW_MS);
  renew();
}

function release(source) {
  if (!held.delete(source)) return;
  if (held.size) return renew();
  clearInterval(timer);
  timer = null;
  showKnob(0, 0);
  // If the camera was changed or the link is down, the closing of its socket has stopped the head.
  if (steered === state.camera) stream.steer({ request: "stop" });
}

function releaseAll() {
  const [last, ...others] = held.keys();
  for (const source of others) held.delete(source);
  release(last);
}

function stop() {
  releaseAll();
  if (hasHead()) ask("stop");
}

function whilePressed(node, source, pushAt) {
  node.onpointerdown = (event) => {
    if (event.button) return;
    node.setPointerCapture(event.pointerId);
    hold(source, () => pushAt(event));
  };
  node.onpointermove = (event) => held.has(source) && held.set(source, () => pushAt(event));
  node.onpointerup = node.onpointercancel = node.onlostpointercapture = () => release(source);
  node.oncontextmenu = (event) => {
    // A long touch is how these are used.
    event.preventDefault();
    event.stopPropagation();
  };
}

function pushOnPad(event) {
  const { left, top, width } = byId("pad").getBoundingClientRect();
  const [x, y] = [event.clientX - left, event.clientY - top].map((value) => (value / width - 0.5) * 2.2);
  const reach = Math.hypot(x, y);
  return reach < PAD_DEAD ? [0, 0, 0] : [x / Math.max(reach, 1), -y / Math.max(reach, 1), 0];
}

function onKeyDown(event) {
  shifted = event.shiftKey;
  // With Command down, macOS reports no key as released.
  if (event.metaKey) return releaseAll();
  const zoom = ["Enter", " "].includes(event.key) && event.target.dataset?.zoom;
  const push = zoom ? [0, 0, Number(zoom)] : KEYS[event.key];
  if (!push || !hasHead() || !isForCamera(event)) return;
  event.preventDefault();
  if (!event.repeat)
    hold(event.code, () => push.map((sign, axis) => sign * (axis < 2 ? KEY_PUSH[shifted ? "brisk" : "gentle"] : 1)));
}

function showPose() {
  const now = state.overlay?.pose;
  show(byId("pan"), now && !now.crop ? degrees(now.pan) : "–");
  show(byId("tilt"), now && !now.crop ? degrees(now.tilt) : "–");
  show(byId("zoom"), now ? `${magnificationOf(now).toFixed(1)}×` : "–");
}

export function mount() {
  whilePressed(byId("pad"), "pad", pushOnPad);
  for (const button of document.querySelectorAll("[data-zoom]"))
    whilePressed(button, "zoom", () => [0, 0, Number(button.dataset.zoom)]);
  addEventListener("keydown", onKeyDown);
  addEventListener("keyup", (event) => {
    shifted = event.shiftKey;
    release(event.code);
  });
  // After any of these, the release would go unheard.
  for (const name of ["blur", "pagehide", "contextmenu", "visibilitychange"]) addEventListener(name, releaseAll);
  byId("stop").onclick = stop;
  addShortcut("s", stop, { anywhere: true });
  on("camera", () => (releaseAll(), (pose = null)));
  on("screen", releaseAll);
  on("picture", (overlay) => (pose = overlay.pose ?? pose));
  on("status", () => (byId("steering").hidden = !hasHead()));
  on("tick", showPose);
}
