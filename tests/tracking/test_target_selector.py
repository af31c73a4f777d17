import pytest

from foveate.bus.messages import Track
from foveate.geometry.box import Box
from foveate.geometry.zones import Zone
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.group import LEAVE_S, PACING_S, SETTLE_S
from foveate.tracking.target_selector import CROSSING_S, LOST_TIMEOUT_S, PICTURE_S, TargetSelector
from foveate.vision.settings import TrackingSettings

STAGE = Zone(name="stage", kind="start", pan=(-10, 10))
SCREEN = Zone(name="screen", kind="exclude", pan=(20, 30))


def face(number, pan=0, size=20, state="tracked"):
    return Track(number, state, Box.around(320 + 10 * (pan or 0), 180, size, size), 1.0, pan, 0.0)


def selector_of(rule="largest", *, group=False, **settings):
    return TargetSelector(TrackingSettings(choose=rule, **settings), frames_group=group)


def events_of(selector, time_s, *tracks, zones=(), **known):
    events = selector.choose(tracks, zones, FrameGeometry(640, 360, None), time_s, **known)
    assert all(event.reason for event in events)
    return [(event.event, event.track) for event in events]


def groups_over(selector, start_s, end_s, tracks_at, **known):
    """The successive values of `targets`, at ten frames a second."""
    groups = []
    for tenth in range(round(start_s * 10), round(end_s * 10)):
        events_of(selector, tenth / 10, *tracks_at(tenth / 10), **known)
        assert selector.target in selector.targets or not selector.targets
        groups += [selector.targets] * (groups[-1:] != [selector.targets])
    return groups


@pytest.mark.parametrize(("rule", "chosen"), [("first", 1), ("largest", 2), ("central", 3), ("manual", None)])
def test_each_rule_chooses_as_it_says(rule, chosen):
    events = events_of(selector := selector_of(rule), 0, face(3, 1), face(2, 9, size=40), face(1, -9))
    assert selector.target == chosen and events == ([("acquired", chosen)] if chosen else [])


def test_a_better_face_does_not_take_the_targets_place():
    events_of(selector := selector_of("largest"), 0, face(1))
    assert not events_of(selector, 60, face(1), face(2, size=90)) and selector.target == 1


def test_an_unseen_target_is_waited_for_and_then_replaced():
    events_of(selector := selector_of("largest"), 0, face(1))
    assert not events_of(selector, LOST_TIMEOUT_S - 0.1, face(1, state="coasting"), face(2))
    assert events_of(selector, LOST_TIMEOUT_S + 0.1, face(2)) == [("lost", 1), ("acquired", 2)]


def test_the_operators_choice_wins_over_rule_and_zones_and_is_taken_up_when_it_returns():
    selector, zones = selector_of(wait_s=8), [STAGE, SCREEN]
    events_of(selector, 0, face(1), zones=zones)
    selector.follow([2], 1)
    assert events_of(selector, 1, face(1), face(2, 15), zones=zones) == [("switched", 2)]
    assert not events_of(selector, 10, face(1), face(2, 25), zones=zones)
    assert events_of(selector, 20, face(1), zones=zones) == [("lost", 2), ("acquired", 1)]
    assert events_of(selector, 21, face(1), face(2, 15), zones=zones) == [("switched", 2)]
    selector.follow([], 22)
    assert events_of(selector, 22, face(1), face(2, 15), zones=zones) == [("released", 2), ("acquired", 1)]


def test_following_starts_in_the_start_zone_and_goes_on_outside_it():
    selector = selector_of("largest")
    assert not events_of(selector, 0, face(1, 15), face(2, None), zones=[STAGE])
    assert events_of(selector, 1, face(1, 5), zones=[STAGE]) == [("acquired", 1)]
    assert not events_of(selector, 60, face(1, 50), zones=[STAGE])


def test_the_target_may_cross_an_exclusion_zone_but_not_stay_in_it():
    events_of(selector := selector_of("largest"), 0, face(1, 19), zones=[SCREEN])
    assert not events_of(selector, CROSSING_S - 0.1, face(1, 25), zones=[SCREEN])
    assert events_of(selector, CROSSING_S + 0.1, face(1, 25), zones=[SCREEN]) == [("released", 1)]


def test_a_zone_drawn_over_the_target_releases_it_at_once():
    events_of(selector := selector_of("largest"), 0, face(1, 25))
    assert events_of(selector, 0.1, face(1, 25), zones=[SCREEN]) == [("released", 1)]


def test_the_operators_choice_is_waited_for_and_nobody_else_is_followed_meanwhile():
    events_of(selector := selector_of(), 0, face(1), face(2))
    selector.follow([2], 0)
    events_of(selector, 0, face(1), face(2))
    assert not events_of(selector, 0.9, face(1)) and not selector.choice.missing
    assert events_of(selector, 1.1, face(1), face(2, state="coasting")) == [("missing", 2)]
    assert not events_of(selector, 59, face(1), face(3))
    assert (selector.target, selector.targets, selector.choice.missing) == (2, (), (2,))
    assert events_of(selector, 59.5, face(1), face(2)) == [("found", 2)]
    assert (selector.target, selector.targets, selector.choice.missing) == (2, (2,), ())


