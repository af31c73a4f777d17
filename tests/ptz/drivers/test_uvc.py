"""The UVC driver against a virtual camera, and its requests against the kernel's own header."""

import ctypes
import errno
import os
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest

from foveate.errors import FoveateError
from foveate.ptz import software_head
from foveate.ptz.address import parse_ptz
from foveate.ptz.drivers.uvc import controls
from foveate.ptz.emergency_stop import stop_heads
from foveate.ptz.link import Reading, Ready
from foveate.ptz.motion import Drive, StopAll, TurnTo, UsePreset, Zoom
from foveate.ptz.probe import probe
from foveate.ptz.software_head import presets_path
from foveate.sim.head import VirtualHead
from foveate.sim.servers.uvc import GIMBAL, UvcCamera
from foveate.video import v4l2
from support.heads import Bench, LiveBench
from support.needs import need
from support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("runtime")
WEBCAM = {"pan_absolute": (-36000, 36000, 3600), "tilt_absolute": (-36000, 36000, 3600)}
ONE_SPEED = {"pan_speed": (-1, 1, 1), "tilt_speed": (-1, 1, 1), "zoom_continuous": (-3, 3, 1)}


def bench_with(ranges):
    return Bench("uvc", UvcCamera(VirtualHead(), ranges))


def test_pan_and_tilt_are_written_together_in_whole_steps():
    bench = bench_with(WEBCAM).ready()
    assert not bench.profile.zoom_speeds and bench.profile.pan.step_deg == 1
    assert bench.settle(Drive(20, 0))[:2] == (10, 0) and not bench.outages()
    written = [call.arguments for call in bench.camera.handled if call.name == "set"]
    assert written == [{"pan_absolute": 3600 * step, "tilt_absolute": 0} for step in range(1, 11)]


def test_a_camera_with_one_speed_is_driven_by_it():
    bench = bench_with(ONE_SPEED).ready()
    assert len(bench.profile.pan.speeds_dps) == 1 and not bench.profile.reports_position
    bench.send(Drive(-7, 0), Zoom(9))
    bench.run(0.5)
    pose = bench.settle(StopAll())
    assert -30 < pose.pan_deg < -5 and 0.1 < pose.zoom_position < 0.5


def test_a_camera_that_cannot_turn_is_sent_to_the_digital_crop():
    bench = bench_with({"zoom_absolute": (100, 400, 1)})
    bench.run(1)
    assert "`digital`" in bench.outages()[0] and not bench.seen(Ready)


def test_a_move_by_the_remote_control_shows_in_the_readings():
    bench = Bench("uvc").ready()
    bench.head.apply(TurnTo(12, -3), bench.now_ns)
    bench.run(2)
    assert bench.next(Reading).pose[:2] == pytest.approx((12, -3)) and bench.pose()[:2] == (12, -3)


def test_a_position_far_out_of_range_does_not_fling_the_camera():
    bench = Bench("uvc", quirks=["wild-first-position"]).ready()
    bench.run(3)
    bench.send(Drive(10, 0))
    bench.run(1)
    assert bench.settle(StopAll())[:2] == pytest.approx((5, 0), abs=0.5)
    assert len(bench.warnings()) == 1 and "outside its range" in bench.warnings()[0]


def test_a_camera_that_can_only_creep_left_by_speed_is_steered_by_position():
    bench = Bench("uvc?goto=no", quirks=["slow-left"]).ready()
    bench.send(Drive(-40, 0))
    bench.run(1)
    assert bench.pose().pan_deg < -15 and "update Linux" in bench.warnings()[0]


def test_one_without_positions_is_stopped_and_the_cause_is_named():
    bench = Bench("uvc", quirks=["slow-left", "speeds-only"])
    bench.head.apply(Drive(3, 0), 0)
    bench.run(5)
    (outage,) = bench.outages()
    assert "update Linux" in outage and not bench.moving() and not bench.seen(Ready)


def test_presets_outlive_the_driver():
    bench = Bench("uvc").ready()
    bench.settle(TurnTo(15, 5))
    bench.settle(UsePreset(2, store=True), TurnTo(0, 0))
    wait_for(presets_path("main", "uvc").exists)
    assert Bench("uvc").ready().settle(UsePreset(2))[:2] == pytest.approx((15, 5))


def test_closing_the_link_waits_for_a_preset_that_is_being_written(monkeypatch):
    writing, write = threading.Event(), software_head.replace_file

    def slow_write(path, content):
        writing.set()
        time.sleep(0.1)
        write(path, content)

    monkeypatch.setattr(software_head, "replace_file", slow_write)
    bench = Bench("uvc").ready()
    bench.settle(UsePreset(2, store=True))
    assert writing.wait(20)
    bench.link.close()
    assert presets_path("main", "uvc").exists()


