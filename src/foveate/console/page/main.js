// The table of the page's parts. Each is a module whose `mount` adds it to the page, in this order.

import { watchDaemon } from "./core/daemon.js";

const PARTS = [
  "./live/screen.js",
  "./live/header.js",
  "./live/activity.js",
  "./live/cameras.js",
  "./live/video.js",
  "./live/program.js",
  "./live/follow.js",
  "./live/people.js",
  "./live/steering.js",
  "./live/presets.js",
  "./live/plot.js",
  "./live/events.js",
  "./panels/framing.js",
  "./panels/shots.js",
  "./panels/patrol.js",
  "./panels/zones.js",
  "./panels/polygons.js",
  "./panels/tuning.js",
  "./panels/health.js",
  "./panels/downloads.js",
  "./screens/visits.js",
  "./screens/pairing.js",
];

for (const part of await Promise.all(PARTS.map((path) => import(path)))) part.mount();
watchDaemon();
