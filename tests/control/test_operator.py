"""The operator always wins."""

import pytest

from foveate.bus.requests import Goto, Home, Move, Pause, Preset, Resume, Stop
from foveate.ptz import motion
from support.loop import Loop, person


def walking(**settings):
    return Loop(person().stand(1).walk_to(18, 10), **settings).until(2)


def test_a_pause_stops_the_head_until_resume():
    loop = walking(resume_after_s=1).order(Pause()).until(6)
    assert loop.motions(2) == [motion.StopAll()] and loop.last_pose.mode == "paused"
    assert loop.order(Resume()).until(8).scored()[-1].in_fovea
    assert loop.events() == ["paused", "resumed"]


def test_a_move_ends_by_itself_and_following_resumes_later():
    loop = walking(resume_after_s=2).order(Move(pan=-0.1, seconds=0.5))
    assert loop.until(2.4).head.velocity(loop.rig.now_ns)[0] < 0
    assert not loop.until(2.7).moving and not loop.until(4.4).moving
    assert loop.until(6).scored()[-1].in_fovea and loop.events() == ["manual", "resumed"]


def test_a_renewed_move_goes_on_without_a_jolt():
    loop = walking()
    for tenth in range(23, 40, 3):
        loop.order(Move(pan=-0.1)).until(tenth / 10)
    assert loop.motions(2) == [motion.Drive(-2, 0)]


def test_a_move_keeps_within_the_limits():
    loop = walking(pan_limits=(-30, 30)).order(Move(pan=-1, seconds=3)).until(5)
    assert -30.2 <= min(loop.pans()) < -29


def test_goto_preset_and_home_arrive():
    loop = walking(resume_after_s=0).order(Goto(pan=-40, tilt=10, zoom=3)).until(5)
    assert (*loop.pose[:2], loop.magnification) == pytest.approx((-40, 10, 3), abs=0.1)
    stored = loop.pose
    assert loop.order(Preset(number=2, store=True)).until(5.2).order(Home()).until(8).pose[:2] == (0, 0)
    assert loop.order(Preset(number=2)).until(12).pose == pytest.approx(stored, abs=0.1)
    assert loop.events() == ["manual", *["arrived"] * 3] and loop.controller.mode == "manual"


def test_stop_cuts_a_goto_short():
    loop = walking().order(Goto(pan=-90)).until(2.5).order(Stop()).until(3)
    assert not loop.moving and loop.pose.pan_deg > -50


@pytest.mark.parametrize(
    ("request_", "says"),
    [(Goto(pan=31), "outside the limits, -30° to 30°"), (Goto(tilt=-40), "tilt"), (Goto(zoom=20), "12.0×")],
)
def test_a_pose_out_of_reach_is_refused_with_the_reason(request_, says):
    loop = Loop(person(), pan_limits=(-30, 30)).until(1)
    assert says in loop.controller.refusal(request_)
    assert loop.order(request_).until(1.5).motions(1) == []


@pytest.mark.parametrize("request_", [Pause(), Move(pan=0.2)])
def test_a_hold_carries_over_to_a_new_controller(request_):
    hold = walking().order(request_).until(2.1).controller.hold
    assert set(Loop(person().stand(1).walk_to(18, 10)).order(hold).until(4).motions()) <= {motion.StopAll()}


@pytest.mark.parametrize(("walk_dps", "code"), [(0, -3), (3, -6), (3, 6), (8, -3)])
def test_it_yields_to_a_remote_control_holds_and_says_when_it_resumes(walk_dps, code):
    route = person().stand(1).walk_to(2.5 * walk_dps, walk_dps) if walk_dps else person()
    loop = Loop(route, resume_after_s=3).until(3)
    for tenth in range(30, 50):  # A held button repeats its command, and so alternates with ours.
        loop.head.apply(motion.Drive(code if abs(loop.scored()[-1].error_deg) < 8 else 0, 0), loop.rig.now_ns)
        loop.until((tenth + 1) / 10)
    loop.head.apply(motion.StopAll(), loop.rig.now_ns)
    assert "following resumes 3 s after the last move" in loop.event("yielded").reason
    assert loop.until(6).motions(5) == [] and loop.events() == ["yielded"]
    assert loop.until(10).scored()[-1].in_fovea and loop.events() == ["yielded", "resumed"]
