// A camera's picture on a canvas, in one of four views, with its overlay.

import { COLOURS, freshContext } from "../core/dom.js";
import { Transform, centreOf, drawCrop, drawFovea, drawTracks, label } from "./drawing.js";
import { Gestures } from "./gestures.js";

export const VIEWS = ["inset", "ellipse", "face", "steady"];

const FACE_SPAN = 1.7; // A face's window, in sides of its box.
const INSET_SHARE = 0.28;
const FACE_SHARE = 0.72;
const EASING = 0.15; // The share by which a window's size, or the jump to a new target, is made up per picture.
const TURNED_SHARE = 0.003; // Of the field of view. Less than this is the noise of a still head.

const spanOf = (box, overlay) => FACE_SPAN * Math.max(box[2] * overlay.pixel_aspect, box[3]);
const upperBody = ({ box: [x, y, w, h] }) => [x - w, y + h / 2, 3 * w, 3 * h];
const hasTurned = (from, to) =>
  from && to && ["pan", "tilt", "view_deg"].some((key) => Math.abs(from[key] - to[key]) > TURNED_SHARE * from.view_deg);

export class Stage {
  view = VIEWS[0];
  /** Functions of the context, the transform and the overlay, which draw under the tracks. */
  layers = [];
  /** From the picture's pixels to the canvas, or null while there is nothing to point at. */
  transform = null;

  #picture = null;
  #pin = null;

  constructor(canvas) {
    this.canvas = canvas;
    this.gestures = new Gestures(this);
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  /** That of the picture on show. */
  get overlay() {
    return this.#picture?.overlay;
  }

  get wantedWidth() {
    return Math.max(Math.round(this.canvas.clientWidth * Math.min(devicePixelRatio, 2)), 1);
  }

  /** Null clears the stage. If the camera turns during a drag, the picture holds still under the pointer. */
  show(picture) {
    const frozen = picture && hasTurned(this.gestures.startPose, picture.overlay.pose);
    const spent = frozen ? picture : this.#picture;
    spent?.image.close();
    spent?.closeUp?.image.close();
    if (frozen) return;
    this.#picture = picture;
    if (picture) {
      const { width, height, pixel_aspect: aspect } = picture.overlay;
      this.canvas.parentElement.style.setProperty("--shape", (width * aspect) / height);
      this.#pinTarget(picture.overlay);
      this.draw();
    } else {
      this.#pin = this.transform = null;
      this.gestures.cancel();
    }
  }

  draw() {
    const [context, width, height] = freshContext(this.canvas);
    if (!this.#picture) return;
    const { overlay } = this.#picture;
    const middle = [width / 2, height / 2];
    context.lineCap = context.lineJoin = "round";
    if (this.view === "face") {
      const side = FACE_SHARE * Math.min(width, height);
      this.transform = null;
      this.#drawFace(context, [middle[0] - side / 2, middle[1] - side / 2], side);
      return;
    }
    const scale = Math.min(width / overlay.width / overlay.pixel_aspect, height / overlay.height);
    const focus = this.view === "steady" ? this.#pin.focus : [overlay.width / 2, overlay.height / 2];
    const transform = (this.transform = new Transform(focus, middle, scale, overlay.pixel_aspect));
    const frame = transform.rectangle([0, 0, overlay.width, overlay.height]);
    context.save();
    context.beginPath();
    context.rect(...frame);
    context.clip();
    context.drawImage(this.#picture.image, ...frame);
    if (overlay.pose?.crop) drawCrop(context, transform, overlay);
    for (const layer of this.layers) layer(context, transform, overlay);
    if (overlay.fovea) drawFovea(context, transform, overlay.fovea);
    drawTracks(context, transform, overlay, this.view === "ellipse");
    this.gestures.draw(context);
    context.restore();
    if (this.view === "inset" && overlay.target !== null && !this.gestures.armed) {
      this.#drawFace(context, [frame[0] + 12, frame[1] + 12], INSET_SHARE * Math.min(frame[2], frame[3]));
    }
  }

  /** Pins the target's centre exactly. Only a change of target is eased. */
  #pinTarget(overlay) {
    const box = overlay.tracks.find((track) => track.id === overlay.target)?.box;
    const centre = box ? centreOf(box) : [overlay.width / 2, overlay.height / 2];
    const size = box ? spanOf(box, overlay) : 0;
    const last = this.#pin ?? { target: overlay.target, size, offset: [0, 0] };
    const same = last.target === overlay.target;
    const offset = centre.map((value, i) => (same ? last.offset[i] : last.focus[i] - value) * (1 - EASING));
    this.#pin = {
      target: overlay.target,
      centre,
      offset,
      focus: centre.map((value, i) => value + offset[i]),
      size: same ? last.size + EASING * (size - last.size) : size,
    };
  }

  #drawFace(context, [x, y], side) {
    const { overlay, image, closeUp } = this.#picture;
    const middle = [x + side / 2, y + side / 2];
    if (!this.#pin.size) return label(context, "No target", ...middle, COLOURS.faint);
    const transform = new Transform(this.#pin.centre, middle, side / this.#pin.size, overlay.pixel_aspect);
    const outline = new Path2D();
    outline.roundRect(x, y, side, side, side / 14);
    context.save();
    context.clip(outline);
    context.fillStyle = "#000";
    context.fill(outline);
    context.drawImage(image, ...transform.rectangle([0, 0, overlay.width, overlay.height]));
    if (closeUp) context.drawImage(closeUp.image, ...transform.rectangle(closeUp.box));
    context.restore();
    Object.assign(context, { strokeStyle: COLOURS.accent, lineWidth: 2 });
    context.stroke(outline);
  }

  /** Fills a small canvas with one track of the picture on show: the face, or else the upper body. */
  drawPortrait(canvas, id) {
    const { overlay, image } = this.#picture ?? {};
    const track = overlay?.tracks.find((track) => track.id === id && track.state === "tracked");
    if (!track) return;
    const box = track.body && !track.face ? upperBody(track) : track.box;
    const [context, side] = freshContext(canvas);
    const transform = new Transform(
      centreOf(box),
      [side / 2, side / 2],
      side / spanOf(box, overlay),
      overlay.pixel_aspect,
    );
    context.drawImage(image, ...transform.rectangle([0, 0, overlay.width, overlay.height]));
  }
}
