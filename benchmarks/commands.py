"""How long commands take to answer, and the daemon to send its first track, beside a bare interpreter."""

import statistics
import subprocess
import sys
import time

from foveate.bus.messages import Tracks
from support.daemon import FOVEATE, Daemon, fresh_places
from support.full_hd import clip

RUNS = 9


def answer_s(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def first_track_s(path):
    start = time.perf_counter()
    with Daemon("run", "--source", path, "--loop", "--console-port", 0) as daemon:
        daemon.wait(Tracks)
        return time.perf_counter() - start


def show(name, measure, *arguments):
    print(f"{name:32}{statistics.median(measure(*arguments) for _ in range(RUNS)):6.2f} s")


if __name__ == "__main__":
    path = clip("walk")
    with fresh_places():
        show("python -c pass", answer_s, sys.executable, "-c", "pass")
        show("foveate --help", answer_s, *FOVEATE, "--help")
        with Daemon("run", "--source", path, "--loop") as daemon:
            daemon.wait(Tracks)
            show("foveate status", answer_s, *FOVEATE, "status")
        show("foveate run, to the first track", first_track_s, path)
