"""Whom the camera ends on, with the real vision and control, by the simulator's ground truth."""

from dataclasses import replace

import pytest

from foveate.bus.requests import Goto, Resume
from foveate.control.inputs import OperatorRequest
from foveate.control.settings import ControlSettings
from foveate.sim.optics import Optics
from foveate.sim.rig import Rig
from foveate.sim.routes import Route
from foveate.sim.scenarios import scenario
from foveate.tools.rehearsal.closed_loop import CAMERA, ClosedLoop
from foveate.vision.detectors import body_detector_for, create_detector
from foveate.vision.settings import DetectionSettings
from support.choosing import Operator, choose_red_and_wait
from support.pipeline_rig import scene_of


@pytest.mark.parametrize(("seed", "detector"), [(2, "cascade"), (6, "cascade"), (2, "yunet")])
def test_the_person_in_red_is_followed_again_after_passing_behind_something(seed, detector, request):
    bodies = None
    if detector == "yunet":
        request.getfixturevalue("yunet")
        bodies = body_detector_for(DetectionSettings())
    operator = choose_red_and_wait(seed, create_detector(detector), bodies, wait_s=8)
    assert operator.history[-1].person == operator.person
    assert operator.longest_astray_s() < 1
    assert any(not at.in_view for at in operator.history)


def test_a_poster_does_not_keep_the_target_from_a_presenter_who_comes_back_and_stands_still(yunet):
    scene = scenario("poster")
    route = Route(-6, 2.8).walk_to(2, 8).stand(3).jump(-90).stand(5).jump(-10).walk_to(2, 8).stand(5)
    scene = replace(scene, people=(scene.people[0]._replace(route=route),))
    operator = Operator(create_detector("yunet"), None, None)
    ClosedLoop.following(Rig(scene), operator).run(route.seconds)
    assert any(at.person == -1 for at in operator.history)
    assert {at.person for at in operator.history if at.t_s > route.seconds - 3} == {0}


@pytest.mark.parametrize("detector", ["cascade", "yunet"])
def test_a_distant_speaker_followed_at_5x_and_hidden_for_8_s_is_found_again(detector, request):
    if detector == "yunet":
        request.getfixturevalue("yunet")
    rig = Rig(scene_of(Route(0, 14).stand(30)), optics=Optics(fps=15))
    operator = Operator(create_detector(detector), None, 0)
    loop = ClosedLoop.following(rig, operator, settings=ControlSettings(face_size=0.15))
    loop.run(0.5)
    loop.policy.enqueue(CAMERA, OperatorRequest(Goto(zoom=5)))
    loop.run(4.5)
    loop.policy.enqueue(CAMERA, OperatorRequest(Resume()))
    loop.run(7)
    assert operator.history[-1].person == 0 and loop.samples[-1].aim.view_deg < 12
    rig.camera.people_hidden = True
    loop.run(15)
    assert operator.history[-1].person is None
    rig.camera.people_hidden = False
    loop.run(18)
    assert operator.history[-1].person == 0
    assert [event.event for event in operator.events][-2:] == ["missing", "found"]
