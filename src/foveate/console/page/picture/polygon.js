// A tool that edits one polygon on a stage. Each corner is a button, so it can be dragged, or moved by keys.

import { element } from "../core/dom.js";
import { toast } from "../core/feedback.js";
import { stroke } from "./drawing.js";

export const MIN_CORNERS = 3;
const MAX_CORNERS = 32;
const SLIP_PX = 4; // A press on a corner that travels less than this is a click.
const STEP = { plain: 0.005, shifted: 0.04 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const tidy = (share) => Math.round(Math.max(0, Math.min(share, 1)) * 1e4) / 1e4;
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export class PolygonEditor {
  /** Buttons, each with its `at` in shares of the picture's sides. */
  #handles = element("div", { className: "corner-handles" });
  #chosen = null;
  #stage;

  /** An empty `polygon` is a new one, whose corners are marked in order. `onFinish` is given the corners. */
  constructor(stage, { title, polygon, colour, onChange, onFinish, onClose }) {
    Object.assign(this, { title, colour, onChange, onFinish, onClose, isNew: !polygon.length });
    this.hint = this.isNew ? "Click each corner" : "Drag a corner";
    this.#stage = stage;
    this.#handles.style.color = colour;
    this.#handles.append(...polygon.map((corner) => this.#handleAt(corner)));
  }

  get corners() {
    return [...this.#handles.children].map(({ at }) => at);
  }

  get mayRemove() {
    return Boolean(this.#chosen) && (this.isNew || this.corners.length > MIN_CORNERS);
  }

  /** Call it once the tool is armed. */
  open() {
    this.#stage.canvas.after(this.#handles);
    this.#changed();
    this.#handles.firstChild?.focus();
  }

  finish() {
    this.onFinish(this.corners);
  }

  removeChosen() {
    if (!this.mayRemove) return;
    const next = this.#chosen.previousSibling ?? this.#chosen.nextSibling;
    this.#chosen.remove();
    this.#chosen = next;
    (this.isNew ? this.#stage.canvas : next).focus({ preventScroll: true });
    this.#changed();
  }

  onEnd() {
    this.#handles.remove();
    this.onClose();
  }

  /** A new polygon takes the corner at its end, and any other in the side that it lengthens least. */
  onClick([x, y], { width, height }) {
    const [point, { corners }] = [[x / width, y / height].map(tidy), this];
    if (corners.some((corner) => distance(corner, point) < STEP.plain)) return this.finish();
    if (corners.length >= MAX_CORNERS) return toast(`a zone has at most ${MAX_CORNERS} corners.`);
    const detours = corners.map((to, at) => distance(corners.at(at - 1), point) + distance(point, to) - distance(corners.at(at - 1), to));
    const before = this.isNew ? null : this.#handles.children[detours.indexOf(Math.min(...detours))];
    this.#chosen = this.#handles.insertBefore(this.#handleAt(point), before);
    this.#changed();
  }

  draw(context, transform, { width, height }) {
    context.beginPath();
    for (const handle of this.#handles.children) {
      const [x, y] = transform.onCanvas([handle.at[0] * width, handle.at[1] * height]);
      Object.assign(handle.style, { left: `${x}px`, top: `${y}px` });
      context.lineTo(x, y);
    }
    context.closePath();
    context.fillStyle = `${this.colour}33`;
    context.fill();
    stroke(context, "#fff", 2, [6, 5]);
  }

  #changed() {
    [...this.#handles.children].forEach((handle, index) => {
      const [across, down] = handle.at.map((share) => (100 * share).toFixed(1));
      handle.ariaLabel = `Corner ${index + 1}: ${across}% across, ${down}% down`;
      handle.classList.toggle("chosen", handle === this.#chosen);
    });
    this.#stage.draw();
    this.onChange();
  }

  #handleAt(at) {
    const handle = element("button", { at });
    let press = null;
    const moveBy = (from, shift) => {
      handle.at = from.map((share, axis) => tidy(share + shift[axis]));
      this.#changed();
    };
    handle.onfocus = () => {
      this.#chosen = handle;
      this.#changed();
    };
    handle.onpointerdown = (event) => {
      if (event.button) return;
      handle.setPointerCapture(event.pointerId);
      handle.focus({ preventScroll: true });
      press = { place: [event.clientX, event.clientY], from: handle.at };
    };
    handle.onpointermove = ({ clientX: x, clientY: y }) => {
      const { transform, overlay } = this.#stage;
      if (!press || !transform || !(press.travelled ||= distance([x, y], press.place) >= SLIP_PX)) return;
      const [, , width, height] = transform.rectangle([0, 0, overlay.width, overlay.height]);
      moveBy(press.from, [(x - press.place[0]) / width, (y - press.place[1]) / height]);
    };
    handle.onpointerup = () => {
      const isAnEnd = !handle.previousSibling || !handle.nextSibling;
      if (press && !press.travelled && this.isNew && isAnEnd) this.finish();
      press = null;
    };
    handle.onpointercancel = () => (press = null);
    handle.onkeydown = (event) => {
      if (ARROWS[event.key]) moveBy(handle.at, ARROWS[event.key].map((sign) => sign * STEP[event.shiftKey ? "shifted" : "plain"]));
      else if (["Delete", "Backspace"].includes(event.key)) this.removeChosen();
      else if (event.key !== "Enter") return;
      else if (!event.repeat) this.finish();
      event.preventDefault(); // The arrows would steer a digital crop.
    };
    return handle;
  }
}
