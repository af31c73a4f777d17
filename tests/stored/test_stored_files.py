"""What users stored with a release opens whole. The folder `0.1.0` comes from that release: never edit it."""

import json
import shutil
import tomllib
from pathlib import Path

import msgspec
import pytest

from foveate import calibration
from foveate.config import load, overrides
from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import open_link
from foveate.ptz.link import Reading
from foveate.ptz.motion import UsePreset
from foveate.recording.recording import Recording
from foveate.vision.trackers.meanshift.model_file import read_model
from support.commands import run_command

RECORDED = {
    "command": 39,
    "detections": 22,
    "event": 6,
    "frame": 222,
    "health": 36,
    "pose": 119,
    "snapshot": 1,
    "step": 230,
    "track": 222,
    "wire": 326,
}


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path / "stored")
    monkeypatch.setenv("FOVEATE_STATE_DIR", str(folder / "state"))
    monkeypatch.setenv("FOVEATE_MODELS", str(folder / "models"))
    return folder


def assert_holds(opened, written):
    """Every value of a file is in what was made of it, which may have more fields."""
    if isinstance(opened, msgspec.Struct):
        for name, value in written.items():
            if name != "version":
                assert_holds(getattr(opened, name), value)
    elif isinstance(written, dict):
        for name, value in written.items():
            assert_holds(opened[name], value)
    elif isinstance(written, list):
        for pair in zip(opened, written, strict=True):
            assert_holds(*pair)
    else:
        assert opened == written


def test_the_config_opens_whole(stored):
    config, written = load(stored / "foveate.toml"), tomllib.loads((stored / "foveate.toml").read_text())
    written["detection"]["face_model"] = str(stored / "models/office.colour.json")
    written["cameras"]["hall"]["source"] = str(stored / "hall.mp4")
    del written["cameras"]["door"]["password_file"]
    written["cameras"]["door"]["password"] = "not-a-real-password"
    assert_holds(config, written)


def test_the_overrides_act_as_they_did(stored):
    config, _ = overrides.load_applied(load(stored / "foveate.toml"))
    hall = config.cameras["hall"]
    assert (config.detection.threshold, hall.tracking.method) == (0.7, "camshift")
    assert sorted((zone.name, zone.kind, zone.pan, zone.tilt) for zone in hall.zones) == [
        ("desk", "start", (-12, 10), (-90, 90)),
        ("poster", "exclude", (-28, -20), (0, 15)),
    ]


def test_the_calibration_opens_whole(stored):
    assert_holds(calibration.load("main"), json.loads((stored / "state/calibrations/main.json").read_text()))


def test_the_colour_model_opens_whole(stored):
    assert_holds(read_model("office"), json.loads((stored / "models/office.colour.json").read_text()))


@pytest.mark.parametrize(("number", "pose"), [(1, (-8, 3, 0.5)), (7, (12, -4, 0.7925))])
def test_a_preset_leads_where_it_did(stored, number, pose):
    link = open_link({"hall": parse_ptz("digital")})
    link.poll(0)
    link.send("hall", UsePreset(number, store=False))
    *_, last = (r for s in range(1, 20) for r in link.poll(s * 10**9) if isinstance(r, Reading))
    assert (last.pan_deg, last.tilt_deg, last.zoom_position) == pytest.approx(pose, abs=1e-3)


def test_the_recording_opens_whole(stored):
    recording = Recording(stored / "state")
    kinds = [record.topic.partition("/")[0] for record, _, _ in recording.messages()]
    assert {kind: kinds.count(kind) for kind in kinds} == RECORDED
    assert recording.flaws() == []
    assert list(recording.contents.manifest.calibrations) == ["main"]


def test_the_recording_can_be_exported_and_reported(stored, capsys):
    def printed(*arguments):
        done = run_command(capsys, "bus", *arguments, stored / "state")
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert len(printed("export").splitlines()) == sum(RECORDED.values())
    assert "Manual takeover" in printed("report", "--out", stored / "report.html")


def test_the_recording_replays_up_to_the_first_command_that_todays_law_would_not_give(stored, capsys):
    printed = run_command(capsys, "bus", "replay", stored / "state").stdout
    assert "older version, which steered by another law" in printed
    assert "recorded  saccade: drive pan 10 tilt 9" in printed
