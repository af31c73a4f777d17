"""`foveate track` and `track_video`, start-up included, beside decoding the same file on all cores.

Run it in a default install with both models. Where SciPy is installed, numba loads it at each start.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from support.full_hd import FPS, FRAMES, clip

REPEATS = 8
SCENES = {"walk": "a walker before a fixed camera", "handheld": "a face before a moving camera"}
FOOTAGE = "clips/intel_asl_again.mp4", "clips/short_hamilton_clip.mp4", "rooms/meeting.mp4"
DECODE = """
import av, sys
with av.open(sys.argv[1]) as file:
    file.streams.video[0].thread_type = "AUTO"
    for _ in file.decode(video=0): pass
"""
LIBRARY = """
import foveate, sys
assert sum(map(len, foveate.track_video(sys.argv[1])))
"""
# A child's peak memory starts from its parent's, so the parent must be small.
MEASURE = """
import resource, subprocess, sys, time
start_s = time.monotonic()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
"""


class Cost(NamedTuple):
    clock_s: float
    cpu_s: float
    peak_mb: float
    output: str
    """What it printed, on both streams."""

    def beside(self, other):
        return (
            f"clock {self.clock_s:.2f} s = {self.clock_s / other.clock_s:.2f}×,"
            f" CPU {self.cpu_s:.2f} s = {self.cpu_s / other.cpu_s:.2f}×, {self.peak_mb:.0f} MB"
        )


def timed(*arguments):
    """The cost of a run of Python."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Cost(*map(float, done.stdout.split()), done.stderr)


def track(path, *options):
    cost = timed("-m", "foveate", "track", path, "--out", "/dev/null", *options)
    assert "Detecting people" in cost.output, f"the person model is missing: {cost.output}"
    assert "with YuNet" in cost.output, f"the face model is missing: {cost.output}"
    return cost


def compare(title, path, *, library=False):
    floor = timed("-c", DECODE, path)
    print(f"{title}: decoding takes {floor.clock_s:.2f} s, CPU {floor.cpu_s:.2f} s")
    print(f"  track        {track(path).beside(floor)}", flush=True)
    if library:
        print(f"  track_video  {timed('-c', LIBRARY, path).beside(floor)}", flush=True)


def main():
    track(clip("walk", height=360))  # Whatever is compiled once is compiled now.
    print("Goal on 1080p with one person: 1.5 × decoding")
    for name, shows in SCENES.items():
        compare(f"{REPEATS * FRAMES // FPS} s of {shows}", clip(name, REPEATS), library=name == "walk")
    compare(f"{FRAMES // FPS} s of the walker", clip("walk"))
    compare("The same in 360p", clip("walk", height=360), library=True)
    for name in FOOTAGE:
        compare(name, Path(os.environ["FOVEATE_FOOTAGE"], name))


if __name__ == "__main__":
    main()
