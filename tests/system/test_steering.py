"""`ptz`, `pause` and `resume`, with a daemon and without."""

# ruff: noqa: F811

import os
import signal
import time
from contextlib import closing

import numpy as np
import pytest

from foveate import paths
from foveate.bus.client import ask
from foveate.bus.messages import Event, Pose, Step
from foveate.bus.requests import Move
from foveate.bus.sockets import Subscriber
from foveate.config import load
from foveate.daemon import active_heads_file
from foveate.ptz.motion import Drive
from foveate.sim.head import VirtualHead
from foveate.sim.servers.serving import serve
from foveate.sim.servers.visca import ViscaCamera
from support.commands import command  # noqa: F401
from support.daemon import Daemon
from support.video import write_clip
from support.waiting import wait_for


def config_for(folder, *urls, more=""):
    tables = (f"[cameras.cam{n}]\nsource = 'wall.mp4'\nptz = '{url}'\n{more}\n" for n, url in enumerate(urls))
    (path := folder / "foveate.toml").write_text("".join(tables))
    return path


def turning_camera():
    camera = ViscaCamera(VirtualHead())
    camera.head.apply(Drive(1, 0), time.monotonic_ns())
    return camera


def test_the_operator_steers_and_a_hold_or_a_pause_survives_a_crash(runtime, tmp_path, command):
    write_clip(tmp_path / "wall.mp4", [np.full((90, 160, 3), 128, np.uint8)] * 10, fps=5)
    camera = ViscaCamera(VirtualHead())
    with serve("visca", camera) as server:
        config = config_for(
            tmp_path, server.url, more="control = {resume_after_s = 0, pan_limits = [-30, 30]}"
        )
        with Daemon("run", config, "--loop") as daemon:
            daemon.wait(Pose)
            assert command("ptz", "goto", "--pan", -12).returncode == 0
            daemon.next(Pose, lambda pose: abs(pose.pan + 12) < 0.2 and pose.mode == "manual")
            refused = command("ptz", "goto", "--pan", 50)
            assert refused.returncode == 1 and "outside the limits" in refused.stderr
            assert command("ptz", "move").returncode == 2

            for verb, mode in (("ptz stop", "manual"), ("pause", "paused")):
                assert command(*verb.split()).returncode == 0
                epoch = daemon.next(Pose).epoch
                os.kill(daemon.running("control/cam0")["pid"], signal.SIGKILL)
                assert daemon.next(Pose, lambda pose, epoch=epoch: pose.epoch != epoch).mode == mode
            wait_for(lambda: "is paused" in command("follow", "--auto").stdout, "word of the pause")
            assert command("resume").returncode == 0
            daemon.next(Pose, lambda pose: pose.mode == "idle")
            wait_for(lambda: "chooses its own target." in command("follow", "--auto").stdout, "its end")
            daemon.wait(Event, lambda event: event.event == "resumed")


def test_a_subscriber_gets_a_pose_for_each_step_of_a_steady_turn(runtime, tmp_path):
    write_clip(tmp_path / "wall.mp4", [np.full((90, 160, 3), 128, np.uint8)] * 10, fps=5)
    heard = []

    def each_step_has_a_pose():
        ask(Move(camera="cam0", pan=0.01, seconds=2))
        time.sleep(1)
        heard.extend(bus.messages())
        poses_ns = {each.t_ns for each in heard if isinstance(each, Pose) and each.pan_dps}
        steps_ns = [each.t_ns for each in heard if isinstance(each, Step)][-20:]
        return len(steps_ns) == 20 and poses_ns.issuperset(steps_ns)

    with serve("visca", ViscaCamera(VirtualHead())) as server:
        config = config_for(tmp_path, server.url)
        with Daemon("run", config, "--loop", topics=[b"step/"]) as daemon:
            daemon.wait(Step, lambda step: any(item["input"] == "reading" for item in step.inputs))
            with closing(Subscriber(daemon.folder, [b"pose/cam0/", b"step/"])) as bus:
                wait_for(each_step_has_a_pose, "a pose for each step", 30)


@pytest.mark.parametrize("how", ["config", "after a crash", "left by a crash"])
def test_stop_reaches_every_head_with_no_daemon(runtime, tmp_path, command, how):
    cameras = turning_camera(), turning_camera()
    with serve("visca", cameras[0]) as one, serve("visca+tcp", cameras[1]) as other:
        config = config_for(tmp_path, one.url, other.url)
        if how != "config":
            runtime.mkdir()
            active_heads_file.save(paths.runtime_dir(), load(config).heads().items())
        options = {"config": ["--config", config], "after a crash": ["--after-crash"], "left by a crash": []}
        run = command("ptz", "stop", *options[how])
        assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
        wait_for(lambda: not any(camera.head.moving(time.monotonic_ns()) for camera in cameras), timeout_s=5)


def test_with_no_head_to_stop_the_stop_hook_succeeds(runtime, tmp_path, command):
    assert command("ptz", "stop", "--after-crash").returncode == 0
    assert command("ptz", "stop", "--config", config_for(tmp_path, "none")).returncode == 0


def test_a_stop_that_reaches_nothing_says_so(runtime, tmp_path, command):
    run = command("ptz", "stop")
    assert run.returncode == 1 and "--config" in run.stderr
    run = command("ptz", "stop", "--ptz", f"visca://{tmp_path}/gone")
    assert run.returncode == 1 and "gone" in run.stderr
