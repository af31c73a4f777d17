"""A visit's path, which stays short however long the visit lasts."""

from math import hypot
from typing import Literal

from msgspec import Struct

from foveate.bus.messages import PathPoint
from foveate.geometry.zones import Spot

MAX_POINTS = 120
_INTERVAL_S = 0.5


class VisitPath(Struct):
    """When full, it drops the point that its neighbours predict best (the synchronised Euclidean distance).

    So of a day at a desk, the walks to it and from it are what remains.
    """

    unit: Literal["shares", "degrees"]
    points: list[PathPoint] = []

    def due(self, time_s: float) -> bool:
        return not self.points or time_s - self.points[-1].time_s >= _INTERVAL_S

    def add(self, time_s: float, feet: Spot, head: Spot) -> None:
        place = head.direction if self.unit == "degrees" else (feet.x, feet.y)
        points, time_s = self.points, round(time_s, 2)
        if place is None or (points and time_s <= points[-1].time_s):
            return
        points.append(PathPoint(time_s, round(float(place[0]), 3), round(float(place[1]), 3)))
        if len(points) > MAX_POINTS:
            errors = list(map(_error, points, points[1:], points[2:]))
            del points[1 + errors.index(min(errors))]


def _error(before: PathPoint, point: PathPoint, after: PathPoint) -> float:
    share = (point.time_s - before.time_s) / (after.time_s - before.time_s)
    return hypot(
        before.x + share * (after.x - before.x) - point.x, before.y + share * (after.y - before.y) - point.y
    )
