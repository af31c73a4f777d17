"""The program picture as JPEGs. This is imported with the first viewer, as OpenCV takes memory."""

import cv2

from foveate.bus.messages import FrameNotice, Reframed
from foveate.bus.ring import RingReader
from foveate.program.settings import ProgramSettings
from foveate.video.convert import to_bgr
from foveate.video.frame import TornFrameError

QUALITY = 85


class JpegEncoder:
    def __init__(self, settings: ProgramSettings) -> None:
        self._settings, self._ring = settings, RingReader()

    def encode(self, notice: FrameNotice) -> bytes | None:
        """None if the frame is gone."""
        try:
            frame = self._ring.frame(notice)
            size = self._settings.output_size(frame.size, isinstance(notice, Reframed))
            image = to_bgr(frame.middle(size), size.width, size.height)
        except TornFrameError:
            return None
        return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, QUALITY))[1].tobytes()
