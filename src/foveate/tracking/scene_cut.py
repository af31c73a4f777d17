"""Detects a scene cut: an edit in the video, or a jump of the head that no pose reported."""

from math import exp, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.jit import kernel
from foveate.video.frame import Frame, Pixels
from foveate.video.sampling import read_only

_COLUMNS, _ROWS, _SAMPLES = 16, 10, 2
"""Each cell is the mean of `_SAMPLES`² pixels."""
_BLANK_LEVELS = 4.0
"""A picture with a smaller standard deviation has no layout: a flash, a black frame or a bare wall."""
_ALIKE = 0.45
"""Successive pictures that correlate less than this show different scenes."""
_MIN_CHANGE, _SUDDEN = 0.3, 8.0
"""Two rooms may be lit alike. A lesser change is a cut too, if it is this many times the usual change."""
_USUAL_S = 1.0
_MAX_INTERVAL_S = 0.3
"""Between frames further apart, people walking by change as much."""
_SAME_LEVELS, _SAME_SHARE = 3.0, 0.55
"""If this share of the cells keep their brightness so nearly, someone large has moved in the same room."""
_BLACK_LEVEL = 32.0
"""Darker cells are left out of that share, since bars around the picture and a dark stage outlast a cut."""


class PictureLayout(NamedTuple):
    """A picture's coarse light and dark."""

    levels: NDArray[np.float32]
    pattern: NDArray[np.float32]
    """The levels with no mean and of unit length, so that exposure drops out."""


def layout_of(frame: Frame) -> PictureLayout | None:
    """Of the luma, or of a BGR picture's green. Raises TornFrameError."""
    plane = frame.planes[0]
    layout = PictureLayout(np.zeros(_ROWS * _COLUMNS, np.float32), np.empty(_ROWS * _COLUMNS, np.float32))
    lines = read_only(plane.reshape(len(plane), -1))
    deviation = _fill_layout(lines, frame.width, frame.height, plane.strides[1], *layout)
    frame.verify()
    return layout if deviation > _BLANK_LEVELS else None


@kernel
def _fill_layout(
    lines: Pixels,
    width: int,
    height: int,
    channels: int,
    levels: NDArray[np.float32],
    pattern: NDArray[np.float32],
) -> float:
    """The cells' means x of evenly spaced pixels, and (x − x̄) / ‖x − x̄‖. Returns the deviation of x."""
    across, down = _COLUMNS * _SAMPLES, _ROWS * _SAMPLES
    for j in range(down):
        line = lines[(2 * j + 1) * height // (2 * down)]
        for i in range(across):
            value = line[(2 * i + 1) * width // (2 * across) * channels + channels // 2]
            levels[j // _SAMPLES * _COLUMNS + i // _SAMPLES] += value / _SAMPLES**2
    total = squares = 0.0
    for value in levels:
        total, squares = total + value, squares + np.float64(value) ** 2
    length = sqrt(max(squares - total * total / len(levels), 1e-6))
    for k in range(len(levels)):
        pattern[k] = (levels[k] - total / len(levels)) / length
    return length / sqrt(len(levels))


class CutDetector:
    def __init__(self) -> None:
        self._layout: PictureLayout | None = None
        self._usual = _MIN_CHANGE / 4

    def reset(self) -> None:
        """The camera is known to have moved, so the next frame is not to be compared with the last."""
        self._layout = None

    def is_cut(self, layout: PictureLayout | None, elapsed_s: float) -> bool:
        """Take the next frame's layout. A frame with none is passed over."""
        if layout is None:
            return False
        before, self._layout = self._layout, layout
        if before is None:
            return False
        change = 1 - float(before.pattern.dot(layout.pattern))
        sudden = elapsed_s <= _MAX_INTERVAL_S and change > max(_MIN_CHANGE, _SUDDEN * self._usual)
        if (sudden or 1 - change < _ALIKE) and not _mostly_same(before, layout):
            return True
        self._usual += (1 - exp(-elapsed_s / _USUAL_S)) * (change - self._usual)
        return False


def _mostly_same(before: PictureLayout, after: PictureLayout) -> bool:
    lit = np.maximum(before.levels, after.levels) > _BLACK_LEVEL
    same = lit & (np.abs(after.levels - before.levels) <= _SAME_LEVELS)
    return bool(same.sum() > _SAME_SHARE * lit.sum())
