// Ties the page's parts to the chosen camera, and keeps them up to date.

import { wireActions } from "./actions.js";
import { act, get } from "./api.js";
import { showCameras } from "./cameras.js";
import { byId, isTyping, onPress, press, show } from "./dom.js";
import { concerns, showEvents, showHealth } from "./health.js";
import { Live } from "./live.js";
import { Plot } from "./plot.js";
import { Stage, VIEWS } from "./stage.js";
import { showState } from "./state.js";
import { Steering } from "./steering.js";
import { Tuning } from "./tuning.js";
import { Zones } from "./zones.js";

const POLL_MS = 1000;
const PANELS_MS = 200;
const STALE_MS = 2000; // An old picture must not pass for a live one.

let status = null;
let camera = null;
let chosenAt = 0;
let scene = null;
let arrivals = [];
let unreachable = null;
let tuning = null;

const ask = (action, body) => act(`cameras/${camera}/${action}`, body);
const hasHead = () => Boolean(camera) && status.config.cameras[camera].ptz !== "none";
const workers = () => status.workers.filter(({ cameras }) => !cameras.length || cameras.includes(camera));

const plot = new Plot();
const zones = new Zones(adjust);
const stage = new Stage({
  onTrack: (track) => ask("follow", { track }),
  onBox: (box) => ask("follow", { box }),
  onZone: (...drawn) => {
    setTool(null);
    zones.add(...drawn);
  },
});
const live = new Live(showPicture, () => stage.wantedWidth);
const steering = new Steering((request) => live.steer(request));

function showPicture(picture) {
  const now = performance.now();
  scene = picture.scene;
  arrivals = [...arrivals.filter((at) => at > now - STALE_MS), now];
  steering.pose = scene.pose;
  plot.add(scene);
  stage.show(picture);
}

function showPanels() {
  if (document.hidden) return;
  const fresh = arrivals.at(-1) > performance.now() - STALE_MS;
  const trouble = status && workers().find(({ kind }) => kind === "capture")?.fault;
  byId("notice").hidden = fresh;
  byId("format").hidden = !fresh;
  show(byId("notice"), unreachable ?? trouble ?? "Waiting for video");
  if (fresh) {
    const rate = (1000 * (arrivals.length - 1)) / (arrivals.at(-1) - arrivals[0]) || 0;
    show(byId("format"), `${scene.width}×${scene.height} · ${rate.toFixed(0)} fps${scene.tracking ? "" : " · not tracked"}`);
  }
  if (status) {
    const starting = performance.now() < chosenAt + STALE_MS;
    const portray = (canvas, id) => stage.portray(canvas, id);
    showState(fresh ? scene : null, { hasHead: hasHead(), starting, portray });
  }
  plot.draw();
}

function showStatus() {
  const wanted = location.hash.slice(1);
  const chosen = status.cameras.find(({ name }) => name === wanted) ?? status.cameras[0];
  if (chosen.name !== camera) {
    steering.letGo();
    [camera, scene, arrivals, steering.pose] = [chosen.name, null, [], null];
    chosenAt = performance.now();
    stage.show(null);
    plot.clear();
    setTool(null);
  }
  live.watch(document.hidden ? null : camera);
  steering.enabled = hasHead();
  stage.zones = status.config.cameras[camera].zones;
  document.title = `${camera} · Foveate`;
  show(byId("source"), `${status.version} · camera ${camera}`);
  byId("source").title = `Video: ${chosen.source}\nHead: ${chosen.ptz}`;
  showCameras(status, camera);
  showHealth(status, workers());
  zones.show(status, camera, hasHead() && scene?.pose?.measured !== false);
  tuning.show(status, camera);
}

async function refresh() {
  try {
    tuning ??= new Tuning(await get("choices"), adjust);
    const events = await get("events");
    status = await get("status");
    unreachable = null;
    showStatus();
    showEvents(events.filter(({ sender }) => concerns(sender, camera, Object.keys(status.config.cameras))));
  } catch (error) {
    unreachable = `Trying again: ${error.message}`;
    show(byId("summary"), "Not connected", "bad");
  }
}

async function adjust(name, value) {
  await act("adjust", { settings: { [name]: value } });
  await refresh();
}

function setView(view) {
  localStorage.setItem("view", (stage.view = view));
  press(byId("views"), view);
  setTool(view === "face" ? null : stage.tool);
}

function setTool(tool) {
  stage.tool = tool;
  stage.cancel();
  press(byId("zone-tools"), tool);
  const hint = tool ? "Drag over the picture to draw the zone" : "Click someone to follow, or drag a box around anything";
  show(byId("hint"), stage.view === "face" ? "" : hint);
}

function setPanel(panel) {
  press(byId("tabs"), panel);
  for (const { value } of byId("tabs").children) byId(value).hidden = value !== panel;
  setTool(null);
}

wireActions(ask);
onPress(byId("views"), setView);
onPress(byId("tabs"), setPanel);
onPress(byId("cameras"), (name) => (location.hash = name));
onPress(byId("zone-tools"), (kind) => {
  if (stage.view === "face") setView("ellipse");
  setTool(stage.tool === kind ? null : kind);
});
byId("fullscreen").hidden = !document.fullscreenEnabled;
byId("fullscreen").onclick = () =>
  document.fullscreenElement ? document.exitFullscreen() : byId("video").requestFullscreen();
addEventListener("keydown", (event) => {
  if (isTyping(event)) return;
  if (event.key === "Escape") setTool(null);
  if (event.key.toLowerCase() === "v") setView(VIEWS[(VIEWS.indexOf(stage.view) + 1) % VIEWS.length]);
});
for (const name of ["hashchange", "visibilitychange"]) addEventListener(name, () => status && showStatus());

setView(VIEWS.find((view) => view === localStorage.getItem("view")) ?? VIEWS[0]);
setPanel("health");
setInterval(showPanels, PANELS_MS);
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
