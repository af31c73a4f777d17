"""Flat polygons in space, painted in the order in which they were added."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from foveate.sim.art.canvas import SUBPIXEL_BITS, Colour, oval, rectangle
from foveate.sim.picture.view import Matrix, Projection
from foveate.video.frame import Pixels

_NEAREST_M = 0.1
"""A polygon with a corner nearer than this is left out, so large surfaces are made of small pieces."""
_SMALLEST_PX = 1.5


class Surface(NamedTuple):
    """A plane to draw on, whose points are origin + a·across + b·along."""

    polygons: list[tuple[Matrix, Colour]]
    origin: tuple[float, float, float]
    across: tuple[float, float, float]
    along: tuple[float, float, float]

    def fill(self, outline: ArrayLike, colour: Colour) -> None:
        self.polygons.append(
            (np.asarray(outline) @ np.array([self.across, self.along]) + self.origin, colour)
        )

    def box(self, left: float, bottom: float, width: float, height: float, colour: Colour) -> None:
        self.fill(rectangle(left, bottom, left + width, bottom + height), colour)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.fill(oval(x, y, radius, radius), colour)

    def forward(self, metres: float) -> "Surface":
        """A parallel plane, further into the room."""
        x, y, z = self.origin - metres * np.cross(self.across, self.along)
        return self._replace(origin=(x, y, z))


class Shapes:
    def __init__(self, polygons: list[tuple[Matrix, Colour]]) -> None:
        self._colours = [colour for _, colour in polygons]
        self._points = np.vstack([points for points, _ in polygons])
        self._bounds = np.cumsum([0] + [len(points) for points, _ in polygons])

    def paint(self, image: Pixels, view: Projection) -> None:
        projected, starts = (self._points - view.origin_m) @ view.projection().T, self._bounds[:-1]
        pixels = projected[:, :2] / np.maximum(projected[:, 2:], _NEAREST_M)
        low, high = np.minimum.reduceat(pixels, starts), np.maximum.reduceat(pixels, starts)
        shown = (
            (np.minimum.reduceat(projected[:, 2], starts) > _NEAREST_M)
            & (high > 0).all(1)
            & (low < (view.width, view.height)).all(1)
            & ((high - low).max(1) > _SMALLEST_PX)
        )
        fixed = np.rint(pixels * (1 << SUBPIXEL_BITS)).clip(-(2**30), 2**30).astype(np.int32)
        for i in np.flatnonzero(shown):
            outline = fixed[self._bounds[i] : self._bounds[i + 1]]
            cv2.fillPoly(image, [outline], self._colours[i], cv2.LINE_AA, SUBPIXEL_BITS)
