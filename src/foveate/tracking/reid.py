"""Re-identification by the colours of head and clothes. It tells a few people apart, and names nobody."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.video.sampling import patch

Palette = NDArray[np.float32]
"""Brightness and two colour axes, each sorted. The mean gap between two is their earth mover's distance."""

_SIDE = 8
_DARK = 24.0
"""Added before the logarithm, so that noise in the shadows is not taken for colour."""
_LOG = np.log(np.arange(256, dtype=np.float32) + np.float32(_DARK))
_AXES = np.array([[0.15, 0.2, 0.15], [0.0, -1.0, 1.0], [1.0, -0.5, -0.5]], np.float32)
"""From log B, G and R. Brightness counts for less, since it changes as people move about."""
_GREY = 0.025
"""A head with less colour than this on both axes is in a grey picture."""

_CLOTHES_ALIKE, _HEAD_ALIKE = 0.1, 0.07
"""The distances at which two signatures are as likely to be of one person as of two."""
_CLOTHES_WEIGHT, _HEAD_WEIGHT = 3.0, 1.5
_MAX_LOG_ODDS = 2.5
"""Caps each part's log odds before weighting, since that part may be occluded."""


class ColourSignature(NamedTuple):
    head: Palette
    clothes: Palette | None
    """None where they are outside the picture."""

    @classmethod
    def of(cls, frame: Frame, face: Box) -> "ColourSignature":
        cx, cy = face.centre
        chest = Box.around(cx, cy + 1.45 * face.h, 1.5 * face.w, 0.9 * face.h)
        shown = chest.shared_area(frame.bounds) > chest.area / 2
        return cls(_palette(frame, face.scaled(0.75)), _palette(frame, chest) if shown else None)

    @property
    def grey(self) -> bool:
        return bool(np.abs(self.head[1:]).mean() < _GREY)

    def distance(self, other: "ColourSignature") -> float:
        """Log odds that the two are different people: negative if alike, and 0 if there is no telling."""
        if self.grey != other.grey:
            return 0.0
        odds = _HEAD_WEIGHT * _odds(self.head, other.head, _HEAD_ALIKE)
        if self.clothes is not None and other.clothes is not None:
            odds += _CLOTHES_WEIGHT * _odds(self.clothes, other.clothes, _CLOTHES_ALIKE)
        return odds

    def blended(self, newer: "ColourSignature", share: float) -> "ColourSignature":
        if self.grey != newer.grey:
            return newer
        if self.clothes is None or newer.clothes is None:
            clothes = newer.clothes if self.clothes is None else self.clothes
        else:
            clothes = self.clothes + share * (newer.clothes - self.clothes)
        return ColourSignature(self.head + share * (newer.head - self.head), clothes)


def _palette(frame: Frame, box: Box) -> Palette:
    palette: Palette = _AXES @ _LOG[patch(frame, box, _SIDE, _SIDE).reshape(-1, 3)].T
    palette.sort()
    return palette


def _odds(a: Palette, b: Palette, alike: float) -> float:
    return min(float(np.abs(a - b).mean()) / alike - 1, _MAX_LOG_ODDS)
