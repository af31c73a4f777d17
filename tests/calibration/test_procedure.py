import math

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from foveate.calibration.procedure import calibrate
from foveate.errors import FoveateError, UsageError
from foveate.ptz.drivers.pelco.model import PELCO_DOME
from foveate.ptz.drivers.visca.models import EVI_D30
from foveate.sim.backdrops import backdrop_from
from foveate.sim.optics import Aim
from foveate.sim.scene import Scene
from support.calibration import UNLIKE, rig_for, worst_errors

START = 10, -3, 0.3
BLIND = "visca?replies=no&profile=evi-d30"


def assert_back_and_still(rig, pose=START, within_deg=0.2):
    assert not rig.head.moving(rig.now_ns + 300_000_000)
    pan_deg, tilt_deg, zoom = rig.head.pose(rig.now_ns + 300_000_000)
    assert (pan_deg, tilt_deg) == pytest.approx(pose[:2], abs=within_deg)
    assert zoom == pytest.approx(pose[2], abs=0.02)


def breaking_off(rig, *conditions):
    """A `wait` that raises once for each condition in turn, as soon as it holds."""
    waiting = list(conditions)

    def wait(until_ns):
        if waiting and waiting[0]():
            del waiting[0]
            raise FoveateError("broken off")
        return rig.look(until_ns)

    return wait


def moving_after(rig, seconds, axis=0):
    return lambda: rig.now_ns > seconds * 1e9 and rig.head.velocity(rig.now_ns)[axis]


def test_a_head_unlike_its_profile_is_recovered_upside_down_with_a_person_in_view():
    rig, shares = rig_for("still", upside_down=True), []
    calibration, notes, _ = calibrate(rig.link, "main", rig.look, progress=lambda _, at: shares.append(at))
    assert rig.now_ns < 120e9
    assert calibration.flipped == (True, True)
    assert calibration.video_delay_s == pytest.approx(0.2, abs=0.02)
    assert calibration.profile.command_delay_s == pytest.approx(UNLIKE.command_delay_s, abs=0.02)
    errors = worst_errors(calibration.profile, UNLIKE)
    assert len(errors) == 4 and max(errors.values()) < 0.05, errors
    assert calibration.profile.pan.acceleration_dps2 == pytest.approx(220, rel=0.2)
    assert not notes
    assert shares == sorted(shares) and len(set(shares)) > 20 and shares[-1] == 1
    assert_back_and_still(rig)


def test_a_mirrored_head_that_reports_nothing_is_recovered_and_brought_back():
    head = replace(PELCO_DOME, view_deg=UNLIKE.view_deg)
    rig = rig_for(profile=head, url="pelco-d?replies=no", delay_s=0.4, mirror=True, fps=20)
    calibration, notes, _ = calibrate(rig.link, "main", rig.look)
    assert rig.now_ns < 120e9
    assert calibration.flipped == (True, False)
    assert calibration.video_delay_s == pytest.approx(0.4, abs=0.02)
    errors = worst_errors(calibration.profile, head)
    assert len(errors) == 4 and max(errors.values()) < 0.05, errors
    assert "only the sum" in notes[0]
    assert_back_and_still(rig, within_deg=0.7)


def test_limits_hold_and_neither_automatic_exposure_nor_a_clock_in_the_picture_misleads():
    fixed_lens = replace(UNLIKE, view_deg=((0, 55), (1, 55)))
    rig, poses = rig_for(profile=fixed_lens, pose=(0, 0, 0), delay_s=0.07, fps=15), []

    def look(until_ns):
        now_ns, seen = rig.look(until_ns)
        poses.append(rig.head.pose(now_ns)[:2])
        if seen:
            luma = seen[1].planes[0]
            cv2.convertScaleAbs(luma, luma, 0.85 + 0.12 * math.sin(now_ns / 7e8))
            cv2.putText(luma, f"2027-01-02 12:00:{now_ns // 10**9 % 60:02}", (5, 14), 0, 0.45, 255)
        return now_ns, seen

    calibration, notes, _ = calibrate(rig.link, "main", look, ((-20, 20), (-10, 10)))
    assert (np.abs(poses).max(0) <= (20, 10)).all()
    assert calibration.flipped == (False, False)
    assert calibration.video_delay_s == pytest.approx(0.07, abs=0.02)
    assert calibration.profile.view_at(1) == pytest.approx(55, rel=0.05)
    assert calibration.profile.pan.speeds_dps[:12] == pytest.approx(UNLIKE.pan.speeds_dps[:12], rel=0.05)
    assert not calibration.profile.zoom_speeds
    assert any("fixed" in note for note in notes) and any("will not be used" in note for note in notes)


