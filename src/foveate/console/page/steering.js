// Steering by pad and keys. A move lasts half a second unless renewed, so a page that dies stops the head.

import { byId, isTyping } from "./dom.js";
import { magnificationOf } from "./room.js";

const RENEW_MS = 120;
const MOVE_S = 0.5;
const PAD_DEAD = 0.12;
const KNOB_PX = 44;
const KEY_PUSH = { gentle: 0.5, brisk: 0.85 };
const ZOOM_SPEED = 0.5;
const KEYS = {
  ArrowLeft: [-1, 0, 0],
  ArrowRight: [1, 0, 0],
  ArrowUp: [0, 1, 0],
  ArrowDown: [0, -1, 0],
  "+": [0, 0, 1],
  "=": [0, 0, 1],
  "-": [0, 0, -1],
  _: [0, 0, -1],
};

export class Steering {
  enabled = false;
  pose = null;

  /** What is held down, each as a push from -1 to 1 on pan, tilt and zoom. */
  #held = new Map();
  #timer = null;

  constructor(send) {
    this.send = send;
    const pad = byId("pad");
    this.#whilePressed(pad, "pad", (event) => {
      const { left, top, width } = pad.getBoundingClientRect();
      const [x, y] = [event.clientX - left, event.clientY - top].map((value) => (value / width - 0.5) * 2.2);
      const reach = Math.hypot(x, y);
      return reach < PAD_DEAD ? [0, 0, 0] : [x / Math.max(reach, 1), -y / Math.max(reach, 1), 0];
    });
    for (const button of document.querySelectorAll("[data-zoom]")) {
      this.#whilePressed(button, "rocker", () => [0, 0, Number(button.dataset.zoom)]);
    }
    addEventListener("keydown", (event) => {
      // With Command down, macOS reports no key as released.
      if (event.metaKey) return this.letGo();
      if (!this.enabled || !KEYS[event.key] || isTyping(event)) return;
      event.preventDefault();
      if (event.repeat) return;
      const [pan, tilt, zoom] = KEYS[event.key];
      const push = event.shiftKey ? KEY_PUSH.brisk : KEY_PUSH.gentle;
      this.#hold(event.code, [pan * push, tilt * push, zoom]);
    });
    addEventListener("keyup", (event) => this.#release(event.code));
    // After any of these, the release would go unheard.
    for (const name of ["blur", "pagehide", "contextmenu", "visibilitychange"]) {
      addEventListener(name, () => this.letGo());
    }
  }

  letGo() {
    for (const source of [...this.#held.keys()]) this.#release(source);
  }

  #whilePressed(node, source, pushOf) {
    node.onpointerdown = (event) => {
      if (event.button) return;
      node.setPointerCapture(event.pointerId);
      this.#hold(source, pushOf(event));
    };
    node.onpointermove = (event) => this.#held.has(source) && this.#held.set(source, pushOf(event));
    node.onpointerup = node.onpointercancel = node.onlostpointercapture = () => this.#release(source);
    node.oncontextmenu = (event) => {
      // A long touch is how these are used.
      event.preventDefault();
      event.stopPropagation();
    };
  }

  #hold(source, push) {
    this.#held.set(source, push);
    this.#timer ??= setInterval(() => this.#renew(), RENEW_MS);
    this.#renew();
  }

  #release(source) {
    if (!this.#held.delete(source)) return;
    if (this.#held.size) return this.#renew();
    clearInterval(this.#timer);
    this.#timer = null;
    this.#showKnob(0, 0);
    this.send({ request: "stop" });
  }

  #renew() {
    const [x, y, z] = [0, 1, 2].map((axis) => {
      const sum = [...this.#held.values()].reduce((total, push) => total + push[axis], 0);
      return Math.max(-1, Math.min(sum, 1));
    });
    this.#showKnob(x, y);
    // Fine near the centre, as slow on the screen when zoomed in, and in the picture's directions.
    const gain = Math.min(Math.hypot(x, y), 1) / (this.pose ? Math.max(magnificationOf(this.pose), 1) : 1);
    const [pan, tilt] = [x, y].map((push, axis) =>
      Math.abs(push) < PAD_DEAD ? 0 : push * gain * (this.pose?.flipped[axis] ? -1 : 1),
    );
    this.send({ request: "move", pan, tilt, zoom: z * ZOOM_SPEED, seconds: MOVE_S });
  }

  #showKnob(x, y) {
    byId("knob").style.translate = `${x * KNOB_PX}px ${-y * KNOB_PX}px`;
    byId("knob").classList.toggle("held", Boolean(x || y));
  }
}
