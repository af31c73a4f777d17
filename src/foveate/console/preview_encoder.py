"""Encodes one camera's previews. This is imported with the first viewer, as OpenCV takes memory."""

import time
from collections.abc import Collection
from contextlib import suppress

from foveate.bus.messages import FrameNotice
from foveate.bus.ring import RingReader
from foveate.console.overlay import Overlay, PreviewImage
from foveate.console.pictures import close_up, whole
from foveate.video.frame import TornFrameError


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
