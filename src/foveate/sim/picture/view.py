"""A pinhole camera. In the room x is right, y is up and z is straight ahead.

This uses nothing from `foveate.geometry.view`, so that a mistake there shows in the simulator.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


class Projection(NamedTuple):
    pan_deg: float
    tilt_deg: float
    focal_px: float
    width: int
    height: int
    origin_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Where it stands, from the place of a default camera."""

    def projection(self) -> Matrix:
        """From directions to homogeneous pixels, whole numbers being the pixels' centres as in OpenCV."""
        pan, tilt = math.radians(self.pan_deg), math.radians(self.tilt_deg)
        sp, cp, st, ct = math.sin(pan), math.cos(pan), math.sin(tilt), math.cos(tilt)
        f, cx, cy = self.focal_px, (self.width - 1) / 2, (self.height - 1) / 2
        right_down_ahead = np.array([[cp, 0, -sp], [sp * st, -ct, cp * st], [sp * ct, st, cp * ct]])
        return np.asarray(np.array([[f, 0, cx], [0, f, cy], [0, 0, 1]]) @ right_down_ahead)

    def rays(self, columns: int, rows: int) -> Matrix:
        """Directions through the cells of a coarse grid over the picture, of shape (3, rows, columns)."""
        x = (np.arange(columns) + 0.5) * self.width / columns - 0.5
        y = (np.arange(rows) + 0.5) * self.height / rows - 0.5
        pixels = np.stack([*np.meshgrid(x, y), np.ones((rows, columns))])
        return np.tensordot(np.linalg.inv(self.projection()), pixels, 1)


def focal_px(view_deg: float, width: int) -> float:
    return width / 2 / math.tan(math.radians(view_deg) / 2)


def edge_middles(left: float, right: float, top: float, bottom: float) -> Matrix:
    """The middles of a box's edges, in the order of the arguments, as columns of (x, y, 1)."""
    x, y = (left + right) / 2, (top + bottom) / 2
    return np.array([[left, right, x, x], [y, y, top, bottom], [1, 1, 1, 1.0]])


def upright_plane(pan_deg: float, distance_m: float, height_m: float) -> Matrix:
    """From (right, up, 1) on a vertical plane that faces the camera to offsets from the camera."""
    s, c = math.sin(math.radians(pan_deg)), math.cos(math.radians(pan_deg))
    return np.array([[c, 0, s * distance_m], [0, 1, height_m], [-s, 0, c * distance_m]])
