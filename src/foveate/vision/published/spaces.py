"""The colour spaces of the published methods: the function b(x) that gives each pixel its histogram bin."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.jit import kernel
from foveate.video.frame import Pixels
from foveate.vision.published.model_file import RG_SIDE

Bins = NDArray[np.uint16]


HUES = 16
NO_HUE = HUES
"""Bradski leaves out pixels that are too dark or too grey to have a hue. They get a bin of their own."""
MIN_VALUE = 32
MIN_SATURATION = 1 / 8
HSV_SHAPE = (32, 32, 16)


class Space(NamedTuple):
    size: int
    assign: Callable[[Pixels, Bins], None]
    """Takes B, G and R as three rows of pixels, and fills in one bin for each column."""


@kernel
def _floor_of(above: float, below: float) -> int:
    """Integer division in vector instructions. The half keeps rounding errors away from a bin's edge."""
    return np.int32((np.float32(above) + np.float32(0.5)) / np.float32(below))  # type: ignore[return-value]


@kernel
def _rg_bins(pixels: Pixels, bins: Bins) -> None:
    """r = R/(R+G+B) and g = G/(R+G+B). Black counts as grey."""
    for i in range(bins.size):
        blue, green, red = np.int32(pixels[0, i]), np.int32(pixels[1, i]), np.int32(pixels[2, i])
        black = np.int32(blue + green + red == 0)
        total = np.int32(blue + green + red + 3 * black)
        r = min(_floor_of(np.int32((red + black) * RG_SIDE), total), np.int32(RG_SIDE - 1))
        g = min(_floor_of(np.int32((green + black) * RG_SIDE), total), np.int32(RG_SIDE - 1))
        bins[i] = r * RG_SIDE + g


@kernel
def _hsv_bins(pixels: Pixels, bins: Bins, hue_only: bool) -> None:
    hues, saturations, values = HSV_SHAPE
    for i in range(bins.size):
        blue, green, red = np.int32(pixels[0, i]), np.int32(pixels[1, i]), np.int32(pixels[2, i])
        value = max(blue, green, red)
        chroma = np.int32(value - min(blue, green, red))
        # The hue, in sixths of a turn, times the chroma.
        turn = red - green + 4 * chroma
        turn = blue - red + 2 * chroma if value == green else turn
        turn = green - blue + 6 * chroma * (green < blue) if value == red else turn
        hue = _floor_of(np.int32(turn * hues), np.int32(max(6 * chroma, 1)))
        saturation = min(_floor_of(np.int32(chroma * saturations), np.int32(max(value, 1))), saturations - 1)
        has_hue = (value >= MIN_VALUE) & (
            np.float32(chroma) >= np.float32(value) * np.float32(MIN_SATURATION)
        )
        coarse = hue // (hues // HUES) if has_hue else NO_HUE
        bins[i] = coarse if hue_only else (hue * saturations + saturation) * values + (value * values >> 8)


RG = Space(RG_SIDE**2, _rg_bins)
HUE = Space(HUES + 1, lambda pixels, bins: _hsv_bins(pixels, bins, True))
HSV = Space(int(np.prod(HSV_SHAPE)), lambda pixels, bins: _hsv_bins(pixels, bins, False))
