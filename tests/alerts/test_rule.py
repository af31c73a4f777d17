from datetime import datetime

import msgspec
import pytest
from msgspec.structs import replace

from foveate.alerts.alert import body_of
from foveate.alerts.ledger import WebhookLedger
from foveate.alerts.rule import AlertRule, why_silent
from foveate.alerts.settings import AlertSettings
from foveate.alerts.sightings import Sightings, visit_of
from foveate.bus.messages import Event
from foveate.geometry.zones import Zone
from support.visits import visit

SQUARE = ((0, 0), (1, 0), (1, 1), (0, 1))
ZONES = {
    "door": [
        Zone(name="porch", kind="count", polygon=SQUARE, loiter_s=30),
        Zone(name="path", kind="count", polygon=SQUARE),
    ]
}


pytestmark = pytest.mark.usefixtures("in_berlin")


class Site:
    def __init__(self, at="2026-05-30T12:00+02:00", ledger=None, **settings):
        self.ledger, self.alerts, self.now_s = ledger or WebhookLedger(), [], 0
        self.wall_s = datetime.fromisoformat(at).timestamp()
        self.sightings = Sightings(ZONES)
        self.rule = AlertRule("a", AlertSettings(url="http://127.0.0.1", **settings), self.ledger)

    def consider(self, sighting):
        if sighting:
            self.alerts += self.rule.consider(sighting, self.wall_s, self.now_s)

    def arrive(self, *zones, camera="door", track=1):
        person = visit(self.wall_s, 0, camera, track, "started")
        self.consider(self.sightings.update(person))
        for zone in zones:
            self.cross(person, "entered", zone)
        return person

    def cross(self, person, kind, zone):
        stamps = {"sender": person.sender, "wall_ns": round(self.wall_s * 1e9)}
        self.consider(
            self.sightings.update(Event(event=kind, reason="", visit=person.id, zone=zone, **stamps))
        )

    def leave(self, person, **zones):
        ended = replace(person, phase="ended", end_wall_ns=round(self.wall_s * 1e9), zones=zones)
        self.consider(self.sightings.update(ended))

    def recall(self, person, seconds, *, is_open=False, **zones):
        stored = visit_of(person.id, "door", person.start_wall_ns // 10**6 + seconds * 1000)
        self.consider(self.sightings.recall(replace(stored, open=is_open, zones=zones)))

    def wait(self, seconds, clock_jump_s=0):
        self.now_s, self.wall_s = self.now_s + seconds, self.wall_s + seconds + clock_jump_s
        for sighting in self.sightings.present():
            self.consider(sighting)
        self.alerts += self.rule.release(self.now_s)

    def restarted(self, **settings):
        ledger = msgspec.json.decode(msgspec.json.encode(self.ledger), type=WebhookLedger)
        return Site(ledger=ledger, **settings)

    @property
    def raised(self):
        return [(alert.event, alert.zone) for alert in self.alerts]


def test_a_visit_raises_one_alert_on_entering_and_one_at_its_end():
    site = Site(zones=("porch",), again_at_end=True)
    person = site.arrive("path")
    assert not site.alerts
    for kind in "entered", "left", "entered", "loitering":
        site.cross(person, kind, "porch")
        site.wait(20)
        assert site.raised == [("entered", "porch")]
    site.leave(person, porch=60, path=1)
    site.leave(person, porch=60, path=1)
    assert [msgspec.json.decode(body_of(alert, "a"))["text"] for alert in site.alerts] == [
        "door: someone entered porch (Sat 30 May 12:00:00).",
        "door: someone who was in porch left after 1 min 20 s (Sat 30 May 12:01:20).",
    ]


@pytest.mark.parametrize(
    ("settings", "raised"),
    [
        ({}, [("entered", None)]),
        ({"cameras": ("yard",), "again_at_end": True}, []),
        ({"when": "loitering", "again_at_end": True}, [("loitering", "porch"), ("ended", None)]),
        ({"when": "loitering", "zones": ("path",)}, []),
        ({"when": "ended", "zones": ("porch",), "again_at_end": True}, [("ended", "porch")]),
        ({"when": "ended", "zones": ("path",)}, []),
        ({"hours": "never", "again_at_end": True}, []),
    ],
)
def test_settings_choose_the_visits(settings, raised):
    site = Site(**settings)
    person = site.arrive("porch")
    site.cross(person, "loitering", "porch")
    site.cross(person, "left", "porch")
    site.leave(person, porch=31)
    assert site.raised == raised


@pytest.mark.parametrize(
    ("hours", "at", "armed"),
    [
        ("fri 22:00-06:00", "2026-05-30T05:59+02:00", True),
        ("fri 22:00-06:00", "2026-05-30T06:00+02:00", False),
        ("fri 22:00-06:00", "2026-05-29T05:00+02:00", False),
        ("22:00-06:00", "2026-03-28T04:30Z", True),
        ("22:00-06:00", "2026-03-29T04:30Z", False),
        ("02:00-03:00", "2026-10-25T00:30Z", True),
        ("02:00-03:00", "2026-10-25T01:30Z", True),
    ],
)
def test_hours_hold_across_midnight_and_summer_time(hours, at, armed):
    site = Site(at, hours=hours)
    site.arrive()
    assert len(site.alerts) == armed


def test_when_the_hours_begin_only_someone_still_in_the_zone_raises_an_alert():
    site = Site("2026-05-30T17:59+02:00", hours="18:00-07:00", zones=("porch",))
    passer, stayer = site.arrive("porch"), site.arrive("porch", track=2)
    site.cross(passer, "left", "porch")
    site.wait(59)
    assert not site.alerts
    site.wait(1)
    site.leave(passer, porch=1)
    assert [alert.visit.id for alert in site.alerts] == [stayer.id]


def test_a_jump_of_the_clock_moves_the_hours_and_not_the_rate_limit():
    site = Site(hours="18:00-07:00", max_per_minute=1)
    site.arrive()
    site.wait(1, clock_jump_s=8 * 3600)
    site.arrive(track=2)
    site.wait(1, clock_jump_s=3600)
    assert len(site.alerts) == 1
    site.wait(60, clock_jump_s=-86_400)
    assert len(site.alerts) == 2


def test_a_crowd_is_gathered_and_everyone_is_counted():
    site = Site(again_at_end=True)
    for track in range(100):
        site.leave(site.arrive(track=track))
    site.wait(59)
    assert site.raised == [("entered", None), ("ended", None)] * 6
    site.wait(1)
    assert [alert.more for alert in site.alerts[12:]] == [93] and not site.alerts[-1].visit.open
    assert b"93 more" in body_of(site.alerts[-1], "a")


def test_after_a_restart_missed_visits_raise_theirs_and_none_is_repeated():
    settings = {"zones": ("porch",), "again_at_end": True}
    before = Site(**settings)
    told = before.arrive("porch")
    missed, staying, elsewhere = (visit(before.wall_s, track=track) for track in (2, 3, 4))
    site = before.restarted(**settings)
    site.recall(told, 5, porch=5)
    site.recall(missed, 5, porch=1)
    site.recall(staying, 5, is_open=True, porch=1)
    site.recall(elsewhere, 5, path=5)
    site.wait(1)
    site.leave(staying, porch=6)
    assert [(alert.visit.track, alert.event) for alert in site.alerts] == [
        (1, "ended"),
        (2, "entered"),
        (2, "ended"),
        (3, "entered"),
        (3, "ended"),
    ]


def test_an_end_that_overtakes_the_entry_loses_no_alert():
    site = Site(zones=("porch",))
    site.leave(person := site.arrive(), porch=1)
    site.cross(person, "entered", "porch")
    assert site.raised == [("entered", "porch")] and not site.sightings.present()


def test_a_missed_visit_goes_by_its_own_hours_and_its_time_in_the_zone():
    site = Site(hours="02:00-03:00", when="loitering")
    site.recall(visit(site.wall_s - 9.5 * 3600, track=1), 60, porch=29)
    site.recall(visit(site.wall_s - 9.5 * 3600, track=2), 60, porch=31)
    site.recall(visit(site.wall_s - 8.5 * 3600, track=3), 60, porch=31)
    assert [alert.visit.track for alert in site.alerts] == [2]


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"zones": ("Porch",)}, "no zone 'Porch'"),
        ({"zones": ("porch",), "cameras": ("yard",)}, "no zone 'porch'"),
        ({"zones": ("path",), "when": "loitering"}, "loiter_s"),
        ({"when": "loitering"}, None),
    ],
)
def test_zones_that_can_raise_nothing_are_named(settings, says):
    problem = why_silent(AlertSettings(url="http://127.0.0.1", **settings), ZONES)
    assert says in problem if says else problem is None
