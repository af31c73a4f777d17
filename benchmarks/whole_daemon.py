"""Processor time and memory of all the daemon's processes, for a 1080p30 camera that follows a person.

The baselines play the same file at the same rate. Each cost is per second of video, so that it stays true if
a busy box plays it slower. The usual script's ByteTrack needs an environment of its own, and is left out
without `--peers`:

    python -m venv /tmp/peers && /tmp/peers/bin/pip install trackers==2.6.1 onnxruntime
    python benchmarks/whole_daemon.py --peers /tmp/peers/bin/python
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import av

from foveate.bus.messages import Tracks
from foveate.sim.live import Setup, VirtualCamera
from foveate.vision.detectors.model_files import PERSON
from foveate.vision.detectors.yolox_model import prepared_export
from support.daemon import Daemon, fresh_places
from support.full_hd import FPS, FRAMES, clip
from support.usage import cpu_s, memory_mb, pss_mb, tree

WATCH_S = FRAMES // FPS
REPEATS = 4
SCRIPT = Path(__file__).parent / "support" / "usual_script.py"


def paced(frames):
    start = time.monotonic()
    for number, frame in enumerate(frames):
        yield frame
        time.sleep(max(0, start + number / FPS - time.monotonic()))


def decoding_share(frames, watch_s=WATCH_S):
    """The share of a core that they take to decode on this thread, after the first second's."""
    times_s = [time.thread_time() for _ in islice(frames, FPS, (watch_s + 1) * FPS + 1, FPS)]
    return (times_s[-1] - times_s[0]) / watch_s


def decoding_alone(path, watch_s=WATCH_S):
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        return decoding_share(paced(container.decode(video=0)), watch_s)


def usual_script(path, peers, watch_s=WATCH_S):
    """Its share of a core."""
    with tempfile.NamedTemporaryFile() as model:
        Path(model.name).write_bytes(prepared_export(PERSON.path))
        command = [peers or sys.executable, "-I", SCRIPT, path, model.name, *["bytetrack"] * bool(peers)]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=one_thread) as process:
            try:
                times_s = [float(process.stdout.readline()) for _ in range(watch_s + 1)]
                return (times_s[-1] - times_s[0]) / watch_s
            finally:
                process.kill()


@contextmanager
def running(path, ptz, cameras=1, settings=""):
    """The daemon with its default workers and one subscriber to the tracks, two seconds into the file."""
    with fresh_places() as runtime:
        names, config = [f"cam{n}" for n in range(cameras)], runtime.with_name("foveate.toml")
        table = f"source = '{path}'\nptz = '{ptz}'\n{settings}\n"
        config.write_text("".join(f"[cameras.{name}]\n{table}" for name in names))
        with Daemon("run", config, "--loop", "--console-port", 0, topics=[b"track/"]) as daemon:
            for name in names:
                daemon.wait(Tracks, lambda each, name=name: each.sender == name and each.frame >= 2 * FPS)
            yield daemon


def report(title, daemon, floor, usual, watch_s=WATCH_S):
    """Returns its memory in MB."""
    processes, first = tree(daemon.process.pid), daemon.next(Tracks).frame
    before, before_s = len(daemon.messages), list(map(cpu_s, processes))
    last = daemon.next(Tracks, lambda message: message.frame >= first + watch_s * FPS, 10 * watch_s).frame
    shares = [(cpu_s(p) - s) * FPS / (last - first) for p, s in zip(processes, before_s, strict=True)]
    tracks, cpu, total_mb = daemon.seen(Tracks, since=before), sum(shares), memory_mb(processes)
    followed = sum(message.target is not None for message in tracks)
    print(
        f"  {title}: {cpu:.1%} of a core = {cpu / floor:.2f} × decoding, {cpu / usual:.2f} × the script;"
        f" {total_mb:.0f} MB; of {last - first} frames {len(tracks)} were tracked, {followed} with a target"
    )
    names = {row["pid"]: row["kind"] for row in daemon.workers().values()}
    names[daemon.process.pid] = "supervisor"
    parts = zip(processes, shares, pss_mb(processes), strict=True)
    print("    " + ", ".join(f"{names.get(p.pid, 'other')} {s:.1%} {mb:.0f} MB" for p, s, mb in parts))
    return total_mb


def peers_option(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", metavar="PYTHON", help="the Python of the peers' environment")
    if (peers := parser.parse_args().peers) is None:
        print("Without --peers, the script only detects.")
    return peers


def main(peers):
    print("Goals: 1.6 × decoding, 0.67 × the script, 380 MB, and 100 MB for each further camera")
    for scene in "handheld", "walk":
        path = clip(scene, REPEATS)
        floor, usual = decoding_alone(path), usual_script(path, peers)
        print(f"{scene}: decoding alone {floor:.1%} of a core, the usual script {usual:.1%}")
        with VirtualCamera(Setup(scenario="walk")) as head, running(path, head.ptz) as daemon:
            report("a VISCA head", daemon, floor, usual)
    with running(path, "digital") as daemon:
        one_mb = report("the digital crop", daemon, floor, usual)
    with running(path, "digital", cameras=3) as daemon:
        time.sleep(WATCH_S / 2)
        print(f"  each of two further crops: {(memory_mb(tree(daemon.process.pid)) - one_mb) / 2:.0f} MB")


if __name__ == "__main__":
    main(peers_option(__doc__))
