"""Selects the track that the camera follows. It chooses once, by a stated rule, and keeps its choice."""

from collections.abc import Sequence
from math import hypot

from foveate.bus.messages import Event, EventKind, Track
from foveate.geometry.zones import Zone, excluding, may_start
from foveate.vision.settings import TargetRule

LOST_TIMEOUT_S = 4.0
"""How long an unseen target is waited for before anyone else is considered."""
CROSSING_S = 3.0
"""How long a target may take to cross an exclusion zone."""

_REASONS = {
    "largest": "the largest face",
    "central": "the face nearest the centre",
    "first": "the first face seen",
}


class TargetSelector:
    def __init__(self, rule: TargetRule) -> None:
        self.rule = rule
        self.target: int | None = None
        """It stays set for a while after the track has gone from view."""
        self._requested: int | None = None
        self._seen_s = 0.0
        self._last_outside: tuple[float, float, float] | None = None
        """The time, pan and tilt at which the target was last outside all exclusion zones."""
        self._events: list[Event] = []

    @property
    def operator_chose(self) -> bool:
        """Whether the target is the operator's choice."""
        return self.target is not None and self.target == self._requested

    def follow(self, track: int | None, time_s: float, reason: str = "the operator asked for it") -> None:
        """The operator's choice overrides zones, and is taken up again whenever it returns. None ends it."""
        self._requested = track
        if track is not None:
            self._select(track, time_s, reason)
        elif self.target is not None:
            self._release("released", "the operator asked for a new choice")

    def resume(self, track: int, time_s: float, asked: bool) -> None:
        """Go on with the target from before a restart, which the operator may have `asked` for."""
        self._requested = track if asked else None
        self._select(track, time_s, "it is where the target was before tracking restarted")

    def choose(
        self, tracks: Sequence[Track], zones: Sequence[Zone], centre: tuple[float, float], time_s: float
    ) -> list[Event]:
        """Consider one frame's tracks, and return an event for each change of target since the last call.

        With `zones`, a track whose direction is unknown is not chosen.
        """
        seen = {track.id: track for track in tracks if track.state == "tracked"}
        if self._requested in seen and self._requested != self.target:
            self._select(self._requested, time_s, "the operator's choice is back in view")
        if self.target in seen:
            self._seen_s = time_s
            if not self.operator_chose:
                self._check_zones(seen[self.target], zones, time_s)
        elif self.target is not None and time_s - self._seen_s > LOST_TIMEOUT_S:
            self._release("lost", f"unseen for {LOST_TIMEOUT_S:g} s")
        if self.target is None and self.rule != "manual":
            eligible = [track for track in seen.values() if _may_start(track, zones)]
            if eligible:
                best = min(eligible, key=lambda track: self._rank(track, centre))
                where = " in a start zone" if any(zone.kind == "start" for zone in zones) else ""
                self._select(best.id, time_s, _REASONS[self.rule] + where)
                self._check_zones(best, zones, time_s)
        events, self._events = self._events, []
        return events

    def _rank(self, track: Track, centre: tuple[float, float]) -> float:
        x, y = track.box.centre
        if self.rule == "central":
            return hypot(x - centre[0], y - centre[1])
        return -track.box.area if self.rule == "largest" else track.id

    def _check_zones(self, track: Track, zones: Sequence[Zone], time_s: float) -> None:
        if track.pan is None or track.tilt is None:
            return
        zone = excluding(zones, track.pan, track.tilt)
        if zone is None:
            self._last_outside = (time_s, track.pan, track.tilt)
        elif self._last_outside is None or excluding(zones, *self._last_outside[1:]):
            self._release("released", f"it is in the exclusion zone {zone.name!r}")
        elif time_s - self._last_outside[0] > CROSSING_S:
            self._release("released", f"it has been in the exclusion zone {zone.name!r} for {CROSSING_S:g} s")

    def _select(self, track: int, time_s: float, reason: str) -> None:
        if self.target is None:
            self._events.append(Event(event="acquired", reason=reason, track=track))
        elif self.target != track:
            self._events.append(Event(event="switched", reason=f"from {self.target}: {reason}", track=track))
        self.target, self._seen_s, self._last_outside = track, time_s, None

    def _release(self, event: EventKind, reason: str) -> None:
        self._events.append(Event(event=event, reason=reason, track=self.target))
        self.target = None


def _may_start(track: Track, zones: Sequence[Zone]) -> bool:
    if track.pan is None or track.tilt is None:
        return not zones
    return may_start(zones, track.pan, track.tilt)
