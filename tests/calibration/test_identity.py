"""A calibration is used only on the head that was measured."""

import socket

import pytest

from foveate.bus.client import ask
from foveate.bus.messages import Event, Pose
from foveate.bus.requests import Reload
from foveate.calibration import Calibration, load, save
from foveate.control.controller import Controller
from foveate.control.settings import ControlSettings
from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import link_over
from foveate.ptz.link import Ready
from foveate.ptz.probe import probe
from foveate.sim.servers.cameras import camera_for, head_for
from foveate.sim.servers.memory import MemoryPort
from foveate.sim.servers.serving import serve
from support.commands import run_command
from support.daemon import Daemon
from support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("runtime")


def ready(url, serial_number="0001"):
    """What the driver reports of a virtual head at that address."""
    address = parse_ptz(url)
    camera = camera_for(head_for(address), address)
    camera.serial_number = serial_number
    link = link_over(MemoryPort(camera, address), {"main": address})
    reports = (report for t_ms in range(0, 9000, 5) for report in link.poll(t_ms * 10**6))
    return next(report for report in reports if isinstance(report, Ready))


def calibrate(profile):
    return save("main", Calibration(profile=profile, video_delay_s=0.7, flipped=(True, True)))


def connect(*heads):
    """The events as the heads answer in turn, and whether the stored calibration is in use at the end."""
    controller = Controller(ControlSettings(), load("main"))
    events = [event for head in heads for event in controller.step(10**9, [head]).events]
    return events, controller.snapshot()["head"]["calibrated"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("onvif://hall", "onvif://door"),
        ("onvif://hall", "onvif://hall?pan=-100,100"),
        ("pelco-d:///dev/a", "pelco-d:///dev/a?address=2"),
        ("pelco-d+tcp://hall", "pelco-d+tcp://hall:4002"),
        ("visca+udp://hall?profile=generic", "visca+udp://door?profile=generic"),
        ("visca:///dev/a", "visca:///dev/b"),
        ("uvc:///dev/a", "uvc:///dev/b"),
    ],
)
def test_it_is_ignored_at_another_address_until_that_is_declared_the_same_head(first, second, capsys):
    calibrate(ready(first).profile)
    assert connect(ready(first)) == ([], True)
    (fault,), used = connect(ready(second))
    assert not used and fault.event == "fault"
    assert all(
        words in fault.reason for words in ("--same-head", *(url.split("?")[0] for url in (first, second)))
    )
    assert not run_command(
        capsys, "calibrate", "--source", "/dev/none", "--ptz", second, "--same-head"
    ).returncode
    assert connect(ready(second)) == ([], True) and load("main").video_delay_s == 0.7


@pytest.mark.parametrize("url", ["onvif://hall", "uvc:///dev/a"])
def test_it_is_ignored_while_a_head_with_another_serial_number_has_the_address(url, capsys):
    calibrate(ready(url).profile)
    (fault,), used = connect(ready(url, "0002"), ready(url, "0002"))
    assert not used and all(words in fault.reason for words in ("0001", "0002", "foveate calibrate"))
    events, used = connect(ready(url, "0002"), ready(url))
    assert used and [(e.event, e.cause) for e in events] == [
        (e, "calibration") for e in ("fault", "recovered")
    ]
    run_command(capsys, "calibrate", "--source", "/dev/none", "--ptz", url, "--same-head")
    assert not connect(ready(url, "0002"))[1]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("onvif://alice:sesame@hall", "onvif://bob:other@HALL:80?verify=no"),
        ("visca:///dev/a", "visca:///dev/a?baud=38400"),
    ],
)
def test_the_login_and_the_transports_options_are_no_part_of_a_head(first, second):
    text = calibrate(ready(first).profile).read_text()
    assert "alice" not in text and "sesame" not in text
    assert connect(ready(second)) == ([], True)


def test_heads_describe_themselves_and_their_words_are_made_plain():
    with serve("onvif") as server:
        assert probe(parse_ptz(server.url)).profile.identity.description == "Foveate Simulator 0001"
    assert ready("visca:///dev/a").profile.identity.description == "vendor 0001 model 0402"
    described = ready("onvif://hall", "a\x1b\n b" + "c" * 9999).profile.identity.description
    assert described.startswith("Foveate Simulator a bc") and len(described) <= 200


def test_a_file_that_names_no_head_acts_and_is_bound_by_its_first_use(tmp_path):
    path = calibrate(head_for(parse_ptz("pelco-d:///dev/a")).profile)
    before, made_ns = path.read_text(), path.stat().st_mtime_ns
    with serve("pelco-d+tcp") as first, serve("pelco-d+tcp") as second, socket.socket() as no_video:
        no_video.bind(("127.0.0.1", 0))
        config = tmp_path / "foveate.toml"
        camera = f'[cameras.main]\nsource = "rtsp://127.0.0.1:{no_video.getsockname()[1]}/"\n'
        config.write_text(f'{camera}ptz = "{first.url}"')
        with Daemon("run", config) as daemon:
            assert daemon.wait(Pose).flipped == (True, True)
            wait_for(lambda: path.read_text() != before and path.stat().st_mtime_ns == made_ns, "the binding")
            config.write_text(f'{camera}ptz = "{second.url}"')
            ask(Reload())
            daemon.wait(Event, lambda event: event.event == "fault" and "--same-head" in event.reason)
            assert daemon.next(Pose).flipped == (False, False)
    assert load("main").profile.identity.address == first.url
