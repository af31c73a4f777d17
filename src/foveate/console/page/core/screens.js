// The address, `#CAMERA` or `#CAMERA/SCREEN`, and the screen that it names.

import { byId, element, onChange, show } from "./dom.js";
import { cameraNames, emit, state } from "./state.js";

const screens = new Map();

export const addressOf = (camera, screen = state.screen) =>
  `#${camera}${screen && screen !== "live" ? `/${screen}` : ""}`;

/** `node` fills the page under the header while the address names it. `state.screen` then is `name`. */
export function addScreen({ name, title, node }) {
  const link = element("a", { dataset: { screen: name } }, title);
  screens.set(name, { node, link });
  node.hidden = true;
  if (!node.isConnected) document.querySelector("main").append(node);
  byId("screens").append(link);
  byId("screens").hidden = screens.size < 2;
}

const showUnknown = onChange((problem, cameras) => {
  byId("unknown").hidden = !problem;
  show(byId("unknown-what"), problem ?? "");
  byId("unknown-links").replaceChildren(...cameras.map((name) => element("a", { href: `#${name}` }, name)));
});

/** Sets the camera and the screen from the address and the latest status, and tells every part. */
export function applyAddress() {
  const names = cameraNames();
  // The address always names its camera, so that no reload of the config can put another in its place.
  if (!location.hash.slice(1).split("/")[0]) history.replaceState(null, "", `#${names[0]}${location.hash.slice(1)}`);
  const [wanted, part] = location.hash.slice(1).split("/");
  const name = part || "live";
  const camera = names.includes(wanted) ? wanted : null;
  const screen = camera && screens.has(name) ? name : null;
  showUnknown(screen ? null : camera ? `There is no screen “${name}”.` : `There is no camera “${wanted}”.`, names);
  for (const [other, { node, link }] of screens) {
    node.hidden = other !== screen;
    link.href = addressOf(wanted, other);
    link.ariaCurrent = other === screen ? "page" : null;
  }
  document.title = `${camera ?? "No such camera"} · Foveate`;
  const changed = Object.entries({ camera, screen }).filter(([topic, value]) => state[topic] !== value);
  Object.assign(state, { camera, screen });
  for (const [topic] of changed) emit(topic);
  if (camera) emit("status");
}

addEventListener("hashchange", () => state.status && applyAddress());
