// Small helpers for the page. Text from the daemon only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, { dataset, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.dataset, dataset);
  node.append(...children);
  return node;
}

export function show(node, text, tone) {
  if (node.textContent !== text) node.textContent = text;
  if (tone) node.dataset.tone = tone;
}

/** Wraps `render` so that it runs only when its arguments have changed, and spares focus and selection. */
export function onChange(render) {
  let last;
  return (...values) => {
    const key = JSON.stringify(values);
    if (key !== last) render(...values);
    last = key;
  };
}

export function press(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === value);
}

export function onPress(group, act) {
  group.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button) act(button.value, button);
  });
}

/** Whether a key press is meant for a field or for the browser, and not for the camera. */
export const isTyping = (event) =>
  event.ctrlKey || event.metaKey || event.altKey || event.target.closest?.("input, select, dialog, #events");

const TOAST_MS = 5000;
let toastTimer;

export function toast(text, tone = "bad") {
  const node = byId("toast");
  show(node, text[0].toUpperCase() + text.slice(1), tone);
  node.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.hidden = true), TOAST_MS);
}

export const degrees = (value) => `${value < -0.05 ? "−" : ""}${Math.abs(value).toFixed(1)}°`;

const style = getComputedStyle(document.documentElement);
export const FONT = style.fontFamily;
export const COLOURS = Object.fromEntries(
  ["text", "faint", "line", "accent", "on-accent", "blue", "amber", "red"].map((name) => [
    name,
    style.getPropertyValue(`--${name}`).trim(),
  ]),
);

/** A cleared context whose units are CSS pixels, with the canvas's width and height in them. */
export function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const across = Math.round(width * devicePixelRatio);
  const down = Math.round(height * devicePixelRatio);
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return [context, width, height];
}
