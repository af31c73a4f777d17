"""Detects a scene cut: an edit in the video, or a jump of the head that no pose reported."""

from math import exp

import numpy as np
from numpy.typing import NDArray

from foveate.video.frame import Frame
from foveate.video.sampling import patch

Layout = NDArray[np.float32]
"""A picture's coarse pattern of light and dark, with no mean and of unit length, so exposure drops out."""

_COLUMNS, _ROWS = 16, 10
_BLANK_LEVELS = 4.0
"""A picture with a smaller standard deviation has no layout: a flash, a black frame or a bare wall."""
_ALIKE = 0.45
"""Successive pictures that correlate less than this show different scenes."""
_MIN_CHANGE, _SUDDEN = 0.3, 8.0
"""Two rooms may be lit alike. A lesser change is a cut too, if it is this many times the usual change."""
_USUAL_S = 1.0
_MAX_INTERVAL_S = 0.3
"""Between frames further apart, people walking by change as much."""


def layout_of(frame: Frame) -> Layout | None:
    green = patch(frame, frame.bounds, _COLUMNS, _ROWS)[:, :, 1]
    layout = green.ravel().astype(np.float32)
    layout -= layout.sum() / layout.size
    length = float(layout @ layout) ** 0.5
    return layout / np.float32(length) if length > _BLANK_LEVELS * layout.size**0.5 else None


class CutDetector:
    def __init__(self) -> None:
        self._layout: Layout | None = None
        self._usual = _MIN_CHANGE / 4

    def reset(self) -> None:
        """The camera is known to have moved, so the next frame is not to be compared with the last."""
        self._layout = None

    def is_cut(self, layout: Layout | None, elapsed_s: float) -> bool:
        """Take the next frame's layout. A frame with none is passed over."""
        if layout is None:
            return False
        before, self._layout = self._layout, layout
        if before is None:
            return False
        change = 1 - float(before @ layout)
        sudden = elapsed_s <= _MAX_INTERVAL_S and change > max(_MIN_CHANGE, _SUDDEN * self._usual)
        if sudden or 1 - change < _ALIKE:
            return True
        self._usual += (1 - exp(-elapsed_s / _USUAL_S)) * (change - self._usual)
        return False
