// The picture in its four views, and clicks and drags on it.

import { COLOURS, byId, freshContext } from "./dom.js";
import { Lens, ZONE_COLOURS, centreOf, drawBand, drawCrop, drawFovea, drawTracks, drawZones, label } from "./overlay.js";

export const VIEWS = ["inset", "ellipse", "face", "steady"];

const FACE_SPAN = 1.7; // A face's window, in sides of its box.
const INSET_SHARE = 0.28;
const FACE_SHARE = 0.72;
const EASING = 0.15; // The share by which a window's size, or the jump to a new target, is made up per picture.
const DRAG_PX = 8;
const REACH_PX = 16; // People move and fingers are blunt.

const spanOf = (box, scene) => FACE_SPAN * Math.max(box[2] * scene.pixel_aspect, box[3]);
const upperBody = ({ box: [x, y, w, h] }) => [x - w, y + h / 2, 3 * w, 3 * h];

export class Stage {
  view = VIEWS[0];
  zones = [];
  /** The kind of zone that a drag draws. With null, a drag picks something to follow. */
  tool = null;

  #canvas = byId("picture");
  #picture = null;
  #lens = null;
  #drag = null;
  #pin = null;

  constructor({ onTrack, onBox, onZone }) {
    Object.assign(this, { onTrack, onBox, onZone });
    const canvas = this.#canvas;
    canvas.onpointerdown = (event) => this.#grab(event);
    canvas.onpointermove = (event) => this.#pull(event);
    canvas.onpointerup = (event) => this.#release(event);
    canvas.onpointercancel = () => this.cancel();
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  get wantedWidth() {
    return Math.max(Math.round(this.#canvas.clientWidth * Math.min(devicePixelRatio, 2)), 1);
  }

  /** Null clears the stage. The picture holds still while a zone is drawn on it. */
  show(picture) {
    const frozen = picture && this.#drag && this.tool;
    const spent = frozen ? picture : this.#picture;
    spent?.image.close();
    spent?.closeUp?.image.close();
    if (frozen) return;
    this.#picture = picture;
    if (picture) {
      const { width, height, pixel_aspect: aspect } = picture.scene;
      this.#canvas.parentElement.style.setProperty("--shape", (width * aspect) / height);
      this.#follow(picture.scene);
    } else {
      this.#pin = this.#lens = this.#drag = null;
    }
    this.draw();
  }

  cancel() {
    this.#drag = null;
    this.draw();
  }

  draw() {
    const [context, width, height] = freshContext(this.#canvas);
    if (!this.#picture) return;
    const { scene } = this.#picture;
    const middle = [width / 2, height / 2];
    context.lineCap = context.lineJoin = "round";
    if (this.view === "face") {
      const side = FACE_SHARE * Math.min(width, height);
      this.#lens = null;
      this.#drawFace(context, [middle[0] - side / 2, middle[1] - side / 2], side);
      return;
    }
    const scale = Math.min(width / scene.width / scene.pixel_aspect, height / scene.height);
    const focus = this.view === "steady" ? this.#pin.focus : [scene.width / 2, scene.height / 2];
    const lens = (this.#lens = new Lens(focus, middle, scale, scene.pixel_aspect));
    const frame = lens.rectangle([0, 0, scene.width, scene.height]);
    context.save();
    context.beginPath();
    context.rect(...frame);
    context.clip();
    context.drawImage(this.#picture.image, ...frame);
    if (scene.pose?.crop) drawCrop(context, lens, scene);
    drawZones(context, lens, scene, this.zones);
    if (scene.fovea) drawFovea(context, lens, scene.fovea);
    drawTracks(context, lens, scene, this.view === "ellipse");
    if (this.#drag?.box) drawBand(context, lens, this.#drag.box, ZONE_COLOURS[this.tool] ?? COLOURS.accent);
    context.restore();
    if (this.view === "inset" && scene.target !== null) {
      this.#drawFace(context, [frame[0] + 12, frame[1] + 12], INSET_SHARE * Math.min(frame[2], frame[3]));
    }
  }

  /** Pins the target's centre exactly. Only a change of target is eased. */
  #follow(scene) {
    const box = scene.tracks.find((track) => track.id === scene.target)?.box;
    const centre = box ? centreOf(box) : [scene.width / 2, scene.height / 2];
    const size = box ? spanOf(box, scene) : 0;
    const last = this.#pin ?? { target: scene.target, size, slack: [0, 0] };
    const same = last.target === scene.target;
    const slack = centre.map((value, i) => (same ? last.slack[i] : last.focus[i] - value) * (1 - EASING));
    this.#pin = {
      target: scene.target,
      centre,
      slack,
      focus: centre.map((value, i) => value + slack[i]),
      size: same ? last.size + EASING * (size - last.size) : size,
    };
  }

  #drawFace(context, [x, y], side) {
    const { scene, image, closeUp } = this.#picture;
    const middle = [x + side / 2, y + side / 2];
    if (!this.#pin.size) return label(context, "No target", ...middle, COLOURS.faint);
    const lens = new Lens(this.#pin.centre, middle, side / this.#pin.size, scene.pixel_aspect);
    const outline = new Path2D();
    outline.roundRect(x, y, side, side, side / 14);
    context.save();
    context.clip(outline);
    context.fillStyle = "#000";
    context.fill(outline);
    context.drawImage(image, ...lens.rectangle([0, 0, scene.width, scene.height]));
    if (closeUp) context.drawImage(closeUp.image, ...lens.rectangle(closeUp.box));
    context.restore();
    Object.assign(context, { strokeStyle: COLOURS.accent, lineWidth: 2 });
    context.stroke(outline);
  }

  /** Fills a small canvas with one track of the picture on show: the face, or else the upper body. */
  portray(canvas, id) {
    const { scene, image } = this.#picture ?? {};
    const track = scene?.tracks.find((track) => track.id === id && track.state === "tracked");
    if (!track) return;
    const box = track.body && !track.face ? upperBody(track) : track.box;
    const [context, side] = freshContext(canvas);
    const lens = new Lens(centreOf(box), [side / 2, side / 2], side / spanOf(box, scene), scene.pixel_aspect);
    context.drawImage(image, ...lens.rectangle([0, 0, scene.width, scene.height]));
  }

  /** The event's place in the picture, kept within it. */
  #point(event) {
    const { width, height } = this.#picture.scene;
    const [x, y] = this.#lens.inSource([event.offsetX, event.offsetY]);
    return [Math.max(0, Math.min(x, width)), Math.max(0, Math.min(y, height))];
  }

  /** The track whose head is under the pointer, or else the one whose body is. */
  #trackAt(event) {
    const distance = ({ box }) => {
      const [x, y] = this.#lens.onCanvas(centreOf(box));
      const [, , w, h] = this.#lens.rectangle(box);
      return Math.hypot((event.offsetX - x) / (w * 0.7 + REACH_PX), (event.offsetY - y) / (h * 0.7 + REACH_PX));
    };
    const [x, y] = this.#point(event);
    const covers = ([left, top, w, h]) => x >= left && x <= left + w && y >= top && y <= top + h;
    const offCentre = ({ body }) => Math.abs(x - centreOf(body)[0]) / body[2];
    const { tracks } = this.#picture.scene;
    const heads = tracks.filter((track) => distance(track) <= 1).sort((a, b) => distance(a) - distance(b));
    const bodies = tracks.filter(({ body }) => body && covers(body)).sort((a, b) => offCentre(a) - offCentre(b));
    return heads[0] ?? bodies[0];
  }

  #grab(event) {
    if (!this.#lens || event.button || !event.isPrimary) return;
    this.#canvas.setPointerCapture(event.pointerId);
    this.#drag = { from: this.#point(event), at: [event.offsetX, event.offsetY], track: this.#trackAt(event) };
  }

  #pull(event) {
    if (!this.#lens || !event.isPrimary) return;
    const drag = this.#drag;
    this.#canvas.style.cursor = !drag && !this.tool && this.#trackAt(event) ? "pointer" : "";
    if (!drag) return;
    const [[left, top], [x, y]] = [drag.from, this.#point(event)];
    const box = [Math.min(left, x), Math.min(top, y), Math.abs(x - left), Math.abs(y - top)];
    const far = Math.min(Math.abs(event.offsetX - drag.at[0]), Math.abs(event.offsetY - drag.at[1])) >= DRAG_PX;
    drag.box = far && box[2] && box[3] ? box : null;
    this.draw();
  }

  #release(event) {
    if (!this.#drag || !event.isPrimary) return;
    const { box, track } = this.#drag;
    this.cancel();
    if (box && this.tool) this.onZone(this.tool, box, this.#picture.scene);
    else if (box) this.onBox(box);
    else if (track && !this.tool) this.onTrack(track.id);
  }
}
