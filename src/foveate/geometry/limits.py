"""The arithmetic of travel limits, for control's output stage and for calibration."""

from math import inf

Range = tuple[float, float]
"""The lowest and the highest value."""
UNBOUNDED = (-inf, inf)

LONGEST_LEG_DEG = 135.0
"""Far enough below 180° that a head still takes the intended way round when its pose is a little off."""


def clamp(value: float, bounds: Range) -> float:
    low, high = bounds
    return low if value < low else high if value > high else value


def narrowed(travel: Range, limits: Range | None) -> Range:
    """The part of an axis' travel that lies within the user's limits."""
    return (clamp(limits[0], travel), clamp(limits[1], travel)) if limits else travel


def next_waypoint_deg(here_deg: float, goal_deg: float) -> float:
    """The pan to send an endless head to, so that it makes for a goal without passing ±180°."""
    return clamp(goal_deg, (here_deg - LONGEST_LEG_DEG, here_deg + LONGEST_LEG_DEG))
