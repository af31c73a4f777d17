"""Carries a box from frame to frame by normalised cross-correlation of a small patch.

The cost is the same for a person of any size. The detector corrects the box a few times a second, so there
is no model to learn, only a template that is taken afresh.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.jit import kernel
from foveate.tracking.occlusion import NOBODY, Bodies, visible_cells
from foveate.video.frame import Frame, Pixels
from foveate.video.sampling import patch

COLUMNS, ROWS = 16, 24
_WIDTH_SHARE, _HEIGHT_SHARE = 0.9, 0.75
"""The template leaves out the legs, which swing."""
_REACH_X, _REACH_Y = 5, 3
"""In cells, either way."""
_STEPS = 3
"""A peak on the rim of the search is followed up to this many times."""
_PRIOR = 0.001
"""What a squared cell away from the expected place costs, so that plain clothes do not wander."""
_NOISE = 9.0
"""Added to each variance, in squared levels, so that a blank patch matches nothing."""
_WEIGHTS = np.outer(
    np.exp(-0.5 * (np.linspace(-1, 1, ROWS) / 1.0) ** 2),
    np.exp(-0.5 * (np.linspace(-1, 1, COLUMNS) / 0.55) ** 2).repeat(3),
).astype(np.float32)
"""The middle of a box is the likeliest to be on the person."""
_WEIGHTS /= _WEIGHTS.sum()


class Shift(NamedTuple):
    dx_px: float
    dy_px: float
    correlation: float


class Template:
    def __init__(self, frame: Frame, box: Box, others: Bodies = NOBODY) -> None:
        """What `others` hide of the box is left out. Raises TornFrameError."""
        self.region = Box(
            box.x + box.w * (1 - _WIDTH_SHARE) / 2, box.y, box.w * _WIDTH_SHARE, box.h * _HEIGHT_SHARE
        )
        """Where the template lies now. Its owner moves it."""
        surround = self._window(frame, 0.0, 0.0, 1, 1)
        self._pixels = surround[1:-1, 1:-1].copy()
        weights = _WEIGHTS * visible_cells(self.region, box, others, COLUMNS, ROWS).repeat(3, axis=1)
        self.visible_share = float(weights.sum())
        self._weights = weights / np.float32(max(self.visible_share, 1e-6))
        self._bias = _peak(_correlations(self._pixels, surround, self._weights), _PRIOR)[:2]
        """A lopsided peak puts the parabola's vertex off the true place, which would add up to a drift."""

    def find(self, frame: Frame, dx_px: float, dy_px: float) -> Shift:
        """How far the patch is from `region`, searching around the given shift. Raises TornFrameError."""
        cell_w, cell_h = self.region.w / COLUMNS, self.region.h / ROWS
        for _ in range(_STEPS):
            window = self._window(frame, dx_px, dy_px, _REACH_X, _REACH_Y)
            across, down, correlation = _peak(_correlations(self._pixels, window, self._weights), _PRIOR)
            dx_px, dy_px = dx_px + across * cell_w, dy_px + down * cell_h
            if abs(across) < _REACH_X and abs(down) < _REACH_Y:
                break
        return Shift(dx_px - self._bias[0] * cell_w, dy_px - self._bias[1] * cell_h, correlation)

    def _window(self, frame: Frame, dx_px: float, dy_px: float, reach_x: int, reach_y: int) -> Pixels:
        """The shifted region, with this many more cells on each side."""
        (x, y), columns, rows = self.region.centre, COLUMNS + 2 * reach_x, ROWS + 2 * reach_y
        box = Box.around(x + dx_px, y + dy_px, self.region.w * columns / COLUMNS, self.region.h * rows / ROWS)
        return patch(frame, box, columns, rows)


@kernel
def _correlations(template: Pixels, window: Pixels, weights: NDArray[np.float32]) -> NDArray[np.float64]:
    """cov(t, w) / √(var t · var w) at each offset, with weighted moments over all three channels."""
    pattern = template.reshape(ROWS, COLUMNS * 3).astype(np.float32)
    mean = (pattern * weights).sum()
    pattern -= mean
    weighted = pattern * weights
    variance = (pattern * weighted).sum()
    source = window.reshape(window.shape[0], -1).astype(np.float32) - mean
    out = np.empty((window.shape[0] - ROWS + 1, window.shape[1] - COLUMNS + 1))
    strip = np.empty((window.shape[0], COLUMNS * 3), np.float32)
    values, flat_weights, flat_pattern = strip.ravel(), weights.ravel(), weighted.ravel()
    for across in range(out.shape[1]):
        # A copy of the columns at this offset makes each sum one long loop, which is vectorised.
        for row in range(len(strip)):
            line = source[row, 3 * across :]
            for k in range(COLUMNS * 3):
                strip[row, k] = line[k]
        for down in range(out.shape[0]):
            part = values[down * COLUMNS * 3 :]
            total = squares = product = np.float32(0)
            for k in range(ROWS * COLUMNS * 3):
                value = part[k] * flat_weights[k]
                total, squares = total + value, squares + value * part[k]
                product += part[k] * flat_pattern[k]
            out[down, across] = product / np.sqrt((variance + _NOISE) * (squares - total * total + _NOISE))
    return out


@kernel
def _peak(correlations: NDArray[np.float64], prior: float) -> tuple[float, float, float]:
    """The best offset from the middle, refined by a parabola on each axis, and its correlation."""
    rows, columns = correlations.shape
    best, x, y = -np.inf, 0, 0
    for row in range(rows):
        for column in range(columns):
            worth = correlations[row, column] - prior * (
                (row - rows // 2) ** 2 + (column - columns // 2) ** 2
            )
            if worth > best:
                best, x, y = worth, column, row
    across = x - columns // 2 + _vertex(correlations[y], x)
    down = y - rows // 2 + _vertex(correlations[:, x], y)
    return across, down, correlations[y, x]


@kernel
def _vertex(values: NDArray[np.float64], index: int) -> float:
    if not 0 < index < len(values) - 1:
        return 0.0
    before, at, after = values[index - 1], values[index], values[index + 1]
    offset: float = (after - before) / (2 * max(2 * at - before - after, 1e-6))
    return min(max(offset, -0.5), 0.5)
