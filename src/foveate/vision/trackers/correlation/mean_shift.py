"""Mean shift on the map that fuses the filter's response with the density of the target's colours."""

import math

import numpy as np

from foveate.jit import kernel
from foveate.vision.trackers.correlation.features import Floats

FAR_WEIGHT = 0.3
"""The weight of a mode far from the predicted place, where one at that place has 1."""
BANDWIDTH_CELLS = 1.0
"""The standard deviation of mean shift's Gaussian kernel."""
FLOOR = 0.3
"""The share of a mode's height below which places have no weight."""
SETTLED_CELLS, MAX_STEPS = 0.02, 12
_SUPPORT_CELLS = 2


@kernel
def best_mode(
    response_map: Floats, colour: Floats, colour_share: float, spread_cells: float
) -> tuple[float, float, float, float, float, int]:
    """Mean shift from the best cell, for a target expected within `spread_cells` of the middle.

    Returns the mode's offset from the middle; its response, colour and merit; and the number of steps.
    """
    rows, columns = response_map.shape
    middle_x, middle_y = (columns - 1) / 2, (rows - 1) / 2
    fused = np.empty((rows, columns), np.float32)
    merit, best_x, best_y = 0.0, columns // 2, rows // 2
    for y in range(rows):
        for x in range(columns):
            fused[y, x] = response_map[y, x] + colour_share * colour[y, x]
            away = ((x - middle_x) ** 2 + (y - middle_y) ** 2) / spread_cells**2
            value = fused[y, x] * (FAR_WEIGHT + (1 - FAR_WEIGHT) / (1 + away))
            if value > merit:
                merit, best_x, best_y = value, x, y
    mode_x, mode_y, steps = mean_shift(fused, best_x, best_y)
    at = int(mode_y + 0.5), int(mode_x + 0.5)
    return mode_x - middle_x, mode_y - middle_y, float(response_map[at]), float(colour[at]), merit, steps


@kernel
def mean_shift(heights: Floats, start_x: int, start_y: int) -> tuple[float, float, int]:
    """Climb to the nearest mode, weighting each place by the square of its height above the floor."""
    rows, columns = heights.shape
    floor = FLOOR * heights[start_y, start_x]
    x, y, steps = float(start_x), float(start_y), 0
    while steps < MAX_STEPS:
        steps += 1
        total = dx = dy = 0.0
        column, row = int(x + 0.5), int(y + 0.5)
        for j in range(max(row - _SUPPORT_CELLS, 0), min(row + _SUPPORT_CELLS + 1, rows)):
            for i in range(max(column - _SUPPORT_CELLS, 0), min(column + _SUPPORT_CELLS + 1, columns)):
                if heights[j, i] > floor:
                    near = math.exp(-((i - x) ** 2 + (j - y) ** 2) / (2 * BANDWIDTH_CELLS**2))
                    weight = near * (heights[j, i] - floor) ** 2
                    total, dx, dy = total + weight, dx + weight * (i - x), dy + weight * (j - y)
        if total < 1e-12:
            break
        x, y = x + dx / total, y + dy / total
        if dx * dx + dy * dy < (SETTLED_CELLS * total) ** 2:
            break
    return x, y, steps
