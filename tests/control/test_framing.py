"""Tracks become a subject, and a change of its members is no motion."""

import pytest
from msgspec.structs import replace

from foveate.bus.messages import Step
from foveate.control import inputs
from foveate.control.framing import Member, Subject, frame_face
from foveate.geometry.box import Box
from foveate.geometry.view import View
from support.loop import Loop, person


def test_a_crop_magnifies_a_group_as_a_whole():
    subject = Subject.of((1, 2), [Member(1, Box(280, 140, 20, 20)), Member(2, Box(340, 200, 20, 20))])
    warped = subject.in_crop(View(0, 0, 90, 640, 360), View(0, 0, 90, 1280, 720))
    assert warped.members == (1, 2) and warped.scale_px == pytest.approx(40)
    assert (*warped.aim_px, *warped.extent_px) == pytest.approx((640, 360, 560, 280, 160, 160))


@pytest.mark.parametrize(("members", "moving"), [((1,), True), ((1, 2), False)])
def test_a_shift_of_the_aim_point_is_motion_only_if_the_members_stay(members, moving):
    def shifted(observation):
        box = observation.subject.extent_px.shifted(8, 0)
        return replace(observation, subject=Subject.of(members, [Member(each, box) for each in members]))

    loop = Loop(person().stand(5)).until(2).distort(shifted).until(2.034)
    assert (loop.controller.snapshot()["arbiter"]["auto"]["pan_tilt"]["speed_dps"] > 2) == moving


def test_an_observation_recorded_by_the_first_release_becomes_a_subject():
    old = {"input": "sight", "arrived_ns": 5, "width": 640, "height": 360, "target": 7}
    seen, unseen = inputs.decode(Step(inputs=[old | {"box": [10, 20, 30, 40]}, old]))
    assert (seen.subject, unseen.subject) == (frame_face(7, Box(10, 20, 30, 40)), None)
