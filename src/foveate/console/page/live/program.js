// The program picture, which is what OBS or a stream gets, as a fifth view. It is taken only while it shows.

import { get } from "../core/api.js";
import { addStyles, byId, element, press } from "../core/dom.js";
import { on, state } from "../core/state.js";
import { stage, useTool } from "./video.js";

const RETRY_MS = 2000;

const button = element("button", { value: "program", title: "The program: what OBS or a stream gets" }, element("i"), element("span", {}, "Program"));
const cover = element("div", { id: "program", hidden: true }, element("p", { className: "faint" }, "Waiting for the program"));
let taken = null;
let retryAt = 0;

/** Dropping the image's address closes its connection. */
function release() {
  const image = cover.querySelector("img");
  image?.removeAttribute("src");
  image?.remove();
  taken = null;
}

async function take(source) {
  const image = cover.appendChild(element("img", { alt: `The program of ${state.camera}` }));
  image.onerror = () => {
    if (!image.isConnected) return;
    retryAt = performance.now() + RETRY_MS;
    release();
  };
  taken = source;
  const link = await get(`cameras/${state.camera}/program`).catch(image.onerror);
  if (link && image.isConnected) image.src = `.${link.url}`;
}

function update() {
  // A tool needs the camera's own picture.
  if (stage.gestures.armed && button.ariaPressed === "true") press(byId("views"), stage.view);
  cover.hidden = button.ariaPressed !== "true";
  const shows = !cover.hidden && !document.hidden && state.screen === "live" && !state.outage;
  // An image does not tell when its stream ends, which it does with the console's process.
  const source = shows ? `${state.camera} ${state.status.workers.find(({ name }) => name === "console")?.pid}` : null;
  if (source === taken) return;
  release();
  if (source && performance.now() > retryAt) take(source);
}

export function mount() {
  button.onclick = (event) => {
    event.stopPropagation(); // It is no view of the stage's.
    useTool(null);
    press(byId("views"), button.value);
    update();
  };
  button.ariaPressed = false;
  byId("views").append(button);
  byId("notice").before(cover);
  byId("views").addEventListener("click", update);
  addStyles(import.meta.resolve("../styles/program.css"));
  for (const topic of ["tick", "camera", "screen"]) on(topic, update);
  addEventListener("visibilitychange", update);
}
