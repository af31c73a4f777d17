"""The linear assignment problem."""

import lap
import numpy as np
from numpy.typing import NDArray


def best_pairs(gains: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The (row, column) pairs with the greatest total gain. Each gains something, and none shares a side."""
    if not gains.size:
        return []
    _, columns, _ = lap.lapjv(-np.maximum(gains, 0.0), extend_cost=True)
    return [(row, column) for row, column in enumerate(columns.tolist()) if column >= 0 < gains[row, column]]
