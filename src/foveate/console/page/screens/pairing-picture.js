// One of the two live pictures of the pairing screen, with numbered marks on it.

import { STALE_MS } from "../core/daemon.js";
import { COLOURS, element, show } from "../core/dom.js";
import { state } from "../core/state.js";
import { drawCursor, label } from "../picture/drawing.js";
import { Stage } from "../picture/stage.js";
import { Stream } from "../picture/stream.js";

export class PairingPicture {
  #camera = null;
  #arrivedAt = -Infinity;
  #wasOut = false;
  #title = element("h2");
  #notice = element("p", { className: "notice" });

  /** `onMark` is given a point in shares of the picture. `marks(overlay)` gives each spot's pixel, if it has one. */
  constructor(id, onMark, marks) {
    const canvas = element("canvas", { id, tabIndex: 0, role: "application" });
    this.node = element("section", { className: "card" }, this.#title, element("div", { className: "stage" }, canvas, this.#notice));
    this.stage = Object.assign(new Stage(canvas), { view: "ellipse" });
    this.stream = new Stream((picture) => this.#show(picture), () => this.stage.wantedWidth);
    // Set directly, since `arm` would take the focus, and keep a finger from scrolling.
    this.stage.gestures.armed = {
      onClick: ([x, y], { width, height }) => this.overlay && onMark([x / width, y / height]),
      draw: (context, transform, overlay) =>
        marks(overlay).forEach((pixel, index) => {
          if (!pixel) return;
          const [x, y] = transform.onCanvas(pixel);
          drawCursor(context, [x, y]);
          label(context, `${index + 1}`, x + 16, y - 16, COLOURS["on-accent"], COLOURS.accent);
        }),
    };
  }

  /** That of the picture on show, or null if it is stale. */
  get overlay() {
    return (performance.now() < this.#arrivedAt + STALE_MS && this.stage.overlay) || null;
  }

  /** Call it on each tick. With no camera, or in a hidden page, it takes no video. */
  update(camera, title) {
    if (camera !== this.#camera) this.stage.show(null);
    this.#camera = camera;
    this.stream.watch(document.hidden ? null : camera);
    if (this.#wasOut && !state.outage && !this.overlay) this.stream.reconnect();
    this.#wasOut = Boolean(state.outage);
    this.#notice.hidden = Boolean(this.overlay);
    show(this.#notice, state.outage ? `No video: ${state.outage}` : "Waiting for video");
    show(this.#title, title);
    this.stage.canvas.ariaLabel = `${title}. Arrows move the pointer, and Enter marks a spot`;
  }

  #show(picture) {
    this.#arrivedAt = performance.now();
    // Tracks have numbers too, and would be taken for marks. A digital crop would dim the floor.
    const pose = picture.overlay.pose?.crop ? null : picture.overlay.pose;
    this.stage.show({ ...picture, overlay: { ...picture.overlay, tracks: [], fovea: null, pose } });
  }
}
