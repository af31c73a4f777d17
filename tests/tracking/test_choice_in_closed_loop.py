"""Whom the camera ends on, with the real vision and control, by the simulator's ground truth."""

from dataclasses import replace

from foveate.sim.rig import Rig
from foveate.sim.routes import Route
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.closed_loop import ClosedLoop
from foveate.vision.detectors import create_detector
from support.choosing import Operator, choose_red_and_wait


def test_the_person_in_red_is_followed_again_after_passing_behind_others():
    operator = choose_red_and_wait(0, create_detector("cascade"), None, wait_s=20)
    assert operator.history[-1].person == operator.person
    assert operator.longest_astray_s() < 1
    assert "found" in [event.event for event in operator.events]


def test_a_poster_does_not_keep_the_target_from_a_presenter_who_comes_back_and_stands_still(yunet):
    scene = scenario("poster")
    route = Route(-2, 2.8).stand(1).walk_to(-12, 14).jump(-90).stand(5).jump(-20).walk_to(2, 14).stand(5)
    scene = replace(scene, people=(scene.people[0]._replace(route=route),))
    operator = Operator(create_detector("yunet"), None, None)
    ClosedLoop.following(Rig(scene), operator).run(route.seconds)
    assert any(at.person == -1 for at in operator.history)
    assert {at.person for at in operator.history if at.t_s > route.seconds - 5} == {0}
