import math
from random import Random

import numpy as np
import pytest

from foveate.errors import UsageError
from foveate.sim.art.appearance import random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.gait import GLIDING, Gait
from foveate.sim.optics import Aim, Optics
from foveate.sim.placement import Placement
from foveate.sim.reference import presenter_setup, rig_from, stroll_setup
from foveate.sim.routes import Route
from foveate.sim.scenarios import scenario
from foveate.sim.scene import Person, Prop, Scene

APPEARANCE = random_appearances(Random(0), 1)[0]
SIDE = Placement(x_m=-4, z_m=3, height_m=2.2, heading_deg=90)


def angles(scene, times_s):
    camera = SimulatedCamera(scene, Optics(width=16, height=16))
    return np.array([camera.truth(t_s, Aim())[0][:2] for t_s in times_s])


def first(scene, t_s=0, aim=None, **optics):
    return SimulatedCamera(scene, Optics(**optics)).truth(t_s, aim or Aim())[0]


def test_the_presenter_passes_the_stated_pans_and_turns_four_times():
    scene = scenario("presenter", 5, GLIDING)
    pans_deg, tilts_deg = angles(scene, [2, 6.5, 9.5, 13, 16, 18.25, 20.75, 23.5, 26.5, 29]).T
    assert pans_deg == pytest.approx([0, 10.5, 21, 5, -11, -3.5, -3, -10, -1, 8], abs=0.01)
    assert np.ptp(tilts_deg) < 1e-9 and scene.seconds == pytest.approx(30)
    assert angles(scene, [5])[0, 0] == pytest.approx(7 * 0.7 / 8, abs=0.01)
    steps = np.diff(angles(scene, np.arange(0, 30, 0.1))[:, 0])
    assert np.count_nonzero(np.diff(np.sign(steps[np.abs(steps) > 0.01]))) == 4


@pytest.mark.parametrize("hz", [1.4, 1.8, 2.4])
def test_the_presenter_bobs_surges_and_sways_only_while_walking(hz):
    times_s = np.arange(11.7, 14.5, 0.01)
    walker, glider = scenario("presenter", 2, Gait(frequency_hz=hz)), scenario("presenter", 2, GLIDING)
    waves = np.column_stack([f(math.tau * at * times_s) for at in (hz, hz / 2) for f in (np.sin, np.cos)])
    fit = np.linalg.lstsq(waves, angles(walker, times_s) - angles(glider, times_s))[0]
    (surge, bob), (sway, _) = np.hypot(fit[::2], fit[1::2])
    assert (bob, surge, sway) == pytest.approx((0.25, 0.15, 0.15), abs=0.003)
    assert np.ptp(angles(walker, np.arange(9, 10.5, 0.05)), axis=0).max() < 1e-6


@pytest.mark.parametrize(
    "name", ["demo", "walk", "dodge", "stroll", "approach", "crossing", "turning", "crowd"]
)
def test_walkers_have_a_gait_unless_told_to_glide(name):
    times_s = np.arange(0, 10, 0.1)
    bob_deg = (angles(scenario(name), times_s) - angles(scenario(name, gait=GLIDING), times_s))[:, 1]
    assert np.ptp(bob_deg) > 0.05


def test_the_presenters_camera_is_as_stated():
    rig = rig_from(presenter_setup())
    face = rig.camera.truth(0, Aim())[0]
    box = rig.camera.truth(0, Aim(0, face.tilt_deg, 62))[0].box
    assert math.degrees(box.h / 320 * math.tan(math.radians(31))) == pytest.approx(3.5, abs=0.02)
    assert rig.head.view_deg(0) == pytest.approx(62)
    assert (rig.head.profile.pan.acceleration_dps2, rig.head.backlash_deg) == (220, 0.08)


@pytest.mark.parametrize("seed", range(4))
def test_the_stroller_starts_in_view_at_10x_and_goes_a_degree_a_second(seed):
    rig = rig_from(stroll_setup(seed, gait=GLIDING))
    assert rig.head.data_sheet.magnification_at(rig.head.pose(0).zoom_position) == pytest.approx(10)
    assert rig.camera.truth(0, Aim.of(rig.head, 0))[0].box
    assert np.ptp(angles(rig.camera.scene, [3, 14])[:, 0]) == pytest.approx(11)


def test_a_second_camera_sees_the_same_walk_from_its_own_place():
    route = Route.from_point(0, 3).stand(1).walk_to_point(-2, 3, 1).stand(1).walk_to_point(-2, 5, 1)
    scene = Scene((Person(APPEARANCE, route),), gait=GLIDING)
    front, side = first(scene), first(scene, placement=SIDE)
    assert front.point_m == side.point_m == pytest.approx((0, 3))
    assert (side.pan_deg, front.yaw_deg, side.yaw_deg) == pytest.approx((0, 0, 90), abs=1e-6)
    assert side.tilt_deg == pytest.approx(math.degrees(math.atan2(APPEARANCE.face_height_m - 2.2, 4)))
    assert first(scene, 2.5, placement=SIDE).yaw_deg == pytest.approx(0, abs=1)
    end = first(scene, 60, placement=SIDE)
    assert (*end.point_m, end.pan_deg) == pytest.approx((-2, 5, -45))


def test_what_hides_a_face_depends_on_the_cameras_place():
    scene = Scene((Person(APPEARANCE, Route.from_point(0, 3)),), (Prop("pillar", 0, 2),))
    assert (first(scene).visible, first(scene, placement=SIDE).visible) == (0, 1)


def test_the_room_has_parallax():
    """A point of the far wall looks the same from two places, when each aims at it."""
    pictures = [
        SimulatedCamera(Scene(), Optics(width=160, height=90, noise=0, placement=Placement(x_m)))
        .shoot(0, Aim(math.degrees(math.atan2(2.1 - x_m, 6.5)), 0, 20))
        .planes[0]
        for x_m in (1.1, 3.1)
    ]
    assert np.corrcoef(pictures[0].ravel(), pictures[1].ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    "make",
    [
        lambda: Placement(x_m=9),
        lambda: Placement(height_m=math.nan),
        lambda: Gait(frequency_hz=0),
        lambda: Optics(distortion=-1),
    ],
)
def test_impossible_settings_are_usage_errors(make):
    with pytest.raises(UsageError):
        make()
