"""How likely each colour is to belong to the target rather than to its surround."""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from foveate.jit import kernel
from foveate.vision.trackers.correlation.features import COLOUR_BINS, Bins, Floats

TARGET, SURROUND, LIKELIHOODS = range(3)
"""The rows of a colour model: two histograms q and o, and q / (q + o)."""
SURROUND_FROM, SURROUND_TO = 1.5, 2.2
"""The surround starts at this squared radius of the target's ellipse, and ends at this many radii."""
UNSEEN = 2e-4
"""Added to q + o, so that a colour that has hardly been seen counts as background."""
_TINY = 1e-12
"""Keeps fading bins from becoming denormal numbers, which are slow."""


def empty_colour_model() -> Floats:
    return np.zeros((3, COLOUR_BINS), np.float32)


@kernel
def learn_colours(model: Floats, bins: Bins, cx: float, cy: float, rx: float, ry: float, rate: float) -> None:
    """Blend in every other pixel, weighting those in the ellipse by Epanechnikov's kernel."""
    seen = np.zeros((2, model.shape[1]), np.float32)
    inside = outside = 1e-6
    left, right = max(int(cx - SURROUND_TO * rx), 0), min(int(cx + SURROUND_TO * rx), bins.shape[1])
    for j in range(max(int(cy - SURROUND_TO * ry), 0), min(int(cy + SURROUND_TO * ry), bins.shape[0])):
        down = ((j + 0.5 - cy) / ry) ** 2
        for i in range(left + (left + j) % 2, right, 2):
            r = ((i + 0.5 - cx) / rx) ** 2 + down
            if r < 1:
                seen[TARGET, bins[j, u64(i)]] += 1 - r
                inside += 1 - r
            elif r > SURROUND_FROM:
                seen[SURROUND, bins[j, u64(i)]] += 1
                outside += 1
    a, b, keep = f32(rate / inside), f32(rate / outside), f32(1 - rate)
    for k in range(model.shape[1]):
        q = model[TARGET, k] * keep + seen[TARGET, k] * a + f32(_TINY)
        o = model[SURROUND, k] * keep + seen[SURROUND, k] * b + f32(_TINY)
        model[TARGET, k], model[SURROUND, k], model[LIKELIHOODS, k] = q, o, q / (q + o + f32(UNSEEN))


@kernel
def density(likelihood: Floats, down: Floats, across: Floats) -> Floats:
    """The cells' likelihood under a separable kernel, at every place where that lies wholly on them."""
    rows, columns = likelihood.shape[0] - down.size + 1, likelihood.shape[1] - across.size + 1
    tall = np.zeros((rows, likelihood.shape[1]), np.float32)
    result = np.zeros((rows, columns), np.float32)
    for y in range(rows):
        for j in range(down.size):
            for x in range(likelihood.shape[1]):
                tall[y, x] += down[j] * likelihood[u64(y + j), x]
        for i in range(across.size):
            for x in range(columns):
                result[y, x] += across[i] * tall[y, u64(x + i)]
    return result
