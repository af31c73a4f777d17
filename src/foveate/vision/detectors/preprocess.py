"""A detector's input images, with square pixels: a scaled-down frame, or a patch around a box."""

import math
from collections.abc import Callable

from foveate.geometry.box import Box
from foveate.video.frame import Frame, Pixels

MAX_ENLARGEMENT = 2.0
"""Enlarging a small frame further shows no more faces."""


def overview(
    frame: Frame, region: Box | None, pixels: int, convert: Callable[[Frame, int, int], Pixels]
) -> tuple[Pixels, Box]:
    """A picture of `region` at the scale that gives the whole frame this many pixels, and what it shows."""
    scale = min(math.sqrt(pixels / (frame.width * frame.pixel_aspect * frame.height)), MAX_ENLARGEMENT)
    shown = frame.bounds
    if region is not None:
        left = min(max(int(region.x), 0), frame.width - 1)
        top = min(max(int(region.y), 0), frame.height - 1)
        right = max(math.ceil(region.x + region.w), left + 1)
        bottom = max(math.ceil(region.y + region.h), top + 1)
        # End on whole chroma samples too. An even size is quicker to shrink.
        across, down = frame.chroma_shift
        frame, shown = frame.crop(left, top, -(-right >> across) << across, -(-bottom >> down) << down)
    size = max(round(frame.width * frame.pixel_aspect * scale), 1), max(round(frame.height * scale), 1)
    return convert(frame, *size), shown


def close_up(frame: Frame, box: Box, span: float, side_px: int) -> tuple[Pixels, Box]:
    """A square picture of the region `span` times the size of `box`, and that region."""
    # Imported here since it loads numba, which a process that only searches whole frames can do without.
    from foveate.video.sampling import patch

    height = span * math.sqrt(box.area * frame.pixel_aspect)
    region = Box.around(*box.centre, height / frame.pixel_aspect, height)
    return patch(frame, region, side_px, side_px), region
