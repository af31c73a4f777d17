"""`foveate track` on 1080p files with one person, start-up included, beside decoding them on all cores.

Each scene runs at two lengths, one ten times the other.
"""

import os
import subprocess
import sys
import time

from support.full_hd import FPS, FRAMES, clip

REPEATS = 2, 20
SCENES = {"walk": "a walker before a fixed camera", "handheld": "a face before a moving camera"}
DECODE = """
import av, sys
with av.open(sys.argv[1]) as file:
    file.streams.video[0].thread_type = "AUTO"
    for _ in file.decode(video=0): pass
"""


def timed(*command):
    """Its time, its processor time, and its peak memory in MB."""
    start_s = time.monotonic()
    process = subprocess.Popen([sys.executable, *map(str, command)], stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, command
    return time.monotonic() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def track(path):
    return timed("-m", "foveate", "track", path, "--out", "/dev/null")


def main(lengths):
    track(clip("walk"))  # Whatever is compiled once is compiled now.
    print("Goal: 1.5 × decoding")
    for name, shows in SCENES.items():
        for repeats in lengths:
            floor_s, floor_cpu_s, _ = timed("-c", DECODE, path := clip(name, repeats))
            took_s, cpu_s, peak_mb = track(path)
            print(
                f"{repeats * FRAMES // FPS} s of {shows}: decoding {floor_s:.1f} s, CPU {floor_cpu_s:.1f} s\n"
                f"  {took_s:.1f} s = {took_s / floor_s:.2f}×, CPU {cpu_s:.1f} s = {cpu_s / floor_cpu_s:.2f}×,"
                f" {peak_mb:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main(REPEATS)
