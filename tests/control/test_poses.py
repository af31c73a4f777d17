"""Poses and readings are few, and still tell where the head points."""

from itertools import pairwise

import pytest

from foveate.bus.messages import Pose, Step, Wire
from foveate.bus.requests import Move
from foveate.geometry.pose_history import PoseHistory
from foveate.ptz.drivers.visca import codec
from foveate.ptz.motion import Drive
from foveate.sim.scenarios import scenario
from support.loop import Loop, each_style, person
from support.virtual_control import VirtualControl


def inquiries(loop, from_s):
    return sum(wire.data == codec.packet(1, codec.ASK_POSITION) for wire in loop.seen(Wire, from_s))


def test_a_steady_turn_gives_a_pose_with_each_reading_and_few_more():
    loop = Loop(person()).until(1).order(Move(pan=0.1, seconds=4)).until(4)
    assert loop.moving and 2 * 7 <= len(loop.seen(Pose, 2)) <= 2 * 12


@each_style
def test_between_poses_the_head_is_where_interpolation_puts_it(style):
    loop, history = Loop(scenario("walk", 3), style=style).until(8), PoseHistory()
    for pose in loop.seen(Pose):
        history.add(pose)
    errors_deg = [abs(history.at(round(each.t_s * 1e9)).pan - each.aim.pan_deg) for each in loop.scored()]
    assert max(map(abs, loop.pans())) > 10 and max(errors_deg) < 0.5


def test_a_head_that_has_long_been_at_rest_is_read_less_often_until_a_joystick_moves_it():
    loop = Loop(person())
    assert inquiries(loop.until(4), 2) >= 14
    assert 10 <= inquiries(loop.until(9), 7) <= 12
    loop.head.apply(Drive(3, 0), loop.rig.now_ns)
    assert loop.until(9.5).events() == ["yielded"]
    assert inquiries(loop.until(11.5), 9.5) >= 14


def test_with_every_pose_each_step_of_a_steady_turn_gives_one():
    loop = Loop(person()).until(1).order(Move(pan=0.1, seconds=4))
    loop.controller.every_pose = True
    steps_ns = [step.t_ns for step in loop.until(4).seen(Step, 2)]
    assert len(steps_ns) >= 2 * 25 and [pose.t_ns for pose in loop.seen(Pose, 2)] == steps_ns


@pytest.mark.parametrize("idle_s", [0.0, 2.0])
def test_a_still_head_that_is_never_read_gives_two_poses_a_second(idle_s):
    control = VirtualControl("pelco-d?replies=no")
    control.idle_s, control.frame_interval_ns = idle_s, 10**9
    control.run(8)
    times_ns = [each.t_ns for each in control.messages if isinstance(each, Pose)]
    assert len(times_ns) > 10 and max(after - before for before, after in pairwise(times_ns)) <= 0.5e9


@pytest.mark.parametrize("idle_s", [0.0, 2.0])
def test_a_pose_tells_at_the_next_reading_that_a_joystick_has_moved_a_resting_head(idle_s):
    """Until then, exclusion zones lie in the wrong part of the picture."""
    for rest_s in 6.0, 6.04, 6.08, 6.12, 6.16:
        control = VirtualControl("visca")
        control.idle_s, control.frame_interval_ns = idle_s, 10**9
        control.run(rest_s)
        control.head.apply(Drive(12, 0), control.now_ns)
        control.messages.clear()
        control.run(0.23)
        assert any(each.pan > 0 for each in control.messages if isinstance(each, Pose))
