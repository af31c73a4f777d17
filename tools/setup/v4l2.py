"""What a V4L2 device offers. Asking changes nothing, so it is safe while another program captures."""

import fcntl
import os
from collections.abc import Iterator
from ctypes import Structure
from functools import partial
from itertools import count, takewhile
from typing import NamedTuple

from foveate.video import v4l2
from foveate.video.settings import ffmpeg_format
from foveate.video.source import check_source, parse_source

_CAPTURE = _DISCRETE = 1
# A codec or an image processor captures too, but needs to be fed, or its pipeline set up.
_OUTPUT_OR_PIPELINE = 0x2 | 0x8000 | 0x20000000
_HAS_DEVICE_CAPS = 0x80000000

# The cheapest to decode, and the quickest to arrive, first.
_FORMATS = ("yuv420p", "yuyv422", "uyvy422", "nv12", "mjpeg", "h264")
# More pixels cost decoding time and find no more faces.
_MAX_PIXELS = 1920 * 1088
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
            size = pixels if pixels <= _MAX_PIXELS else -pixels
            return min(mode.fps, _SMOOTH_FPS), size, -abs(mode.fps - _USUAL_FPS), -_FORMATS.index(mode.format)

        return None if self.analogue_inputs else max(self.modes, key=merit, default=None)


def inspect(path: str) -> VideoDevice | None:
    """None for a node that gives no pictures, such as a webcam's second. Raises FoveateError if forbidden."""
    check_source(parse_source(f"v4l2://{path}"))
    try:
        fd = v4l2.open_device(path)
    except OSError:
        return None
    try:
        device = v4l2.V4l2Capability()
        _ioctl(fd, v4l2.QUERYCAP, device)
        capabilities = device.device_caps if device.capabilities & _HAS_DEVICE_CAPS else device.capabilities
        if not capabilities & _CAPTURE or capabilities & _OUTPUT_OR_PIPELINE:
            return None
        inputs = _enumerate(fd, v4l2.ENUMINPUT, v4l2.V4l2Input)
        analogue = {each.index: _text(each.name) for each in inputs if each.std}
        return VideoDevice(path, _text(device.card), list(_modes(fd)), analogue)
    finally:
        os.close(fd)


def _modes(fd: int) -> Iterator[Mode]:
    for described in _enumerate(fd, v4l2.ENUM_FMT, v4l2.V4l2Fmtdesc, type=_CAPTURE):
        fourcc = described.pixelformat
        if (name := ffmpeg_format(_text(fourcc.to_bytes(4, "little")))) not in _FORMATS:
            continue
        for size in _enumerate(fd, v4l2.ENUM_FRAMESIZES, v4l2.V4l2Frmsizeenum, pixel_format=fourcc):
            fields = {"pixel_format": fourcc, "width": size.width, "height": size.height}
            for interval in _enumerate(fd, v4l2.ENUM_FRAMEINTERVALS, v4l2.V4l2Frmivalenum, **fields):
                if size.type == _DISCRETE and interval.numerator and interval.denominator:
                    fps = round(interval.denominator / interval.numerator, 2)
                    yield Mode(name, size.width, size.height, fps)


def _enumerate(fd: int, request: int, structure: type[Structure], **fields: int) -> Iterator[Structure]:
    """The driver refuses the index past the end."""
    entries = (structure(index=index, **fields) for index in count())
    return takewhile(partial(_ioctl, fd, request), entries)


def _ioctl(fd: int, request: int, argument: Structure) -> bool:
    try:
        fcntl.ioctl(fd, request, argument)
    except OSError:
        return False
    return True


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="replace").strip()
