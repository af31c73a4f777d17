"""Barrel distortion by the division model (Fitzgibbon, 2001): r_pinhole = r / (1 - k·r²)."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.sim.picture.sprite import Planes

_STRENGTH_STEP = 0.0005
"""Rounding to this lets neighbouring zooms share their maps."""
_MAX_STRENGTH = 0.2
_MARGIN_STEP_PX = 8


class Distortion(NamedTuple):
    """At one zoom. The picture's centre keeps its scale, and its edges show a little more than a pinhole."""

    width: int
    height: int
    strength: float
    """k·r² at the picture's corners: the share by which they are drawn inwards."""

    @classmethod
    def of(cls, k: float, focal_px: float, width: int, height: int) -> "Distortion":
        """`k` is for radii in focal lengths, so the distortion fades as the lens zooms in."""
        strength = min(k * (width**2 + height**2) / 4 / focal_px**2, _MAX_STRENGTH)
        return cls(width, height, round(strength / _STRENGTH_STEP) * _STRENGTH_STEP)

    @property
    def pinhole_size(self) -> tuple[int, int]:
        """The size of the undistorted picture that `apply` takes, with the same centre."""
        growth = self.strength / (1 - self.strength) / 2 / _MARGIN_STEP_PX
        across, down = (2 * _MARGIN_STEP_PX * math.ceil(side * growth) for side in (self.width, self.height))
        return self.width + across, self.height + down

    def distorted(self, x: float, y: float) -> tuple[float, float]:
        """Where a point of the pinhole picture shows. Both are in pixels from the centre."""
        k_r2 = self.strength * 4 * (x * x + y * y) / (self.width**2 + self.height**2)
        scale = 2 / (1 + math.sqrt(1 + 4 * k_r2))
        return x * scale, y * scale

    def apply(self, pinhole: Planes) -> Planes:
        if not self.strength:
            return pinhole
        luma, chroma = _maps(self, 1), _maps(self, 2)
        y, u, v = (
            np.asarray(cv2.remap(plane, *maps, cv2.INTER_LINEAR), np.uint8)
            for plane, maps in zip(pinhole, (luma, chroma, chroma), strict=True)
        )
        return y, u, v


@lru_cache(maxsize=8)
def _maps(lens: Distortion, shrink: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each pixel of a plane that is `shrink` times smaller than the picture: its pinhole x and y."""
    width, height = lens.width // shrink, lens.height // shrink
    x = np.arange(width, dtype=np.float32)[None, :] - (width - 1) / 2
    y = np.arange(height, dtype=np.float32)[:, None] - (height - 1) / 2
    k = 4 * lens.strength / (width**2 + height**2)
    divisor = (1 - k * x * x) - k * y * y
    centre_x, centre_y = ((side // shrink - 1) / 2 for side in lens.pinhole_size)
    return x / divisor + centre_x, y / divisor + centre_y
