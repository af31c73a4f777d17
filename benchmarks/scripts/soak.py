"""The daemon on a virtual camera, with a seeded random fault every ten seconds. Run it with `make soak`.

It exits with 1 unless every fault was recovered, no torn frame was accepted, the head stopped whenever it
had to, and memory and descriptors stayed flat.
"""

import argparse
import os
import random
import signal
import statistics
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import zmq

from foveate.bus import requests
from foveate.bus.client import ask, subscribe
from foveate.bus.messages import Detections, FrameNotice, Pose, Tracks
from foveate.bus.ring import SHM, RingReader
from foveate.bus.sockets import BUS, CONTROL, address, open_socket
from foveate.control.estimation.scene_estimator import STALE_S
from foveate.sim.live import VirtualCamera
from foveate.video.frame import TornFrameError
from support.daemon import Daemon, fresh_places
from support.turning import wait_for_pursuit
from support.usage import pss_mb, tree
from support.waiting import wait_for

PERIOD_S, FAULT_S = 10, 3
STILL_WITHIN_S = 1.0  # A Stop is due in 0.7 s, and the head then takes a moment to brake.
MEMORY_SLACK = 0.05


class SlowReader(threading.Thread):
    """Reads each frame at once and again after a pause. Whatever the ring lets pass must be equal."""

    def __init__(self):
        super().__init__(daemon=True)
        self.counts = Counter()

    def run(self):
        reader, chance = RingReader(), random.Random(0)
        while True:
            try:
                frame = reader.frame(next(subscribe("frame")))
                first = frame.planes[0].copy()
                time.sleep(chance.uniform(0, 0.4))
                second = frame.planes[0].copy()
                frame.verify()
                self.counts["whole" if np.array_equal(first, second) else "torn"] += 1
            except TornFrameError:
                self.counts["refused"] += 1


class Soak:
    def __init__(self, daemon, camera):
        self.daemon, self.camera = daemon, camera
        self.stops = Counter()
        self.faults = {
            "video stalled": partial(self.staged, video_stalled=True),
            "people hidden": partial(self.staged, people_hidden=True),
            "port unplugged": partial(self.staged, port="unplugged"),
            "port deaf": partial(self.staged, port="deaf"),
            "head slow": partial(self.staged, reply_delay_s=2.0),
            "ring deleted": self.delete_ring,
            "garbage on the sockets": self.send_garbage,
            "supervisor held up": self.hold_supervisor,
        }
        for name in daemon.workers():
            self.faults[f"{name} killed"] = partial(self.signal, name, signal.SIGKILL)
            self.faults[f"{name} frozen"] = partial(self.signal, name, signal.SIGSTOP)

    def signal(self, name, number):
        pid = self.daemon.running(name)["pid"]
        with self.head_must_stop("/" in name, name.startswith("control")):
            os.kill(pid, number)
        wait_for(lambda: self.daemon.workers()[name]["pid"] != pid, f"the end of {name}", PERIOD_S)

    def staged(self, **fault):
        with self.head_must_stop("video_stalled" in fault):
            self.camera.stage(**fault)
        time.sleep(FAULT_S)
        since_ns = self.camera.stage(
            video_stalled=False, people_hidden=False, port="plugged", reply_delay_s=0.0
        ).t_ns
        if "port" in fault:  # No Stop can pass a dead line, so one is due as soon as it is back.
            wait_for(lambda: max(self.camera.status().stops_ns) > since_ns, "a Stop", PERIOD_S)

    def delete_ring(self):
        notice = self.daemon.next(FrameNotice)
        (SHM / notice.ring).unlink()
        self.daemon.next(FrameNotice, lambda later: later.ring != notice.ring, PERIOD_S)

    def send_garbage(self):
        for name, kind in ((CONTROL, zmq.DEALER), (BUS, zmq.XSUB)):
            with open_socket(kind) as line:
                line.connect(address(self.daemon.folder, name))
                for size in (0, 10, 1000, 5_000_000):
                    with suppress(zmq.Again):
                        line.send_multipart([b"", random.randbytes(size)], zmq.NOBLOCK)
                    time.sleep(0.1)

    def hold_supervisor(self):
        self.daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(FAULT_S)
        self.daemon.process.send_signal(signal.SIGCONT)

    @contextmanager
    def head_must_stop(self, must, control=False):
        if must:
            wait_for_pursuit(self.camera)
        since_ns, before = time.monotonic_ns(), max(len(self.daemon.messages) - 30, 0)
        yield
        if must:
            time.sleep(STILL_WITHIN_S)
            stopped = any(
                0 < t_ns - since_ns < STILL_WITHIN_S * 1e9 for t_ns in self.camera.status().stops_ns
            )
            # Capture can be back so soon that tracks never go stale, and the head is steered throughout.
            times_ns = [m.ready_ns for m in self.daemon.seen(Tracks, since=before)] + [time.monotonic_ns()]
            steered = not control and len(times_ns) > 1 and np.diff(times_ns).max() < STALE_S * 1e9
            self.stops["stopped" if stopped else "steered throughout" if steered else "left running"] += 1

    def recover(self):
        wait_for(lambda: "workers running" in self.daemon.status()["summary"], "the workers", PERIOD_S)
        for schema in (Tracks, Pose):
            self.daemon.next(schema, timeout_s=PERIOD_S)
        self.daemon.next(Tracks, lambda message: message.target is not None, 3 * PERIOD_S)

    def usage(self):
        processes = tree(self.daemon.process.pid)
        memory, descriptors = pss_mb(processes), [process.num_fds() for process in processes]
        return {
            "MB, all": sum(memory),
            "MB, supervisor": memory[0],
            "descriptors, all": sum(descriptors),
            "descriptors, supervisor": descriptors[0],
        }


