"""One picture, left as the decoder or the caller made it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.video.picture_size import PictureSize

Pixels = NDArray[np.uint8]

Colours = Literal["bgr", "bt601", "bt601-full", "bt709", "bt709-full"]
"""`bgr` is one packed plane. The others are Y, U and V planes, in limited range unless marked full."""


class TornFrameError(Exception):
    """The writer reused the frame's memory while it was being read."""


@dataclass(frozen=True, slots=True)
class Frame:
    """A view of pixels that belong to a decoder, the frame ring or the caller.

    Planes are C-contiguous and may be read-only. A YUV plane may be larger than the picture, since decoders
    pad their rows: `width` and `height` say which part counts, and `chroma_shift` how many times U and V are
    halved across and down. Whoever copies pixels out calls `verify` before acting on them.
    """

    planes: tuple[Pixels, ...]
    width: int
    height: int
    colours: Colours
    chroma_shift: tuple[int, int] = (1, 1)
    pixel_aspect: float = 1.0
    """A pixel's width over its height."""
    intact: Callable[[], bool] | None = None

    @classmethod
    def from_bgr(cls, image: Pixels) -> "Frame":
        """Wrap an 8-bit image as OpenCV gives it: BGR, BGRA or grey."""
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.ndim not in (2, 3):
            found = (
                f"{image.dtype} of shape {image.shape}"
                if isinstance(image, np.ndarray)
                else repr(type(image))
            )
            raise ValueError(f"an image must be a uint8 array of shape (height, width, 3), not {found}")
        image = np.atleast_3d(image)
        height, width, channels = image.shape
        if not (height and width) or channels not in (1, 3, 4):
            raise ValueError(
                f"an image needs some pixels, with 1, 3 or 4 channels; its shape is {image.shape}"
            )
        bgr = image.repeat(3, axis=2) if channels == 1 else np.ascontiguousarray(image[:, :, :3])
        return cls((bgr,), width, height, "bgr", (0, 0))

    @property
    def bounds(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def size(self) -> PictureSize:
        return PictureSize(self.width, self.height, self.pixel_aspect)

    def middle(self, size: PictureSize) -> "Frame":
        """A view of the largest part around the centre that has the shape of `size`."""
        across, down = self.size.shares_for(1 / size.shape)
        left, top = int(self.width * (1 - across) / 4) * 2, int(self.height * (1 - down) / 4) * 2
        return self.crop(left, top, self.width - left, self.height - top)[0]

    def crop(self, left: int, top: int, right: int, bottom: int) -> tuple["Frame", Box]:
        """A view of this rectangle, and where it lies. It is clipped, and starts on a chroma sample."""
        across, down = self.chroma_shift
        left, top = max(left, 0) >> across << across, max(top, 0) >> down << down
        width, height = min(right, self.width) - left, min(bottom, self.height) - top
        first, *chroma = self.planes
        planes = (first[top:, left:], *(plane[top >> down :, left >> across :] for plane in chroma))
        return replace(self, planes=planes, width=width, height=height), Box(left, top, width, height)

    def visible_planes(self) -> list[Pixels]:
        """Views of the planes without their padding."""
        across, down = self.chroma_shift
        chroma_width, chroma_height = -(-self.width >> across), -(-self.height >> down)
        first, *chroma = self.planes
        return [
            first[: self.height, : self.width],
            *(plane[:chroma_height, :chroma_width] for plane in chroma),
        ]

    def verify(self) -> None:
        """Raise TornFrameError unless everything read from the planes so far belongs to this frame."""
        if self.intact is not None and not self.intact():
            raise TornFrameError
