import glob
import json
import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest

from foveate.bus import requests
from foveate.bus.client import ask
from foveate.bus.messages import Event, FrameNotice, Tracks
from foveate.daemon.shared_memory import SHM
from foveate.errors import UsageError
from support.daemon import FOVEATE, Daemon, foveate
from support.needs import need
from support.video import card, write_clip
from support.waiting import wait_for


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip.mp4", 30)


def test_a_file_is_tracked_to_its_end_within_20_px_of_the_ground_truth(runtime, footage, yunet):
    truth = np.loadtxt(footage / "faces/David/groundtruth.txt", delimiter=",")
    with Daemon("run", "--source", footage / "faces/David/video.mp4") as daemon:
        assert daemon.process.wait(170) == 0
    centres = truth[:, :2] + truth[:, 2:] / 2
    near = daemon.seen(
        Tracks, lambda m: any(np.hypot(*(centres[m.frame] - track.box.centre)) <= 20 for track in m.tracks)
    )
    assert len(near) >= 0.9 * len(truth)


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        ("--source absent.mp4", 2, "absent.mp4 does not exist"),
        ("--source empty.mp4", 1, "empty.mp4 is empty"),
        ("--source cut.mp4", 1, "cut off"),
        ("--source words.mp4", 1, "words.mp4"),
        ("--source clip.mp4 --ptz visca:///dev/ttyAbsent", 1, "/dev/ttyAbsent"),
        ("--source clip.mp4 --ptz vsca://x", 2, "no known protocol"),
        ("bad.toml", 2, "`cameras.main.sorce`. Did you mean `source`?"),
        ("absent.toml", 2, "absent.toml"),
        ("bad.toml --source clip.mp4", 2, "either a config file, or --source"),
    ],
)
def test_bad_input_gets_one_message_and_its_exit_status(runtime, clip, arguments, status, says):
    folder = clip.parent
    (folder / "empty.mp4").touch()
    (folder / "cut.mp4").write_bytes(clip.read_bytes()[:5000])
    (folder / "words.mp4").write_text("not a video\n" * 100)
    (folder / "bad.toml").write_text("[cameras.main]\nsorce = 'clip.mp4'")
    done = foveate("run", *arguments.split(), cwd=folder)
    (message,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (status, "") and says in message


def test_several_cameras_fail_reload_and_are_adjusted_one_by_one(runtime, clip):
    config = clip.with_name("foveate.toml")
    cameras = "[cameras]\nhall.source = 'clip.mp4'\ndoor.source = '/dev/videoAbsent'\n"
    config.write_text(cameras)
    with Daemon("run", config, "--loop") as daemon:
        first = daemon.wait(Tracks)
        daemon.wait(Event, lambda event: event.event == "started")
        assert first.sender == "hall"
        wait_for(lambda: "videoAbsent" in (daemon.workers()["capture/door"]["fault"] or ""), "the fault")

        second = foveate("run", config)
        assert (
            second.returncode == 1 and second.stderr.count("\n") == 1 and "already running" in second.stderr
        )

        (SHM / daemon.next(FrameNotice).ring).unlink()
        daemon.next(FrameNotice, lambda notice: notice.generation > 1)

        config.write_text(cameras + "door.trackng.kalman = true")
        refused = foveate("reload")
        assert refused.returncode == 2 and "trackng" in refused.stderr

        hall = {name: row["pid"] for name, row in daemon.workers().items() if "hall" in name}
        config.write_text(cameras.replace("/dev/videoAbsent", "clip.mp4"))
        daemon.process.send_signal(signal.SIGHUP)
        daemon.next(Tracks, lambda message: message.sender == "door", timeout_s=150)

        with pytest.raises(UsageError, match="Name one of hall, door"):
            ask(requests.Follow())
        ask(requests.Adjust(settings={"cameras.hall.tracking.max_faces": 3}))
        status = json.loads(foveate("status", "--json").stdout)
        assert status["overrides"] == {"cameras.hall.tracking.max_faces": 3}
        assert hall.items() <= {row["name"]: row["pid"] for row in status["workers"]}.items()
        assert "Overridden: cameras.hall.tracking.max_faces = 3" in foveate("status").stdout
        assert daemon.next(Tracks, lambda message: message.sender == "hall").epoch == first.epoch


def test_too_little_shared_memory_fails_that_camera_alone(runtime, clip):
    private = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m none /dev/shm && exec "$@"', "-"]
    need(
        subprocess.run([*private, "true"], check=False).returncode == 0,
        "needs root, to mount a small /dev/shm",
    )
    write_clip(clip.with_name("large.mp4"), [card(0, 1280, 720)])
    config = clip.with_name("foveate.toml")
    config.write_text("[cameras]\nsmall.source = 'clip.mp4'\nlarge.source = 'large.mp4'")
    with Daemon("run", config, "--loop", command=[*private, *FOVEATE]) as daemon:
        fault = daemon.wait(Event, lambda event: event.event == "fault")
        assert fault.sender == "large" and re.search(r"needs [\d,]+ bytes, and [\d,]+ are free", fault.reason)
        daemon.next(Tracks, lambda message: message.sender == "small")


def test_a_jump_of_the_wall_clock_times_nothing_out(runtime, clip):
    (library,) = need(glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1"), "needs libfaketime")  # noqa: PTH207
    offset = clip.with_name("offset")
    offset.write_text("+0\n")
    faking = {
        "LD_PRELOAD": library,
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
    }
    with Daemon("run", "--source", clip, "--loop", "--seconds", 3000, env=os.environ | faking) as daemon:
        daemon.wait(Event, lambda event: event.event == "started")
        before = len(daemon.messages)
        for hours in (5, -5):
            offset.write_text(f"{hours:+}h\n")
            jumped = daemon.next(
                Tracks, lambda m, h=hours: round((m.wall_ns / 1e9 - time.time()) / 3600) == h
            )
            daemon.next(Tracks, lambda m, jumped=jumped: m.seq > jumped.seq + 40)
        assert not daemon.seen(Event, lambda event: event.event in ("restart", "stall", "fault"), before)
