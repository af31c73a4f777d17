"""Decides which visits one webhook is told of. It reads no clock."""

from collections import deque
from collections.abc import Iterator

from foveate.alerts.alert import Alert
from foveate.alerts.ledger import WebhookLedger
from foveate.alerts.settings import AlertSettings, Occasion
from foveate.alerts.sightings import VisitSighting, ZonesByCamera, seconds_of
from foveate.schedule import parse_schedule
from foveate.visits.search import StoredVisit, iso_time

_MAX_ALERTED = 2000
_MINUTE_S, _WEEK_S = 60, 7 * 86_400


class AlertRule:
    def __init__(self, name: str, settings: AlertSettings, ledger: WebhookLedger) -> None:
        self.settings = settings
        self.changed = False
        """Whether the ledger has. For the caller to clear."""
        self._name, self._ledger = name, ledger
        self._raised_s: deque[float] = deque()

    def consider(self, sighting: VisitSighting, wall_s: float, now_s: float) -> Iterator[Alert]:
        """Call it with each change, and now and then with everyone present, as the hours may have begun."""
        visit, ledger = sighting.visit, self._ledger
        if visit.id not in ledger.alerted and (alert := self._first_alert(sighting, wall_s)):
            self.changed = True
            ledger.alerted[visit.id] = self.settings.again_at_end and alert.event != "ended"
            if len(ledger.alerted) > _MAX_ALERTED:
                del ledger.alerted[min(ledger.alerted, key=ledger.alerted.__getitem__)]
            yield from self.release(now_s)
            if ledger.gathered:
                ledger.gathered.more += 1
                ledger.alerted[visit.id] = False
            else:
                ledger.gathered = alert
                yield from self.release(now_s)
        if not visit.open and ledger.alerted.get(visit.id):
            self.changed, ledger.alerted[visit.id] = True, False
            if ledger.gathered and ledger.gathered.visit.id == visit.id:
                ledger.gathered.visit = visit
            else:
                zone = next((zone for zone in self.settings.zones if zone in visit.zones), None)
                yield self._alert("ended", visit, zone, visit.end)

    def release(self, now_s: float) -> Iterator[Alert]:
        """The alert that the rate limit holds, once it may go."""
        while self._raised_s and now_s - self._raised_s[0] >= _MINUTE_S:
            self._raised_s.popleft()
        limit = self.settings.max_per_minute
        if (alert := self._ledger.gathered) and not 0 < limit <= len(self._raised_s):
            self.changed, self._ledger.gathered = True, None
            self._raised_s.append(now_s)
            yield alert

    def _first_alert(self, sighting: VisitSighting, wall_s: float) -> Alert | None:
        settings, visit = self.settings, sighting.visit
        if not settings.watches(visit.camera) or (settings.when == "ended" and visit.open):
            return None
        zones = {"entered": sighting.inside, "loitering": sighting.loitering, "ended": visit.zones}
        zone = next((name for name in zones[settings.when] if name in (settings.zones or (name,))), None)
        if zone is None and (settings.zones or settings.when == "loitering"):
            return None
        past = sighting.in_hindsight or not visit.open
        span_s = (seconds_of(visit.start), seconds_of(visit.end)) if past else (wall_s, wall_s)
        if not self._is_armed(*span_s):
            return None
        if not past:
            return self._alert(settings.when, visit, zone, iso_time(round(wall_s * 1000)))
        return self._alert(
            settings.when, visit, zone, visit.start if settings.when == "entered" else visit.end
        )

    def _is_armed(self, from_s: float, to_s: float) -> bool:
        """At any moment of that span."""
        if self.settings.hours is None:
            return True
        minutes_s = range(int(max(from_s, to_s - _WEEK_S)), int(to_s), _MINUTE_S)
        return any(map(parse_schedule(self.settings.hours).is_open, (to_s, *minutes_s)))

    def _alert(self, event: Occasion, visit: StoredVisit, zone: str | None, time: str) -> Alert:
        return Alert(id=f"{self._name}.{visit.id}.{event}", event=event, time=time, zone=zone, visit=visit)


def why_silent(settings: AlertSettings, zones: ZonesByCamera) -> str | None:
    """What in these settings can never raise an alert. Zones come and go while running, so it is no error."""
    watched = [
        zone
        for camera, of_camera in zones.items()
        for zone in of_camera
        if settings.watches(camera) and zone.kind != "exclude"
    ]
    names = sorted({zone.name for zone in watched})
    for name in (name for name in settings.zones if name not in names):
        return f"its cameras have no zone {name[:80]!r}. Their zones are {names}."
    if settings.when == "loitering":
        timed = {zone.name for zone in watched if zone.loiter_s}
        if not timed or not timed.issuperset(settings.zones):
            return "it waits for loitering, so its zones need a `loiter_s`."
    return None
