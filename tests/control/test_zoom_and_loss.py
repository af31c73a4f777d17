"""Zoom, and what happens while the target is out of sight."""

import pytest
from msgspec.structs import replace

from foveate.bus.requests import Goto
from foveate.control.framing import frame_face
from foveate.ptz.motion import StopAll
from foveate.sim.optics import Aim
from support.loop import Loop, each_style, person


def face_box(loop):
    """In shares of the picture's height."""
    camera, now_ns = loop.rig.camera, loop.rig.now_ns
    box = camera.truth(now_ns / 1e9, Aim.of(loop.head, now_ns))[0].box
    return box.y / camera.optics.height, box.h / camera.optics.height


def test_zoom_keeps_the_face_at_its_size_with_headroom_and_then_rests():
    loop = Loop(person(0, 5).stand(10).approach(2.5, 0.6).stand(1), face_size=0.25).until(10)
    for _ in range(2):
        above, size = face_box(loop)
        assert size == pytest.approx(0.25, rel=0.22) and above == pytest.approx(0.3, abs=0.08)
        assert loop.motions(loop.rig.now_ns / 1e9 - 2) == []
        loop.until(21)


def test_in_the_tight_style_the_zoom_keeps_pace_with_someone_who_comes_and_goes():
    route = person(0, 4.2).stand(4).approach(1.5, 0.8).stand(1).approach(4.2, 0.8).stand(4)
    loop = Loop(route, face_size=0.3, style="tight")
    for tenth in range(40, round(10 * route.seconds)):
        assert face_box(loop.until(tenth / 10))[1] == pytest.approx(0.3, rel=0.25)
    assert loop.motions(route.seconds - 1.5) == []


def test_the_zoom_is_left_alone_by_default():
    assert Loop(person().stand(1).walk_to(10, 8), zoom=0.3).until(4).pose.zoom_position == 0.3


@pytest.mark.parametrize("settings", [{"fixed_zoom": 2.0}, {"face_size": 0.5, "max_zoom": 2.0}])
def test_the_magnification_can_be_fixed_or_capped(settings):
    assert Loop(person(0, 6), **settings).until(6).magnification == pytest.approx(2, rel=0.08)


def test_a_face_covered_while_zooming_in_stops_the_zoom_and_then_widens_it():
    loop = Loop(person(0, 8), face_size=0.4).until(3.5)
    assert loop.head.velocity(loop.rig.now_ns)[2] > 0
    held = loop.hide().until(3.8).magnification
    assert held > 2 and loop.until(5.3).magnification == held
    assert loop.until(9).magnification < 1.1 and loop.events() == ["waiting", "widening"]


@each_style
def test_someone_who_walks_off_in_a_close_shot_gets_a_wider_one(style):
    route = person(0, 6, acceleration_dps2=16).stand(8).walk_to(40, 12)
    loop = Loop(route, face_size=0.35, style=style).until(8)
    close = loop.magnification
    assert close > 3.5 and loop.until(11).magnification < 0.6 * close
    assert loop.events() == [] and (style == "smooth" or loop.scored()[-1].in_fovea)


def test_on_a_loss_it_coasts_stops_widens_and_goes_home_each_on_its_timer():
    timers = {"coast_s": 0.6, "widen_after_s": 2, "home_after_s": 5}
    loop = Loop(person().stand(1).walk_to(60, 8), zoom=0.3, home=(-20, 5), **timers).until(3).hide()
    assert loop.until(3.5).head.velocity(loop.rig.now_ns)[0] > 0 and loop.last_pose.mode == "coast"
    assert not loop.until(4).moving
    loop.until(12)
    times_s = [loop.event(name).t_ns / 1e9 - 3 for name in ("waiting", "widening", "homing")]
    assert times_s == pytest.approx(list(timers.values()), abs=0.15)
    assert loop.pose == pytest.approx((-20, 5, 0), abs=0.1) and not loop.moving


def coasted_deg(style, seed, from_s=3):
    """How far the head goes on after a walker's box has begun to slip back, and has then vanished."""

    def slipping(observation):
        box = observation.subject.extent_px.shifted(-200 * (observation.arrived_ns / 1e9 - from_s), 0)
        return replace(observation, subject=frame_face(1, box))

    loop = Loop(person().stand(from_s - 2).walk_to(60, 10), style=style, rig={"seed": seed}).until(from_s)
    before_deg = loop.pose.pan_deg
    return loop.distort(slipping).until(from_s + 0.25).hide().until(from_s + 1.5).pose.pan_deg - before_deg


def test_it_coasts_onward_even_if_the_slipping_box_has_changed_the_estimate_of_the_delay():
    assert coasted_deg("tight", 1, from_s=7) > 2


@each_style
def test_it_coasts_the_way_the_person_went_although_the_box_slipped_back_as_they_vanished(style):
    ways_deg = [coasted_deg(style, seed) for seed in range(5)]
    assert min(ways_deg) > 0 and sum(ways_deg) / len(ways_deg) > (3 if style == "tight" else 2)


def test_timers_of_zero_never_run_out():
    loop = Loop(person(10), zoom=0.3, widen_after_s=0, home_after_s=0).until(2).hide()
    pose = loop.pose
    assert loop.until(20).pose == pose and loop.events() == ["waiting"]


def test_a_target_that_returns_gets_the_operators_zoom_back():
    loop = Loop(person(0, 6), resume_after_s=1).until(1).order(Goto(zoom=3)).until(5)
    assert loop.hide().until(10).magnification < 1.1
    assert loop.distort().until(16).magnification == pytest.approx(3, rel=0.1)


def test_a_target_seen_on_the_way_home_is_followed():
    loop = Loop(person(30), 0.07, home_after_s=3).until(1).hide().until(4.15)
    assert loop.moving and loop.distort().until(7).scored()[-1].in_fovea
    assert loop.events() == ["waiting", "homing", "following"]


def test_when_tracks_cease_in_mid_pan_the_head_stops_and_it_follows_when_they_return():
    loop = Loop(person().stand(1).walk_to(40, 10)).until(3).distort(lambda _: None)
    assert loop.moving and loop.until(3.5).motions()[-1] == StopAll()
    assert not loop.until(3.6).moving and "no track message" in loop.event("stopped").reason
    assert loop.until(4).distort().until(6).scored()[-1].in_fovea
    assert loop.events() == ["stopped", "following"]
