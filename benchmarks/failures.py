"""The daemon on a virtual camera whose parts fail: what a blocked port costs, and how soon all is well."""

import os
import signal
import time

import numpy as np

from foveate.bus import requests
from foveate.bus.client import ask, subscribe
from foveate.bus.messages import Command, Event, Tracks
from foveate.sim.live import Setup, VirtualCamera
from support.daemon import Daemon, fresh_places
from support.turning import set_turning, wait_for_stop
from support.waiting import wait_for

WATCH_S = 6
PORTS = {
    "healthy": {},
    "answers after 2 s": {"reply_delay_s": 2.0},
    "never reads": {"port": "deaf"},
    "gone": {"port": "unplugged"},
}
SIGNALS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}


def blocked_ports(daemon, camera):
    print(f"{'Serial port':24}{'tracks/s':>9}{'median ms':>11}{'99% ms':>8}")
    for name, fault in PORTS.items():
        camera.stage(**fault)
        latencies_ms, end = [], time.monotonic() + WATCH_S
        for tracks in subscribe("track", timeout_s=5):
            latencies_ms.append((time.monotonic_ns() - tracks.ready_ns) / 1e6)
            if time.monotonic() > end:
                break
        median, worst = np.percentile(latencies_ms, (50, 99))
        print(f"{name:24}{len(latencies_ms) / WATCH_S:9.1f}{median:11.2f}{worst:8.2f}")
        camera.stage(reply_delay_s=0.0, port="plugged")
        daemon.running("control/main")


def follow_into_a_pan(daemon, camera):
    """Returns while the controller itself is turning the head, with tracks to go by."""
    ask(requests.Resume())
    daemon.next(Tracks, lambda message: message.target is not None)

    def turning_steadily():
        commands = daemon.seen(Command, since=max(0, len(daemon.messages) - 300))
        return commands and commands[-1].mode == "pursuit" and camera.status().moving

    wait_for(turning_steadily, "a pursuit", 120)


def worker_failures(daemon, camera):
    print(f"\n{'Worker':24}{'Stop after ms':>14}{'running after s':>17}{'longest gap in tracks s':>25}")
    for name in daemon.workers():
        for how, number in SIGNALS.items():
            pid, steers = daemon.running(name)["pid"], "/" in name
            if steers:
                follow_into_a_pan(daemon, camera)
            before, since_ns = len(daemon.messages) - 30, time.monotonic_ns()
            os.kill(pid, number)
            stop = f"{(wait_for_stop(camera, since_ns) - since_ns) / 1e6:.0f}" if steers else "-"
            daemon.wait(
                Event, lambda event, name=name: (event.event, event.worker) == ("restart", name), before
            )
            daemon.running(name)
            back_s = (time.monotonic_ns() - since_ns) / 1e9
            daemon.next(Tracks)
            gap_s = np.diff([tracks.ready_ns for tracks in daemon.seen(Tracks, since=before)]).max() / 1e9
            print(f"{f'{name} {how}':24}{stop:>14}{back_s:17.2f}{gap_s:25.2f}")


def stalled_video(daemon, camera):
    follow_into_a_pan(daemon, camera)
    since_ns = camera.stage(video_stalled=True).t_ns
    print(f"{'frames stop arriving':24}{(wait_for_stop(camera, since_ns) - since_ns) / 1e6:14.0f}")
    camera.stage(video_stalled=False)


def killed_supervisor(daemon, camera):
    since_ns = set_turning(camera)
    daemon.process.kill()
    print(f"{'supervisor killed':24}{(wait_for_stop(camera, since_ns) - since_ns) / 1e6:14.0f}")


if __name__ == "__main__":
    with (
        fresh_places(),
        VirtualCamera(Setup(scenario="walk")) as camera,
        Daemon("run", "--source", camera.source, "--ptz", camera.ptz, "--console-port", 0) as daemon,
    ):
        daemon.wait(Tracks, lambda message: message.frame > 60)
        for part in (blocked_ports, worker_failures, stalled_video, killed_supervisor):
            part(daemon, camera)
