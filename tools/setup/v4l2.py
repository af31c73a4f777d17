"""What a V4L2 device offers. Asking changes nothing, so it is safe while another program captures."""

import fcntl
import os
import struct
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from foveate.video.settings import ffmpeg_format
from foveate.video.source import check_source, parse_source

# From linux/videodev2.h: the number of each request, and the layout of its structure.
_QUERYCAP = 0x80685600, "16x32s32x4xII12x"
_ENUM_FMT = 0xC0405602, "II4x32x4s16x"
_ENUM_FRAMESIZES = 0xC02C564A, "I4sIII24x"
_ENUM_FRAMEINTERVALS = 0xC034564B, "I4sIIIII24x"
_ENUMINPUT = 0xC050561A, "I32s12xQ24x"
_CAPTURE = _DISCRETE = 1
# A codec or an image processor captures too, but needs to be fed, or its pipeline set up.
_OUTPUT_OR_PIPELINE = 0x2 | 0x8000 | 0x20000000
_HAS_DEVICE_CAPS = 0x80000000

# The cheapest to decode, and the quickest to arrive, first.
_FORMATS = ("yuv420p", "yuyv422", "uyvy422", "nv12", "mjpeg", "h264")
# More pixels cost decoding time and find no more faces.
_MOST_PIXELS = 1920 * 1088
_SMOOTH_FPS, _USUAL_FPS = 24, 30


class Mode(NamedTuple):
    format: str
    width: int
    height: int
    fps: float


class VideoDevice(NamedTuple):
    path: str
    name: str
    modes: list[Mode]
    analogue_inputs: dict[int, str]
    """By number. Only a grabber has any."""

    def best_mode(self) -> Mode | None:
        """The largest smooth one up to 1080p. A grabber's mode follows its television standard."""

        def merit(mode: Mode) -> tuple[float, ...]:
            pixels = mode.width * mode.height
            size = pixels if pixels <= _MOST_PIXELS else -pixels
            return min(mode.fps, _SMOOTH_FPS), size, -abs(mode.fps - _USUAL_FPS), -_FORMATS.index(mode.format)

        return None if self.analogue_inputs else max(self.modes, key=merit, default=None)


def inspect(path: str) -> VideoDevice | None:
    """None for a node that gives no pictures, such as a webcam's second. Raises FoveateError if forbidden."""
    check_source(parse_source(f"v4l2://{path}"))
    try:
        fd = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError:
        return None
    try:
        name, whole, own = _ask(fd, _QUERYCAP, b"", 0, 0) or (b"", 0, 0)
        capabilities = own if whole & _HAS_DEVICE_CAPS else whole
        if not capabilities & _CAPTURE or capabilities & _OUTPUT_OR_PIPELINE:
            return None
        inputs = {n: _text(label) for n, label, standards in _listed(fd, _ENUMINPUT, b"", 0) if standards}
        return VideoDevice(path, _text(name), list(_modes(fd)), inputs)
    finally:
        os.close(fd)


def _modes(fd: int) -> Iterator[Mode]:
    for *_, fourcc in _listed(fd, _ENUM_FMT, _CAPTURE, b""):
        if (name := ffmpeg_format(_text(fourcc))) not in _FORMATS:
            continue
        for *_, kind, width, height in _listed(fd, _ENUM_FRAMESIZES, fourcc, 0, 0, 0):
            rates = _listed(fd, _ENUM_FRAMEINTERVALS, fourcc, width, height, 0, 0, 0)
            for *_, seconds, frames in rates if kind == _DISCRETE else ():
                if seconds and frames:
                    yield Mode(name, width, height, round(frames / seconds, 2))


def _listed(fd: int, request: tuple[int, str], *fields: object) -> Iterator[tuple[Any, ...]]:
    """The structure begins with an index, and the driver refuses the one past the end."""
    for index in count():
        if (answer := _ask(fd, request, index, *fields)) is None:
            return
        yield answer


def _ask(fd: int, request: tuple[int, str], *fields: object) -> tuple[Any, ...] | None:
    number, layout = request
    try:
        return struct.unpack(f"={layout}", fcntl.ioctl(fd, number, struct.pack(f"={layout}", *fields)))
    except OSError:
        return None


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace").strip()
