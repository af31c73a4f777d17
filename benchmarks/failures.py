"""The daemon on a virtual camera whose parts fail: what a blocked port costs, and how soon all is well."""

import os
import signal
import time
from collections import defaultdict
from itertools import product

import numpy as np

from foveate.bus import requests
from foveate.bus.client import ask, subscribe
from foveate.bus.messages import Event, Tracks
from foveate.control.estimation.scene_estimator import STALE_S
from foveate.daemon.watchdog import SETTLED_S
from foveate.sim.live import Setup, VirtualCamera
from support.daemon import Daemon, fresh_places
from support.room import with_slow_fsync
from support.turning import set_turning, wait_for_pursuit, wait_for_stop

WATCH_S, ROUNDS = 6, 3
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


def turn(camera, name):
    """Returns in mid-pan: by hand where control is to fail, and otherwise in pursuit of the tracks."""
    if name.startswith("control"):
        set_turning(camera)
    else:
        ask(requests.Resume())
        wait_for_pursuit(camera)


def stop_ms(camera, since_ns):
    return (wait_for_stop(camera, since_ns) - since_ns) / 1e6


def fail(daemon, camera, name, number):
    pid, steers = daemon.running(name)["pid"], "/" in name
    if steers:
        turn(camera, name)
    before, since_ns = len(daemon.messages) - 30, time.monotonic_ns()
    os.kill(pid, number)
    daemon.wait(Event, lambda event: (event.event, event.worker) == ("restart", name), before)
    daemon.running(name)
    back_s = (time.monotonic_ns() - since_ns) / 1e9
    daemon.next(Tracks)
    gap_s = np.diff([m.ready_ns for m in daemon.seen(Tracks, since=before)]).max() / 1e9
    # No Stop is due where a worker is back before the tracks go stale.
    due = name.startswith("control") or (steers and gap_s > STALE_S)
    return stop_ms(camera, since_ns) if due else np.nan, back_s, gap_s


def worker_failures(daemon, camera):
    results = defaultdict(list)
    for _, (how, number) in product(range(ROUNDS), SIGNALS.items()):
        for name in daemon.workers():
            results[f"{name} {how}"].append(fail(daemon, camera, name, number))
        time.sleep(SETTLED_S)  # Or the next failures would count as a crash loop, and be backed off.
    print(f"\n{f'Worst of {ROUNDS}':24}{'Stop after ms':>14}{'running after s':>17}{'gap in tracks s':>17}")
    for case, rounds in sorted(results.items()):
        stopped_ms, back_s, gap_s = np.fmax.reduce(rounds)
        print(f"{case:24}{stopped_ms:14.0f}{back_s:17.2f}{gap_s:17.2f}".replace("nan", "  -"))


def stalled_video(_daemon, camera):
    times_ms = []
    for _ in range(ROUNDS):
        turn(camera, "capture")
        times_ms.append(stop_ms(camera, camera.stage(video_stalled=True).t_ns))
        camera.stage(video_stalled=False)
    print(f"{'frames stop arriving':24}{max(times_ms):14.0f}")


def killed_supervisor(daemon, camera):
    since_ns = set_turning(camera)
    daemon.process.kill()
    print(f"{'supervisor killed, once':24}{stop_ms(camera, since_ns):14.0f}")


def slow_disk(daemon, camera):
    """Each case follows a pause and a resume, which are stored."""
    results = defaultdict(list)
    for _ in range(ROUNDS):
        for how, number in {"asked": None, **SIGNALS}.items():
            pid = daemon.running("control/main")["pid"]
            ask(requests.Pause())
            ask(requests.Resume())
            since_ns = set_turning(camera)
            if number:
                os.kill(pid, number)
            else:
                ask(requests.Stop())
            results[f"control {how}"].append(stop_ms(camera, since_ns))
            if number:
                daemon.wait(Event, lambda e, since_ns=since_ns: e.event == "restart" and e.t_ns > since_ns)
        time.sleep(SETTLED_S)
    print(f"\n{'An fsync takes 3 s':24}{'Stop after ms':>14}")
    for case, times_ms in results.items():
        print(f"{case:24}{max(times_ms):14.0f}")


def run(scenario, *parts, environment=os.environ.copy):
    with (
        fresh_places(),
        VirtualCamera(Setup(scenario=scenario)) as camera,
        Daemon(
            "run", "--source", camera.source, "--ptz", camera.ptz, "--console-port", 0, env=environment()
        ) as daemon,
    ):
        daemon.wait(Tracks, lambda message: message.frame > 60)
        for part in parts:
            part(daemon, camera)


if __name__ == "__main__":
    run("still", blocked_ports)  # The same picture throughout, whether or not the head can move.
    run("demo", worker_failures, stalled_video, killed_supervisor)
    run("demo", slow_disk, environment=with_slow_fsync)
