"""The size and shape of a reframed video: `--size` and `--aspect`."""

import re
from dataclasses import replace
from typing import NamedTuple

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.video.crop import cropped
from foveate.video.frame import Frame
from foveate.video.settings import MAX_SIDE_PX

_MIN_SIDE_PX, _MAX_ASPECT = 16, 8
_NUMBER = r"\s*(\d{1,5}(?:[.,]\d{1,4})?)\s*"


class PictureSize(NamedTuple):
    width: int
    height: int
    pixel_aspect: float = 1.0

    @property
    def shape(self) -> float:
        """Its height over its width, as it is shown."""
        return self.height / self.width / self.pixel_aspect

    def picture_of(self, frame: Frame, crop: Box) -> Frame:
        return replace(cropped(frame, crop, self.width, self.height), pixel_aspect=self.pixel_aspect)


class SizeOptions(NamedTuple):
    size: PictureSize | None
    aspect: float | None

    @classmethod
    def parse(cls, size: str | None, aspect: str | None) -> "SizeOptions":
        options = cls(None if size is None else _size(size), None if aspect is None else _aspect(aspect))
        if options.size and options.aspect and abs(options.size.shape * options.aspect - 1) > 0.01:
            raise UsageError(f"--size {size} does not have the shape of --aspect {aspect}: give one of them")
        return options

    def size_for(self, source: Frame) -> PictureSize:
        """Unless it is given: the source's own, or the largest part of it that has the shape asked for."""
        if self.size:
            return self.size
        if self.aspect is None:
            return PictureSize(_even(source.width), _even(source.height), source.pixel_aspect)
        height = min(source.height, source.width * source.pixel_aspect / self.aspect)
        return PictureSize(_even(height * self.aspect), _even(height))


def _even(side: float) -> int:
    return max(2 * round(side / 2), 2)


def _size(text: str) -> PictureSize:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX×*]\s*(\d{1,5})\s*", text)
    width, height = map(int, match.groups()) if match else (0, 0)
    if not all(_MIN_SIDE_PX <= side <= MAX_SIDE_PX and side % 2 == 0 for side in (width, height)):
        raise UsageError(
            f"--size takes a width and a height such as 1080x1920, both even and from {_MIN_SIDE_PX} to"
            f" {MAX_SIDE_PX}, not {text!r}"
        )
    return PictureSize(width, height)


def _aspect(text: str) -> float:
    match = re.fullmatch(f"{_NUMBER}(?:[:/xX×]{_NUMBER})?", text)
    width, height = (float(side.replace(",", ".")) for side in match.groups("1")) if match else (0, 0)
    if not (height and 1 / _MAX_ASPECT <= width / height <= _MAX_ASPECT):
        raise UsageError(
            f"--aspect takes width:height such as 9:16, from 1:{_MAX_ASPECT} to {_MAX_ASPECT}:1, not {text!r}"
        )
    return width / height
