"""No motion of ours crosses a limit."""

from itertools import product

import pytest
from msgspec.structs import replace

from foveate.bus.messages import Command
from foveate.bus.requests import Goto, Home, Move
from foveate.control.inputs import SettingsChanged
from foveate.ptz.drivers.pelco.model import PELCO_DOME
from support.loop import Loop, person
from support.virtual_control import VirtualControl


def dome(profile=PELCO_DOME, **settings):
    return Loop(person().stand(60), profile=profile, direct=True, resume_after_s=0, **settings).until(1)


@pytest.mark.parametrize("limit", [120, 175])
@pytest.mark.parametrize("request_", [Goto(pan=110), Home()], ids=["goto", "home"])
def test_an_endless_head_goes_the_long_way_round_between_its_limits(limit, request_):
    loop = dome(pan_limits=(-limit, limit), home=(110, 0)).order(Goto(pan=10 - limit)).until(6)
    loop.order(request_).until(13)
    assert max(map(abs, loop.pans())) < limit and loop.pose.pan_deg == pytest.approx(110, abs=0.1)
    assert loop.events() == ["manual", "arrived", "arrived"]


def test_so_does_its_way_home_after_a_loss():
    loop = Loop(
        person(-110).stand(60),
        profile=PELCO_DOME,
        direct=True,
        pan_limits=(-120, 120),
        home=(110, 0),
        home_after_s=1,
    )
    loop.until(1).hide().until(9)
    assert max(map(abs, loop.pans())) < 120 and loop.pose.pan_deg == pytest.approx(110, abs=0.1)


def test_without_limits_it_takes_the_short_way():
    loop = dome().order(Goto(pan=-110)).until(5).order(Goto(pan=110)).until(9)
    assert max(map(abs, loop.pans())) > 175 and loop.pose.pan_deg == pytest.approx(110, abs=0.1)


def test_new_limits_end_a_move_that_was_planned_under_the_old():
    loop = dome().order(Goto(pan=100)).until(1.2)
    loop.policy.enqueue("main", SettingsChanged(replace(loop.controller.settings, pan_limits=(-50, 50))))
    assert max(loop.until(5).pans()) < 50 and "limits have changed" in loop.event("cancelled").reason


def test_a_home_that_may_be_anywhere_is_not_used_between_limits():
    control = VirtualControl("onvif", pan_limits=(-30, 30))
    control.run(1)
    assert control.ask(Home()) is None
    assert [m.motion["kind"] for m in control.messages if isinstance(m, Command)] == ["goto", "zoomto"]


@pytest.mark.parametrize("kind", ["visca", "pelco-d", "pelco-d?baud=9600", "onvif"])
def test_a_speed_that_must_wait_behind_zoom_commands_still_brakes_in_time(kind):
    control, poses = VirtualControl(kind, pan_limits=(-20, 30), tilt_limits=(-10, 10)), []
    control.run(1)
    for way, zoom in product((1, -1, 1), (1, -0.3, 0, 0.6, -1)):
        control.submit(Move(pan=way, tilt=way, zoom=zoom, seconds=2))
        control.run(0.3, lambda: poses.append(control.head.pose(control.now_ns)))
    assert all(-20.3 < pose.pan_deg < 30.3 and abs(pose.tilt_deg) < 10.3 for pose in poses)


def test_a_head_that_cannot_be_kept_within_its_limits_is_not_moved():
    own_home_only = dome(replace(PELCO_DOME, can_goto=False), pan_limits=(-90, -10))
    assert "outside the limits" in own_home_only.controller.refusal(Home())
    blind = dome(replace(PELCO_DOME, reports_position=False), pan_limits=(-30, 30))
    assert "does not report where it points" in blind.controller.refusal(Move(pan=0.5))
    assert blind.controller.refusal(Move(zoom=0.5)) is None


def test_a_move_that_meets_a_limit_says_so_once():
    loop = dome(pan_limits=(-30, 30))
    for tenth in range(13, 40, 3):
        loop.order(Move(pan=1)).until(tenth / 10)
    assert loop.event("limited").reason == "pan can go no further"