@pytest.mark.parametrize("url", ["visca", BLIND])
@pytest.mark.parametrize(("seconds", "axis"), [(0, 2), (4, 0)], ids=["zooming", "panning"])
def test_breaking_off_takes_the_head_back(url, seconds, axis):
    rig = rig_for(url=url, fps=20)
    with pytest.raises(FoveateError, match=r"^broken off$"):
        calibrate(rig.link, "main", breaking_off(rig, moving_after(rig, seconds + 1, axis)))
    assert_back_and_still(rig, within_deg=0.7)


@pytest.mark.parametrize("url", ["visca", "pelco-d"])
def test_breaking_off_before_a_reading_has_shown_the_move_takes_the_head_back(url):
    rig = rig_for(profile=EVI_D30 if url == "visca" else PELCO_DOME, pose=(10, -3, 0), url=url, fps=20)
    with pytest.raises(FoveateError, match=r"^broken off$"):
        calibrate(rig.link, "main", breaking_off(rig, lambda: rig.head.pose(rig.now_ns).pan_deg != 10))
    assert_back_and_still(rig, (10, -3, 0))


def test_breaking_off_again_and_again_stops_the_head_where_it_is():
    rig = rig_for(fps=15)
    far, returning = (
        lambda: rig.head.pose(rig.now_ns).pan_deg < START[0] - 15,
        lambda: rig.head.velocity(rig.now_ns)[0] > 20,
    )
    wait = breaking_off(rig, far, returning, lambda: True, lambda: True)
    with pytest.raises(FoveateError, match="could not be returned"):
        calibrate(rig.link, "main", wait)
    assert not rig.head.moving(rig.now_ns + 300_000_000)
    assert abs(rig.head.pose(rig.now_ns + 300_000_000).pan_deg - START[0]) > 1


def test_video_that_ends_in_mid_pan_stops_the_head_and_takes_it_back():
    rig = rig_for(fps=15)

    def look(until_ns):
        shot = rig.wait(until_ns)
        return rig.now_ns, (shot.arrived_ns, shot.frame) if shot and rig.now_ns < 5e9 else None

    with pytest.raises(FoveateError, match="no frame has come"):
        calibrate(rig.link, "main", look)
    assert_back_and_still(rig)


@pytest.mark.parametrize("url", ["visca", BLIND])
def test_a_blank_wall_is_named_as_the_trouble(tmp_path, url):
    cv2.imwrite(str(tmp_path / "wall.png"), np.full((64, 128), 180, np.uint8))
    rig = rig_for(Scene(backdrop=backdrop_from(tmp_path / "wall.png")), url=url, fps=15)
    with pytest.raises(FoveateError, match="too plain"):
        calibrate(rig.link, "main", rig.look)
    assert_back_and_still(rig)


def test_the_picture_of_another_camera_is_noticed():
    rig = rig_for(fps=15)
    shoot = rig.camera.shoot
    rig.camera.shoot = lambda t_s, _: shoot(t_s, Aim())
    with pytest.raises(FoveateError, match="the same camera"):
        calibrate(rig.link, "main", rig.look)
    assert_back_and_still(rig)


@pytest.mark.parametrize(
    ("settings", "limits", "error", "words"),
    [
        ({"url": BLIND}, ((-30, 30), None), UsageError, "reports no position"),
        ({}, (None, (-2, 2)), UsageError, "too narrow"),
        ({"fps": 5}, (None, None), FoveateError, "frame rate"),
    ],
)
def test_what_cannot_work_is_refused_before_the_head_moves(settings, limits, error, words):
    rig = rig_for(**settings)
    with pytest.raises(error, match=words):
        calibrate(rig.link, "main", rig.look, limits)
    assert rig.head.pose(rig.now_ns) == pytest.approx(START)
