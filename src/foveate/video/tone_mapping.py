"""From HDR video, PQ or HLG, to ordinary BT.709.

FFmpeg's own tone mapping takes seconds to build its table, in which time a capture worker would count as
stalled. This maps colours at the resolution of the chroma planes, and brightness at the full one.
"""

from functools import cache
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from foveate.video.colours import yuv_to_bgr_matrix
from foveate.video.frame import Pixels

WHITE_NITS = 203.0
"""The level of white paper in HDR video."""
KNEE = 0.5
"""As a share of that white: darker light is kept as it is, and all brighter light is fitted in above it."""

_LEVELS = 65_536
_DISPLAY_GAMMA = 2.4
# Linear light, in the order blue, green, red.
_BT2020_TO_BT709 = np.array(
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]]
)


def tone_mapped(planes: list[NDArray[np.uint16]], *, hlg: bool) -> tuple[Pixels, ...]:
    """Limited-range 8-bit BT.709 planes, from the visible part of limited-range 10-bit BT.2020 ones."""
    luma, *chroma = planes
    to_bgr, to_light, to_signal, to_yuv, grey = _tables(hlg)
    coarse = cv2.resize(luma, chroma[0].shape[::-1], interpolation=cv2.INTER_AREA)
    light = cv2.LUT(cv2.transform(cv2.merge([coarse, *chroma]), to_bgr), to_light)
    y, u, v = cv2.split(cv2.transform(cv2.LUT(cv2.transform(light, _BT2020_TO_BT709), to_signal), to_yuv))
    # A colour comes out lighter or darker than a grey of the same luma.
    correction = cv2.resize(cv2.subtract(y, cv2.LUT(coarse, grey), dtype=cv2.CV_16S), luma.shape[::-1])
    return cast(tuple[Pixels, ...], (cv2.add(cv2.LUT(luma, grey), correction, dtype=cv2.CV_8U), u, v))


def _nits(signal: NDArray[Any], hlg: bool) -> NDArray[Any]:
    """The transfer functions of ITU-R BT.2100. HLG's is that of a display of 1000 nits."""
    if hlg:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991) / 0.17883) + 0.28467) / 12)
        return np.asarray(1000 * scene**1.2)
    root = signal ** (1 / 78.84375)
    return np.asarray(10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.27739)


@cache
def _tables(hlg: bool) -> tuple[NDArray[Any], ...]:
    top = _LEVELS - 1
    ramp = np.linspace(0, 1, _LEVELS)
    light = _nits(ramp, hlg) / WHITE_NITS
    above = np.maximum(light - KNEE, 0)
    to_light = np.rint(top * (light - above + (1 - KNEE) * above / (above + 1 - KNEE))).astype(np.uint16)
    to_signal = np.rint(255 * ramp ** (1 / _DISPLAY_GAMMA)).astype(np.uint8)
    to_bgr = yuv_to_bgr_matrix("bt2020") * np.array([1 / 4, 1 / 4, 1 / 4, 1]) * top / 255
    to_yuv = np.linalg.inv(np.vstack([yuv_to_bgr_matrix("bt709"), (0, 0, 0, 1)]))[:3]
    grey_signal = np.clip((np.arange(_LEVELS) - 64) / 876, 0, 1)
    grey = np.rint(
        16 + 219 * (to_light[np.rint(top * grey_signal).astype(int)] / top) ** (1 / _DISPLAY_GAMMA)
    )
    return to_bgr, to_light, to_signal, to_yuv, grey.astype(np.uint8)
