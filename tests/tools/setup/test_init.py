import io
import json
import os
import subprocess
import tomllib
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from foveate.config import load
from foveate.sim.servers.http_server import Login
from foveate.sim.servers.serving import serve
from foveate.tools.setup import devices, discovery
from foveate.tools.setup.config_template import ConfigTemplate, config_text
from foveate.tools.setup.v4l2 import Mode, VideoDevice
from support.daemon import FOVEATE
from support.streams import PASSWORD, USER
from support.v4l2 import GIMBAL, GRABBER, NO_PICTURES, WEBCAM

CONFIG = Path("foveate.toml")


def written():
    return load(CONFIG).cameras


def test_with_no_device_the_config_is_valid_and_the_way_on_is_told(command):
    done = command("init")
    assert done.returncode == 0 and "placeholder" in done.stdout and "foveate demo" in done.stdout
    assert written()["main"].source == "/dev/video0"


def test_nothing_is_overwritten_unasked(command):
    CONFIG.write_text("mine")
    refused = command("init")
    assert (refused.returncode, CONFIG.read_text()) == (1, "mine") and "--overwrite" in refused.stderr
    assert command("init", "--source", "rtsp://", "--overwrite").returncode == 2
    assert CONFIG.read_text() == "mine"
    assert command("init", "--overwrite").returncode == 0 and written()
    os.mkfifo("pipe")
    assert command("init", "pipe", "--overwrite").returncode == 2 and Path("pipe").is_fifo()


def test_a_webcam_gets_its_best_mode_and_gives_pictures_in_it(box):
    done = box("init", video0=WEBCAM, video1=NO_PICTURES)
    (camera,) = written().values()
    video = camera.video
    assert (video.format, video.width, video.height, video.fps) == ("yuyv422", 640, 360, 30), done.stdout
    assert camera.ptz == "none", "its ±10° are a crop"
    checked = box("doctor")
    assert checked.returncode == 0 and "640×360 uncompressed" in checked.stdout
    assert "blank" not in checked.stdout


def test_each_head_goes_to_the_camera_that_it_must_carry(box, served):
    with serve("visca?baud=38400&address=2") as head, served("visca") as console:
        box("init", video0=WEBCAM, video2=GIMBAL, video10=GRABBER, ttyUSB0=head.path, ttyS0=console.path)
        assert not console.camera.handled, "only USB adapters are asked"
    webcam, gimbal, grabber = written().values()
    assert webcam.ptz == "none" and gimbal.ptz_address.scheme == "uvc"
    assert grabber.ptz.endswith("/ttyUSB0?baud=38400&address=2")
    assert grabber.video.input == 0 and "1 is S-Video" in CONFIG.read_text()


def test_a_grabbers_empty_socket_is_noticed(box):
    box("init", video0=GRABBER)
    CONFIG.write_text(CONFIG.read_text().replace("input = 0", "input = 1"))
    report = box("doctor").stdout
    assert "720×576" in report and "the picture is blank" in report


def plug_in_adapter(monkeypatch, tmp_path, path):
    (tmp_path / "ttyUSB0").symlink_to(path)
    monkeypatch.setattr(list_ports, "comports", lambda: [ListPortInfo(str(tmp_path / "ttyUSB0"), True)])


def test_a_head_that_may_be_another_cameras_is_only_offered(command, monkeypatch, tmp_path):
    with serve("visca") as head:
        plug_in_adapter(monkeypatch, tmp_path, head.path)
        command("init", "--source", "rtsp://127.0.0.1:1/a")
    assert written()["main"].ptz == "none"
    assert f'# ptz = "visca://{tmp_path}/ttyUSB0"' in CONFIG.read_text()


def test_a_port_that_another_program_has_open_is_left_alone(command, monkeypatch, tmp_path):
    monkeypatch.setattr(discovery, "scan", lambda _: pytest.fail("it was scanned"))
    (tmp_path / "port").touch()
    plug_in_adapter(monkeypatch, tmp_path, tmp_path / "port")
    with (tmp_path / "port").open() as port, subprocess.Popen(["sleep", "60"], stdin=port) as other:
        try:
            assert f"(process {other.pid}) has it open" in command("init").stdout
        finally:
            other.kill()


def test_a_bare_port_is_searched_and_a_full_address_is_believed(command):
    with serve("visca?baud=38400") as head:
        command("init", "--source", "rtsp://127.0.0.1:1/a", "--ptz", head.path)
        assert written()["main"].ptz == head.url
    command("init", "--overwrite", "--source", "clip.mp4", "--ptz", "PELCO-D:///dev/ttyAbsent?address=9")
    assert written()["main"].ptz == "pelco-d:///dev/ttyAbsent?address=9"


