"""Reassigns tracklets among tracks by local search, with hysteresis."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import lap
import numpy as np
from numpy.typing import NDArray

_P = TypeVar("_P", bound=Hashable)
_L = TypeVar("_L", bound=Hashable)

SWITCH_MARGIN = 1.0
"""The cost that a change must save, so that noise does not pass an id back and forth."""


def reassign(
    assigned: dict[_P, _L | None],
    pairs: Sequence[tuple[_P, _P]],
    free: Sequence[_L],
    cost: Callable[[_P, _L], float],
) -> None:
    """Improve `assigned` in place by the best free item or swap within `pairs`, until none saves enough.

    Having no item costs 0, so a track without one takes a free item only at a negative cost. A track gives up
    its item only to another track, or for a better free one.
    """

    def price(person: _P, item: _L | None) -> float:
        return 0.0 if item is None else cost(person, item)

    spare = list(free)
    while True:
        best_gain, swap, take = 0.0, None, None
        for a, b in pairs:
            first, second = assigned[a], assigned[b]
            gain = price(a, first) + price(b, second) - price(a, second) - price(b, first) - SWITCH_MARGIN
            if gain > best_gain:
                best_gain, swap = gain, (a, b)
        for person, own in assigned.items():
            for item in spare:
                gain = -cost(person, item) - (0 if own is None else SWITCH_MARGIN - min(cost(person, own), 0))
                if gain > best_gain:
                    best_gain, take = gain, (person, item)
        if take:
            person, item = take
            spare.remove(item)
            if (own := assigned[person]) is not None:
                spare.append(own)
            assigned[person] = item
        elif swap:
            a, b = swap
            assigned[a], assigned[b] = assigned[b], assigned[a]
        else:
            return


def best_pairs(gains: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The (row, column) pairs with the greatest total gain. Each gains something, and none shares a side."""
    if not gains.size:
        return []
    _, columns, _ = lap.lapjv(-np.maximum(gains, 0.0), extend_cost=True)
    return [(row, column) for row, column in enumerate(columns.tolist()) if column >= 0 < gains[row, column]]
