"""A transparent canvas to draw on in metres, with y upwards."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from foveate.sim.picture.sprite import Sprite
from foveate.sim.picture.view import Matrix

Colour = tuple[float, float, float]
"""Blue, green and red, from 0 to 255."""

SUBPIXEL_BITS = 4
OVERSAMPLED_BELOW_PX_PER_M = 600
"""OpenCV's smooth edges fatten a shape by half a pixel, which would show on small drawings."""


def rgb(code: int) -> Colour:
    return code & 255, code >> 8 & 255, code >> 16


def mix(a: Colour, b: Colour, share: float) -> Colour:
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share


def shade(colour: Colour, gain: float) -> Colour:
    return min(colour[0] * gain, 255), min(colour[1] * gain, 255), min(colour[2] * gain, 255)


def oval(x: float, y: float, rx: float, ry: float, turn_deg: float = 0, corners: int = 40) -> Matrix:
    around = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    points = (rx * np.cos(around) + 1j * ry * np.sin(around)) * np.exp(1j * np.radians(turn_deg))
    return np.column_stack([x + points.real, y + points.imag])


def rectangle(left: float, bottom: float, right: float, top: float) -> Matrix:
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)])


def mirrored(side: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The other half of a symmetric outline, in the order that continues it."""
    return [(-x, y) for x, y in reversed(side)]


def rounded(points: ArrayLike, closed: bool = True) -> Matrix:
    """The outline with its corners cut until it is smooth (Chaikin's method)."""
    outline = np.asarray(points, float)
    for _ in range(3):
        a, b = (outline, np.roll(outline, -1, 0)) if closed else (outline[:-1], outline[1:])
        cut = np.stack([0.75 * a + 0.25 * b, 0.25 * a + 0.75 * b], 1).reshape(-1, 2)
        outline = cut if closed else np.vstack([outline[:1], cut, outline[-1:]])
    return outline


class Canvas:
    def __init__(self, left: float, bottom: float, right: float, top: float, px_per_m: float) -> None:
        self._oversampling = 2 if px_per_m < OVERSAMPLED_BELOW_PX_PER_M else 1
        self._scale = px_per_m * self._oversampling
        self._left, self._top = left, top
        rows, columns = (round(side * self._scale / 2) * 2 for side in (top - bottom, right - left))
        self.pixels = np.zeros((rows, columns, 4), np.uint8)
        """Premultiplied BGRA."""

    def axes(self) -> tuple[Matrix, Matrix]:
        """The x of each column, as a row, and the y of each row, as a column."""
        rows, columns = self.pixels.shape[:2]
        x, y = (np.arange(columns) + 0.5) / self._scale, (np.arange(rows) + 0.5) / self._scale
        return (self._left + x)[None, :], (self._top - y)[:, None]

    def _fixed(self, points: ArrayLike) -> Sequence[cv2.typing.MatLike]:
        pixels = (np.asarray(points, float) - (self._left, self._top)) * (self._scale, -self._scale) - 0.5
        return [np.rint(pixels * (1 << SUBPIXEL_BITS)).astype(np.int32)]

    def fill(self, outline: ArrayLike, colour: Colour) -> None:
        cv2.fillPoly(self.pixels, self._fixed(outline), (*colour, 255), cv2.LINE_AA, SUBPIXEL_BITS)

    def stroke(self, points: ArrayLike, width_m: float, colour: Colour) -> None:
        width_px = max(round(width_m * self._scale), 1)
        outlines = self._fixed(points)
        cv2.polylines(self.pixels, outlines, False, (*colour, 255), width_px, cv2.LINE_AA, SUBPIXEL_BITS)

    def glow(self, x: float, y: float, rx: float, ry: float, colour: Colour, strength: float) -> None:
        """Airbrush a soft spot onto what is already drawn."""
        xs, ys = self.axes()
        across, down = np.exp(-(((xs[0] - x) / rx) ** 2)), np.exp(-(((ys[:, 0] - y) / ry) ** 2))
        columns, rows = np.flatnonzero(across > 0.01), np.flatnonzero(down > 0.01)
        if columns.size and rows.size:
            spot = self.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            weight = (strength * np.outer(down[rows], across[columns]))[:, :, None]
            paint = spot[:, :, 3:] / 255 * colour
            spot[:, :, :3] = spot[:, :, :3] + weight * (paint - spot[:, :, :3])

    def light(self, gain: Matrix) -> None:
        """Darken what is drawn by a gain of 0 to 1 that varies as the `axes` do."""
        level = np.broadcast_to((gain * 255).astype(np.uint8), self.pixels.shape[:2]).copy()
        cv2.multiply(self.pixels, cv2.cvtColor(level, cv2.COLOR_GRAY2BGRA), dst=self.pixels, scale=1 / 255)

    def sprite(self) -> Sprite:
        shrink = 1 / self._oversampling
        image = cv2.resize(self.pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        step = self._oversampling / self._scale
        to_plane = np.array([[step, 0, self._left + step / 2], [0, -step, self._top - step / 2], [0, 0, 1]])
        return Sprite.from_bgra(np.asarray(image, np.uint8), to_plane)
