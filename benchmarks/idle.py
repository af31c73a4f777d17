"""`video.idle = "keyframes"` on an empty, noisy 1080p30 room with a keyframe a second.

Name the parts to run, or none for all: `cost`, `stream`, `entrances`, `daemon`, `cameras`. The first run also
makes the videos, which takes minutes. A walk counts from when the middle of the face enters the picture.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from random import Random

import av
import psutil
from whole_daemon import decoding_alone, decoding_share, paced

from foveate.bus.messages import Tracks
from support.daemon import Daemon, fresh_places
from support.empty_room import APPROACH_FRAMES, FPS, entrance, looping_clip
from support.idle_camera import play
from support.streams import RtspServer
from support.usage import cpu_shares, pss_mb, tree

WATCH_S = 8
LIMITS_S = {"constant": 1.7, "variable": 1.0}
TRIALS = {"constant": 20, "variable": 100}
TCP = {"rtsp_transport": "tcp"}
DAEMON_TRIALS = 1, 25, 48


@contextmanager
def running(sources, *options):
    """The daemon with its default workers, and a fixed camera for each file."""
    with fresh_places() as runtime:
        config = runtime.with_name("foveate.toml")
        config.write_text(
            "".join(
                f"[cameras.{name}]\nsource = '{path}'\nptz = 'none'\nvideo.idle = 'keyframes'\n"
                for name, path in sources.items()
            )
        )
        with Daemon("run", config, "--console-port", 0, *options, topics=[b"track/"]) as daemon:
            yield daemon


def await_idle(daemon, names):
    for name in names:
        daemon.wait(Tracks, lambda message, name=name: message.sender == name and message.idle_s)


def usage(daemon):
    """The share of a core, and the wake-ups a second, by kind of process."""

    def switches(process):
        return sum(psutil.Process(each.id).num_ctx_switches().voluntary for each in process.threads())

    kinds = {row["pid"]: row["kind"] for row in daemon.workers().values()}
    processes, cores, wake_ups = tree(daemon.process.pid), Counter(), Counter()
    before = [switches(process) for process in processes]
    for process, share, then in zip(processes, cpu_shares(processes, WATCH_S), before, strict=True):
        cores[kind := kinds.get(process.pid, "supervisor")] += share
        wake_ups[kind] += (switches(process) - then) / WATCH_S
    return cores, ", ".join(f"{kind} {share:.2%} ({wake_ups[kind]:.0f}/s)" for kind, share in cores.items())


def cost():
    compare("An empty room at a constant 4 Mbit/s, from a file", decoding_alone, looping_clip("empty"))


def stream():
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        sender = multiprocessing.Process(target=send, args=(looping_clip("empty"), url := server.url("room")))
        sender.start()
        try:
            time.sleep(1)
            compare("The same over RTSP", receiving_alone, url)
        finally:
            sender.kill()


def send(path, url):
    with av.open(path) as source, av.open(url, "w", "rtsp", options=TCP) as server:
        sent = server.add_stream_from_template(source.streams.video[0])
        for packet in paced(source.demux()):
            packet.stream = sent
            server.mux(packet)


def receiving_alone(url):
    with av.open(url, options=TCP | {"probesize": "32"}) as container:
        container.streams.video[0].thread_count = 1
        return decoding_share(container.decode(video=0))


def compare(title, decoding, source):
    floor = decoding(source)
    with running({"room": source}) as daemon:
        await_idle(daemon, ["room"])
        cores, parts = usage(daemon)
    print(f"{title}: decoding alone {floor:.1%} of a core")
    print(f"  the daemon {cores.total():.1%} = {cores.total() / floor:.2f} × decoding")
    print(f"  with wake-ups: {parts}")


def is_tracked(tracks):
    return any(track.state == "tracked" for track in tracks.tracks)


def idled_before(messages, enters):
    return [each for each in messages if each.frame < enters - APPROACH_FRAMES][-1].idle_s > 0


def virtual_trial(rate, trial):
    """The seconds until they are tracked, and whether the camera was idle when they came."""
    video, enters = entrance(rate, trial)
    with tempfile.NamedTemporaryFile(suffix=".h264") as file:
        Path(file.name).write_bytes(video)
        messages = []
        for tracks, time_s in play(file.name, costs=True, phase=Random(trial).random()):
            messages.append(tracks)
            if is_tracked(tracks):
                return time_s - enters / FPS, idled_before(messages, enters)
    return float("inf"), idled_before(messages, enters)


def report(title, rate, results):
    delays_s, idle = zip(*results, strict=True)
    median_s = statistics.median(delays_s)
    print(
        f"  {title}, {rate} bit rate: {sum(s <= LIMITS_S[rate] for s in delays_s)} of {len(delays_s)} tracked"
        f" within {LIMITS_S[rate]} s; median {median_s:.2f} s, worst {max(delays_s):.2f} s;"
        f" {sum(idle)} began idle"
    )


def entrances():
    print("Someone walks in (constant: all within 1.7 s; variable: 95 of 100 within 1 s)")
    trials = {rate: [(rate, n) for n in range(min(count, OPTIONS.trials))] for rate, count in TRIALS.items()}
    for trial in chain(*trials.values()):
        entrance(*trial)
    virtual_trial("constant", 0)  # It loads the detectors and the kernels, which the pool then shares.
    with multiprocessing.get_context("fork").Pool(OPTIONS.jobs) as pool:
        for rate in trials:
            report("in virtual time", rate, pool.starmap(virtual_trial, trials[rate]))


def daemon():
    """Each trial is a camera, and they all run at once."""
    print("Someone walks in, through the daemon")
    for rate, count in TRIALS.items():
        with tempfile.TemporaryDirectory() as folder:
            sources, enters = {}, {}
            for trial in DAEMON_TRIALS:
                video, enters[name := f"trial{trial}"] = entrance(rate, trial % count)
                sources[name] = Path(folder, f"{name}.h264")
                sources[name].write_bytes(video)
            with running(sources) as run:
                run.process.wait(150)
        results = []
        for name in sources:
            messages = run.seen(Tracks, lambda message, name=name: message.sender == name)
            first, delay_s = next(filter(is_tracked, messages), None), float("inf")
            if first:
                sent_s = (first.wall_ns - messages[0].wall_ns + messages[0].ready_ns - first.arrived_ns) / 1e9
                delay_s = (first.frame - enters[name]) / FPS + sent_s
            results.append((delay_s, idled_before(messages, enters[name])))
        report("in real time", rate, results)


def cameras():
    busy = {f"busy{n}": looping_clip("walk") for n in range(2)}
    empty = {f"empty{n}": looping_clip("empty") for n in range(OPTIONS.cameras - len(busy))}
    with running(busy | empty, "--loop") as run:
        run.wait(Tracks, timeout_s=600)  # Some fifty processes start at once.
        await_idle(run, empty)
        since = len(run.messages)
        cores, parts = usage(run)
        tracks = run.seen(Tracks, since=since)
        memory_mb, workers = sum(pss_mb(tree(run.process.pid))), run.workers().values()
    frames = [[each.frame for each in tracks if each.sender == name] for name in busy]
    due = sum(numbers[-1] - numbers[0] + 1 for numbers in frames)
    awake = {each.sender for each in tracks if not each.idle_s}
    tracked = statistics.mean(is_tracked(each) for each in tracks if each.sender in busy)
    skipped, restarts = due - sum(map(len, frames)), sum(row["restarts"] for row in workers)
    print(f"{OPTIONS.cameras} cameras on {len(os.sched_getaffinity(0))} cores, two of them busy")
    print(f"  {skipped} of those two's {due} frames skipped; someone is tracked in {tracked:.0%}")
    print(f"  {len(empty.keys() - awake)} of the {len(empty)} others stayed idle; {restarts} restarts")
    print(f"  {cores.total():.2f} cores and {memory_mb:.0f} MB")
    print(f"  with wake-ups: {parts}")


if __name__ == "__main__":
    PARTS = {part.__name__: part for part in (cost, stream, entrances, daemon, cameras)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--trials", type=int, default=100, help="the most for each kind of bit rate")
    parser.add_argument("--jobs", type=int, default=2, help="processes for the trials in virtual time")
    parser.add_argument("--cameras", type=int, default=24)
    OPTIONS = parser.parse_args()
    for part in OPTIONS.parts:
        PARTS[part]()
