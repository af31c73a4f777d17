// Between a picture's pixels and the room's pan and tilt, by the same pinhole model as the daemon's.

const RADIANS = Math.PI / 180;
const NEAR = 0.02; // Outlines are cut off just in front of the camera.
const STEP_DEG = 2; // A line of constant tilt is a curve in the picture.
const CELL_DEG = 60; // A larger patch of the sphere cannot be cut by a plane as if it were flat.

const wrap = (angle) => angle - 360 * Math.floor((angle + 180) / 360);

/** `from`, `to`, and evenly spaced values between that lie at most `step` apart. */
function spaced(from, to, step) {
  const count = Math.max(1, Math.ceil(Math.abs(to - from) / step));
  return Array.from({ length: count + 1 }, (_, index) => from + ((to - from) * index) / count);
}

const pairs = (values) => values.slice(1).map((value, index) => [values[index], value]);

/** Points around a rectangle, ending where they began. */
function rim([left, right], [low, high], step) {
  return [
    ...spaced(left, right, step).map((across) => [across, low]),
    ...spaced(low, high, step).map((up) => [right, up]),
    ...spaced(right, left, step).map((across) => [across, high]),
    ...spaced(high, low, step).map((up) => [left, up]),
  ];
}

/** The part of a line between two rays that lies in front of the camera: two rays, or none. */
function inFront([a, b]) {
  if (a[2] < NEAR && b[2] < NEAR) return [];
  const share = (NEAR - a[2]) / (b[2] - a[2]);
  return [a, b].map((end) => (end[2] < NEAR ? a.map((value, axis) => value + share * (b[axis] - value)) : end));
}

export const magnificationOf = (pose) => (pose.crop ? 1 / pose.crop[2] : pose.zoom);

export class Pinhole {
  /** Null where the camera does not report its pose. */
  static of = (overlay) => (overlay.pose?.measured && overlay.pose.view_deg ? new Pinhole(overlay) : null);

  constructor({ pose, width, height, pixel_aspect: aspect }) {
    const focal = width / 2 / Math.tan((pose.view_deg * RADIANS) / 2);
    this.pan = pose.pan;
    this.sin = Math.sin(pose.tilt * RADIANS);
    this.cos = Math.cos(pose.tilt * RADIANS);
    this.centre = [width / 2, height / 2];
    this.focal = [pose.flipped[0] ? -focal : focal, (pose.flipped[1] ? focal : -focal) * aspect];
  }

  /** The pan and tilt ranges that cover a box of the picture. */
  ranges([x, y, w, h]) {
    const directions = rim([x, x + w], [y, y + h], Math.max(w, h) / 8).map((point) => this.#direction(point));
    const extent = (axis) => [Math.min, Math.max].map((pick) => pick(...directions.map((d) => d[axis])));
    const rounded = (angle) => Math.round(angle * 100) / 100;
    return { pan: extent(0).map(wrap).map(rounded), tilt: extent(1).map(rounded) };
  }

  /** A zone in pixels: polygons that fill it, and the line segments of its border. */
  outline({ pan: [left, right], tilt }) {
    const pan = [left, left + Math.min(left <= right ? right - left : wrap(right - left - 180) + 180, 360)];
    const tilts = (tilt ?? [-90, 90]).map((angle) => Math.max(-90, Math.min(angle, 90)));
    const edges = (pans, tilts) =>
      pairs(rim(pans, tilts, STEP_DEG).map((direction) => this.#ray(direction)))
        .map((edge) => inFront(edge).map((ray) => this.#pixel(ray)))
        .filter((edge) => edge.length);
    const cells = pairs(spaced(...pan, CELL_DEG)).flatMap((pans) =>
      pairs(spaced(...tilts, CELL_DEG)).map((band) => edges(pans, band).flat()),
    );
    return { cells, border: edges(pan, tilts) };
  }

  #direction([x, y]) {
    const right = (x - this.centre[0]) / this.focal[0];
    const up = (y - this.centre[1]) / this.focal[1];
    const ahead = this.cos - up * this.sin;
    const height = this.sin + up * this.cos;
    return [this.pan + Math.atan2(right, ahead) / RADIANS, Math.atan2(height, Math.hypot(right, ahead)) / RADIANS];
  }

  /** Right, up and ahead of the camera. */
  #ray([pan, tilt]) {
    const turn = (pan - this.pan) * RADIANS;
    const [flat, height] = [Math.cos(tilt * RADIANS), Math.sin(tilt * RADIANS)];
    const level = flat * Math.cos(turn);
    return [flat * Math.sin(turn), height * this.cos - level * this.sin, level * this.cos + height * this.sin];
  }

  #pixel([right, up, ahead]) {
    return [this.centre[0] + (this.focal[0] * right) / ahead, this.centre[1] + (this.focal[1] * up) / ahead];
  }
}
