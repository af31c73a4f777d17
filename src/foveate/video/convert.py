"""Whole pictures for those who need them: detectors, previews and annotated video."""

from typing import cast

import cv2

from foveate.video.colours import yuv_to_bgr_matrix
from foveate.video.frame import Frame, Pixels


def to_bgr(frame: Frame, width: int | None = None, height: int | None = None) -> Pixels:
    """A new BGR image of the frame. Given one side only, the other shrinks or grows by the same factor."""
    size = _size(frame, width, height)
    planes = [_resized(plane, size) for plane in frame.visible_planes()]
    if frame.colours == "bgr":
        image = planes[0].copy()
    else:
        image = cast(Pixels, cv2.merge(planes))
        cv2.transform(image, yuv_to_bgr_matrix(frame.colours), image)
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
    half = plane.shape[1] // 2, plane.shape[0] // 2
    if half[0] > size[0] and half[1] > size[1]:
        # Interpolation alone skips pixels here. Two steps read 16 for each output, whatever the input's size,
        # and an exact halving is ten times as fast as any other step.
        plane = cast(Pixels, cv2.resize(plane, min(half, (2 * size[0], 2 * size[1]))))
    return cast(Pixels, cv2.resize(plane, size))