def test_a_damaged_file_of_presets_is_named_and_left_alone():
    path = presets_path("main", "uvc")
    path.parent.mkdir(parents=True)
    path.write_text('{"version": 2}')
    bench = Bench("uvc").ready()
    bench.settle(UsePreset(1, store=True))
    assert str(path) in bench.warnings()[0] and path.read_text() == '{"version": 2}'


def test_the_requests_are_laid_out_as_the_kernel_header_says(tmp_path):
    need(
        shutil.which("cc") and Path("/usr/include/linux/videodev2.h").exists(), "needs cc and linux-libc-dev"
    )
    ours = {f"V4L2_CID_{name.upper()}": number for name, number in controls.IDS.items()} | {
        "sizeof(struct v4l2_ext_control)": ctypes.sizeof(v4l2.V4l2ExtControl),
    }
    ours |= {f"VIDIOC_{name}": number for name, number in vars(v4l2).items() if name.isupper()}
    unions = {"v4l2_frmsizeenum": ("width", "height"), "v4l2_frmivalenum": ("numerator", "denominator")}
    for name, structure in vars(v4l2).items():
        if name.startswith("V4l2"):
            kernel_name = re.sub("(?<!^)([A-Z])", r"_\1", name).lower()
            for field in {field for field, _ in structure._fields_} - {"reserved", "padding"}:
                member = f"discrete.{field}" if field in unions.get(kernel_name, ()) else field
                ours[f"offsetof(struct {kernel_name}, {member})"] = getattr(structure, field).offset
    lines = ["#include <stddef.h>", "#include <linux/videodev2.h>"]
    lines += [f'_Static_assert({name} == {value}u, "{name}");' for name, value in ours.items()]
    (tmp_path / "check.c").write_text("\n".join(lines))
    subprocess.run(["cc", "-fsyntax-only", tmp_path / "check.c"], check=True)


@pytest.fixture
def device(monkeypatch):
    """A pseudo-terminal's name, whose ioctls go to a virtual camera."""
    camera, names = UvcCamera(VirtualHead()), {number: name for name, number in controls.IDS.items()}

    def ioctl(fd, request, argument):
        if not camera.plugged:
            raise OSError(errno.ENODEV, "No such device")
        if request == v4l2.QUERYCTRL:
            if names[argument.id] not in GIMBAL:
                raise OSError(errno.EINVAL, "Invalid argument")
            argument.minimum, argument.maximum, argument.step = GIMBAL[names[argument.id]]
            return
        entries = {
            names[entry.id]: entry for entry in map(argument.controls.__getitem__, range(argument.count))
        }
        values = {name: entry.value for name, entry in entries.items()}
        found = camera.perform("get" if request == v4l2.G_EXT_CTRLS else "set", values, time.monotonic_ns())
        for name, value in (found or {}).items():
            entries[name].value = value

    ends = os.openpty()
    camera.plugged, camera.url = True, f"uvc://{os.ttyname(ends[1])}"
    camera.attach = lambda: monkeypatch.setattr(controls.fcntl, "ioctl", ioctl)
    yield camera
    for end in ends:
        os.close(end)


def test_the_port_steers_reads_and_reopens(device):
    device.attach()
    with LiveBench(device.url, device.head) as bench:
        bench.ready().send(TurnTo(-3, 2))
        bench.until(lambda: bench.pose()[:2] == pytest.approx((-3, 2)))
        device.plugged = False
        bench.until(lambda: any("has gone" in outage for outage in bench.outages()))
        device.plugged = True
        assert bench.ready().next(Reading).pose[:2] == pytest.approx((-3, 2))


def test_an_emergency_stop_zeroes_the_speeds_that_a_dead_owner_left(device):
    device.attach()
    device.perform("set", {"pan_speed": 1}, time.monotonic_ns())
    assert stop_heads({"main": parse_ptz(device.url)}, deadline_s=60)
    assert device.head.pose(2**62).pan_deg < 100


def test_a_device_that_is_no_camera_is_named(device):
    with pytest.raises(FoveateError, match="no camera controls"):
        probe(parse_ptz(device.url))


def test_the_camera_is_described_by_its_usb_device(device, monkeypatch, tmp_path):
    number = Path(parse_ptz(device.url).device).stat().st_rdev
    (interface := tmp_path / "1-2/1-2:1.0").mkdir(parents=True)
    (node := tmp_path / f"{os.major(number)}:{os.minor(number)}").mkdir()
    (node / "device").symlink_to(interface)
    for name, text in (("idVendor", "046d"), ("idProduct", "0837"), ("serial", "A1")):
        (interface.parent / name).write_text(f"{text}\n")
    monkeypatch.setattr(controls, "SYSFS_DEVICES", tmp_path)
    device.attach()
    assert probe(parse_ptz(device.url)).profile.identity.description == "046d 0837 A1"
