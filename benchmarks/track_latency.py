"""From a frame being ready in the ring to its tracks reaching a subscriber, at 1080p30 with one person.

The floor is the same decoder, ring, hub and hops, with a stand-in for tracking that looks at no pixel.
The daemon runs all its default workers, with the models that are installed.
"""

import multiprocessing
import subprocess
import time
from contextlib import closing

import numpy as np

from foveate.bus.broker import Broker
from foveate.bus.messages import FrameNotice, Tracks
from foveate.bus.ring import SHM, RingWriter
from foveate.bus.sockets import Publisher, Subscriber
from foveate.video.files.reader import VideoFile
from support.daemon import FOVEATE, fresh_places
from support.full_hd import FPS, clip

FRAMES, SETTLING_FRAMES, ROUNDS = 300, 30, 2


def hub(folder):
    with closing(Broker(folder)):
        time.sleep(3600)


def capture(folder, path):
    def reserve(size):
        with (SHM / folder.parent.name).open("wb") as segment:
            segment.truncate(size)
        return folder.parent.name, 1

    ring, publisher, start = RingWriter(reserve), Publisher(folder), time.monotonic() + 1
    for number, (frame, _) in enumerate(VideoFile(path, threads=1)):
        time.sleep(max(0, start + number / FPS - time.monotonic()))
        placed = ring.write(frame)._asdict()
        size = {"width": frame.width, "height": frame.height}
        publisher.publish("main", FrameNotice(frame=number, ready_ns=time.monotonic_ns(), **size, **placed))


def stand_in(folder):
    notices, publisher = Subscriber(folder, [b"frame/"]), Publisher(folder)
    while True:
        for notice in notices.messages(1):
            empty = Tracks(
                frame=notice.frame, ready_ns=notice.ready_ns, width=0, height=0, target=None, tracks=[]
            )
            publisher.publish("main", empty)


def listen(folder):
    latencies_ms, deadline = [], time.monotonic() + 150
    with closing(Subscriber(folder, [b"track/"])) as subscriber:
        while len(latencies_ms) < SETTLING_FRAMES + FRAMES:
            assert time.monotonic() < deadline, "too few tracks came"
            latencies_ms += [
                (time.monotonic_ns() - tracks.ready_ns) / 1e6 for tracks in subscriber.messages(1)
            ]
    return latencies_ms[SETTLING_FRAMES:]


def floor(folder, path):
    folder.mkdir()
    spawn = multiprocessing.get_context("spawn")
    parts = [(hub, (folder,)), (stand_in, (folder,)), (capture, (folder, path))]
    processes = [spawn.Process(target=part, args=arguments) for part, arguments in parts]
    for process in processes:
        process.start()
    try:
        return listen(folder)
    finally:
        for process in processes:
            process.kill()
            process.join()
        (SHM / folder.parent.name).unlink(missing_ok=True)


def daemon(folder, path):
    command = [*FOVEATE, "run", "--source", path, "--loop", "--console-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            return listen(folder)
        finally:
            process.terminate()


if __name__ == "__main__":
    path, results = clip("handheld", 2), {floor: [], daemon: []}
    for _ in range(ROUNDS):
        for run, latencies_ms in results.items():
            with fresh_places() as folder:
                latencies_ms += run(folder, path)
    print(f"{'ms':8}{'median':>8}{'99%':>8}{'× floor':>9}")
    for run, latencies_ms in results.items():
        median, worst = np.percentile(latencies_ms, (50, 99))
        print(f"{run.__name__:8}{median:8.2f}{worst:8.2f}{median / np.median(results[floor]):9.2f}")
