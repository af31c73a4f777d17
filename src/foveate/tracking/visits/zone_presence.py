"""Which zones one person is in, for how long, and the events of entering, loitering and leaving."""

from collections.abc import Sequence
from math import inf
from typing import Literal, NamedTuple

from msgspec import Struct

from foveate.geometry.zones import Spot, Zone

_ENTER_NS, _LEAVE_NS = 300_000_000, 1_000_000_000
"""How long someone must be inside to have entered, and clearly outside to have left."""
_MAX_MARGIN = 0.03
"""Clearly outside is by the height of the person's head, and at most by this share of the picture."""


class Crossing(NamedTuple):
    kind: Literal["entered", "left", "loitering"]
    zone: str
    time_ns: int
    seconds: float = 0.0
    """How long the person had been inside."""


class _Inside(Struct):
    since_ns: int
    last_ns: int
    """When they were last seen inside."""
    outside_ns: int | None = None
    """Since when they have been clearly outside."""
    entered: bool = False
    loitering: bool = False


class ZonePresence(Struct):
    """Zones of one name count as one. Someone unseen stays where they were."""

    inside: dict[str, _Inside] = {}
    spent_s: dict[str, float] = {}
    """In zones that they have left."""

    def update(
        self, zones: dict[str, list[Zone]], feet: Spot, head: Spot, size: float, view_deg: float, time_ns: int
    ) -> list[Crossing]:
        """`size` is the height of their head, as a share of the picture's width."""
        crossings = []
        for name, parts in zones.items():
            spots = [(zone, feet if zone.by_feet else head) for zone in parts]
            state = self.inside.get(name)
            if any(zone.holds(spot) for zone, spot in spots):
                crossings += self._stay_in(name, parts, time_ns)
            elif state and not state.entered:
                del self.inside[name]
            elif state and all(zone.polygon or spot.direction for zone, spot in spots):
                outside = min(
                    zone.distance_to(spot) / (1 if zone.polygon else view_deg) for zone, spot in spots
                )
                if outside <= min(size, _MAX_MARGIN):
                    state.outside_ns = None
                elif state.outside_ns is None:
                    state.outside_ns = time_ns
                elif time_ns - state.outside_ns >= _LEAVE_NS:
                    crossings += self._leave(name)
        return crossings

    def leave(self, *, but: Sequence[str] = ()) -> list[Crossing]:
        return [crossing for name in [*self.inside] if name not in but for crossing in self._leave(name)]

    def seconds(self) -> dict[str, float]:
        totals = dict(self.spent_s)
        for name, state in self.inside.items():
            if state.entered:
                totals[name] = totals.get(name, 0.0) + (state.last_ns - state.since_ns) / 1e9
        return {name: round(total, 2) for name, total in totals.items()}

    def _stay_in(self, name: str, parts: Sequence[Zone], time_ns: int) -> list[Crossing]:
        state = self.inside.setdefault(name, _Inside(time_ns, time_ns))
        state.last_ns, state.outside_ns = time_ns, None
        if not state.entered:
            state.entered = time_ns - state.since_ns >= _ENTER_NS
            return [Crossing("entered", name, state.since_ns)] if state.entered else []
        seconds = (time_ns - state.since_ns) / 1e9
        if state.loitering or seconds < min(zone.loiter_s or inf for zone in parts):
            return []
        state.loitering = True
        return [Crossing("loitering", name, time_ns, seconds)]

    def _leave(self, name: str) -> list[Crossing]:
        state = self.inside.pop(name)
        if not state.entered:
            return []
        seconds = (state.last_ns - state.since_ns) / 1e9
        self.spent_s[name] = self.spent_s.get(name, 0.0) + seconds
        return [Crossing("left", name, state.last_ns, seconds)]
