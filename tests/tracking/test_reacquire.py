import pytest

from foveate.bus.messages import Track
from foveate.geometry.box import Box
from foveate.geometry.view import View
from foveate.sim.routes import Route
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.reacquire import COLLECT_S, MAX_UNSEEN_S, LastSeen, TargetReacquirer
from foveate.vision.detectors import create_detector
from support.stage import Stage, scene_of

CASCADE = create_detector("cascade")
PAIR = scene_of(Route(-8, 2.2), Route(10, 3.0).walk_to(16, 3))
PLACE, FIXED = Box(300, 100, 40, 40), FrameGeometry(640, 360, None)


def following_the_smaller_face(**settings):
    rig = Stage(PAIR, CASCADE, **settings)
    rig.pipeline.follow(rig.until(0.3)[-1].id_on(1))
    rig.step()
    return rig


@pytest.mark.parametrize("rule", ["largest", "manual"])
def test_the_operators_choice_outlasts_restarts_in_which_the_head_turns(rule):
    rig = following_the_smaller_face(choose=rule, pan=lambda t_s: 14 * min(max(t_s - 0.4, 0), 1))
    rig.restart(0.8)
    rig.restart(0.3)
    results = rig.until(2.1)
    assert results[-1].tracks.target == results[-1].id_on(1) >= 100
    assert [event.event for result in results for event in result.events] == ["acquired"]
    assert rig.pipeline.last_seen.asked


def test_after_a_long_outage_the_rule_chooses():
    rig = following_the_smaller_face()
    rig.restart(MAX_UNSEEN_S)
    result = rig.until(MAX_UNSEEN_S + 0.7)[-1]
    assert result.tracks.target == result.id_on(0) >= 100
    assert not rig.pipeline.last_seen.asked


def test_a_drawn_box_leaves_no_place_that_a_face_could_inherit():
    rig = following_the_smaller_face()
    rig.pipeline.follow_box(rig.step().truths[0].box.scaled(2).shifted(0, 110))
    rig.step()
    assert rig.pipeline.last_seen is None


def faces(*apart):
    return [Track(n, "tracked", PLACE.shifted(far * PLACE.w, 0), 0.9) for n, far in enumerate(apart, 1)]


@pytest.mark.parametrize(
    ("apart", "at_once", "in_the_end"),
    [((3, 0.2), 2, 2), ((3,), None, 1), ((1, -2.5), None, 1), ((1, -1.5), None, None), ((5,), None, None)],
)
def test_the_match_is_near_the_place_and_clearly_the_nearest(apart, at_once, in_the_end):
    reacquirer = TargetReacquirer(LastSeen(10.0, PLACE, FIXED, asked=True))
    assert reacquirer.match([], FIXED, 10.5) is None and reacquirer.open
    assert reacquirer.match(faces(*apart), FIXED, 11.0) == at_once
    assert reacquirer.open == (at_once is None)
    assert reacquirer.match(faces(*apart), FIXED, 11.0 + COLLECT_S) == in_the_end and not reacquirer.open


def test_a_place_in_the_room_is_not_taken_for_one_in_the_picture():
    reacquirer = TargetReacquirer(
        LastSeen(10.0, PLACE, FrameGeometry(640, 360, View(0, 0, 50, 640, 360)), asked=True)
    )
    assert [reacquirer.match(faces(0), FIXED, time_s) for time_s in (11, 12)] == [None, None]
    assert not reacquirer.open
