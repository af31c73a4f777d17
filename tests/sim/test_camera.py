from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.errors import UsageError
from foveate.geometry.box import Box
from foveate.sim.art.appearance import SKINS, random_appearances
from foveate.sim.camera import SimulatedCamera
from foveate.sim.optics import Aim, Optics
from foveate.sim.placement import Placement
from foveate.sim.routes import Route
from foveate.sim.scenarios import SCENARIOS, scenario
from foveate.sim.scene import Person, Scene
from foveate.vision.detectors import create_detector

SMALL = Optics(width=320, height=180)
APPEARANCE = random_appearances(Random(0), 1)[0]._replace(skin=(255, 0, 255), hairdo="short")


def luma(camera, t_s=0, **aim):
    return camera.shoot(t_s, Aim(**aim)).planes[0]


@pytest.mark.parametrize("mounting", [{}, {"mirror": True}, {"upside_down": True}])
@pytest.mark.parametrize("aim", [Aim(0, 0, 48.8), Aim(-9, 5, 60), Aim(3, -1, 25)])
def test_the_true_box_lies_on_the_drawn_face(mounting, aim):
    camera = SimulatedCamera(Scene((Person(APPEARANCE, Route(4, 2.5)),)), Optics(**mounting))
    (truth,), (_, u, v) = camera.truth(0, aim), camera.shoot(0, aim).planes
    x, y, w, h = (value / 2 for value in truth.box)
    skin = (u > 150) & (v > 150)
    columns = np.flatnonzero(skin[round(y + 0.7 * h)])
    assert (columns[0] + columns[-1] + 1) / 2 == pytest.approx(x + w / 2, abs=1)
    assert np.ptp(columns) + 1 == pytest.approx(w, abs=0.2 * w)
    assert np.flatnonzero(skin.any(1))[0] == pytest.approx(y, abs=1 + 0.05 * h)


@given(st.floats(-95, 95), st.floats(1, 6), st.floats(5, 90), st.booleans(), st.booleans())
def test_aiming_at_the_true_angles_centres_the_face(pan_deg, distance_m, view_deg, mirror, upside_down):
    optics = Optics(width=64, height=36, mirror=mirror, upside_down=upside_down)
    camera = SimulatedCamera(Scene((Person(APPEARANCE, Route(pan_deg, distance_m)),)), optics)
    (truth,) = camera.truth(0, Aim())
    (aimed,) = camera.truth(0, Aim(truth.pan_deg, truth.tilt_deg, view_deg))
    assert aimed.box.centre == pytest.approx((32, 18), abs=0.02 * aimed.box.h)


@pytest.mark.parametrize(
    ("mounting", "signs"), [({}, (1, 1)), ({"mirror": True}, (-1, 1)), ({"upside_down": True}, (-1, -1))]
)
def test_the_room_shifts_as_far_as_the_head_turns(mounting, signs):
    camera = SimulatedCamera(Scene(), Optics(**mounting))
    before, after = (luma(camera, pan_deg=at, tilt_deg=at / 2, view_deg=20) for at in (0, 1))
    shift, _ = cv2.phaseCorrelate(before.astype(float), after.astype(float))
    px_per_deg = np.radians(320 / np.tan(np.radians(10)))
    assert shift == pytest.approx((-signs[0] * px_per_deg, signs[1] * px_per_deg / 2), abs=0.7)


@pytest.mark.parametrize("name", ["cascade", "yunet"])
def test_detectors_find_every_skin_tone_where_the_truth_says(name, request):
    if name == "yunet":
        request.getfixturevalue("yunet")
    detector, appearances = create_detector(name), random_appearances(Random(1), 2 * len(SKINS))
    assert {appearance.skin for appearance in appearances} == set(SKINS)
    for appearance in appearances:
        camera = SimulatedCamera(Scene((Person(appearance, Route(5, 2.8)),)))
        frame, (truth,) = camera.shoot(0, Aim()), camera.truth(0, Aim())
        misses_px = [np.hypot(*np.subtract(f.box.centre, truth.box.centre)) for f in detector.search(frame)]
        assert min(misses_px, default=np.inf) < truth.box.w / 4, appearance


