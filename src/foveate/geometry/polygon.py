"""Simple polygons in the plane, given as their corners in either order."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import hypot

Point = tuple[float, float]


def contains(corners: Sequence[Point], x: float, y: float) -> bool:
    """The even-odd rule. A point on the outline may fall either way."""
    inside = False
    for (x0, y0), (x1, y1) in _sides(corners):
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) / (y1 - y0) * (x1 - x0):
            inside = not inside
    return inside


def distance(corners: Sequence[Point], x: float, y: float) -> float:
    """From a point to the nearest point of the outline."""
    nearest = []
    for (x0, y0), (x1, y1) in _sides(corners):
        dx, dy = x1 - x0, y1 - y0
        along = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy or 1.0), 0.0), 1.0)
        nearest.append(hypot(x0 + along * dx - x, y0 + along * dy - y))
    return min(nearest)


def area(corners: Sequence[Point]) -> float:
    """The shoelace formula."""
    return abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in _sides(corners))) / 2


def crosses_itself(corners: Sequence[Point]) -> bool:
    """Whether two sides cross. Sides that only touch do not."""
    return any(
        _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0
        for (a, b), (c, d) in combinations(_sides(corners), 2)
    )


def _sides(corners: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    return zip(corners, (*corners[1:], corners[0]), strict=True)


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
