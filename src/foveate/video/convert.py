"""Whole pictures for those who need them: detectors, previews and annotated video."""

from functools import cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.video.frame import Colours, Frame, Pixels

_RED_AND_BLUE_WEIGHTS = {"bt601": (0.299, 0.114), "bt709": (0.2126, 0.0722)}


@cache
def yuv_to_bgr_matrix(colours: Colours) -> NDArray[np.float32]:
    """The 3×4 matrix that takes (Y, U, V, 1) to (B, G, R), all on a scale of 0 to 255."""
    standard, _, full = colours.partition("-")
    red, blue = _RED_AND_BLUE_WEIGHTS[standard]
    green = 1 - red - blue
    u, v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, u, 0], [1, -u * blue / green, -v * red / green], [1, 0, v]])
    if not full:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    offset = -matrix @ (0 if full else 16, 128, 128)
    return np.column_stack([matrix, offset]).astype(np.float32)


def to_bgr(frame: Frame, width: int | None = None, height: int | None = None) -> Pixels:
    """A new BGR image of the frame. Given one side only, the other shrinks or grows by the same factor."""
    size = _size(frame, width, height)
    planes = [_resized(plane, size) for plane in frame.visible_planes()]
    if frame.colours == "bgr":
        image = planes[0].copy()
    else:
        image = cast(Pixels, cv2.transform(cv2.merge(planes), yuv_to_bgr_matrix(frame.colours)))
    frame.verify()
    return image


def to_grey(frame: Frame, width: int | None = None, height: int | None = None) -> Pixels:
    """A new image of the frame's brightness, from 0 for black to 255 for white."""
    plane = _resized(frame.visible_planes()[0], _size(frame, width, height))
    if frame.colours == "bgr":
        image = cv2.cvtColor(plane, cv2.COLOR_BGR2GRAY)
    elif frame.colours.endswith("full"):
        image = plane.copy()
    else:
        image = cv2.addWeighted(plane, 255 / 219, plane, 0, -16 * 255 / 219)
    frame.verify()
    return cast(Pixels, image)


def _size(frame: Frame, width: int | None, height: int | None) -> tuple[int, int]:
    scale = width / frame.width if width else height / frame.height if height else 1
    return width or max(1, round(frame.width * scale)), height or max(1, round(frame.height * scale))


def _resized(plane: Pixels, size: tuple[int, int]) -> Pixels:
    if plane.shape[1::-1] == size:
        return plane
    double = (2 * size[0], 2 * size[1])
    if plane.shape[1] > double[0] and plane.shape[0] > double[1]:
        # Interpolation alone skips pixels here. Two steps read 16 for each output, whatever the input's size.
        plane = cast(Pixels, cv2.resize(plane, double))
    return cast(Pixels, cv2.resize(plane, size))
