// The chosen camera's video: its stream, its views, the tool in use, and whether the picture is stale.

import { STALE_MS } from "../core/daemon.js";
import { byId, element, onPress, press, show } from "../core/dom.js";
import { addShortcut, onEscape } from "../core/keys.js";
import { emit, on, state } from "../core/state.js";
import { Stage, VIEWS } from "../picture/stage.js";
import { Stream } from "../picture/stream.js";

const KEYBOARD_HINT = "or use the arrows and Enter. Esc cancels";

export const stage = new Stage(byId("picture"));
export const stream = new Stream(showPicture, () => stage.wantedWidth);

let arrivals = [];
let wasOut = false;

/** Arms a tool, as gestures.js describes one, or with null disarms it. */
export function useTool(tool) {
  if (tool && stage.view === "face") setView("ellipse");
  stage.gestures.arm(tool);
  showHint();
}

/** A button that arms `tool`, and shows as pressed while it is armed. */
export function toolButton(tool, properties, ...children) {
  const button = element("button", { ariaPressed: "false", ...properties }, ...children);
  const onEnd = () => {
    button.ariaPressed = false;
    if (document.activeElement === stage.canvas) button.focus({ preventScroll: true });
    tool.onEnd?.();
  };
  const armed = Object.create(tool, { onEnd: { value: onEnd } });
  button.onclick = () => {
    useTool(stage.gestures.armed === armed ? null : armed);
    button.ariaPressed = stage.gestures.armed === armed;
  };
  return button;
}

function showHint() {
  const { armed, defaultTool } = stage.gestures;
  show(byId("hint"), stage.view === "face" ? "" : (defaultTool.hint ?? ""));
  show(byId("tool-hint"), armed ? `${armed.hint}, ${KEYBOARD_HINT}` : "");
}

function setView(view) {
  localStorage.setItem("view", (stage.view = view));
  press(byId("views"), view);
  useTool(view === "face" ? null : stage.gestures.armed);
}

function showPicture(picture) {
  const now = performance.now();
  arrivals = [...arrivals.filter((at) => at > now - STALE_MS), now];
  state.overlay = picture.overlay;
  emit("picture", picture.overlay);
  stage.show(picture);
}

function whyNoVideo() {
  if (state.outage) return `No video: ${state.outage}`;
  const fault = state.status?.workers.find(({ name }) => name === `capture/${state.camera}`)?.fault;
  return fault ?? "Waiting for video";
}

function showFreshness() {
  if (!(arrivals.at(-1) > performance.now() - STALE_MS)) state.overlay = null;
  const { overlay } = state;
  byId("notice").hidden = Boolean(overlay);
  byId("format").hidden = !overlay;
  showHint();
  if (!overlay) return show(byId("notice"), whyNoVideo());
  const rate = (1000 * (arrivals.length - 1)) / (arrivals.at(-1) - arrivals[0]) || 0;
  show(
    byId("format"),
    `${overlay.width}×${overlay.height} · ${rate.toFixed(0)} fps${overlay.tracking ? "" : " · not tracked"}`,
  );
}

/** A hidden page, or another screen, costs the box no video. */
function watch() {
  stream.watch(document.hidden || state.screen !== "live" ? null : state.camera);
  if (wasOut && !state.outage && !state.overlay) stream.reconnect();
  wasOut = Boolean(state.outage);
}

function clear() {
  [arrivals, state.overlay] = [[], null];
  stage.show(null);
  useTool(null);
  watch();
  showFreshness();
}

export function mount() {
  on("camera", clear);
  on("screen", clear);
  on("status", watch);
  on("tick", showFreshness);
  addEventListener("visibilitychange", watch);
  onEscape(() => useTool(null));
  onPress(byId("views"), setView);
  addShortcut("v", () => setView(VIEWS[(VIEWS.indexOf(stage.view) + 1) % VIEWS.length]));
  setView(VIEWS.find((view) => view === localStorage.getItem("view")) ?? VIEWS[0]);
  // The whole page goes full screen, so that the head's state, the pad and every message stay in sight.
  byId("fullscreen").hidden = !document.fullscreenEnabled;
  byId("fullscreen").onclick = () =>
    document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
}
