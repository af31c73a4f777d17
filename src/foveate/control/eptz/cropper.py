"""Cuts the crop out of each frame."""

import math

import numpy as np

from foveate.geometry.box import Box
from foveate.video.crop import cropped
from foveate.video.frame import Frame

WHOLE = Box(0.0, 0.0, 1.0, 1.0)
SMOOTHING_S = 0.08
"""Of each of two low-pass stages. They round off the steps between poses, and the arrival at an edge."""


class Cropper:
    def __init__(self, max_width: int) -> None:
        self.aim = WHOLE
        """The latest crop of a Pose, in shares of the picture."""
        self._max_width = max_width
        self._stages = np.array([WHOLE, WHOLE])
        self._t_ns: int | None = None

    def crop(self, frame: Frame, t_ns: int) -> tuple[Frame, Box]:
        """The reframed picture, in the frame's own colours, and the part of the frame that it shows."""
        elapsed_s = math.inf if self._t_ns is None else max(t_ns - self._t_ns, 0) / 1e9
        self._t_ns, share = t_ns, 1 - math.exp(-elapsed_s / SMOOTHING_S)
        self._stages[0] += share * (np.array(self.aim) - self._stages[0])
        self._stages[1] += share * (self._stages[0] - self._stages[1])
        crop = Box(*map(float, self._stages[1] * ((frame.width, frame.height) * 2)))
        scale = min(self._max_width / frame.width, 1.0)
        width, height = (max(2 * round(side * scale / 2), 2) for side in (frame.width, frame.height))
        return cropped(frame, crop, width, height), crop
