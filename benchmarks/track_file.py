"""`foveate track` on long 1080p files, start-up included, beside decoding them on all cores."""

import resource
import subprocess
import sys
import time

from support.full_hd import FPS, FRAMES, clip

REPEATS = 20
SCENES = {"walk": "a walker before a fixed camera", "handheld": "a face before a moving camera"}
DECODE = """
import av, sys
with av.open(sys.argv[1]) as file:
    file.streams.video[0].thread_type = "AUTO"
    for _ in file.decode(video=0): pass
"""


def cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(*command):
    start_s, start_cpu_s = time.monotonic(), cpu_s()
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return time.monotonic() - start_s, cpu_s() - start_cpu_s


def track(path, detector):
    return timed("-m", "foveate", "track", path, "--detector", detector, "--out", "/dev/null")


def main(repeats):
    track(clip("walk"), "yunet")  # Whatever is compiled once is compiled now.
    for name, shows in SCENES.items():
        path = clip(name, repeats)
        floor_s, floor_cpu_s = timed("-c", DECODE, path)
        print(f"{repeats * FRAMES // FPS} s of {shows}: decoding {floor_s:.1f} s, CPU {floor_cpu_s:.1f} s")
        for detector in "yunet", "cascade":
            took_s, took_cpu_s = track(path, detector)
            cpu = f"CPU {took_cpu_s:.1f} s = {took_cpu_s / floor_cpu_s:.2f}×"
            print(f"  {detector:8}{took_s:5.1f} s = {took_s / floor_s:.2f}×, {cpu}", flush=True)


if __name__ == "__main__":
    main(REPEATS)
