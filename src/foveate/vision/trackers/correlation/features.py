"""Features of a patch, on a grid of cells: histograms of oriented gradients, contrast and colour.

The kernels compute in float32 and index with unsigned numbers, which lets their loops be vectorised.
"""

import math

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64
from numpy.typing import NDArray

from foveate.jit import kernel
from foveate.video.frame import Pixels

Floats = NDArray[np.float32]
Bins = NDArray[np.uint16]

CELL_PX = 3
DIRECTIONS = 12
"""Of edges, around the full circle. A cell has six channels that ignore an edge's sign, and six for it."""
CONTRAST, BLUE, RED, LIKELIHOOD, CHANNELS = range(DIRECTIONS, DIRECTIONS + 5)
"""The other channels: brightness against the neighbours, two of hue, and how target-like the colours are."""
LEVELS = 16
COLOUR_BINS = LEVELS**3

DARK = 40.0
"""Added to the brightness that hue is divided by, so that noise in the shadows is not taken for colour."""
HUE_LEVELS = 14.0
"""Bins per unit of hue. The most saturated colours share the outer bins."""
NOISE_ENERGY = 4.0
"""Edges weaker than sensor noise are not amplified."""
EDGE_CAP = 0.5
"""No single strong edge may outvote the rest of the target."""
EDGE_MEAN, LIKELIHOOD_MEAN = 0.25, 0.3
"""Typical values, which are subtracted since the filter learns faster from centred channels."""
SIGN_GAIN, LIKELIHOOD_GAIN = 0.7, 0.5
"""These channels count for less, since they change with the background."""

_DEPTH = DIRECTIONS + 1
"""The last direction is the first again, which spares each vote a remainder."""


def describe(image: Pixels, likelihood: Floats) -> tuple[Floats, Floats, Bins]:
    """The cells' channels, each cell's mean `likelihood` of its colours, and each pixel's colour bin."""
    luma, means, bins = split_colours(image, likelihood)
    return _channels(edge_votes(luma, *bins.shape), means), means[3], bins


def describe_colours(image: Pixels, likelihood: Floats) -> tuple[Floats, Bins]:
    """The same without the channels, at a third of the cost."""
    _, means, bins = split_colours(image, likelihood)
    return means[3], bins


