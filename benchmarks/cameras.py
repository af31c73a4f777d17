"""More and more 720p30 cameras, each with a face in view: frames skipped, processor time and memory."""

import os

from foveate.bus.messages import Tracks
from support.daemon import Daemon, fresh_places
from support.full_hd import FPS, clip
from support.usage import cpu_shares, pss_mb, tree

WATCH_S = 10


def measure(cameras, path):
    with fresh_places() as runtime:
        names, config = [f"cam{n}" for n in range(cameras)], runtime.with_name("foveate.toml")
        config.write_text("".join(f"[cameras.{name}]\nsource = '{path}'\n" for name in names))
        with Daemon("run", config, "--loop", "--console-port", 0) as daemon:
            for name in names:
                daemon.wait(
                    Tracks, lambda message, name=name: message.sender == name and message.frame > 3 * FPS
                )
            processes, before = tree(daemon.process.pid), len(daemon.messages)
            cpu, memory_mb = sum(cpu_shares(processes, WATCH_S)), sum(pss_mb(processes))
            tracks = daemon.seen(Tracks, since=before)
    by_camera = [[message.frame for message in tracks if message.sender == name] for name in names]
    skipped = 1 - len(tracks) / sum(frames[-1] - frames[0] + 1 for frames in by_camera)
    print(f"{cameras:7}{len(tracks) / cameras / WATCH_S:14.1f}{skipped:9.1%}{cpu:7.2f}{memory_mb:8.0f}")


if __name__ == "__main__":
    print(f"On {len(os.sched_getaffinity(0))} cores\ncameras tracks/s each  skipped  cores  PSS MB")
    for cameras in (1, 2, 4, 8, 12):
        measure(cameras, clip("walk", 2, height=720))
