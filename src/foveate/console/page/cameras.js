// The strip of cameras, for a box that has several.

import { call } from "./api.js";
import { byId, element, onChange } from "./dom.js";
import { toneOf } from "./health.js";

const strip = byId("cameras");
let turn = 0;
let fetching = false;

const build = onChange((names) => {
  const button = (name) =>
    element("button", { value: name }, element("canvas"), element("span", { className: "dot" }, name));
  strip.replaceChildren(...names.map(button));
});

/** One small picture at a time, so that the strip costs the same for any number of cameras. */
async function refresh(button) {
  fetching = true;
  try {
    const response = await call(`cameras/${button.value}/picture.jpg?width=320`);
    const image = await createImageBitmap(await response.blob());
    button.firstChild.getContext("bitmaprenderer").transferFromImageBitmap(image);
  } catch {
    // The camera's dot shows its trouble.
  }
  fetching = false;
}

export function showCameras(status, chosen) {
  const names = status.cameras.map(({ name }) => name);
  strip.hidden = names.length < 2;
  if (strip.hidden) return;
  build(names);
  for (const button of strip.children) {
    const own = status.workers.filter(({ cameras }) => cameras.includes(button.value));
    button.dataset.tone = own.map(toneOf).find((tone) => tone !== "good") ?? "good";
    button.setAttribute("aria-current", button.value === chosen);
  }
  const filming = [...strip.children].filter(({ value }) =>
    status.workers.some(({ name, state }) => name === `capture/${value}` && state === "running"),
  );
  if (filming.length && !fetching) refresh(filming[turn++ % filming.length]);
}