def test_a_face_behind_the_board_is_neither_drawn_nor_called_visible():
    camera, shares = SimulatedCamera(scenario("occlusion"), SMALL), []
    for t_s in np.arange(0, 6, 0.1):
        aim = Aim(camera.truth(t_s, Aim())[0].pan_deg)
        (truth,) = camera.truth(t_s, aim)
        x, y = map(round, truth.box.centre)
        shown = luma(camera, t_s, pan_deg=aim.pan_deg)
        camera.people_hidden = True
        changed = (shown != luma(camera, t_s, pan_deg=aim.pan_deg))[y - 3 : y + 4, x - 3 : x + 4].mean()
        camera.people_hidden = False
        shares.append(truth.visible)
        if truth.visible in (0, 1):
            assert changed == pytest.approx(truth.visible, abs=0.15)
    assert min(shares) == 0 and max(shares) == 1


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_seed_repeats_whatever_was_drawn_before(name):
    first, again = (SimulatedCamera(scenario(name, 3), SMALL, 3) for _ in range(2))
    luma(again, 1, pan_deg=3)
    assert (luma(first, 4.5) == luma(again, 4.5)).all()
    assert (luma(first, 4.5) != luma(SimulatedCamera(scenario(name, 4), SMALL, 4), 4.5)).any()
    assert all(truth.box and truth.visible > 0.9 for truth in first.truth(0, Aim())[:1])


def test_turning_blurs_and_night_is_grey_and_noisy():
    day, night = (
        SimulatedCamera(Scene(), SMALL),
        SimulatedCamera(Scene(), Optics(width=320, height=180, night=True)),
    )
    still, turning = (np.abs(np.diff(luma(day, pan_dps=dps).astype(int))).mean() for dps in (0, 80))
    assert turning < 0.7 * still
    noises = [np.std(luma(camera, 0).astype(int) - luma(camera, 1)) / 2**0.5 for camera in (day, night)]
    assert noises == pytest.approx([2, 6], rel=0.1)
    assert (night.shoot(0, Aim()).planes[1] == 128).all()


@pytest.mark.parametrize(
    "make",
    [lambda: Optics(width=641), lambda: Optics(height=0), lambda: Optics(fps=0), lambda: scenario("?")],
)
def test_impossible_settings_are_usage_errors(make):
    with pytest.raises(UsageError):
        make()


@pytest.mark.parametrize("placement", [Placement(), Placement(x_m=-2, z_m=0.5, height_m=2, heading_deg=20)])
@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("hairdo", ["short", "bun", "curly"])
def test_the_true_body_box_fits_the_drawn_person(placement, mirror, hairdo):
    scene = Scene((Person(APPEARANCE._replace(hairdo=hairdo), Route(3, 4.5)),))
    camera, aim = SimulatedCamera(scene, Optics(mirror=mirror, placement=placement)), Aim(2, -9, 55)
    (truth,), shown = camera.truth(0, aim), camera.shoot(0, aim).planes[0]
    camera.people_hidden = True
    x, y, w, h = cv2.boundingRect(np.uint8(cv2.absdiff(shown, camera.shoot(0, aim).planes[0]) > 12))
    assert truth.body.iou(Box(x, y, w, h)) > 0.88


def test_distortion_draws_the_picture_and_the_truth_inwards_alike():
    scene, aim, centres = Scene((Person(APPEARANCE, Route(34, 2.5)),)), Aim(0, -10, 80), []
    for distortion in (0, 0.15):
        camera = SimulatedCamera(scene, Optics(distortion=distortion))
        (truth,), (y, u, v) = camera.truth(0, aim), camera.shoot(0, aim).planes
        drawn_x = (
            2 * np.nonzero(((u > 150) & (v > 150))[: round((truth.box.y + truth.box.h) / 2)])[1].mean() + 1
        )
        assert drawn_x == pytest.approx(truth.box.centre[0], abs=1.5)
        assert min(plane[[0, 0, -1, -1], [0, -1, 0, -1]].min() for plane in (y, u, v)) > 30
        centres.append(np.subtract(truth.box.centre, (320, 180)) / 320 * np.tan(np.radians(40)))
    pinhole, distorted = centres
    assert pinhole == pytest.approx(distorted / (1 - 0.15 * distorted @ distorted), rel=0.005)
