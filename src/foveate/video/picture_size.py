"""The size and shape of a picture that is cut from another, as options and settings give them."""

import re
from typing import NamedTuple

from foveate.errors import UsageError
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

    def shares_for(self, aspect: float | None) -> tuple[float, float]:
        """The shares of its width and height that its largest part of this aspect takes."""
        ratio = aspect * self.shape if aspect else 1.0
        return min(ratio, 1.0), min(1 / ratio, 1.0)

    def no_wider_than(self, width: int) -> "PictureSize":
        scale = min(width / self.width, 1.0)
        return PictureSize(_even(self.width * scale), _even(self.height * scale), self.pixel_aspect)

    def with_square_pixels(self) -> "PictureSize":
        return PictureSize(_even(self.width * self.pixel_aspect), _even(self.height))


class SizeOptions(NamedTuple):
    size: PictureSize | None = None
    aspect: float | None = None

    @classmethod
    def parse(cls, size: str | None, aspect: str | None, prefix: str = "--") -> "SizeOptions":
        """Errors name the two with this prefix."""
        options = cls(
            None if size is None else _size(size, prefix), None if aspect is None else _aspect(aspect, prefix)
        )
        if options.size and options.aspect and abs(options.size.shape * options.aspect - 1) > 0.01:
            raise UsageError(
                f"{prefix}size {size} does not have the shape of {prefix}aspect {aspect}: give one of them"
            )
        return options

    @property
    def wanted_aspect(self) -> float | None:
        """Width over height, whichever of the two sets it."""
        return 1 / self.size.shape if self.size else self.aspect

    def size_for(self, source: PictureSize, max_width: int = MAX_SIDE_PX * _MAX_ASPECT) -> PictureSize:
        """Unless it is given: the source's own, or the largest part of it that has the shape asked for."""
        if self.size:
            return self.size
        if self.aspect is None:
            return source.no_wider_than(max_width)
        height = min(source.height, source.width * source.pixel_aspect / self.aspect, max_width / self.aspect)
        return PictureSize(_even(height * self.aspect), _even(height))


def _even(side: float) -> int:
    return max(2 * round(side / 2), 2)


def _size(text: str, prefix: str) -> PictureSize:
    match = re.fullmatch(r"\s*(\d{1,5})\s*[xX×*]\s*(\d{1,5})\s*", text)
    width, height = map(int, match.groups()) if match else (0, 0)
    if not all(_MIN_SIDE_PX <= side <= MAX_SIDE_PX and side % 2 == 0 for side in (width, height)):
        raise UsageError(
            f"{prefix}size takes a width and a height such as 1080x1920, both even and from {_MIN_SIDE_PX} to"
            f" {MAX_SIDE_PX}, not {text[:40]!r}"
        )
    return PictureSize(width, height)


def _aspect(text: str, prefix: str) -> float:
    match = re.fullmatch(f"{_NUMBER}(?:[:/xX×]{_NUMBER})?", text)
    width, height = (float(side.replace(",", ".")) for side in match.groups("1")) if match else (0, 0)
    if not (height and 1 / _MAX_ASPECT <= width / height <= _MAX_ASPECT):
        raise UsageError(
            f"{prefix}aspect takes width:height such as 9:16, from 1:{_MAX_ASPECT} to {_MAX_ASPECT}:1,"
            f" not {text[:40]!r}"
        )
    return width / height
