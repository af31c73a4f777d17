"""Finds the path of least cost, where each cost bears on a few neighbouring points.

This is a quadratic programme, solved by a primal-dual interior-point method. Its Newton systems are banded,
and the number of steps hardly depends on their size, so time and memory are linear in the path's length.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.jit import kernel

Series = NDArray[np.float64]

_STENCILS = ((1.0,), (-1.0, 1.0), (1.0, -2.0, 1.0), (-1.0, 3.0, -3.0, 1.0))
_MAX_STEPS = 150
_GAP = 1e-9
"""The mean duality gap at which the path is taken to be the best."""
_TO_BOUNDARY = 0.99


class RangeCost(NamedTuple):
    """`weight` times the distance by which each difference of this order lies outside `low` to `high`.

    Order 0 is the path itself. With both ends at 0 it is the L1 norm. An infinite end costs nothing.
    """

    order: int
    weight: Series | float
    low: Series | float = 0.0
    high: Series | float = 0.0


class SquareCost(NamedTuple):
    """`weight` times half the square of each difference of this order, less `target`."""

    order: int
    weight: Series | float
    target: Series | float = 0.0


class _Hinges:
    """The costs weight · max(0, excess), with excess = sign · (difference − limit), as constraints.

    `over` ≥ 0 bounds the excess from above, by `slack` ≥ 0. `dual`, from 0 to the weight, is the slope.
    """

    def __init__(self, cost: RangeCost, sign: int, path: Series) -> None:
        count = len(path) - cost.order
        limit = np.broadcast_to(cost.high if sign > 0 else cost.low, count)
        weight = np.broadcast_to(cost.weight, count)
        self.order, self.sign = cost.order, sign
        self.rows = np.flatnonzero(np.isfinite(limit) & (weight > 0))
        self.weight = weight[self.rows]
        self.first_excess = sign * (np.diff(path, cost.order) - limit)[self.rows]

    def start(self, gap: float) -> None:
        """On the central path, where the product of each variable and its dual is `gap`."""
        least, excess = gap / self.weight, self.first_excess
        root = np.hypot(2 * least, excess)
        self.over, self.slack = (least + (root + side * excess) / 2 for side in (1, -1))
        self.dual = gap / self.slack

    def gap(self) -> float:
        return float(np.sum(self.dual * self.slack + (self.weight - self.dual) * self.over))

    def linearised(self, gap: float) -> tuple[Series, Series]:
        """`gain` and `shift`: towards this gap, the dual changes by gain · (the excess's change − shift)."""
        rest = self.weight - self.dual
        gain = 1 / (self.over / rest + self.slack / self.dual)
        return gain, gap / rest - gap / self.dual - self.over + self.slack

    def changes(self, step: Series, gap: float) -> tuple[Series, Series, Series]:
        """Of `over`, `slack` and `dual`, when the path takes this step."""
        (gain, shift), rest = self.linearised(gap), self.weight - self.dual
        dual = gain * (self.sign * np.diff(step, self.order)[self.rows] - shift)
        over = (gap + self.over * dual) / rest - self.over
        return over, (gap - self.slack * dual) / self.dual - self.slack, dual

    def steepest_fall(self, over: Series, slack: Series, dual: Series) -> float:
        """The largest share of itself that any positive variable would lose."""
        falls = -over / self.over, -slack / self.slack, -dual / self.dual, dual / (self.weight - self.dual)
        return max(float(fall.max(initial=0)) for fall in falls)


def solve(start: Series, ranges: Sequence[RangeCost], squares: Sequence[SquareCost]) -> Series:
    """The best path of four points or more. One of the squares must be of order 0, with weights above 0."""
    path = start.astype(np.float64)
    hinges = [_Hinges(cost, sign, path) for cost in ranges for sign in (1, -1)]
    dearest = max([1.0, *(float((each.weight * each.first_excess).max(initial=0)) for each in hinges)])
    for each in hinges:
        each.start(dearest)
    pairs, length = max(2 * sum(len(each.rows) for each in hinges), 1), 0.0
    for _ in range(_MAX_STEPS):
        gap = sum(each.gap() for each in hinges) / pairs
        if gap < _GAP and length:
            break
        gap *= max(0.1, (1 - length) ** 2 / 2)  # After a short step, stay nearer the central path.
        step = _newton_step(path, hinges, squares, gap)
        changes = [each.changes(step, gap) for each in hinges]
        falls = [each.steepest_fall(*change) for each, change in zip(hinges, changes, strict=True)]
        length = _TO_BOUNDARY / max([*falls, _TO_BOUNDARY])
        path += length * step
        for each, (over, slack, dual) in zip(hinges, changes, strict=True):
            each.over += length * over
            each.slack += length * slack
            each.dual += length * dual
    return path


def _newton_step(path: Series, hinges: list[_Hinges], squares: Sequence[SquareCost], gap: float) -> Series:
    curvatures = [np.zeros(len(path) - order) for order in range(len(_STENCILS))]
    slopes = [np.zeros_like(each) for each in curvatures]
    for order, weight, target in squares:
        curvatures[order] += weight
        slopes[order] += weight * (np.diff(path, order) - target)
    for each in hinges:
        gain, shift = each.linearised(gap)
        curvatures[each.order][each.rows] += gain
        slopes[each.order][each.rows] += each.sign * (each.dual - gain * shift)
    bands, step = np.zeros((len(_STENCILS), len(path))), np.zeros(len(path))
    for stencil, curvature, slope in zip(_STENCILS, curvatures, slopes, strict=True):
        step -= np.convolve(slope, stencil)
        for column, first in enumerate(stencil):
            for below, second in enumerate(stencil[column:]):
                bands[below, column : column + len(curvature)] += first * second * curvature
    solve_banded(bands, step)
    return step


@kernel
def solve_banded(bands: Series, values: Series) -> None:
    """Solves A·x = values in place by A = L·D·Lᵀ. A is positive definite, and A[i + k, i] is bands[k, i]."""
    width, count = bands.shape
    least = 1e-14 * bands[0]  # Rounding must not take a pivot to zero.
    for i in range(count):
        bands[0, i] = max(bands[0, i], least[i])
        for k in range(1, min(width, count - i)):
            factor = bands[k, i] / bands[0, i]
            values[i + k] -= factor * values[i]
            for j in range(k, min(width, count - i)):
                bands[j - k, i + k] -= factor * bands[j, i]
    for i in range(count - 1, -1, -1):
        for k in range(1, min(width, count - i)):
            values[i] -= bands[k, i] * values[i + k]
        values[i] /= bands[0, i]
