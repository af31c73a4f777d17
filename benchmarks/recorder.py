"""The recorder on the demo: its cost, the replay of its minute, 10,000 messages a second, and kill -9.

The baseline is the plain way: a subscriber that wakes for each message and hands it to the mcap package.
"""

import json
import multiprocessing
import os
import signal
import tempfile
import time
from contextlib import closing

import msgspec
import psutil
from mcap.writer import Writer

from foveate import paths
from foveate.bus.messages import Tracks
from foveate.bus.sockets import Publisher, Subscriber
from foveate.recording.reader import Selection
from foveate.recording.recording import Recording
from support.daemon import Daemon, foveate, fresh_places
from support.usage import cpu_shares, pss_mb

DEMO_S = 60
LOAD_HZ, LOAD_S, BURST = 10_000, 10, 50
KILLS = 4


def plain_recorder(folder):
    with tempfile.TemporaryFile() as file:
        writer, subscriber, flushed_at = Writer(file), Subscriber(folder), 0
        writer.start()
        channel = writer.register_channel("all", "msgpack", 0)
        while True:
            _, data = subscriber.socket.recv_multipart()
            writer.add_message(channel, now_ns := time.time_ns(), data, now_ns)
            if now_ns - flushed_at > 5e8:
                flushed_at = now_ns
                writer.flush()


def cost(daemon):
    plain = multiprocessing.get_context("spawn").Process(target=plain_recorder, args=(daemon.folder,))
    plain.start()
    try:
        time.sleep(2)
        processes = [psutil.Process(pid) for pid in (daemon.running("recorder")["pid"], plain.pid)]
        before = len(daemon.messages)
        ours, theirs = cpu_shares(processes, DEMO_S)
        rate_hz = (len(daemon.messages) - before) / DEMO_S
        print(f"One camera, {rate_hz:.0f} messages/s: {ours:.2%} of a core (plain recorder {theirs:.2%})")
        print(f"  memory {pss_mb(processes)[0]:.0f} MB PSS")
    finally:
        plain.kill()


def replay():
    for name, options in ("as recorded", ()), ("with max_speed_dps=5", ("--set", "max_speed_dps=5")):
        (result,) = json.loads(foveate("bus", "replay", "--json", *options).stdout)["cameras"]
        verdict = f"differs in step {d['step']}" if (d := result["difference"]) else "identical"
        print(f"Replay {name}: {verdict}, after {result['commands']} commands in {result['steps']} steps")


def load(daemon):
    """Copies of a real track message, under a kind that only the recorder takes up."""
    message, recorder = daemon.next(Tracks), psutil.Process(daemon.running("recorder")["pid"])
    with closing(Publisher(daemon.folder)) as publisher:
        start, spent_s = time.monotonic(), sum(recorder.cpu_times()[:2])
        for message.seq in range(LOAD_HZ * LOAD_S):
            message.wall_ns = time.time_ns()
            publisher.forward(b"load/main/", msgspec.msgpack.encode(message))
            if message.seq % BURST == 0:
                time.sleep(max(0, start + message.seq / LOAD_HZ - time.monotonic()))
        seconds = time.monotonic() - start
    after = Selection(("frame/",), daemon.next(Tracks).wall_ns + 10**9)
    while not next(Recording(paths.state_dir()).records(after), None):
        time.sleep(1)
    share = (sum(recorder.cpu_times()[:2]) - spent_s) / seconds
    kept = len({record.seq for record in Recording(paths.state_dir()).records(Selection(("load/",)))})
    sent = LOAD_HZ * LOAD_S
    print(f"{sent / seconds:.0f} more messages/s: {sent - kept} of {sent} lost, {share:.1%} of a core")


def kills(daemon):
    losses_s, pid = [], None
    for number in range(KILLS):
        while (row := daemon.running("recorder"))["pid"] == pid:
            time.sleep(0.05)
        time.sleep(1.5 + number / KILLS / 2)
        os.kill(pid := row["pid"], signal.SIGKILL)
        killed_ns = time.time_ns()
        losses_s.append((killed_ns - Recording(paths.state_dir()).contents.end_ns) / 1e9)
    print(f"kill -9 lost the last {', '.join(f'{loss_s:.2f}' for loss_s in losses_s)} s")


if __name__ == "__main__":
    with fresh_places(), Daemon("demo") as demo:
        demo.wait(Tracks)
        cost(demo)
        replay()
        load(demo)
        kills(demo)
