"""A correlation filter, trained in the spatial domain to give 1 on the target and about 0 or less off it."""

import math

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from foveate.jit import kernel
from foveate.vision.trackers.correlation.features import Floats

PEAK_CELLS = 0.8
"""The standard deviation of the Gaussian that is the desired response around the target."""
PEAK_EXTENT = 2.5
"""Where the Gaussian's exponent exceeds this, the background begins."""
MARGIN = 0.05
"""Background with a lower response adds no loss (a hinge), so it takes none of the filter's capacity."""


@kernel
def correlate(cells: Floats, weights: Floats) -> Floats:
    """The filter's response at every place where it lies wholly on the cells."""
    rows, columns, channels = cells.shape
    tall, wide, _ = weights.shape
    response_map = np.empty((rows - tall + 1, columns - wide + 1), np.float32)
    span = wide * channels
    flat, w = cells.reshape(cells.size), weights.reshape(weights.size)
    # In a strip as wide as the filter each place is one run of memory. Three runs share each pass over `w`.
    strip = np.zeros((rows + 2) * span, np.float32)
    for x in range(response_map.shape[1]):
        for j in range(rows):
            source, to = u64((j * columns + x) * channels), u64(j * span)
            for k in range(span):
                strip[to + u64(k)] = flat[source + u64(k)]
        for y in range(0, len(response_map), 3):
            a = b = c = f32(0)
            p, q, r = u64(y * span), u64((y + 1) * span), u64((y + 2) * span)
            for k in range(tall * span):
                a += w[k] * strip[p + u64(k)]
                b += w[k] * strip[q + u64(k)]
                c += w[k] * strip[r + u64(k)]
            response_map[y, x] = a
            if y + 1 < len(response_map):
                response_map[y + 1, x] = b
            if y + 2 < len(response_map):
                response_map[y + 2, x] = c
    return response_map


@kernel
def train(
    weights: Floats, mask: Floats, cells: Floats, response_map: Floats, x0: float, y0: float, rate: float
) -> None:
    """One step of steepest descent on the squared errors of `response_map`, for a target at (x0, y0).

    The gradient is multiplied by `mask`. A `rate` of 1 goes to the minimum along that line.
    """
    _, columns, channels = cells.shape
    tall, wide, _ = weights.shape
    span, line = wide * channels, columns * channels
    flat, w, m = cells.reshape(cells.size), weights.reshape(weights.size), mask.reshape(mask.size)
    step = np.zeros(weights.size, np.float32)
    wrong = np.empty(response_map.size, np.uint64)
    count = 0
    for y in range(response_map.shape[0]):
        for x in range(response_map.shape[1]):
            exponent = ((x - x0) ** 2 + (y - y0) ** 2) / (2 * PEAK_CELLS**2)
            on_peak = exponent < PEAK_EXTENT
            error = f32((math.exp(-exponent) if on_peak else MARGIN) - response_map[y, x])
            if on_peak or error < 0:
                wrong[count] = y * line + x * channels
                for j in range(tall):
                    source, to = wrong[count] + u64(j * line), u64(j * span)
                    for k in range(span):
                        step[to + u64(k)] += error * flat[source + u64(k)]
                count += 1
    slope, curvature = f32(0), f32(1e-6)
    for k in range(step.size):
        slope += step[k] * step[k] * m[k]
        step[k] *= m[k]
    for place in range(count):
        change = f32(0)
        for j in range(tall):
            source, to = wrong[place] + u64(j * line), u64(j * span)
            for k in range(span):
                change += step[to + u64(k)] * flat[source + u64(k)]
        curvature += change * change
    length = f32(rate * slope / curvature)
    for k in range(step.size):
        w[k] += length * step[k]
