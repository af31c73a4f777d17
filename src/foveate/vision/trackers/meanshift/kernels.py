"""The compiled arithmetic that all five methods share.

The kernels work on an image of bin numbers. A window is (column, row, half width, half height), and r is
a pixel's squared distance from its centre with each axis divided by the half size. Pixels outside the
image do not count. Indices are unsigned where it matters, which spares the test for a negative one.
Constants go from kernel to kernel as NumPy scalars, since numba compiles a copy for each literal.
"""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from foveate.jit import kernel
from foveate.vision.trackers.meanshift.colour_spaces import Bins

Histogram = NDArray[np.float32]
Window = tuple[int, int, float, float]
Room = tuple[int, int, int, int]
"""The least column and row, and the greatest, at which a window may be centred."""
COMMON_SHARE = 0.3
"""Of Σq², which is the share of a typical pixel's colour."""


class Model:
    """A histogram to compare others with. Listing its colours spares a pass over all 16,384 bins."""

    def __init__(self, histogram: Histogram) -> None:
        self.histogram = histogram
        self.colours = np.flatnonzero(histogram > 0).astype(np.uint16)

    @cached_property
    def common(self) -> float:
        """A colour with this share or more is fully the model's, and a rarer one in proportion."""
        shares = self.histogram[self.colours]
        return COMMON_SHARE * float(shares @ shares) or 1.0

    def likelihood(self, other: Histogram) -> float:
        """The mean of q / max(q) over the pixels of `other`."""
        shares = self.histogram[self.colours]
        return float(other[self.colours] @ shares / shares.max())

    def rho(self, other: Histogram) -> float:
        """The Bhattacharyya coefficient."""
        return float(np.sqrt(self.histogram[self.colours] * other[self.colours]).sum())


FLAT, EPANECHNIKOV, SURROUND = range(3)
"""Profiles: 1 in the rectangle; 1 − r in the ellipse; r outside the ellipse, in the widened rectangle."""
SURROUND_SCALE = 3.0

_EPSILON = np.float32(1e-5)
"""Rounding can give a pixel on the rim this much weight, where it should have none."""


@kernel
def _span(centre: int, half: float, limit: int) -> tuple[int, int]:
    """The indices that lie less than `half` from `centre`, as a range."""
    reach = math.ceil(half) - 1
    first = max(centre - reach, 0)
    return first, max(min(centre + reach + 1, limit), first)


@kernel
def add_counts(bins: Bins, window: Window, profile: int, counts: Histogram) -> float:
    """Add Σ k(r_i) δ[b(x_i) − u] to each bin u, and return Σ k(r_i): Comaniciu and Ramesh (3) to (6)."""
    column, row, half_w, half_h = window
    scale = SURROUND_SCALE if profile == SURROUND else 1.0
    top, bottom = _span(row, half_h * scale, bins.shape[0])
    first, last = _span(column, half_w * scale, bins.shape[1])
    squares = np.empty(last, np.float32)
    for i in range(first, last):
        squares[i] = ((i - column) / half_w) ** 2
    total = 0.0
    for j in range(top, bottom):
        down = np.float32(((j - row) / half_h) ** 2)
        line_total = np.float32(0)
        if profile == EPANECHNIKOV:
            left, right = _span(column, half_w * math.sqrt(max(1 - float(down), 0.0)), last)
            for i in range(max(left, first), right):
                k = abs(np.float32(1) - down - squares[np.uint64(i)])
                counts[bins[np.uint64(j), np.uint64(i)]] += k
                line_total += k
        else:
            for i in range(first, last):
                r = down + squares[np.uint64(i)]
                k = np.float32(1) if profile == FLAT else r if r > 1 else np.float32(0)
                counts[bins[np.uint64(j), np.uint64(i)]] += k
                line_total += k
        total += float(line_total)
    return total


