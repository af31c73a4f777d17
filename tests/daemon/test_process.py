import os
import signal
from contextlib import closing
from unittest import mock

import psutil

from foveate.bus.broker import Broker
from foveate.config import Camera, Config, single_camera
from foveate.config.model import MAX_CAMERAS, MAX_ZONES
from foveate.daemon.process import WorkerProcess
from foveate.daemon.process_table import specs
from foveate.geometry.zones import Zone
from foveate.workers import supervisor_link as link
from support.waiting import wait_for


def test_the_largest_config_reaches_a_worker(runtime):
    zones = tuple(Zone(name=f"{n:080}", kind="exclude", pan=(n, n + 1)) for n in range(MAX_ZONES))
    cameras = {
        f"cam{n}": Camera(source=f"/clip{n}.mp4", ptz=f"visca:///absent{n}", zones=zones)
        for n in range(MAX_CAMERAS)
    }
    with closing(Broker(runtime)):
        process = WorkerProcess(specs(Config(cameras=cameras))["recorder"], {"": {}})

        def running():
            assert process.channel.open, "the worker has exited"
            process.channel.send(link.Start())
            return link.Heartbeat("running") in process.channel.receive()

        try:
            wait_for(running, "the recorder")
        finally:
            process.end(0)
            wait_for(lambda: process.ended, "its end")
            process.channel.close()


def test_a_worker_that_outlives_its_kill_leaves_no_zombie(runtime):
    with closing(Broker(runtime)):
        process = WorkerProcess(specs(single_camera("/dev/video0", "none"))["recorder"], {"": {}})
        with closing(process.channel):
            pid = wait_for(lambda: process.pid, "its start")
            with mock.patch("os.kill"):  # As for a process that is stuck in a driver.
                process.end(0)
                wait_for(lambda: process.ended, "the supervisor to go on without it")
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda: not psutil.pid_exists(pid), "it to be reaped", 20)
    assert process.exit_reason.startswith("was killed")
