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

/** Calls `act` with the value of the button that was pressed in `group`, the button and the event. */
export function onPress(group, act) {
  group.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button) act(button.value, button, event);
  });
}

/** For a list whose rows move when one is used: the second click of a double click would hit another row. */
export const ignoreDoubleClicks = (list) =>
  list.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);

/**
 * Makes `list` show one row for each of `items`, in order. A row lasts as long as its key does, and the one
 * with the focus is never moved, so typing and clicks survive. If that row goes, the list takes the focus.
 */
export function syncList(list, items, { key, create, update }) {
  const focused = [...list.children].find((row) => row.contains(document.activeElement));
  const unused = new Set(list.children);
  const rows = items.map((item) => {
    const wanted = String(key(item));
    const row = [...unused].find(({ dataset }) => dataset.key === wanted) ?? create(item);
    unused.delete(row);
    row.dataset.key = wanted;
    update?.(row, item);
    return row;
  });
  if (unused.has(focused) && document.activeElement.matches("button")) Object.assign(list, { tabIndex: -1 }).focus();
  for (const row of unused) row.remove();
  if (rows.every((row, index) => row === list.children[index])) return;
  const at = rows.indexOf(focused);
  list.prepend(...rows.slice(0, Math.max(at, 0)));
  list.append(...rows.slice(at + 1));
}

/** Loads a part's own styles: `addStyles(import.meta.resolve("./visits.css"))`. */
export const addStyles = (href) => document.head.append(element("link", { rel: "stylesheet", href }));

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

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