@kernel
def compare(
    bins: Bins, window: Window, model: Histogram, colours: Bins, counts: Histogram, weights: Histogram
) -> float:
    """Return ρ = Σ √(p_u q_u) and set w_u = √(q_u / p_u): Comaniciu and Ramesh (2) and (9).

    p is the ellipse's histogram, and a bin that is empty in p gets no weight. Only the model's `colours` add
    to either result, so only they are cleared: `counts` and `weights` start as zeros and serve many calls.
    """
    for u in colours:
        counts[u] = 0
    total = add_counts(bins, window, np.int64(EPANECHNIKOV), counts)  # type: ignore[arg-type]
    rho = np.float32(0)
    for u in colours:
        count = counts[u]
        weight = np.sqrt(model[u] * np.float32(total) / max(count, _EPSILON))
        weights[u] = weight * np.float32(count > _EPSILON)
        rho += weight * count
    return min(float(rho) / total, 1.0) if total else 0.0


@kernel
def moments(
    bins: Bins, window: Window, weights: Histogram, elliptic: bool
) -> tuple[float, float, float, float, float, float, float]:
    """M00, M10, M01, M20, M11 and M02 about the window's centre, and the maximum, of P = weights[bins]."""
    column, row, half_w, half_h = window
    m00 = m10 = m01 = m20 = m11 = m02 = 0.0
    peak = np.float32(0)
    top, bottom = _span(row, half_h, bins.shape[0])
    for j in range(top, bottom):
        y = j - row
        across = half_w * math.sqrt(1 - (y / half_h) ** 2) if elliptic else half_w
        left, right = _span(column, across, bins.shape[1])
        mass = first = second = np.float32(0)
        for i in range(left, right):
            weight = weights[bins[np.uint64(j), np.uint64(i)]]
            x = np.float32(np.int32(i - column))
            peak = max(peak, weight)
            mass += weight
            first += weight * x
            second += weight * x * x
        s0, s1, s2 = np.float64(mass), np.float64(first), np.float64(second)
        m00, m10, m20 = m00 + s0, m10 + s1, m20 + s2
        m01, m11, m02 = m01 + s0 * y, m11 + s1 * y, m02 + s0 * y * y
    return m00, m10, m01, m20, m11, m02, float(peak)


@kernel
def ascend(
    bins: Bins, window: Window, room: Room, model: Histogram, colours: Bins, most: int
) -> tuple[int, int, float, int, int]:
    """Comaniciu and Ramesh's location optimisation, steps 1 to 5, for at `most` iterations.

    Returns the column, the row, ρ there, the iterations, and 0. If a step would leave the `room`, the last
    value is that step's length instead, and the caller goes on from here with a larger image.
    """
    column, row, half_w, half_h = window
    counts, weights = np.zeros(model.size, np.float32), np.zeros(model.size, np.float32)
    rho = compare(bins, window, model, colours, counts, weights)
    for done in range(most):
        # With Epanechnikov's profile g is constant, so (10) is the plain centre of the weights.
        m00, m10, m01, _, _, _, _ = moments(bins, (column, row, half_w, half_h), weights, np.bool_(True))  # type: ignore[arg-type]
        dx, dy = (math.floor(m10 / m00 + 0.5), math.floor(m01 / m00 + 0.5)) if m00 > 0 else (0, 0)
        if not (room[0] <= column + dx <= room[2] and room[1] <= row + dy <= room[3]):
            return column, row, rho, done, max(abs(dx), abs(dy))
        while dx or dy:
            there = compare(bins, (column + dx, row + dy, half_w, half_h), model, colours, counts, weights)
            if there >= rho:
                column, row, rho = column + dx, row + dy, there
                break
            # Rounding towards zero caps the halving: a step of n pixels is gone after log2(n) + 1 turns.
            dx, dy = int(dx / 2), int(dy / 2)
        if not (dx or dy):
            return column, row, rho, done + 1, 0
    return column, row, rho, most, 0
