"""The colour spaces of the published methods: the function b(x) that gives each pixel its histogram bin."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.jit import kernel
from foveate.video.frame import Pixels
from foveate.vision.trackers.meanshift.model_file import RG_SIDE

Bins = NDArray[np.uint16]


HUES = 16
NO_HUE = HUES
"""Bradski leaves out pixels that are too dark or too grey to have a hue. They get a bin of their own."""
MIN_VALUE = 32
MIN_SATURATION = 1 / 8
HSV_SHAPE = (32, 32, 16)


class ColourSpace(NamedTuple):
    size: int
    assign: Callable[[Pixels, Bins], None]
    """Takes B, G and R as three rows of pixels, and fills in one bin for each column."""


_F = np.float32
"""The arithmetic is on whole numbers, which single precision holds exactly and divides eight at a time."""


@kernel
def _quotient(above: _F, below: _F, count: int) -> _F:
    """The bin of above / below, among `count` from 0 to 1. The half keeps rounding away from a bin's edge."""
    return min(np.floor((above * _F(count) + _F(0.5)) / max(below, _F(1))), _F(count - 1))


@kernel
def _rg_bins(pixels: Pixels, bins: Bins) -> None:
    """r = R/(R+G+B) and g = G/(R+G+B). Black counts as grey."""
    for i in range(bins.size):
        blue, green, red = _F(pixels[0, i]), _F(pixels[1, i]), _F(pixels[2, i])
        black = _F(blue + green + red == 0)
        total = blue + green + red + _F(3) * black
        r, g = _quotient(red + black, total, RG_SIDE), _quotient(green + black, total, RG_SIDE)
        bins[i] = np.int32(r * _F(RG_SIDE) + g)


@kernel
def _hsv_bins(pixels: Pixels, bins: Bins, hue_only: bool) -> None:
    hues, saturations, values = HSV_SHAPE
    for i in range(bins.size):
        blue, green, red = _F(pixels[0, i]), _F(pixels[1, i]), _F(pixels[2, i])
        value = max(blue, green, red)
        chroma = value - min(blue, green, red)
        # The hue, in sixths of a turn, times the chroma.
        turn = red - green + _F(4) * chroma
        turn = blue - red + _F(2) * chroma if value == green else turn
        turn = green - blue + (_F(6) * chroma if green < blue else _F(0)) if value == red else turn
        if hue_only:
            has_hue = (value >= _F(MIN_VALUE)) & (chroma >= value * _F(MIN_SATURATION))
            index = _quotient(turn, _F(6) * chroma, HUES) if has_hue else _F(NO_HUE)
        else:
            index = _quotient(turn, _F(6) * chroma, hues) * _F(saturations) + _quotient(
                chroma, value, saturations
            )
            index = index * _F(values) + _quotient(value, _F(256), values)
        bins[i] = np.int32(index)


RG = ColourSpace(RG_SIDE**2, _rg_bins)
HUE = ColourSpace(HUES + 1, lambda pixels, bins: _hsv_bins(pixels, bins, True))
HSV = ColourSpace(int(np.prod(HSV_SHAPE)), lambda pixels, bins: _hsv_bins(pixels, bins, False))
