// The pointing error over the last half minute, against the fovea.

import { COLOURS, FONT, byId, freshContext, show } from "../core/dom.js";
import { on, state } from "../core/state.js";
import { centreOf } from "../picture/drawing.js";

const SPAN_S = 30;
const GAP_S = 1;
const RANGES = [0.5, 1, 2, 4, 6, 10, 20, 30, 50, 100];
const LABEL_PX = 44;
const AXIS_PX = 48;

/** In degrees from the fovea's centre or, with no real head, in percent of the shot from its centre. */
function sampleOf(overlay) {
  if (overlay.fovea) {
    const halfView = Math.tan((overlay.pose.view_deg * Math.PI) / 360);
    const fovea = (Math.atan((2 * halfView * overlay.fovea[2]) / overlay.width) * 180) / Math.PI;
    return { unit: "°", fovea, error: overlay.error_deg };
  }
  const box = overlay.tracks.find(({ id, state }) => id === overlay.target && state === "tracked")?.box;
  if (!box) return { unit: "%", fovea: 0, error: null };
  const shot = overlay.pose?.crop ?? [0, 0, 1, 1];
  const [[x, y], middle] = [centreOf(box), centreOf(shot)];
  const error = [(x / overlay.width - middle[0]) / shot[2], (middle[1] - y / overlay.height) / shot[3]];
  return { unit: "%", fovea: 0, error: error.map((share) => share * 100) };
}

class Plot {
  #samples = [];

  add(overlay) {
    const sample = { at: performance.now() / 1000, ...sampleOf(overlay) };
    if (this.#samples.at(-1)?.unit !== sample.unit) this.clear();
    this.#samples.push(sample);
    while (this.#samples[0].at < sample.at - SPAN_S) this.#samples.shift();
  }

  clear() {
    this.#samples = [];
  }

  draw() {
    const now = performance.now() / 1000;
    const samples = this.#samples.filter(({ at }) => at > now - SPAN_S);
    const { unit = "°", fovea = 0 } = samples.at(-1) ?? {};
    const errors = samples.filter(({ error }) => error).map(({ error }) => error);
    const peak = Math.max(fovea * 1.2, ...errors.flat().map(Math.abs)) || 5;
    const range = RANGES.find((limit) => limit >= peak) ?? peak;
    const rms = Math.sqrt(errors.reduce((sum, [pan, tilt]) => sum + pan ** 2 + tilt ** 2, 0) / errors.length);
    show(byId("rms"), errors.length ? `RMS ${rms.toFixed(1)}${unit}` : "");

    const [context, width, height] = freshContext(byId("plot"));
    const x = (at) => width - ((now - at) / SPAN_S) * (width - AXIS_PX);
    const y = (value) => 8 + ((1 - value / range) / 2) * (height - 28);
    Object.assign(context, { font: `11px ${FONT}`, textBaseline: "middle", textAlign: "right", lineJoin: "round" });
    context.fillStyle = `${COLOURS.accent}12`;
    context.fillRect(AXIS_PX, y(fovea), width, y(-fovea) - y(fovea));
    for (const value of [range, 0, -range]) {
      context.fillStyle = COLOURS.line;
      context.fillRect(AXIS_PX, Math.round(y(value)), width, 1);
      context.fillStyle = COLOURS.faint;
      context.fillText(`${value}${unit}`.replace("-", "−"), AXIS_PX - 8, y(value));
    }
    for (const ago of [0, 10, 20]) context.fillText(ago ? `−${ago} s` : "now", x(now - ago), height - 6);
    context.textAlign = "left";
    if (y(-fovea) - y(fovea) > LABEL_PX) context.fillText("fovea", AXIS_PX + 6, y(fovea) + 9);

    for (const [axis, colour] of [
      [1, COLOURS.blue],
      [0, COLOURS.accent],
    ]) {
      context.beginPath();
      samples.forEach(({ at, error }, index) => {
        const joined = samples[index - 1]?.error && at - samples[index - 1].at < GAP_S;
        if (error) context[joined ? "lineTo" : "moveTo"](x(at), y(error[axis]));
      });
      Object.assign(context, { strokeStyle: colour, lineWidth: 1.5 });
      context.stroke();
    }
  }
}

export function mount() {
  const plot = new Plot();
  on("camera", () => plot.clear());
  on("picture", (overlay) => plot.add(overlay));
  on("tick", () => {
    const pose = state.overlay?.pose;
    show(byId("controller"), pose?.mode ? `${pose.mode}: ${pose.reason}` : "");
    if (state.screen === "live") plot.draw();
  });
}
