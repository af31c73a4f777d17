"""Who is where, from the bus's `visit` messages and events of zones, or from the store after a gap."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from foveate.bus.messages import Event, Visit
from foveate.geometry.zones import Zone
from foveate.visits.ids import start_ms_of
from foveate.visits.search import StoredVisit, iso_time

_MAX_OPEN, _MAX_ENDED = 5000, 1000
_MS = 1_000_000

ZonesByCamera = Mapping[str, Sequence[Zone]]


class VisitSighting(NamedTuple):
    visit: StoredVisit
    inside: tuple[str, ...] = ()
    loitering: tuple[str, ...] = ()
    in_hindsight: bool = False
    """Some of the visit went unseen, so the zones are those of any moment in it."""


class Sightings:
    def __init__(self, zones: ZonesByCamera) -> None:
        self.zones = zones
        self._open: dict[str, VisitSighting] = {}
        self._seen_from_start: set[str] = set()
        self._ended: deque[str] = deque(maxlen=_MAX_ENDED)

    def present(self) -> Iterable[VisitSighting]:
        return self._open.values()

    def update(self, message: object) -> VisitSighting | None:
        """The visit that a message of the bus is about, as it now stands."""
        if isinstance(message, Visit):
            visit = visit_of(message.id, message.sender, message.end_wall_ns // _MS)
            visit = replace(visit, path=message.path, path_unit=message.path_unit)
            if message.phase == "ended":
                return self._end(replace(visit, open=False, zones=message.zones))
            self._seen_from_start.add(visit.id)
            # Events travel by another way, and may have come first.
            return self._open.get(visit.id) or self._keep(VisitSighting(visit))
        if isinstance(message, Event) and message.zone and message.visit and message.visit not in self._ended:
            return self._cross(message)
        return None

    def recall(self, visit: StoredVisit) -> VisitSighting | None:
        """The same for a visit from the store, unless all of it was seen on the bus."""
        if visit.id in self._ended or visit.id in self._seen_from_start:
            return None
        if not visit.open:
            return self._end(visit)
        sighting = self._in_hindsight(visit)
        if visit.id not in self._open:
            self._keep(sighting._replace(in_hindsight=False))
        return sighting

    def _cross(self, event: Event) -> VisitSighting:
        now = visit_of(event.visit, event.sender, event.wall_ns // _MS)
        visit, inside, loitering, _ = self._open.get(event.visit, VisitSighting(now))
        zone = event.zone
        visit = replace(visit, end=now.end, seconds=now.seconds, zones={zone: 0.0} | visit.zones)
        inside, loitering = (tuple(name for name in names if name != zone) for names in (inside, loitering))
        inside += (zone,) * (event.event != "left")
        loitering += (zone,) * (event.event == "loitering")
        return self._keep(VisitSighting(visit, inside, loitering))

    def _keep(self, sighting: VisitSighting) -> VisitSighting:
        self._open[sighting.visit.id] = sighting
        if len(self._open) > _MAX_OPEN:  # Their ends never came.
            self._end(next(iter(self._open.values())).visit)
        return sighting

    def _end(self, visit: StoredVisit) -> VisitSighting:
        last, whole = self._open.pop(visit.id, VisitSighting(visit)), visit.id in self._seen_from_start
        self._seen_from_start.discard(visit.id)
        self._ended.append(visit.id)
        if whole and visit.zones.keys() <= last.visit.zones.keys():  # Or the end has overtaken an entry.
            return last._replace(visit=visit)
        return self._in_hindsight(visit)

    def _in_hindsight(self, visit: StoredVisit) -> VisitSighting:
        loitering = tuple(
            zone.name
            for zone in self.zones.get(visit.camera, ())
            if zone.loiter_s and visit.zones.get(zone.name, 0) >= zone.loiter_s
        )
        without_files = replace(visit, picture=None, clip=None, more_clips=[])
        return VisitSighting(without_files, tuple(visit.zones), loitering, in_hindsight=True)


def visit_of(visit: str, camera: str, end_ms: int) -> StoredVisit:
    """An open visit of which only the id and the last sighting are known."""
    start_ms, track = start_ms_of(visit), int(visit.rpartition("-")[2])
    end_ms = max(start_ms, end_ms)
    times = iso_time(start_ms), iso_time(end_ms), (end_ms - start_ms) / 1000
    return StoredVisit(visit, camera, *times, True, {}, None, None, [], track, "shares", [])


def seconds_of(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()
