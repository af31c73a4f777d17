"""JPEGs of the frames in a ring. This is imported with the first viewer, as OpenCV takes memory."""

import time
from collections.abc import Collection
from contextlib import suppress

import cv2

from foveate.bus.messages import FrameNotice
from foveate.bus.ring import RingReader
from foveate.console.overlay import Overlay, PreviewImage
from foveate.geometry.box import Box
from foveate.video.convert import to_bgr
from foveate.video.frame import Frame, TornFrameError

QUALITY = 80
CLOSE_UP_SPAN = 2.2
"""The side of a close-up, in sides of the target's box. It covers what the page's face views show."""
CLOSE_UP_PX = 480


class PreviewEncoder:
    def __init__(self) -> None:
        self._ring = RingReader()

    def encode(
        self, notice: FrameNotice, overlay: Overlay, widths: Collection[int]
    ) -> tuple[dict[int, PreviewImage], float]:
        """The images by width, or none if the frame is gone, and the processor time spent."""
        started_s, images = time.thread_time(), {}
        with suppress(TornFrameError):
            frame, target = self._ring.frame(notice), overlay.followed
            overlay.pixel_aspect = frame.pixel_aspect
            detail = close_up(frame, target.box) if target and min(widths) < frame.width else None
            jpegs = {width: whole(frame, width) for width in {min(w, frame.width) for w in widths}}
            for width in widths:
                jpeg = jpegs[min(width, frame.width)]
                images[width] = PreviewImage(overlay, jpeg, detail if width < frame.width else None)
        return images, time.thread_time() - started_s


def whole(frame: Frame, width: int) -> bytes:
    """The frame, no wider than `width`. Raises TornFrameError."""
    image = to_bgr(frame, min(width, frame.width))
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, QUALITY))[1].tobytes()


def close_up(frame: Frame, box: Box) -> tuple[Box, bytes] | None:
    """The surroundings of `box` in the detail that a scaled-down picture has lost, and where they lie."""
    side = CLOSE_UP_SPAN * max(box.w, box.h)
    around = Box.around(*box.centre, side, side)
    part, shown = frame.crop(int(around.x), int(around.y), int(around.x + side), int(around.y + side))
    if min(part.width, part.height) < 2:
        return None
    return shown, whole(part, CLOSE_UP_PX)
