"""A head whose camera decodes only keyframes while nobody is in view."""

import pytest

from foveate.bus.messages import Step
from foveate.bus.requests import Goto, Move
from foveate.control.inputs import CuedPerson, Cues, ShotsChanged
from foveate.control.shots import NamedShot
from support.virtual_control import FRAME_NS, VirtualControl

KIND = "visca"


def idle(control):
    control.person, control.frame_interval_ns, control.idle_s = None, 10**9, 2.0
    return control


def after_a_loss(**settings):
    control = VirtualControl(KIND, **settings)
    control.person = 10, 0
    assert control.run(2, lambda: control.loop.needs_frames("main"))
    control.run(2)
    control.person = None
    control.run(4)
    return idle(control)


def test_keyframes_alone_do_not_blind_a_head_that_waits_but_their_absence_does():
    control = after_a_loss(home_after_s=0)
    control.run(10)
    assert control.loop.resting
    assert not control.events("stopped")
    control.frame_interval_ns = 10**12
    assert control.run(4, lambda: control.controller.mode == "blind")


def test_the_head_still_goes_home_and_needs_every_frame_on_the_way():
    control = after_a_loss(home_after_s=8)
    assert control.run(6, lambda: control.controller.mode == "home")
    assert control.loop.needs_frames("main")
    assert control.run(10, lambda: control.loop.resting)
    assert control.head.pose(control.now_ns)[0] == pytest.approx(0, abs=0.5)


def test_a_subject_in_a_keyframe_is_not_chased_when_no_frame_follows():
    control = idle(VirtualControl(KIND))
    control.run(2.5)
    control.person = 15, 0
    assert control.run(1, lambda: control.loop.needs_frames("main"))
    assert control.run(0.6, lambda: control.controller.mode == "blind")


@pytest.mark.parametrize("request_", [Move(pan=0.5), Goto(pan=20, tilt=0)])
def test_a_move_by_hand_needs_every_frame_until_the_head_is_still(request_):
    control = idle(VirtualControl(KIND))
    assert control.run(3, lambda: control.loop.resting)
    assert control.ask(request_) is None
    assert control.loop.needs_frames("main")
    assert control.run(5, lambda: control.loop.resting)


def test_a_patrol_sets_out_on_keyframes_alone_and_needs_every_frame():
    control = idle(VirtualControl(KIND, patrol=("door",)))
    assert control.run(3, lambda: control.loop.resting)
    control.loop.enqueue("main", ShotsChanged((NamedShot(name="door", direction=(-30, 0)),)))
    assert control.run(5, lambda: control.controller.mode == "patrol")
    assert control.loop.needs_frames("main")
    assert control.run(5, lambda: control.head.pose(control.now_ns)[0] < -29)


def test_a_patrol_lets_the_camera_idle_while_it_dwells_and_then_goes_on():
    control = idle(VirtualControl(KIND, patrol=("door", "desk")))
    shots = NamedShot(name="door", direction=(-30, 0)), NamedShot(name="desk", direction=(30, 0))
    control.loop.enqueue("main", ShotsChanged(shots))
    for pan in -30, 30, -30:
        assert control.run(30, lambda: control.loop.needs_frames("main"))
        assert control.run(8, lambda: control.loop.resting)
        assert control.controller.mode == "patrol"
        assert control.head.pose(control.now_ns)[0] == pytest.approx(pan, abs=1)


def test_a_cue_turns_a_resting_head_which_needs_every_frame_until_the_cue_ends():
    control = idle(VirtualControl(KIND))
    assert control.run(3, lambda: control.loop.resting)
    now_s = control.now_ns / 1e9
    control.loop.enqueue("main", Cues("wide", (CuedPerson(1, now_s, now_s, 30, 0, 0, 0.04),)))
    assert control.run(0.7, lambda: control.controller.mode == "cued")
    assert control.loop.needs_frames("main")
    assert control.run(1.5, lambda: control.head.pose(control.now_ns)[0] > 20)
    assert control.run(20, lambda: control.loop.resting)


def test_a_resting_head_takes_a_third_of_the_steps():
    control = idle(VirtualControl(KIND))
    counts = []
    for control.frame_interval_ns, control.idle_s in (10**9, 2.0), (FRAME_NS, 0.0):
        control.run(2)
        control.messages.clear()
        control.run(6)
        counts.append(sum(isinstance(message, Step) for message in control.messages))
    assert counts == pytest.approx([20, 60], abs=2)
