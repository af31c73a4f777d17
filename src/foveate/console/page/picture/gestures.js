// Clicks and drags on a stage, by mouse, finger or keyboard, for the tool in use.
//
// A tool has any of these. Points and boxes are in the picture's pixels, and `overlay` is that of the picture
// that the operator saw.
//   hint, colour                      what to do with it, and the colour of its box
//   onClick(point, overlay, event)
//   onBox(box, overlay)
//   isClickable(point, overlay)       whether the pointer shows as a hand there
//   draw(context, transform, overlay)
//   onEnd()                           it is no longer armed: it was finished, cancelled or replaced

import { COLOURS } from "../core/dom.js";
import { drawBox, drawCursor } from "./drawing.js";

const SLIP_PX = 24; // A press that travels less than this is a click.
const MIN_SIDE_PX = 12;
const STEP_PX = { fine: 1, plain: 10, shifted: 40 };
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Gestures {
  /** Acts while no tool is armed. A finger cannot drag with it, so that a swipe scrolls. */
  defaultTool = {};
  armed = null;

  #stage;
  #drag = null;
  #cursor = null;

  constructor(stage) {
    this.#stage = stage;
    const { canvas } = stage;
    const placeOf = (event) => [event.offsetX, event.offsetY];
    canvas.onpointerdown = (event) => {
      if (event.button || !event.isPrimary) return this.cancel();
      canvas.setPointerCapture(event.pointerId);
      this.#cursor = null;
      this.#begin(placeOf(event), Boolean(this.armed) || event.pointerType === "mouse");
    };
    canvas.onpointermove = (event) => event.isPrimary && !this.#cursor && this.#move(placeOf(event));
    canvas.onpointerup = (event) => event.isPrimary && this.#finish(event);
    canvas.onpointercancel = canvas.onblur = () => this.cancel();
    canvas.onkeydown = (event) => this.#onKey(event);
  }

  get #tool() {
    return this.armed ?? this.defaultTool;
  }

  /** The head's pose when the present drag began. */
  get startPose() {
    return this.#drag?.overlay.pose;
  }

  /** Null disarms. An armed tool takes the focus, and with it the arrows and Enter. */
  arm(tool) {
    const [last, { canvas }] = [this.armed, this.#stage];
    this.armed = tool;
    canvas.classList.toggle("armed", Boolean(tool));
    const { top, bottom } = canvas.getBoundingClientRect();
    if (tool) canvas.focus({ preventScroll: top >= 0 && bottom <= innerHeight });
    this.cancel();
    if (last !== tool) last?.onEnd?.();
  }

  cancel() {
    this.#drag = this.#cursor = null;
    this.#stage.draw();
  }

  draw(context) {
    const { transform, overlay } = this.#stage;
    this.#tool.draw?.(context, transform, overlay);
    if (this.#drag?.box) drawBox(context, transform, this.#drag.box, this.#tool.colour ?? COLOURS.accent);
    if (this.#cursor) drawCursor(context, this.#cursor);
  }

  /** A place on the canvas as a point of the picture, kept within it. */
  #pointAt(place) {
    const { transform, overlay } = this.#stage;
    return transform
      .inSource(place)
      .map((value, axis) => Math.max(0, Math.min(value, axis ? overlay.height : overlay.width)));
  }

  #begin(place, mayDraw) {
    if (this.#stage.transform)
      this.#drag = { place, from: this.#pointAt(place), overlay: this.#stage.overlay, mayDraw };
  }

  #move(place) {
    const [drag, { transform, overlay, canvas }] = [this.#drag, this.#stage];
    if (!transform) return;
    const point = this.#pointAt(place);
    canvas.style.cursor = !drag && this.#tool.isClickable?.(point, overlay) ? "pointer" : "";
    if (!drag) return;
    const [[left, top], [x, y]] = [drag.from, point];
    const box = [Math.min(left, x), Math.min(top, y), Math.abs(x - left), Math.abs(y - top)];
    drag.travelled ||= Math.hypot(place[0] - drag.place[0], place[1] - drag.place[1]) >= SLIP_PX;
    const isBox = drag.travelled && Math.min(...transform.rectangle(box).slice(2)) >= MIN_SIDE_PX;
    drag.box = isBox && drag.mayDraw && this.#tool.onBox ? box : null;
    this.#stage.draw();
  }

  #finish(event) {
    const drag = this.#drag;
    this.#drag = null;
    if (drag?.box) this.#tool.onBox(drag.box, this.#stage.overlay);
    else if (drag && !drag.travelled) this.#tool.onClick?.(drag.from, drag.overlay, event);
    this.#stage.draw();
  }

  /** Arrows move a cursor. Enter clicks there or, for a tool that draws boxes, sets a corner. */
  #onKey(event) {
    if (!this.armed || !(ARROWS[event.key] || event.key === "Enter")) return;
    event.preventDefault();
    const size = [this.#stage.canvas.clientWidth, this.#stage.canvas.clientHeight];
    const stepPx = STEP_PX[event.altKey ? "fine" : event.shiftKey ? "shifted" : "plain"];
    const step = (ARROWS[event.key] ?? [0, 0]).map((sign) => sign * stepPx);
    const from = this.#cursor ?? size.map((side) => side / 2);
    this.#cursor = from.map((value, axis) => Math.max(0, Math.min(value + step[axis], size[axis])));
    if (event.key !== "Enter") this.#move(this.#cursor);
    else if (event.repeat) return;
    else if (this.#drag) this.#finish(event);
    else {
      this.#begin(this.#cursor, true);
      if (!this.armed.onBox) this.#finish(event);
    }
    this.#stage.draw();
  }
}
