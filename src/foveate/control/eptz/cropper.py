"""Cuts the crop out of each frame."""

import math
from typing import cast

import cv2
import numpy as np

from foveate.geometry.box import Box
from foveate.video.frame import Frame, Pixels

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
        shifts = [(0, 0), frame.chroma_shift, frame.chroma_shift]
        planes = tuple(
            _cut(plane, crop, width, height, shift)
            for plane, shift in zip(frame.visible_planes(), shifts, strict=False)
        )
        frame.verify()
        return Frame(planes, width, height, frame.colours, frame.chroma_shift, frame.pixel_aspect), crop


def _cut(plane: Pixels, crop: Box, width: int, height: int, shift: tuple[int, int]) -> Pixels:
    """To a fraction of a pixel: whole pixels would make a slow pan judder."""
    size = -(-width >> shift[0]), -(-height >> shift[1])
    x, y = crop.x / 2 ** shift[0], crop.y / 2 ** shift[1]
    across, down = crop.w / width, crop.h / height
    while across > 2:  # Interpolation alone would skip pixels.
        plane = cast(Pixels, cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        x, y, across, down = x / 2, y / 2, across / 2, down / 2
    matrix = np.array([[across, 0, x + (across - 1) / 2], [0, down, y + (down - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Pixels, cv2.warpAffine(plane, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))
