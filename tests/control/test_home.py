"""Home is a whole shot or a preset, and the head goes there whenever it has nothing else to do."""

import pytest

from foveate.bus.requests import Goto, Home, Pause, Preset
from foveate.control.inputs import SettingsChanged
from foveate.control.settings import ControlSettings, HomePreset
from foveate.ptz.motion import Zoom
from foveate.tools.rehearsal.closed_loop import CAMERA
from support.loop import Loop, person
from support.true_tracks import PeopleLoop

TIMERS = {"resume_after_s": 1, "home_after_s": 2}
WALL = Goto(pan=70, tilt=10, zoom=4)


def shot(loop):
    return pytest.approx((*loop.pose[:2], loop.magnification), abs=0.25)


def at_the_wall(**settings):
    return Loop(person(), **TIMERS | settings).until(1).hide().order(WALL)


@pytest.mark.parametrize(("home", "zoom"), [((-20, 5), 1), ((-20, 5, 2.5), 2.5)])
def test_from_an_empty_wall_the_head_goes_home_once_and_stays(home, zoom):
    loop = at_the_wall(home=home).until(16)
    assert shot(loop) == (-20, 5, zoom)
    assert loop.events().count("homing") == 1 and loop.motions(14) == []


@pytest.mark.parametrize("settings", [{"resume_after_s": 0}, {"home_after_s": 0}, {"home": None}], ids=str)
def test_it_stays_at_the_wall_if_a_timer_is_zero_or_no_home_is_set(settings):
    assert shot(at_the_wall(**{"home": (-20, 5)} | settings).until(12)) == (70, 10, 4)


def test_it_stays_at_the_wall_while_paused():
    assert shot(at_the_wall(home=(-20, 5)).until(4).order(Pause()).until(12)) == (70, 10, 4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, (0, 0, 1)), ({"home": (-20, 5, 2)}, (-20, 5, 2)), ({"home": (9, 0), "fixed_zoom": 3}, (9, 0, 3))],
)
def test_the_home_request_sets_the_zoom_too(settings, expected):
    loop = at_the_wall(resume_after_s=0, **settings).until(5).order(Home()).until(10)
    assert shot(loop) == expected and loop.events(5) == ["arrived"]


def test_a_preset_as_home_keeps_its_own_zoom():
    loop = at_the_wall(home=HomePreset(3), resume_after_s=2).until(4.5).order(Preset(number=3, store=True))
    loop.until(5).order(Goto(pan=0, tilt=0, zoom=1)).until(18)
    assert shot(loop) == (70, 10, 4) and "fault" not in loop.events()


def test_a_head_at_home_goes_to_a_new_one():
    loop = Loop(person(), home=(10, 0), **TIMERS).hide().until(6)
    assert shot(loop) == (10, 0, 1)
    loop.policy.enqueue(CAMERA, SettingsChanged(ControlSettings(home=(-10, 0, 2), **TIMERS)))
    assert shot(loop.until(10)) == (-10, 0, 2)


def test_it_does_not_go_home_while_tracking_waits_for_the_chosen_person():
    loop = PeopleLoop(person(30), home_after_s=3).until(1)
    loop.tracks.hidden = loop.tracks.waiting_for = (1,)
    assert loop.until(9).pose.pan_deg == pytest.approx(30, abs=1)
    loop.tracks.waiting_for = ()
    assert loop.until(12).pose.pan_deg == pytest.approx(0, abs=0.2)


def test_a_zoom_that_outlasts_the_turn_home_is_no_fault():
    loop = Loop(person(10), home=(0, 0, 6), **TIMERS).until(1).hide().until(10)
    assert shot(loop) == (0, 0, 6) and loop.events() == ["waiting", "homing"]


def test_new_limits_do_not_leave_the_head_halfway_home():
    settings = {"home": (-60, 0), **TIMERS}
    loop = Loop(person(60), **settings).until(1).hide().until(3.8)
    assert loop.moving
    loop.policy.enqueue(CAMERA, SettingsChanged(ControlSettings(pan_limits=(-80, 80), **settings)))
    assert shot(loop.until(8)) == (-60, 0, 1)


@pytest.mark.parametrize("home", [None, (0, 0, 2)])
def test_at_home_a_zoom_by_remote_control_is_not_undone(home):
    loop = Loop(person(), home=home, home_after_s=2).until(1).hide().until(8)
    for tenth in range(81, 100):
        loop.head.apply(Zoom(3), loop.rig.now_ns)
        loop.until(tenth / 10)
    loop.head.apply(Zoom(0), loop.rig.now_ns)
    assert loop.until(14).magnification > 3 and loop.events(8) == ["yielded"]
