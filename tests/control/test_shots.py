"""Shot sizes and group shots with a real head, and how far it widens after a loss."""

import numpy as np
import pytest
from msgspec.structs import replace

from foveate.bus.requests import Goto
from foveate.control.inputs import SettingsChanged
from foveate.control.settings import ControlSettings
from foveate.ptz.motion import Zoom
from foveate.sim.head import EVI_D30
from foveate.sim.optics import Optics
from foveate.tools.rehearsal.closed_loop import CAMERA
from foveate.tools.rehearsal.perception import Vision
from foveate.vision.detectors.cascade import CascadeDetector
from support.loop import Loop, person
from support.true_tracks import PeopleLoop


def zoom_moves(loop, from_s=0.0):
    speeds = [0, *(motion.speed for motion in loop.motions(from_s) if isinstance(motion, Zoom))]
    return int((np.diff(np.sign(speeds)) != 0)[np.array(speeds[1:]) != 0].sum())


@pytest.mark.parametrize(
    ("shot", "shown"), [("close", (0.2, 0.45)), ("medium", (0.45, 0.8)), ("full", (1, 2))]
)
def test_each_shot_shows_its_part_of_the_body_under_some_headroom_and_then_rests(shot, shown):
    loop = PeopleLoop(person(0, 7), shot=shot).until(16)
    ((_, body),) = loop.shown()
    assert 0.05 < body.y < 0.22
    assert shown[0] < (1 - body.y) / body.h < shown[1]
    assert loop.motions(13) == []


@pytest.mark.parametrize(("setting", "face"), [({"face_size": 0.1}, 0.1), ({"fixed_zoom": 1}, 0.06)])
def test_face_size_and_a_fixed_zoom_win_over_the_shot(setting, face):
    loop = PeopleLoop(person(0, 7), shot="close", **setting).until(8)
    assert loop.shown()[0][0].h == pytest.approx(face, rel=0.25)


def test_the_shot_changes_while_running_and_the_zoom_is_slow():
    loop = PeopleLoop(person(0, 7), shot="full").until(8)
    loop.policy.enqueue(CAMERA, SettingsChanged(ControlSettings(shot="close")))
    sizes = np.log([loop.until(8 + step / 2).magnification for step in range(18)])
    assert loop.shown()[0][0].h > 0.22 and np.abs(np.diff(sizes)).max() < 0.3


def test_after_a_run_the_shot_tightens_again_in_one_move():
    loop = PeopleLoop(person(0, 6).stand(8).walk_to(50, 15), shot="medium").until(8)
    before = loop.magnification
    assert loop.until(13).magnification < 0.75 * before
    assert loop.until(26).magnification == pytest.approx(before, rel=0.2) and zoom_moves(loop, 13) == 1


def test_a_speaker_who_steps_back_and_forth_leaves_the_zoom_alone():
    route = person(0, 6).stand(10)
    for _ in range(3):
        route.approach(5.5, 0.6).approach(6.6, 0.6).stand(1)
    loop = PeopleLoop(route, shot="medium").until(route.seconds)
    assert zoom_moves(loop) > 0 and zoom_moves(loop, 10) == 0


@pytest.mark.parametrize("part", ["box", "body"])
def test_a_change_between_face_and_estimated_head_moves_nothing(part):
    def estimated(track):
        shifted = getattr(track, part).shifted(0.5 * track.box.h, 0.3 * track.box.h)
        return replace(track, face=False, **{part: shifted})

    loop = PeopleLoop(person(0, 6), shot="medium", style="tight").until(14)
    for second in range(15, 21):
        loop.tracks.alter = estimated if second % 2 else lambda track: track
        loop.until(second)
    assert loop.motions(14) == []


@pytest.mark.parametrize("settings", [{"frame": "group"}, {"shot": "close"}, {"zoom": 0.45}], ids=str)
def test_a_group_shot_widens_for_who_comes_and_tightens_when_they_go(settings):
    late = person(3, 7).stand(12).walk_to(-22, 5)
    loop = PeopleLoop(person(0, 7), person(5, 6), late, targets=(1, 2), **settings).until(12)
    pair = loop.magnification
    assert pair > 2 and loop.heads_inside(1, 2) and loop.motions(10.5) == []
    loop.tracks.targets = (1, 2, 3)
    assert all(loop.until(12 + step / 5).heads_inside(1, 2, 3) for step in range(70))
    assert loop.magnification < 0.75 * pair and loop.motions(24) == []
    loop.tracks.targets = (1, 2)
    assert all(loop.until(26 + step / 5).heads_inside(1, 2) for step in range(50))
    assert loop.magnification == pytest.approx(pair, rel=0.22)


@pytest.mark.parametrize(("stay", "style"), [((1, 2), "smooth"), ((1, 2), "tight"), ((2, 3), "tight")])
def test_the_shot_stays_with_the_others_when_one_walks_off(stay, style):
    routes = [person(-4, 7), person(3, 7)]
    routes.insert(0 if 3 in stay else 2, person(12, 7).stand(3).walk_to(80, 3))
    loop = PeopleLoop(*routes, targets=(1, 2, 3), frame="group", style=style)
    assert all(loop.until(4 + step / 5).heads_inside(*stay) for step in range(80))


def test_a_hidden_member_keeps_their_place_in_the_shot():
    loop = PeopleLoop(person(0, 7), person(10, 7), targets=(1, 2), frame="group").until(12)
    loop.tracks.hidden = (2,)
    loop.until(16).tracks.hidden = ()
    assert loop.until(18).motions(12) == [] and loop.heads_inside(1, 2)


@pytest.mark.parametrize("settings", [{"pan_only": True}, {"tilt_limits": (-30, -5)}], ids=str)
def test_where_the_head_cannot_tilt_the_zoom_leaves_the_hair_in_the_shot(settings):
    loop = (
        PeopleLoop(person(0, 7), face_size=0.4, resume_after_s=1, **settings).until(0.5).order(Goto(tilt=-5))
    )
    assert loop.until(14).magnification > 1.5 and loop.heads_inside(1)


@pytest.mark.parametrize(
    ("height", "bodies", "detector", "face_px"),
    [
        (360, True, "yunet", 17),
        (1080, True, "yunet", 26),
        (360, False, "cascade", 26),
        (1080, False, "yunet", 52),
    ],
)
def test_a_loss_widens_only_as_far_as_the_detectors_reach(height, bodies, detector, face_px):
    optics = Optics(width=height * 16 // 9, height=height)
    loop = PeopleLoop(person(0, 30), bodies=bodies, detector=detector, zoom=0.95, rig={"optics": optics})
    before = loop.until(2).magnification
    loop.tracks.hidden = (1,)
    assert loop.until(10).magnification < 0.9 * before
    assert loop.shown()[0][0].h * height == pytest.approx(face_px, rel=0.12)


def test_a_distant_speaker_who_was_hidden_for_eight_seconds_is_found_again():
    route = person(8, 14).stand(2).jump(120).stand(8).jump(10).stand(4)
    loop = Loop(route, zoom=EVI_D30.zoom_position_for(5), rig={"optics": Optics(fps=10)})
    loop.perception = Vision(CascadeDetector())
    loop.until(13)
    assert loop.events() == ["waiting", "widening", "following"] and loop.scored()[-1].in_fovea
