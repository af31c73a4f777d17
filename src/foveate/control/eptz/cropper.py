"""Cuts the crop out of each frame."""

import math

import numpy as np

from foveate.geometry.box import Box
from foveate.video.crop import cropped_to
from foveate.video.frame import Frame
from foveate.video.picture_size import SizeOptions

WHOLE = Box(0.0, 0.0, 1.0, 1.0)
SMOOTHING_S = 0.08
"""Of each of two low-pass stages. They round off the steps between poses, and the arrival at an edge."""


class Cropper:
    def __init__(self, max_width: int, size: SizeOptions | None = None) -> None:
        """`max_width` limits the picture unless `size` sets both its sides."""
        self.aim = WHOLE
        """The latest crop of a Pose, in shares of the picture."""
        self._max_width, self._size = max_width, size or SizeOptions()
        self._stages = np.array([WHOLE, WHOLE])
        self._t_ns: int | None = None

    def crop(self, frame: Frame, t_ns: int) -> tuple[Frame, Box]:
        """The reframed picture, in the frame's own colours, and the part of the frame that it shows."""
        elapsed_s = math.inf if self._t_ns is None else max(t_ns - self._t_ns, 0) / 1e9
        self._t_ns, share = t_ns, 1 - math.exp(-elapsed_s / SMOOTHING_S)
        self._stages[0] += share * (np.array(self.aim) - self._stages[0])
        self._stages[1] += share * (self._stages[0] - self._stages[1])
        crop = Box(*map(float, self._stages[1] * ((frame.width, frame.height) * 2)))
        size = self._size.size_for(frame.size, self._max_width)
        if aspect := self._size.wanted_aspect:
            # The aim lacks this shape without control, and for a moment when the source's has changed.
            width = min(crop.w, crop.h * aspect / frame.pixel_aspect)
            crop = Box.around(*crop.centre, width, width * frame.pixel_aspect / aspect)
        return cropped_to(frame, crop, size), crop