@pytest.mark.parametrize(("wait_s", "target"), [(0, 2), (2, 1), (60, 1), (4000, 2)])
def test_the_wait_is_as_long_as_it_is_set(wait_s, target):
    (selector := selector_of(wait_s=wait_s)).follow([2], 0)
    events_of(selector, 3600, face(1))
    assert selector.target == target


def test_a_new_choice_ends_the_wait():
    (selector := selector_of()).follow([2], 0)
    events_of(selector, 10, face(1))
    selector.follow([], 10)
    assert events_of(selector, 10, face(1)) == [("released", 2), ("acquired", 1)]
    assert not selector.choice.missing and not events_of(selector, 11, face(1), face(2, size=90))


@pytest.mark.parametrize("rule", ["largest", "central", "first"])
def test_what_has_never_moved_ranks_last(rule):
    events_of(selector := selector_of(rule), 0, face(1, size=90), face(2, 9), unmoved={1})
    assert selector.target == 2


def test_a_picture_gives_way_to_someone_living_but_who_has_only_just_come_does_not():
    events_of(selector := selector_of(), 0, face(1), unmoved={1})
    assert not events_of(selector, PICTURE_S - 0.1, face(1), face(2), unmoved={1})
    assert not events_of(selector, 60, face(1), face(3, size=90), unmoved={1, 3})
    assert events_of(selector, 61, face(1), face(2), unmoved={1}) == [("switched", 2)]


def test_a_picture_that_stood_in_gives_way_at_once_when_the_presenter_is_back():
    events_of(selector := selector_of(), 0, face(1))
    assert events_of(selector, 5, face(2), unmoved={2}) == [("lost", 1), ("acquired", 2)]
    assert events_of(selector, 6, face(1), face(2), unmoved={2}) == [("switched", 1)]


def test_the_operator_may_choose_a_picture():
    (selector := selector_of()).follow([1], 0)
    assert groups_over(selector, 0, 10, lambda _: [face(1), face(2)], unmoved={1}) == [(1,)]


@pytest.mark.parametrize("group", [False, True])
def test_an_arm_alone_is_never_picked(group):
    assert groups_over(selector_of(group=group), 0, 15, lambda _: [face(1)], barred={1}) == [()]


def test_the_chosen_few_are_framed_together_and_each_is_waited_for():
    (selector := selector_of(group=True)).follow([3, 1], 0)

    def tracks_at(t_s):
        return [face(1), face(2)] + [face(3)] * (not (1 < t_s < 4 or 5 < t_s < 30))

    assert groups_over(selector, 0, 5, tracks_at) == [(1, 3)] and selector.target == 3
    assert groups_over(selector, 5, 29, tracks_at) == [(1, 3), (1,)]
    assert (selector.target, selector.choice.missing) == (1, (3,))
    assert events_of(selector, 30, *tracks_at(30)) == [("found", 3), ("regrouped", 1)]
    assert selector.targets == (1, 3)


def test_a_group_is_everyone_in_a_start_zone_and_loses_whoever_stays_outside():
    def tracks_at(t_s):
        return [face(1, 15 if 2 < t_s < 4 or t_s > 6 else 5, size=40), face(2, -5), face(3, -15), face(4, 25)]

    selector, zones = selector_of(group=True), [STAGE, SCREEN]
    assert groups_over(selector, 0, 6 + LEAVE_S, tracks_at, zones=zones) == [(1, 2)] and selector.target == 1
    assert groups_over(selector, 6.1 + LEAVE_S, 20, tracks_at, zones=zones) == [(2,)]


def test_a_group_outlasts_a_passer_by_a_brief_hiding_and_a_missing_pose():
    def tracks_at(t_s):
        passer_by = [face(3, 8 * (t_s - 6))] * (3 < t_s < 9)
        return [face(1, None if t_s > 10 else 0)] + [face(2, 5)] * (not 5 < t_s < 8) + passer_by

    room = Zone(name="room", kind="start", pan=(-40, 40))
    assert groups_over(selector_of(group=True), 0, 20, tracks_at, zones=[room]) == [(1, 2)]


@pytest.mark.parametrize(("pace_dps", "joins_s"), [(0, SETTLE_S), (8, PACING_S)])
def test_a_newcomer_joins_the_group_by_staying(pace_dps, joins_s):
    def tracks_at(t_s):
        return [face(1)] + [face(2, pace_dps * abs(t_s % 4 - 2))] * (t_s >= 4)

    assert groups_over(selector := selector_of(group=True), 0, 4 + joins_s, tracks_at) == [(1,)]
    assert groups_over(selector, 4 + joins_s, 20, tracks_at) == [(1, 2)]


def test_a_picture_leaves_a_group_of_living_people():
    everyone = [face(1), face(2, 5), face(3, 9)]
    assert groups_over(selector_of(group=True), 0, 60, lambda _: everyone, unmoved={3}) == [(1, 2, 3), (1, 2)]


def test_a_group_that_has_left_is_lost():
    events_of(selector := selector_of(group=True), 0, face(1), face(2))
    assert events_of(selector, LEAVE_S + 0.1) == [("lost", 1)] and not selector.targets


def test_the_target_stays_when_the_framing_changes():
    events_of(selector := selector_of(), 0, face(1))
    selector.frames_group = True
    assert events_of(selector, 1, face(1), face(2, size=90)) == [("regrouped", 1)]
    selector.frames_group = False
    assert events_of(selector, 2, face(1), face(2, size=90)) == [("regrouped", 1)]
    assert selector.targets == (1,)
