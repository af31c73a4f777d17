"""Start-up time, processor time and memory for 1, 10 and 20 cameras, each with a person in view.

Both detectors run. The video is small and slow, so that two cores have room for all; `--height 1080 --fps 30`
shows how many large ones a box holds. Costs are linear if each further camera takes as much at 20
as at 10, and tracks and searches keep their rates.
"""

import argparse
import os
import time
from itertools import pairwise
from typing import NamedTuple

from foveate.bus.messages import Detections, Tracks
from support.daemon import Daemon, fresh_places
from support.full_hd import clip
from support.usage import cpu_s, cpu_shares, memory_mb, tree

WATCH_S = 8


class Cost(NamedTuple):
    start_s: float
    """Until every camera has sent tracks."""
    start_cpu_s: float
    cores: float
    memory_mb: float

    def __str__(self):
        return f"{self.start_s:9.2f}{self.start_cpu_s:13.2f}{self.cores:7.3f}{self.memory_mb:6.0f}"


def await_frame(daemon, names, number):
    for name in names:
        daemon.wait(Tracks, lambda message, name=name: message.sender == name and message.frame >= number)


def measure(cameras, path, fps):
    with fresh_places() as runtime:
        names, config = [f"cam{n}" for n in range(cameras)], runtime.with_name("foveate.toml")
        table = f"source = '{path}'\nptz = 'none'\nvideo.timestamps = false\nvideo.fps = {fps}\n"
        config.write_text("".join(f"[cameras.{name}]\n{table}" for name in names))
        began = time.monotonic()
        with Daemon(
            "run", config, "--loop", "--console-port", 0, topics=[b"track/", b"detections/"]
        ) as daemon:
            await_frame(daemon, names, 0)
            start = time.monotonic() - began, sum(map(cpu_s, tree(daemon.process.pid)))
            await_frame(daemon, names, 3 * fps)
            processes, before = tree(daemon.process.pid), len(daemon.messages)
            cores, tracks = sum(cpu_shares(processes, WATCH_S)), daemon.seen(Tracks, since=before)
            searches_hz = len(daemon.seen(Detections, since=before)) / cameras / WATCH_S
            cost = Cost(*start, cores, memory_mb(processes))
            restarts = sum(row["restarts"] for row in daemon.workers().values())
    by_camera = [[message.frame for message in tracks if message.sender == name] for name in names]
    skipped = 1 - len(tracks) / sum(frames[-1] - frames[0] + 1 for frames in by_camera)
    followed = sum(message.target is not None for message in tracks) / len(tracks)
    rate_hz = len(tracks) / cameras / WATCH_S
    print(f"{cameras:13}{cost}{rate_hz:10.1f}{searches_hz:12.1f}{skipped:9.1%}{followed:10.0%}{restarts:10}")
    return cost


def main(counts, height, fps):
    path = clip("walk", 2, height)
    print(f"{height}p{fps} on {len(os.sched_getaffinity(0))} cores")
    print(
        "      cameras  start s  start cpu s  cores    MB  tracks/s  searches/s  skipped  followed  restarts"
    )
    costs = [(count, measure(count, path, fps)) for count in counts]
    print("Each further camera")
    for (few, less), (many, more) in pairwise(costs):
        each = Cost(*((b - a) / (many - few) for a, b in zip(less, more, strict=True)))
        print(f"{f'{few} to {many}':>13}{each}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[1, 10, 20])
    parser.add_argument("--height", type=int, default=360)
    parser.add_argument("--fps", type=int, default=10)
    main(**vars(parser.parse_args()))
