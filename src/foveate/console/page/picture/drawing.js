// What is drawn over the picture: zones, the fovea, tracks, and the box being dragged.

import { COLOURS, FONT } from "../core/dom.js";
import { Pinhole } from "./pinhole.js";

export const ZONE_COLOURS = { start: COLOURS.blue, exclude: COLOURS.red, count: COLOURS.amber };
const TURN = 2 * Math.PI;
const SHADE = "#0008";
const WORDS_FROM_PX = 500; // On a narrower picture, words would hide faces.

export const targetsOf = ({ target, targets }) => (targets.length || target === null ? targets : [target]);
export const centreOf = ([x, y, w, h]) => [x + w / 2, y + h / 2];

/** Where source pixels fall on the canvas: `focus` lies at `middle`, and a pixel is `scale` high. */
export class Transform {
  constructor(focus, middle, scale, aspect) {
    Object.assign(this, { focus, middle, scales: [scale * aspect, scale] });
  }

  onCanvas = (point) => point.map((value, i) => this.middle[i] + (value - this.focus[i]) * this.scales[i]);
  inSource = (point) => point.map((value, i) => this.focus[i] + (value - this.middle[i]) / this.scales[i]);
  rectangle = ([x, y, w, h]) => [...this.onCanvas([x, y]), w * this.scales[0], h * this.scales[1]];
}

/** Strokes the present path on a dark edge, so that it shows on any picture. */
export function stroke(context, colour, width, dashes = []) {
  context.setLineDash(dashes);
  for (const [style, extra] of [
    ["#0005", 2],
    [colour, 0],
  ]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width + extra });
    context.stroke();
  }
  context.setLineDash([]);
}

export function label(context, text, x, y, colour, ground = SHADE) {
  Object.assign(context, { font: `600 12px ${FONT}`, textAlign: "center", textBaseline: "middle" });
  const width = Math.max(context.measureText(text).width + 14, 22);
  context.beginPath();
  context.roundRect(x - width / 2, y - 10, width, 20, 10);
  context.fillStyle = ground;
  context.fill();
  context.fillStyle = colour;
  context.fillText(text, x, y + 0.5);
}

/** Polygons that fill a zone and the lines of its border, in pixels. Undefined if it cannot be placed. */
function outlineOf(zone, overlay) {
  if (!zone.polygon?.length) return Pinhole.of(overlay)?.outline(zone);
  const corners = zone.polygon.map(([x, y]) => [x * overlay.width, y * overlay.height]);
  return { cells: [corners], border: [[...corners, corners[0]]] };
}

export function drawZones(context, transform, overlay, zones) {
  const trace = (lines) => {
    context.beginPath();
    for (const line of lines) {
      line.forEach((point, index) => context[index ? "lineTo" : "moveTo"](...transform.onCanvas(point)));
    }
  };
  for (const zone of zones) {
    const { cells, border } = outlineOf(zone, overlay) ?? { cells: [], border: [] };
    const colour = ZONE_COLOURS[zone.kind];
    trace(cells);
    context.fillStyle = `${colour}2c`;
    context.fill();
    trace(border);
    stroke(context, colour, 2);
    const seen = border.flat().filter(([x, y]) => x >= 0 && x <= overlay.width && y >= 0 && y <= overlay.height);
    if (seen.length) {
      const [xs, ys] = [0, 1].map((axis) => seen.map((point) => point[axis]));
      const [x, y] = transform.onCanvas([(Math.min(...xs) + Math.max(...xs)) / 2, Math.min(...ys)]);
      label(context, zone.name, x, y + 18, "#fff");
    }
  }
}