@kernel
def split_colours(image: Pixels, likelihood: Floats) -> tuple[Floats, Floats, Bins]:
    """The pixels' brightness; the cells' mean brightness, two hues and likelihood; and the pixels' bins."""
    height, width, _ = image.shape
    planes = np.empty((4, height * width), np.float32)
    bins = np.empty((height, width), np.uint16)
    source, flat = image.reshape(image.size), bins.reshape(bins.size)
    luma, blue, red, likely = planes[0], planes[1], planes[2], planes[3]
    middle, top = f32(LEVELS / 2 + 0.5), f32(LEVELS - 1)
    for k in range(flat.size):
        b, g, r = f32(source[3 * k]), f32(source[3 * k + 1]), f32(source[3 * k + 2])
        y = f32(0.2) * b + f32(0.5) * g + f32(0.3) * r
        scale = f32(1) / (y + f32(DARK))
        u, v = (b - y) * scale, (r - y) * scale
        luma[k], blue[k], red[k] = y, u, v
        flat[k] = (
            np.int32(np.sqrt(y)) * LEVELS**2
            + np.int32(min(max(u * f32(HUE_LEVELS) + middle, f32(0)), top)) * LEVELS
            + np.int32(min(max(v * f32(HUE_LEVELS) + middle, f32(0)), top))
        )
    for k in range(flat.size):
        likely[k] = likelihood[flat[k]]
    means = np.empty((len(planes), height // CELL_PX, width // CELL_PX), np.float32)
    for p in range(len(planes)):
        for j in range(means.shape[1]):
            for i in range(means.shape[2]):
                total = f32(0)
                for dy in range(CELL_PX):
                    for dx in range(CELL_PX):
                        total += planes[p, u64((j * CELL_PX + dy) * width + i * CELL_PX + dx)]
                means[p, j, i] = total * f32(1 / CELL_PX**2)
    return luma, means, bins


@kernel
def edge_votes(luma: Floats, height: int, width: int) -> Floats:
    """Each inner pixel shares its gradient's length between two directions and four cells.

    The result has a row for each row of cells, and a border of one cell all round.
    """
    line = (width // CELL_PX + 2) * _DEPTH
    votes = np.zeros((height // CELL_PX + 2, line), np.float32)
    scratch = np.empty((4, max(line, width)), np.float32)
    row, strength, angle, share = scratch[0], scratch[1], scratch[2], scratch[3]
    for x in range(width):
        share[x] = ((x + 0.5) / CELL_PX + 0.5) % 1
    for j in range(1, height - 1):
        at = u64(j * width + 1)
        for x in range(width - 2):
            here = at + u64(x)
            gx, gy = (
                luma[here + u64(1)] - luma[here - u64(1)],
                luma[here + u64(width)] - luma[here - u64(width)],
            )
            strength[x] = np.sqrt(gx * gx + gy * gy)
            # A cubic in place of atan2, in turns and good to a third of a degree.
            t = (abs(gx) - abs(gy)) / (abs(gx) + abs(gy) + f32(1e-6))
            turns = f32(0.125) - t * (f32(0.15625) - f32(0.03125) * t * t)
            turns = f32(0.5) - turns if gx < 0 else turns
            angle[x] = (f32(1) - turns if gy < 0 else turns) * f32(DIRECTIONS - 1e-3)
        for k in range(line):
            row[k] = 0
        for x in range(width - 2):
            whole = np.int32(angle[x])
            upper = (angle[x] - f32(whole)) * strength[x]
            lower, right = strength[x] - upper, share[u64(x + 1)]
            to = u64(2 * x + 3 + CELL_PX) // u64(2 * CELL_PX) * u64(_DEPTH) + u64(whole)
            row[to] += lower - lower * right
            row[to + u64(1)] += upper - upper * right
            row[to + u64(_DEPTH)] += lower * right
            row[to + u64(_DEPTH + 1)] += upper * right
        place = (j + 0.5) / CELL_PX + 0.5
        first, second, down = votes[int(place)], votes[int(place) + 1], f32(place % 1)
        for k in range(line):
            first[k] += row[k] - row[k] * down
            second[k] += row[k] * down
    return votes


@kernel
def _channels(votes: Floats, means: Floats) -> Floats:
    """Edges and contrast are divided by the edge energy around each cell, so that lighting drops out."""
    _, rows, columns = means.shape
    half, per_pixel = DIRECTIONS // 2, f32(1 / CELL_PX**2)
    energy = np.empty((rows, columns), np.float32)
    for j in range(rows):
        for i in range(columns):
            at, total = u64((i + 1) * _DEPTH), f32(0)
            votes[j + 1, at] += votes[j + 1, at + u64(DIRECTIONS)]
            for d in range(half):
                total += (votes[j + 1, at + u64(d)] + votes[j + 1, at + u64(d + half)]) ** 2
            energy[j, i] = total * per_pixel * per_pixel
    cells = np.empty((rows, columns, CHANNELS), np.float32)
    for j in range(rows):
        for i in range(columns):
            around = bright = f32(0)
            for dj in range(-1, 2):
                for di in range(-1, 2):
                    jj, ii = u64(min(max(j + dj, 0), rows - 1)), u64(min(max(i + di, 0), columns - 1))
                    weight = f32((2 - abs(dj)) * (2 - abs(di)) / 16)
                    around += weight * energy[jj, ii]
                    bright += weight * means[0, jj, ii]
            scale, at = f32(1 / math.sqrt(around + f32(NOISE_ENERGY))), u64((i + 1) * _DEPTH)
            for d in range(half):
                one = votes[j + 1, at + u64(d)] * scale * per_pixel
                other = votes[j + 1, at + u64(d + half)] * scale * per_pixel
                cells[j, i, d] = min(one + other, f32(EDGE_CAP)) - f32(EDGE_MEAN)
                cells[j, i, d + half] = (min(one, f32(EDGE_CAP)) - min(other, f32(EDGE_CAP))) * f32(SIGN_GAIN)
            cells[j, i, CONTRAST] = (means[0, j, i] - bright) * scale
            cells[j, i, BLUE], cells[j, i, RED] = means[1, j, i], means[2, j, i]
            cells[j, i, LIKELIHOOD] = (means[3, j, i] - f32(LIKELIHOOD_MEAN)) * f32(LIKELIHOOD_GAIN)
    return cells
