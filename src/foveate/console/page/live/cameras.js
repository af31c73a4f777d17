// The strip of cameras, for a box that has several.

import { call } from "../core/api.js";
import { byId, element, onChange, onPress, syncList } from "../core/dom.js";
import { addressOf } from "../core/screens.js";
import { cameraNames, on, state } from "../core/state.js";

const THUMBNAIL_MS = 1000;

const strip = byId("cameras");
let count = 0;
let nextAt = 0;

const isFilming = (camera) =>
  !state.outage && state.status.workers.some(({ name, state }) => name === `capture/${camera}` && state === "running");

/** One small picture at a time, so that the strip costs the same for any number of cameras. */
async function fetchThumbnail(button) {
  nextAt = Infinity;
  try {
    const response = await call(`cameras/${button.value}/picture.jpg?width=320`);
    const image = await createImageBitmap(await response.blob());
    button.firstChild.getContext("bitmaprenderer").transferFromImageBitmap(image);
    button.firstChild.classList.remove("old");
  } catch {
    button.firstChild.classList.add("old");
  }
  nextAt = performance.now() + THUMBNAIL_MS;
}

function showCamera(button, name) {
  const { workers, faults } = state.status;
  const running = workers.every((worker) => !worker.cameras.includes(name) || worker.state === "running");
  const [tone, words] = faults.some(({ sender }) => sender === name)
    ? ["bad", "has a fault"]
    : running
      ? ["good", "is well"]
      : ["wary", "is not running"];
  button.dataset.tone = tone;
  button.ariaLabel = `Camera ${name}${state.outage ? "" : ` ${words}`}`;
  button.ariaCurrent = name === state.camera;
  if (!isFilming(name)) button.firstChild.classList.add("old");
}

/** Once for each choice, so that the strip can still be scrolled by hand. */
const scrollTo = onChange((camera) => {
  const button = [...strip.children].find(({ value }) => value === camera);
  if (!button) return;
  const [inner, outer] = [button, strip].map((node) => node.getBoundingClientRect());
  strip.scrollLeft += Math.min(inner.left - outer.left, 0) + Math.max(inner.right - outer.right, 0);
});

function showCameras() {
  strip.hidden = cameraNames().length < 2;
  if (strip.hidden) return;
  const create = (name) =>
    element("button", { value: name }, element("canvas"), element("span", { className: "dot" }, name));
  syncList(strip, cameraNames(), { key: (name) => name, create, update: showCamera });
  scrollTo(state.camera);
  const filming = [...strip.children].filter(({ value }) => isFilming(value));
  if (filming.length && performance.now() > nextAt) fetchThumbnail(filming[count++ % filming.length]);
}

export function mount() {
  on("tick", showCameras);
  onPress(strip, (name) => (location.hash = addressOf(name)));
}
