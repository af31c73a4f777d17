"""Tracks become a subject, and a change of its members is no motion."""

import pytest
from msgspec.structs import replace

from foveate.bus.messages import Step
from foveate.control import inputs
from foveate.control.framing import Subject, frame_face
from foveate.geometry.box import Box
from foveate.geometry.view import View
from support.loop import Loop, person


def test_a_warped_subject_keeps_its_aim_point_within_its_extent():
    subject = Subject((1, 2), (320, 160), Box(280, 140, 80, 80), 20)
    warped = subject.warp(View(0, 0, 90, 640, 360), View(0, 0, 90, 1280, 720))
    assert warped.members == (1, 2) and warped.scale_px == pytest.approx(40)
    assert (*warped.aim_px, *warped.extent_px) == pytest.approx((640, 320, 560, 280, 160, 160))


@pytest.mark.parametrize(("members", "moving"), [((1,), True), ((1, 2), False)])
def test_a_shift_of_the_aim_point_is_motion_only_if_the_members_stay(members, moving):
    def shifted(observation):
        x, y = observation.subject.aim_px
        return replace(observation, subject=replace(observation.subject, members=members, aim_px=(x + 8, y)))

    loop = Loop(person().stand(5)).until(2).distort(shifted).until(2.034)
    assert (loop.controller.snapshot()["arbiter"]["auto"]["pan_tilt"]["speed_dps"] > 2) == moving


def test_an_observation_recorded_by_the_first_release_becomes_a_subject():
    old = {"input": "sight", "arrived_ns": 5, "width": 640, "height": 360, "target": 7}
    seen, unseen = inputs.decode(Step(inputs=[old | {"box": [10, 20, 30, 40]}, old]))
    assert (seen.subject, unseen.subject) == (frame_face(7, Box(10, 20, 30, 40)), None)
