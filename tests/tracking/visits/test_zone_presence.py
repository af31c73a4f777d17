"""The events of zones, and the time spent in them."""

from random import Random

import pytest

from foveate.bus.messages import Event
from foveate.geometry.zones import Zone
from foveate.visits.settings import VisitSettings
from support.visits import Scene, person, view_at


def strip(left, right, name="mat", **fields):
    """On the floor, where feet are and heads are not."""
    corners = (left, 0.5), (right, 0.5), (right, 1), (left, 1)
    return Zone(name=name, kind="count", polygon=corners, **fields)


MAT = strip(0.3, 0.7)
IN_AND_OUT = [("entered", "mat"), ("left", "mat")]


def walker(t):
    return person(1, 100 * t)


@pytest.mark.parametrize("fps", [3, 10, 60])
def test_crossing_a_zone_gives_two_events_at_the_times_of_crossing(fps):
    scene = Scene([MAT], fps).play(14, walker)
    (visit,), events = scene.visits(), [each for each in scene.news if isinstance(each, Event)]
    assert [(e.event, e.zone, e.visit, e.track) for e in events] == [(*e, visit.id, 1) for e in IN_AND_OUT]
    assert [event.t_ns / 1e9 for event in events] == pytest.approx([103, 107], abs=0.4)
    assert visit.zones == {"mat": pytest.approx(4, abs=0.4)}


@pytest.mark.parametrize("seed", range(5))
def test_someone_who_sways_on_the_edge_enters_once(seed):
    chance = Random(seed)
    scene = Scene([MAT]).play(120, lambda t: person(1, 300 + 12 * (-1) ** int(t / 3) + chance.gauss(0, 5)))
    assert scene.events() == [("entered", "mat")]


def test_a_box_that_jumps_for_a_moment_neither_enters_nor_leaves():
    assert Scene([MAT]).play(9, lambda t: person(1, 500 if 4 < t < 4.25 else 100)).events() == []
    assert len(Scene([MAT]).play(9, lambda t: person(1, 100 if 4 < t < 4.8 else 500)).events()) == 1


def test_loitering_is_told_once_for_each_entry_and_a_hiding_does_not_restart_its_clock():
    scene = Scene([strip(0.3, 0.7, loiter_s=10)]).play(6, lambda t: person(1, 500)).play(3)
    assert scene.play(0.9, lambda t: person(1, 500)).events() == [("entered", "mat")]
    scene.play(30, lambda t: person(1, 500)).play(3, lambda t: person(1, 100)).play(
        12, lambda t: person(1, 500)
    )
    assert [kind for kind, _ in scene.events()] == ["entered", "loitering", "left", "entered", "loitering"]
    assert scene.spans() and scene.visits()[0].zones["mat"] == pytest.approx(52, abs=0.5)


def test_a_visit_that_ends_inside_leaves_the_zone_first():
    scene = Scene([MAT]).play(4, lambda t: person(1, 500)).play(11)
    assert scene.events() == IN_AND_OUT and scene.news[-1].phase == "ended"


def test_a_zone_goes_by_the_feet_unless_told_and_holds_feet_that_are_below_the_picture():
    assert Scene([strip(0.3, 0.7, anchor="head")]).play(14, walker).events() == []
    assert Scene([MAT]).play(14, lambda t: person(1, 100 * t, 650)).events() == IN_AND_OUT


def test_zones_of_one_name_are_one():
    assert Scene([strip(0.1, 0.4), strip(0.4, 0.8)]).play(14, walker).events() == IN_AND_OUT


def test_a_picture_in_a_zone_gives_no_event():
    assert Scene([MAT]).play(9, lambda t: person(1, 500, still=True)).events() == []


def test_zones_change_while_someone_is_in_them():
    scene = Scene([MAT]).play(4, lambda t: person(1, 500))
    scene.tracker.configure(VisitSettings(), [strip(0.4, 0.6, "step")])
    assert scene.play(2, lambda t: person(1, 500)).events() == [*IN_AND_OUT, ("entered", "step")]
    assert scene.spans() and scene.visits()[0].zones.keys() == {"mat", "step"}


def test_a_restart_and_a_new_id_do_not_enter_again():
    scene = Scene([MAT]).play(4, lambda t: person(1, 500)).outage(3, restart=True)
    assert scene.play(4, lambda t: person(2, 500)).events() == [("entered", "mat"), ("rejoined", "")]


def test_a_zone_in_degrees_counts_too_and_nobody_leaves_it_for_want_of_a_pose():
    scene = Scene([Zone(name="mat", kind="start", pan=(-5, 5))])
    scene.play(3, lambda t: person(1, 500), view=lambda t: view_at(0)).play(3, lambda t: person(1, 500))
    assert scene.events() == [("entered", "mat")]
    assert scene.play(3, lambda t: person(1, 500), view=lambda t: view_at(20)).events() == IN_AND_OUT
