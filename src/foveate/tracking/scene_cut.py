"""Detects a scene cut: an edit in the video, or a jump of the head that no pose reported."""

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


def layout_of(frame: Frame) -> Layout | None:
    green = patch(frame, frame.bounds, _COLUMNS, _ROWS)[:, :, 1]
    layout = green.ravel().astype(np.float32)
    layout -= layout.sum() / layout.size
    length = float(layout @ layout) ** 0.5
    return layout / np.float32(length) if length > _BLANK_LEVELS * layout.size**0.5 else None


def is_cut(before: Layout | None, after: Layout | None) -> bool:
    return before is not None and after is not None and float(before @ after) < _ALIKE
