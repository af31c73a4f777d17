"""Plans one axis of a crop through a whole shot: when it rests, and how it moves between rests.

As in Grundmann, Kwatra and Essa's L1-optimal camera paths, an L1 cost on velocity and acceleration gives a
path of still, even and eased pieces. That cost also shortens every move, and lets small ones through. So it
only decides when the crop moves, and which way. A second solution shapes those moves, and centres the rests.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foveate.control.eptz.path_solver import RangeCost, Series, SquareCost, solve

STEP_S = 0.1
"""The time between the points of a path."""
FORBIDDEN = 1e4
"""The weight of a limit that nothing but another such limit outweighs."""

_STRAY, _FAR = 0.7, 6.0
"""The cost of a second outside the inner and the outer dead zone, where moving the same distance costs 1.
So the crop follows a step aside that lasts 2 / 0.7 s or more."""
_CENTRING, _TIE_BREAK = 10.0, 1e-3
_ACCELERATION_S = 0.2
_REST = 30.0
"""The cost of moving where the first solution rests, or against the direction in which it moves."""
_MOVING_PER_S = 0.004


class AxisStyle(NamedTuple):
    """Distances are in units of the crop's side."""

    dead_zone: float
    outer_zone: float
    least_move: float
    ease_s: float
    """The time constant of a move's start and end."""


def plan_axis(
    wanted: Series, known: Series, unit: Series, limits: Sequence[RangeCost], style: AxisStyle
) -> Series:
    """The path that keeps near `wanted` wherever `known` is 1, and within the limits.

    `unit` is the crop's side at each point. The limits' weights are for a second at a distance of one unit.
    """
    middle, scale = float(np.median(wanted)), float(np.median(unit))
    wanted, unit = (wanted - middle) / scale, unit / scale
    ranges = [
        RangeCost(
            order,
            weight * STEP_S ** (1 - order) / unit[order:],
            *((end - middle * (order == 0)) / scale for end in (low, high)),
        )
        for order, weight, low, high in limits
    ]
    ranges += [
        RangeCost(0, weight * STEP_S * known / unit, wanted - zone * unit, wanted + zone * unit)
        for weight, zone in ((_STRAY, style.dead_zone), (_FAR, style.outer_zone))
    ]
    ranges.append(RangeCost(2, _ACCELERATION_S * style.ease_s / STEP_S / unit[2:]))
    tie_break = SquareCost(0, _TIE_BREAK * STEP_S, wanted)
    rough = solve(wanted, [*ranges, RangeCost(1, 1 / unit[1:])], [tie_break])

    direction = _directions(np.diff(rough) / unit[1:], style)
    free = np.where(direction < 0, -np.inf, 0), np.where(direction > 0, np.inf, 0)
    stiffness = _CENTRING * style.ease_s**4 / STEP_S**3
    squares = [
        tie_break,
        SquareCost(0, _CENTRING * STEP_S * known / unit**2, wanted),
        SquareCost(2, stiffness / unit[2:] ** 2),
        SquareCost(3, stiffness * (style.ease_s / 2 / STEP_S) ** 2 / unit[3:] ** 2),
    ]
    return middle + scale * solve(rough, [*ranges, RangeCost(1, _REST / unit[1:], *free)], squares)


def _directions(steps: Series, style: AxisStyle) -> Series:
    """For each step: 0 at rest, else the sign of the nearest move that is worth making."""
    signs = np.sign(steps) * (np.abs(steps) > _MOVING_PER_S * STEP_S)
    runs = np.cumsum(np.diff(signs, prepend=signs[0]) != 0)
    moving = np.flatnonzero(np.abs(np.bincount(runs, steps * np.abs(signs)))[runs] >= style.least_move)
    if not len(moving):
        return np.zeros_like(steps)
    every = np.arange(len(steps))
    nearest = moving[np.searchsorted((moving[1:] + moving[:-1]) / 2, every)]
    return np.where(np.abs(nearest - every) * STEP_S <= 2 * style.ease_s, signs[nearest], 0.0)
