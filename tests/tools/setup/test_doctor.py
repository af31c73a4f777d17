import os
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import serial

from foveate import calibration, paths
from foveate.errors import FoveateError
from foveate.ptz import probe
from foveate.ptz.address import parse_ptz
from foveate.ptz.drivers.visca.models import MODELS
from foveate.sim.servers.serving import serve
from foveate.tools.setup import daemons
from foveate.vision.detectors.model_files import FACE
from support.streams import RTSP_PASSWORD, USER, LoginCounter, RtspServer, Sender, free_port, serving
from support.video import write_clip

CONFIG = Path("foveate.toml")


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.mp4", 2)


@pytest.fixture
def nowhere():
    return f"rtsp://127.0.0.1:{free_port()}/cam"


@pytest.fixture(autouse=True)
def _fewer_baud_rates(monkeypatch):
    monkeypatch.setattr("foveate.ptz.drivers.visca.plugin.PLUGIN.scan_baud_rates", (38400,))
    monkeypatch.setattr("foveate.ptz.drivers.pelco.plugin.PLUGIN.scan_baud_rates", (9600,))


def test_without_a_config_the_box_is_checked(command):
    done = command("doctor")
    assert done.returncode == 0 and "foveate init" in done.stdout and "foveate model fetch" in done.stdout
    assert not paths.state_dir().exists()


def test_a_bad_config_is_named_with_its_mend(doctor):
    CONFIG.write_text("[cameras.main]\nsorce = 'a.mp4'")
    status, found = doctor()
    assert status == 2 and "Did you mean `source`?" in found["config"] and "ok" in found["memory"]


def test_a_stream_is_described_and_its_login_tried(doctor, tmp_path):
    with RtspServer(tmp_path) as server, Sender(server.url("locked"), tune="psnr", bf="2", threads="1"):
        camera = f"[cameras.main]\nsource = '{server.url('locked')}'\nusername = '{USER}'\n"
        CONFIG.write_text(f"{camera}password = '{RTSP_PASSWORD}'")
        CONFIG.chmod(0o644)
        status, found = doctor()
        assert status == 0 and "192×144 H.264" in found["source"] and "B-frames" in found["source"]
        assert "anyone may read the password" in found["permissions"] and RTSP_PASSWORD not in str(found)
        Path("secret").write_text("hunter2")
        CONFIG.write_text(f"{camera}password_file = 'secret'")
        status, found = doctor()
    assert status == 1 and "check `username` and `password`" in found["source"]
    assert "permissions" not in found and "hunter2" not in str(found)


def test_a_file_that_is_no_video_fails(doctor):
    Path("words.mp4").write_text("words")
    status, found = doctor("--source", "words.mp4")
    assert status == 1 and "not a video file" in found["source"]


@pytest.mark.parametrize(
    ("truth", "typed"),
    [
        ("visca?baud=38400&address=3", "visca://{}"),
        ("pelco-d?baud=9600&address=2", "visca://{}"),
        ("visca?baud=38400", "pelco-d://{}"),
    ],
)
def test_a_head_is_found_at_other_settings_and_never_moved(doctor, served, truth, typed):
    with served(truth) as server:
        status, found = doctor("--ptz", typed.format(server.path))
        assert status == 1 and found["head"].endswith(f'Set ptz = "{server.url}"\n')
        status, found = doctor("--ptz", server.url)
        assert status == 0 and "pan 0.0°, tilt 0.0°, zoom 1.0×" in found["head"]
    assert not any(server.camera.head.pose(2**62))


def test_a_port_that_is_absent_locked_or_silent_says_which(doctor, served):
    assert "does not exist" in doctor("--ptz", "/dev/ttyAbsent")[1]["head"]
    with served("visca?replies=no") as server:
        with serial.Serial(server.path, exclusive=True):
            assert "in use by another program" in doctor("--ptz", server.path)[1]["head"]
        assert not server.camera.handled
        assert "Other baud rates" in doctor("--ptz", server.path)[1]["head"]
        status, found = doctor("--ptz", server.url)
    assert status == 0 and "wired one way" in found["head"]