export function drawFovea(context, transform, [x, y, radius]) {
  const [cx, cy] = transform.onCanvas([x, y]);
  const reach = radius * transform.scales[0];
  context.beginPath();
  context.arc(cx, cy, reach, 0, TURN);
  Object.assign(context, { strokeStyle: "#fff9", lineWidth: 1.25 });
  context.stroke();
  context.beginPath();
  for (const [across, down] of [
    [1, 0],
    [-1, 0],
    [0, 1],
    [0, -1],
  ]) {
    context.moveTo(cx + across * reach, cy + down * reach);
    context.lineTo(cx + across * (reach + 8), cy + down * (reach + 8));
  }
  stroke(context, "#fffd", 1.5);
}

/** Dims what a digital camera leaves out. The crop is in shares of the picture. */
export function drawCrop(context, transform, { width, height, pose }) {
  const crop = transform.rectangle(pose.crop.map((share, index) => share * (index % 2 ? height : width)));
  context.beginPath();
  context.rect(...transform.rectangle([0, 0, width, height]));
  context.rect(...crop);
  context.fillStyle = SHADE;
  context.fill("evenodd");
  Object.assign(context, { strokeStyle: "#fffd", lineWidth: 1.5 });
  context.strokeRect(...crop);
}

function traceEllipse(context, transform, track) {
  const [length, breadth] = track.axes_px ?? track.box.slice(2);
  const turn = track.axes_px ? ((track.angle_deg ?? 0) * Math.PI) / 180 : 0;
  context.save();
  context.translate(...transform.onCanvas(centreOf(track.box)));
  context.scale(...transform.scales);
  context.ellipse(0, 0, Math.abs(length) / 2, Math.abs(breadth) / 2, turn, 0, TURN);
  context.restore();
}

function traceCorners(context, transform, track) {
  const [x, y, w, h] = transform.rectangle(track.box);
  const arm = Math.min(w, h) / 4;
  for (const [cx, across] of [
    [x, arm],
    [x + w, -arm],
  ]) {
    for (const [cy, down] of [
      [y, arm],
      [y + h, -arm],
    ]) {
      context.moveTo(cx + across, cy);
      context.lineTo(cx, cy);
      context.lineTo(cx, cy + down);
    }
  }
}

export function drawTracks(context, transform, overlay, asEllipses) {
  const isTarget = (track) => targetsOf(overlay).includes(track.id);
  const roomy = overlay.width * transform.scales[0] > WORDS_FROM_PX;
  for (const track of [...overlay.tracks].sort((a, b) => isTarget(a) - isTarget(b))) {
    const followed = isTarget(track);
    const coasting = track.state === "coasting";
    const colour = coasting ? COLOURS.amber : followed ? COLOURS.accent : "#fff";
    if (track.body) {
      context.beginPath();
      context.roundRect(...transform.rectangle(track.body), 4);
      context.globalAlpha = followed ? 0.9 : 0.6; // The head is what the camera aims at.
      stroke(context, colour, 1.25, coasting ? [5, 4] : []);
      context.globalAlpha = 1;
    }
    context.beginPath();
    (asEllipses ? traceEllipse : traceCorners)(context, transform, track);
    stroke(context, colour, followed ? 2.5 : 1.5, coasting ? [5, 4] : []);
    const [x, y, w, h] = transform.rectangle(track.box);
    const text = followed && roomy ? `${track.id} · ${coasting ? "unseen" : "target"}` : `${track.id}`;
    const colours = followed ? [COLOURS["on-accent"], colour] : [colour];
    label(context, text, x + w / 2, y > 32 ? y - 20 : y + h + 20, ...colours);
  }
}

export function drawBox(context, transform, box, colour) {
  context.beginPath();
  context.rect(...transform.rectangle(box));
  context.fillStyle = `${colour}22`;
  context.fill();
  stroke(context, colour, 1.5, [6, 4]);
}

/** The keyboard's pointer, at a place on the canvas. */
export function drawCursor(context, [x, y]) {
  context.beginPath();
  for (const [across, down] of [
    [12, 0],
    [0, 12],
  ]) {
    context.moveTo(x - across, y - down);
    context.lineTo(x + across, y + down);
  }
  stroke(context, "#fff", 2);
}