def main(minutes, seed):
    chance, recoveries_s, failures, samples = random.Random(seed), defaultdict(list), [], []
    with (
        fresh_places(),
        VirtualCamera() as camera,
        Daemon("run", "--source", camera.source, "--ptz", camera.ptz, "--console-port", 0) as daemon,
    ):
        daemon.wait(Detections)
        soak, reader, start = Soak(daemon, camera), SlowReader(), time.monotonic()
        reader.start()
        for turn in range(1, round(minutes * 60 / PERIOD_S) + 1):
            time.sleep(max(0, start + turn * PERIOD_S - time.monotonic()))
            daemon.messages.clear()
            samples.append(soak.usage())
            name = chance.choice(sorted(soak.faults))
            try:
                ask(requests.Resume())
                soak.faults[name]()
                ended = time.monotonic()
                soak.recover()
                recoveries_s[name].append(time.monotonic() - ended)
            except AssertionError as failure:
                failures.append(f"fault {turn}, {name}: {failure}")
                print(failures[-1], daemon.output[-1500:], sep="\n", flush=True)
        if daemon.interrupt() or daemon.leftovers():
            failures.append("the daemon did not end cleanly")
    recovered = sum(map(len, recoveries_s.values()))
    print(f"{recovered} of {turn} faults recovered in {time.monotonic() - start:.0f} s")
    for name, times_s in sorted(recoveries_s.items()):
        print(f"  {name:24}{len(times_s):3} times, following again within {max(times_s):.1f} s of its end")
    print(f"Head: {dict(soak.stops)}\nFrames of a slow reader: {dict(reader.counts)}")
    quarter = max(1, len(samples) // 4)
    for what in samples[0]:
        first, last = (
            statistics.median(s[what] for s in part) for part in (samples[:quarter], samples[-quarter:])
        )
        print(f"{what}: {first:.1f} in the first quarter, {last:.1f} in the last")
        if last > first * (1 + MEMORY_SLACK * what.startswith("MB")):
            failures.append(f"{what} grew")
    return bool(failures or reader.counts["torn"] or soak.stops["left running"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    sys.exit(main(**vars(parser.parse_args())))
