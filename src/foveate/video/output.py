"""Writes BGR pictures to a video file that ordinary players open."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from foveate.errors import FoveateError, UsageError
from foveate.video.frame import Pixels

_CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
_BT601 = 6  # AVColorSpace


class VideoWriter(AbstractContextManager["VideoWriter"]):
    """H.264 at a steady rate. The first picture sets the size, and later ones are scaled to it."""

    def __init__(self, path: str | Path, fps: float, pixel_aspect: float = 1.0) -> None:
        self.path = Path(path)
        if (kind := _CONTAINERS.get(self.path.suffix.lower())) is None:
            raise UsageError(f"cannot write video to {self.path}: end its name in {', '.join(_CONTAINERS)}")
        with self._user_errors():
            self._container = av.open(f"file:{self.path}", "w", format=kind)
        self._stream = self._container.add_stream(
            "h264", Fraction(fps).limit_denominator(1001), options={"preset": "veryfast", "crf": "20"}
        )
        encoder = self._stream.codec_context
        encoder.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(255)
        encoder.colorspace, encoder.color_range = _BT601, ColorRange.MPEG
        self._count = 0

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, image: Pixels) -> None:
        height, width = image.shape[:2]
        if height % 2 or width % 2:
            # Players want 4:2:0, which needs even sides.
            image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        if not self._count:
            self._stream.height, self._stream.width = image.shape[:2]
        picture = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(
            self._stream.width,
            self._stream.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.MPEG,
        )
        picture.pts = self._count
        with self._user_errors():
            self._container.mux(self._stream.encode(picture))
        self._count += 1

    def close(self) -> None:
        with self._user_errors(), self._container:
            if self._count:
                self._container.mux(self._stream.encode(None))
                self._count = 0

    @contextmanager
    def _user_errors(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            raise FoveateError(f"cannot write the video {self.path}: {error.strerror}") from None
