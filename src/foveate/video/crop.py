"""Cuts a part out of a frame and scales it, to a fraction of a pixel: whole pixels make a slow pan judder."""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from foveate.geometry.box import Box
from foveate.video.frame import Frame, Pixels
from foveate.video.picture_size import PictureSize


def cropped(frame: Frame, crop: Box, width: int, height: int) -> Frame:
    """A new frame in the same colours. It may raise TornFrameError."""
    shifts = [(0, 0), frame.chroma_shift, frame.chroma_shift]
    planes = tuple(
        _cut(plane, crop, width, height, shift)
        for plane, shift in zip(frame.visible_planes(), shifts, strict=False)
    )
    frame.verify()
    return Frame(planes, width, height, frame.colours, frame.chroma_shift, frame.pixel_aspect)


def cropped_to(frame: Frame, crop: Box, size: PictureSize) -> Frame:
    """As `cropped`, with pixels of that size's shape."""
    return replace(cropped(frame, crop, size.width, size.height), pixel_aspect=size.pixel_aspect)


def _cut(plane: Pixels, crop: Box, width: int, height: int, shift: tuple[int, int]) -> Pixels:
    size = -(-width >> shift[0]), -(-height >> shift[1])
    x, y = crop.x / 2 ** shift[0], crop.y / 2 ** shift[1]
    across, down = crop.w / width, crop.h / height
    while across > 2:  # Interpolation alone would skip pixels.
        plane = cast(Pixels, cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        x, y, across, down = x / 2, y / 2, across / 2, down / 2
    matrix = np.array([[across, 0, x + (across - 1) / 2], [0, down, y + (down - 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Pixels, cv2.warpAffine(plane, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))