def test_the_suggested_shot_works_once_its_comment_sign_is_removed(command):
    command("init", "--source", "clip.mp4", "--ptz", "digital")
    CONFIG.write_text(CONFIG.read_text().replace("# shot = ", "shot = "))
    assert written()["main"].control.shot == "medium"


def test_a_file_is_found_from_wherever_the_config_lies(command, tmp_path):
    name = 'a "b" \\ #1 é.mp4'
    command("init", "elsewhere/foveate.toml", "--source", name)
    assert load(Path("elsewhere/foveate.toml")).cameras["main"].source == str(tmp_path / name)


@pytest.mark.parametrize("how", ["address", "input"])
def test_a_password_is_stored_as_typed_for_its_owner_alone_and_never_shown(command, monkeypatch, how):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{PASSWORD}\r\n".encode())))
    login = f"{USER}:{quote(PASSWORD, safe='')}@" if how == "address" else ""
    named = () if login else ("--username", USER)
    done = command("init", "--source", f"rtsp://{login}127.0.0.1:1/a", *named, "--json")
    camera = written()["main"]
    assert (camera.source, camera.username, camera.password) == ("rtsp://127.0.0.1:1/a", USER, PASSWORD)
    assert camera.video.idle == "keyframes"
    assert json.loads(done.stdout)["cameras"] == [{"name": "main", "source": camera.source, "ptz": "none"}]
    assert CONFIG.stat().st_mode & 0o077 == 0


def test_two_logins_both_survive(command):
    command("init", "--source", "rtsp://a:one@127.0.0.1:1/a", "--ptz", "onvif://b:two@127.0.0.1:1")
    camera = written()["main"]
    assert "a:one@" in camera.source_address.location and camera.ptz_address.password.reveal() == "two"


def test_an_onvif_camera_names_its_own_stream(command):
    with serve("onvif") as server:
        server.login = Login(USER, "hunter2")
        refused = command("init", "--ptz", server.url.replace("//", f"//{USER}:wrong@"))
        assert refused.returncode == 1 and not CONFIG.exists()
        done = command("init", "--ptz", server.url.replace("//", f"//{USER}:hunter2@"))
    camera = written()["main"]
    assert camera.source.startswith("rtsp://127.0.0.1") and camera.ptz == server.url
    assert camera.password == "hunter2" and "hunter2" not in done.stdout


@given(st.text(), st.text(min_size=1), st.text())
def test_any_text_stays_text(source, username, name):
    device = VideoDevice("", name, [], {0: name})
    draft = ConfigTemplate("main", source, device, username=username, password=name)
    camera = {"source": source, "ptz": "none", "username": username, "password": name, "video": {"input": 0}}
    camera |= {"pictures": {"save": False}, "clips": {"save": False}}
    assert tomllib.loads(config_text([draft])) == {"version": 1, "cameras": {"main": camera}}


def test_the_best_mode_is_smooth_first_and_then_large():
    modes = [
        Mode("yuyv422", 1920, 1080, 5),
        Mode("yuyv422", 640, 480, 30),
        Mode("mjpeg", 3840, 2160, 30),
        Mode("mjpeg", 1920, 1080, 60),
        Mode("h264", 1920, 1080, 30),
        Mode("mjpeg", 1920, 1080, 30),
    ]
    assert VideoDevice("", "", modes, {}).best_mode() == modes[-1]


def test_devices_get_names_that_last_even_if_they_are_twins():
    def link(name, device):
        (devices.DEV / name).parent.mkdir(parents=True, exist_ok=True)
        (devices.DEV / device).touch()
        (devices.DEV / name).symlink_to(f"../../{device}")
        return str(devices.DEV / name)

    by_id, first = link("v4l/by-id/cam", "video0"), link("v4l/by-path/usb1", "video0")
    assert devices.video_paths() == [by_id]
    second = link("v4l/by-path/usb2", "video1")
    assert devices.video_paths() == [first, second]


@pytest.mark.parametrize(
    ("flags", "typed", "kept"),
    [
        ([], None, False),
        (["--clips"], None, True),
        ([], "y\n", True),
        ([], "\n", False),
        (["--no-clips"], "", False),
    ],
)
def test_pictures_and_clips_are_kept_only_if_asked_for(flags, typed, kept):
    ours, terminal = os.openpty()
    with os.fdopen(ours, "w") as keyboard, os.fdopen(terminal, "rb"):
        print(typed or "", end="", file=keyboard, flush=True)
        stdin = subprocess.DEVNULL if typed is None else terminal
        subprocess.run(
            [*FOVEATE, "init", "--source", "a.mp4", *flags],
            stdin=stdin,
            stdout=terminal,
            check=True,
            timeout=60,
        )
    assert (written()["main"].pictures.save, written()["main"].clips.save) == (kept, kept)
