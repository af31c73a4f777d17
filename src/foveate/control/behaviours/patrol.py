"""The patrol: go to each named shot in turn, and dwell there."""

from math import inf
from typing import NamedTuple

from msgspec import Struct

from foveate.control.behaviours.context import Context
from foveate.control.behaviours.recall import why_unreachable
from foveate.control.shots import NamedShot, name_key
from foveate.geometry.view import separation_deg

START_S = 0.5
"""A head may take this long to get going, so earlier readings of it at rest say nothing."""
STILL_S = 0.1
UNMEASURED_TRAVEL_S = 3.0
"""The time that a head which reports no position is given to reach a preset."""
TURNED_AWAY_DEG = 10.0
"""A head that has drawn this far back from its goal is being steered by someone else."""


class _TourStop(NamedTuple):
    place: int
    """In the setting `patrol`."""
    shot: NamedShot
    dwell_s: float


def tour(context: Context) -> list[_TourStop]:
    """Without the shots that are not stored or out of reach. Empty while the patrol is off."""
    settings = context.settings
    if not (settings.patrol and settings.patrol_enabled and context.hours.patrol):
        return []
    shots = {name_key(shot.name): shot for shot in context.shots}
    return [
        _TourStop(place, shot, dwell_s)
        for place, (name, dwell_s) in enumerate(settings.patrol_stops)
        if (shot := shots.get(name_key(name))) and not why_unreachable(shot, context)
    ]


class Patrol(Struct):
    place: int = 0
    """Where in the tour it is, or will take it up."""
    shot: NamedShot | None = None
    """None while something else has the head."""
    began_s: float = 0.0
    arrived_s: float | None = None
    nearest_deg: float = 360.0
    """How near to the shot the head has been on its way."""

    @property
    def travelling(self) -> bool:
        return self.shot is not None and self.arrived_s is None

    def advance(self, context: Context, stops: list[_TourStop]) -> NamedShot | None:
        """The shot to set out for now, if there is one."""
        here = [stop for stop in stops if stop.shot == self.shot]
        if stop := min(here, key=lambda stop: abs(stop.place - self.place), default=None):
            self.place = stop.place  # The tour may have been changed around it.
            if self.arrived_s is None and self._at_rest(context):
                self.arrived_s = context.now_s
            if self.arrived_s is None or context.now_s < self.arrived_s + stop.dwell_s:
                return None
            self.place += 1
        stop = next((stop for stop in stops if stop.place >= self.place), stops[0])
        self.place, self.began_s = stop.place, context.now_s
        if stop.shot == self.shot:
            self.arrived_s = context.now_s
            return None
        self.shot, self.arrived_s, self.nearest_deg = stop.shot, None, 360.0
        return stop.shot

    def turned_away(self, context: Context) -> bool:
        """The axis monitors are blind during a move that the head steers itself, so this stands in."""
        head, goal = (
            context.head,
            self.travelling and self.shot and self.shot.true_direction(context.positions),
        )
        long_way_round = head.profile.pan.endless and context.settings.pan_limits
        if not goal or long_way_round or head.read_s == inf:
            return False
        pan, tilt = head.direction(head.read_s)
        left_deg = separation_deg((pan, 0), (goal[0], 0)) if head.profile.pan.endless else abs(pan - goal[0])
        left_deg += abs(tilt - goal[1])
        if head.read_s > self.began_s:
            self.nearest_deg = min(self.nearest_deg, left_deg)
        return left_deg > self.nearest_deg + TURNED_AWAY_DEG

    def interrupt(self) -> None:
        """The tour is taken up at the shot that it was making for, or else at the next."""
        if self.shot and not self.travelling:
            self.place += 1
        self.shot = None

    def _at_rest(self, context: Context) -> bool:
        """While the video delay is unknown, it also waits for frames from the way that may be yet to come."""
        head, latency = context.head, context.scene.latency
        late_s = max(latency.longest_s - latency.delay_s, 0.0)
        if not head.profile.reports_position:
            return context.now_s > self.began_s + UNMEASURED_TRAVEL_S + late_s
        return head.read_s > max(self.began_s + START_S + head.lead_s, head.moved_s + STILL_S + late_s)
