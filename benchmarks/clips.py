"""What clips cost for 1080p30 H.264 at 8 Mbit/s, and whether a stalled disk delays the capture loop.

Beside decoding, that cost would be lost in the noise. So this process does all of capture's work for clips,
at the camera's pace and on all of its threads, and decodes nothing. The kernel's time for writing counts.
"""

import os
import tempfile
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import av
import numpy as np
import psutil
from capture import camera_clip

from foveate.bus.messages import Visit
from foveate.clips.recorder import ClipRecorder
from foveate.clips.settings import ClipSettings
from foveate.clips.writer import MAX_OPEN, SHARE_NS, ClipWriter
from foveate.video.feed import Captured
from foveate.video.files.reader import VideoFile
from foveate.video.packet_buffer import CodedStream, PacketBuffer
from support.full_hd import FPS

WATCH_S = 8
SETTINGS = ClipSettings(save=True)


def visit(number, start_ns):
    times = {"start_ns": start_ns, "end_ns": start_ns, "start_wall_ns": 0, "end_wall_ns": 0}
    return Visit(id=f"20270102T150101123Z-door-{number}", phase="started", track=number, **times)


def measure(name, packets, files=0, frames=None):
    feed = SimpleNamespace(
        packets=PacketBuffer(), stream=CodedStream("h264", b"", 1e9 / FPS, not frames, 1920, 1080)
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(ClipRecorder(Path(folder, "clips", "door"), feed, SETTINGS, time.monotonic_ns)) as recorder,
    ):
        for number in range(files):  # Too far apart to share a file.
            recorder.on_visit(visit(number, time.monotonic_ns() - 2 * SHARE_NS * (files - number)))
        start_s, start_cpu_s, turns_ms = time.monotonic(), time.process_time(), []
        for number, packet in enumerate(islice(cycle(packets), WATCH_S * FPS)):
            time.sleep(max(start_s + number / FPS - time.monotonic(), 0))
            packet.pts, now_ns = number, time.monotonic_ns()
            feed.packets.add(feed.stream, packet, now_ns)
            recorder.on_frame(Captured(frames and frames[number % len(frames)], number, now_ns))
            recorder.poll()
            turns_ms.append((time.monotonic_ns() - now_ns) / 1e6)
        share = (time.process_time() - start_cpu_s) / (time.monotonic() - start_s)
        stored_mb = sum(path.stat().st_size for path in Path(folder).rglob("*.mp4")) / 1e6
    median, worst = np.percentile(turns_ms, (50, 99))
    print(
        f"{name:34} {share:6.2%} of a core; in the loop {median:.2f} ms, 99% {worst:.2f} ms;"
        f" {stored_mb:.0f} MB stored"
    )


def an_hour(packets):
    """In virtual time, with small pictures: the index that the muxer holds grows with their number."""
    stream, buffer, process = (
        CodedStream("h264", b"", 1e9 / FPS, True, 1920, 1080),
        PacketBuffer(),
        psutil.Process(),
    )
    buffer.keep(15)
    small = [av.Packet(bytes(packet)[:1000]) for packet in packets[:FPS]]
    small[0].is_keyframe = True
    with tempfile.TemporaryDirectory() as folder:
        writer, before = ClipWriter(Path(folder, "door"), buffer, SETTINGS), process.memory_info().rss
        writer.record(visit(0, 0).id, 0, 3600 * 10**9)
        for number, packet in enumerate(islice(cycle(small), 3600 * FPS)):
            packet.pts, now_ns = number, number * 10**9 // FPS
            buffer.add(stream, packet, now_ns)
            if number % FPS == 0:
                writer.write(now_ns)
        grown_mb = (process.memory_info().rss - before) / 1e6
        writer.close(now_ns)
        with av.open(next(Path(folder).rglob("*.mp4"))) as clip:
            print(f"A clip of {clip.duration / 6e7:.0f} minutes took {grown_mb:.0f} MB more memory")


def main():
    with av.open(camera_clip()) as film:
        packets = [packet for packet in film.demux() if packet.size]
    print(
        f"The stream has {sum(packet.size for packet in packets) * 8 * FPS / len(packets) / 1e6:.1f} Mbit/s"
    )
    an_hour(packets)
    measure("Nobody in view", packets)
    measure("One visit", packets, 1)
    measure(f"A crowd, in {MAX_OPEN} files", packets, MAX_OPEN)
    with mock.patch.object(os, "pwrite", lambda *_: time.sleep(3600)):
        measure("One visit, and the disk stalls", packets, 1)
    with VideoFile(camera_clip()) as video:
        frames = [frame for frame, _ in islice(video, 2 * FPS)]
    measure("One visit of a raw 1080p source", packets, 1, frames + frames[::-1])


if __name__ == "__main__":
    main()
