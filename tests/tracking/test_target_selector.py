import pytest

from foveate.bus.messages import Track
from foveate.geometry.box import Box
from foveate.geometry.zones import Zone
from foveate.tracking.target_selector import CROSSING_S, LOST_TIMEOUT_S, TargetSelector

STAGE = Zone(name="stage", kind="start", pan=(-10, 10))
SCREEN = Zone(name="screen", kind="exclude", pan=(20, 30))


def face(number, pan=0, size=20, state="tracked"):
    return Track(number, state, Box.around(320 + 10 * (pan or 0), 180, size, size), 1.0, pan, 0.0)


def events_of(selector, time_s, *tracks, zones=()):
    events = selector.choose(tracks, zones, (320, 180), time_s)
    assert all(event.reason for event in events)
    return [(event.event, event.track) for event in events]


@pytest.mark.parametrize(("rule", "chosen"), [("first", 1), ("largest", 2), ("central", 3), ("manual", None)])
def test_each_rule_chooses_as_it_says(rule, chosen):
    events = events_of(selector := TargetSelector(rule), 0, face(3, 1), face(2, 9, size=40), face(1, -9))
    assert selector.target == chosen and events == ([("acquired", chosen)] if chosen else [])


def test_a_better_face_does_not_take_the_targets_place():
    events_of(selector := TargetSelector("largest"), 0, face(1))
    assert not events_of(selector, 60, face(1), face(2, size=90)) and selector.target == 1


def test_an_unseen_target_is_waited_for_and_then_replaced():
    events_of(selector := TargetSelector("largest"), 0, face(1))
    assert not events_of(selector, LOST_TIMEOUT_S - 0.1, face(1, state="coasting"), face(2))
    assert events_of(selector, LOST_TIMEOUT_S + 0.1, face(2)) == [("lost", 1), ("acquired", 2)]


def test_the_operators_choice_wins_over_rule_and_zones_and_is_taken_up_when_it_returns():
    selector, zones = TargetSelector("largest"), [STAGE, SCREEN]
    events_of(selector, 0, face(1), zones=zones)
    selector.follow(2, 1)
    assert events_of(selector, 1, face(1), face(2, 15), zones=zones) == [("switched", 2)]
    assert not events_of(selector, 10, face(1), face(2, 25), zones=zones)
    assert events_of(selector, 20, face(1), zones=zones) == [("lost", 2), ("acquired", 1)]
    assert events_of(selector, 21, face(1), face(2, 15), zones=zones) == [("switched", 2)]
    selector.follow(None, 22)
    assert events_of(selector, 22, face(1), face(2, 15), zones=zones) == [("released", 2), ("acquired", 1)]


def test_following_starts_in_the_start_zone_and_goes_on_outside_it():
    selector = TargetSelector("largest")
    assert not events_of(selector, 0, face(1, 15), face(2, None), zones=[STAGE])
    assert events_of(selector, 1, face(1, 5), zones=[STAGE]) == [("acquired", 1)]
    assert not events_of(selector, 60, face(1, 50), zones=[STAGE])


def test_the_target_may_cross_an_exclusion_zone_but_not_stay_in_it():
    events_of(selector := TargetSelector("largest"), 0, face(1, 19), zones=[SCREEN])
    assert not events_of(selector, CROSSING_S - 0.1, face(1, 25), zones=[SCREEN])
    assert events_of(selector, CROSSING_S + 0.1, face(1, 25), zones=[SCREEN]) == [("released", 1)]


def test_a_zone_drawn_over_the_target_releases_it_at_once():
    events_of(selector := TargetSelector("largest"), 0, face(1, 25))
    assert events_of(selector, 0.1, face(1, 25), zones=[SCREEN]) == [("released", 1)]