def test_a_network_head_that_is_off_gets_a_mend(doctor):
    status, found = doctor("--ptz", f"visca+tcp://127.0.0.1:{free_port()}")
    assert status == 1 and "address and port" in found["head"] and "source" not in found


def test_a_daemon_that_will_not_answer_may_hold_anything(doctor, served, nowhere, monkeypatch):
    monkeypatch.setattr(daemons, "ask", mock.Mock(side_effect=FoveateError("you may not use its socket")))
    with served("visca+tcp") as server:
        _, found = doctor("--source", nowhere, "--ptz", server.url)
        assert not server.camera.handled
    assert found["source"].startswith("skipped") and found["head"].startswith("skipped")


def test_a_calibration_may_be_missing_good_for_another_head_or_spoilt(doctor, nowhere):
    with serve("visca") as server:

        def verdict():
            return doctor("--source", nowhere, "--ptz", server.url)[1]["calibration"]

        assert "warning: none yet" in verdict()
        for model, words in (("evi-d30", "ok: "), ("srg-300h", "is ignored")):
            calibration.save(
                "main", calibration.Calibration(profile=MODELS[model].profile, video_delay_s=0.2)
            )
            assert words in verdict()
        calibration.path_of("main").write_text("{")
        assert "failed: cannot use the calibration" in verdict()


def test_too_little_memory_and_disk_are_told_with_the_amounts(doctor, clip, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000, used=0))
    status, found = doctor("--source", clip)
    assert status == 1 and "the frames need 0." in found["memory"] and "remount,size=" in found["memory"]
    assert "lower `recording.max_mb`" in found["folders"]


def test_a_damaged_model_an_unusable_folder_and_a_taken_port_all_show_at_once(doctor, clip, monkeypatch):
    monkeypatch.setenv("FOVEATE_MODELS", ".")
    monkeypatch.setenv("FOVEATE_STATE_DIR", f"{clip}/state")
    FACE.path.write_text("<html>")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        CONFIG.write_text(f"console.port = {taken.getsockname()[1]}\ncameras.main.source = 'clip.mp4'")
        status, found = doctor()
    assert status == 1 and all(found[check].startswith("failed") for check in ("model", "folders", "console"))


def test_the_services_config_is_judged_by_the_services_rights(doctor, clip, monkeypatch):
    monkeypatch.setattr("foveate.tools.installer.SANDBOX_HIDDEN_DIRS", (clip.parent,))
    with serve("visca") as server, mock.patch.dict(os.environ):
        Path("service.toml").write_text(f"[cameras.main]\nsource = 'clip.mp4'\nptz = '{server.url}'")
        status, found = doctor()
    assert status == 1 and f"may not open {server.path}" in found["permissions"]
    assert f"cannot see {clip}" in found["permissions"]


def test_a_calibration_made_at_another_address_is_told_with_the_way_to_keep_it(doctor, nowhere):
    with serve("visca+tcp") as first, serve("visca+tcp") as second:
        measured = probe.probe(parse_ptz(first.url)).profile
        calibration.save("main", calibration.Calibration(profile=measured, video_delay_s=0.2))
        verdict = doctor("--source", nowhere, "--ptz", second.url)[1]["calibration"]
    assert verdict.startswith("warning") and first.url in verdict and "--same-head" in verdict


def test_a_refused_login_is_tried_again_only_when_asked(command):
    camera = LoginCounter()
    with serving(camera) as port:
        for more, tries in (((), 1), ((), 1), (("--retry-login",), 2)):
            done = command("doctor", "--source", f"rtsp://me:wrong@127.0.0.1:{port}/a", *more)
            assert "refused the login" in done.stdout and len(camera.failed) == tries
