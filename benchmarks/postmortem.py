"""`bus info` and `bus report` on long recordings: python benchmarks/postmortem.py [HOURS ...]

A recording of the demo is repeated to fill the time, flushed twice a second as the recorder does, and the
target is lost every other minute. The baseline only reads and unpacks the messages with the mcap package.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import groupby
from pathlib import Path

import msgspec

from foveate import paths
from foveate.bus.messages import Event, FrameNotice, Tracks
from foveate.recording.format import Record
from foveate.recording.recording import Recording
from foveate.recording.writer import McapWriter
from support.daemon import FOVEATE, foveate, fresh_places

LAP_S = 15
LAPS_TO_A_LOSS = 8
TIMER = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(status, usage.ru_utime, usage.ru_stime, usage.ru_maxrss)
"""
READ = """
import sys, msgpack, mcap.reader
for _, _, message in mcap.reader.make_reader(open(sys.argv[1], "rb")).iter_messages():
    msgpack.unpackb(message.data)
"""


def demo_lap():
    """The manifest, and the messages of a steady stretch of the demo."""
    with fresh_places():
        foveate("demo", "--no-console", "--seconds", LAP_S + 4, check=True)
        recording = Recording(paths.state_dir())
        end_ns = recording.contents.end_ns - 2 * 10**9
        return recording.contents.manifest, [
            (record, message)
            for record, message, _ in recording.messages()
            if 0 < end_ns - record.time_ns <= LAP_S * 1e9 and not isinstance(message, Event)
        ]


def repeated(lap, hours):
    epoch = next(message.epoch for record, message in lap if record.topic.startswith("health/"))
    sent, step_ns, encode = Counter(), LAP_S * 10**9, msgspec.msgpack.Encoder().encode
    for number in range(round(hours * 3600 / LAP_S)):
        for record, message in lap:
            message.seq, sent[record.topic] = sent[record.topic], sent[record.topic] + 1
            yield Record(
                record.topic, time_ns := record.time_ns + number * step_ns, message.seq, encode(message)
            )
            message.t_ns += step_ns
            if isinstance(message, Tracks | FrameNotice):
                message.ready_ns += step_ns
        if word := {0: "lost", 1: "acquired"}.get(number % LAPS_TO_A_LOSS):
            seq, sent["event"] = sent["event"], sent["event"] + 1
            event = Event(event=word, reason="staged", track=1, seq=seq, epoch=epoch)
            yield Record("event/main/", time_ns, seq, encode(event))


def write(path, manifest, records):
    writer = McapWriter(path.open("wb"))
    writer.write([manifest])
    for _, chunk in groupby(records, lambda record: record.time_ns // 500_000_000):
        writer.write(chunk)
        writer.flush()
    writer.finish()
    return writer.messages


def measure(name, *command):
    """Through a small process, since a child's peak memory starts from its parent's."""
    start = time.monotonic()
    output = subprocess.run([sys.executable, "-c", TIMER, *command], stdout=subprocess.PIPE, text=True).stdout
    status, user_s, system_s, peak_kib = map(float, output.splitlines()[-1].split())
    assert status == 0, output
    print(
        f"  {name:<12} {user_s + system_s:6.2f} s CPU  {time.monotonic() - start:6.2f} s by the clock  "
        f"{peak_kib * 1024 / 1e6:4.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        manifest, lap = demo_lap()
        for hours in map(float, sys.argv[1:] or [1]):
            fresh = [(record, msgspec.structs.replace(message)) for record, message in lap]
            messages = write(path := Path("long.mcap"), manifest, repeated(fresh, hours))
            print(f"{hours:g} h: {messages} messages, {path.stat().st_size / 1e6:.0f} MB")
            measure("bus info", *FOVEATE, "bus", "info", path)
            measure("bus report", *FOVEATE, "bus", "report", path, "--force")
            if hours <= 1:
                measure("mcap reader", sys.executable, "-c", READ, path)
