import json

import pytest
from msgspec.structs import replace

from foveate.calibration import Calibration, load, path_of, save
from foveate.errors import FoveateError
from foveate.ptz.drivers.visca.models import EVI_D30, MODELS
from support.calibration import UNLIKE

CALIBRATION = Calibration(profile=UNLIKE, video_delay_s=0.2, flipped=(True, False))

pytestmark = pytest.mark.usefixtures("runtime")


def test_each_camera_has_its_own():
    save("hall", CALIBRATION)
    assert load("hall") == CALIBRATION
    assert load("door") is None


def test_it_fits_only_the_kind_of_head_that_it_was_made_for():
    assert not CALIBRATION.mismatch(EVI_D30)
    assert "srg-300h" in CALIBRATION.mismatch(MODELS["srg-300h"].profile)


def test_it_may_have_fewer_speed_codes_than_the_driver_but_not_more():
    short = replace(EVI_D30, pan=replace(EVI_D30.pan, speeds_dps=EVI_D30.pan.speeds_dps[:12]))
    assert not replace(CALIBRATION, profile=short).mismatch(EVI_D30)
    assert "another head" in CALIBRATION.mismatch(short)


def test_a_position_that_was_not_reported_during_calibration_is_still_to_be_checked():
    mute = replace(CALIBRATION, profile=replace(UNLIKE, reports_position=False))
    assert CALIBRATION.position_checked and not mute.position_checked
    assert replace(mute, position_is_real=False).position_checked


def test_a_file_saved_by_a_windows_editor_is_read():
    path = save("hall", CALIBRATION)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load("hall") == CALIBRATION


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data.update(version=3, novelty=1), "version 3"),
        (lambda data: data.update(video_delay_s=-1), "video_delay_s"),
        (lambda data: data.update(position_scale=[0, 1]), "position_scale"),
        (lambda data: data["profile"].update(speed_by_zoom=[[0, 1], [1, 0]]), "speed_by_zoom"),
        (lambda data: data.update(fliped=[True, True]), "fliped"),
        (lambda data: data["profile"]["pan"].update(speeds_dps=[0, 1]), "above 0"),
        (lambda data: data["profile"].update(view_deg=[[0, 10], [1, 50]]), "narrow"),
    ],
)
def test_a_wrong_value_is_named(change, words):
    path = save("hall", CALIBRATION)
    change(data := json.loads(path.read_text()))
    path.write_text(json.dumps(data))
    with pytest.raises(FoveateError, match=f"{words}.*foveate calibrate"):
        load("hall")


@pytest.mark.parametrize("content", [b"", b'{"version": 1, "prof', b"\xff\xfe{\0}\0", b"[]"])
def test_a_damaged_file_says_what_to_do(content):
    save("hall", CALIBRATION)
    path_of("hall").write_bytes(content)
    with pytest.raises(FoveateError, match="foveate calibrate"):
        load("hall")
