"""What is left in memory by the things that a daemon does again and again for a year, done here in a hurry.

The soak restarts every worker within minutes, which would hide a slow leak. Each case here runs in a process
of its own, where Python's objects come from malloc like those of the libraries. The figure is the growth of
the bytes in use, from the end of a first round to the end of the last. It needs mediamtx.
"""

import ctypes
import gc
import multiprocessing
import os
import select
import sys
import tempfile
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
import psutil

from foveate.bus.broker import Broker
from foveate.bus.codec import topic
from foveate.bus.messages import Event
from foveate.bus.sockets import Publisher, Subscriber
from foveate.config import single_camera
from foveate.daemon.process import WorkerProcess
from foveate.daemon.process_table import specs
from foveate.daemon.shared_memory import RingAllocator
from foveate.ptz.address import parse_ptz
from foveate.ptz.connect import open_link
from foveate.sim.scenarios import scenario
from foveate.tracking.detection_scheduler import DetectionScheduler
from foveate.tracking.pipeline import Pipeline
from foveate.tracking.synchronous import SynchronousPipeline
from foveate.video.files.reader import VideoFile
from foveate.video.live.connection import Connection, StreamError
from foveate.video.normalise import Normaliser
from foveate.video.settings import VideoSettings
from foveate.video.source import parse_source
from foveate.vision.detectors import create_detector
from foveate.vision.settings import TrackingSettings
from support.daemon import fresh_places
from support.full_hd import FPS, clip
from support.loop import Loop
from support.streams import RtspServer, Sender, free_port
from support.waiting import wait_for

ROUNDS = 7
_HBLKHD, _UORDBLKS = 4, 7  # The bytes in mapped blocks, and in the others.


class _Mallinfo(ctypes.Structure):
    _fields_ = (("fields", ctypes.c_size_t * 10),)


def in_use():
    sys._clear_type_cache()
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = _Mallinfo
    info, process = mallinfo(), psutil.Process()
    return info.fields[_HBLKHD] + info.fields[_UORDBLKS], process.num_fds() + process.num_threads()


def connections(url):
    source = parse_source(url)
    while True:
        with suppress(StreamError), Connection(source, VideoSettings()) as connection:
            next(filter(None, map(connection.decoder.decode, connection.packets())))
        yield


def frames(url):
    normalise = Normaliser(deinterlace=True)
    with Connection(parse_source(url), VideoSettings()) as connection:
        for packet in connection.packets():
            yield [normalise(picture) for picture in connection.decoder.decode(packet)]


def retries(url):
    """Each turn is a second of the link's time."""
    with closing(open_link({"main": parse_ptz(url)})) as link:
        for second in count():
            for tenth in range(10):
                link.poll(second * 10**9 + tenth * 10**8)
                select.select(link.filenos(), [], [], 0.0003)
            yield


def tracking(detector_name):
    """The clip's joint is a cut, at which people are lost and found."""
    detector = create_detector(detector_name)
    inline, numbers = (
        SynchronousPipeline(Pipeline(TrackingSettings(), detector), DetectionScheduler(detector)),
        count(),
    )
    while True:
        for name in "crowd", "crossing", "empty":
            with VideoFile(clip(name, height=360), threads=1) as video:
                for (frame, _), number in zip(video, numbers, strict=False):
                    inline.step(frame, number, number * 10**9 // FPS)
        yield


def steering(scene):
    """Each turn is a minute in virtual time. The person hides in it, and the head's cable is pulled."""
    loop = Loop(scenario(scene))
    for minute in count():
        for end_s, hidden, plugged in (40, False, True), (55, True, True), (60, False, False):
            loop.port.plugged = plugged
            (loop.hide() if hidden else loop.distort()).until(60 * minute + end_s)
        for log in loop.messages, loop.samples, loop.visca.handled, loop.visca.stops_ns:
            log.clear()
        yield


def restarts(name):
    spec = specs(single_camera("/dev/video0", "visca:///dev/foveate-absent"))[name]
    with fresh_places() as folder, closing(Broker(folder)):
        rings = RingAllocator(folder, None)
        while True:
            process = WorkerProcess(spec, {camera: {} for camera in spec.cameras})
            rings.reserve(name, 4096)
            process.end(0)
            wait_for(partial(getattr, process, "ended"), "its end")
            process.channel.close()
            rings.release(name)
            yield


def subscribers(kind):
    with fresh_places() as folder, closing(Broker(folder)), closing(Publisher(folder)) as publisher:
        while True:
            with closing(Subscriber(folder, [topic(kind)])) as subscriber:
                while not subscriber.messages(0.001):
                    publisher.publish("main", Event(event="tick", reason=""))
            yield


def growth(case, argument, per_round):
    with closing(case(argument)) as turns:
        deque(islice(turns, per_round), maxlen=0)
        before = in_use()
        deque(islice(turns, ROUNDS * per_round), maxlen=0)
        return np.subtract(in_use(), before)


def report(title, case, argument, per_round):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as managed:
        grown, handles = managed.submit(growth, case, argument, per_round).result()
    times = f"{ROUNDS * per_round} times"
    print(f"{title:44}{times:>11}{grown / 1000:+8.1f} kB, {handles:+} descriptors and threads", flush=True)


if __name__ == "__main__":
    # Freed blocks in glibc's per-thread caches would count as in use.
    os.environ |= {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    nobody = f"127.0.0.1:{free_port()}"
    for scheme in "rtsp", "http", "https":
        report(f"A refused connection, {scheme}", connections, f"{scheme}://{nobody}/cam", 500)
    with (
        tempfile.TemporaryDirectory() as folder,
        RtspServer(Path(folder)) as server,
        Sender(server.url("cam"), g="1"),
    ):
        report("An RTSP connection that gives a frame", connections, server.url("cam"), 30)
        report("A deinterlaced frame", frames, server.url("cam"), 100)
    for scheme in "visca", "uvc", "visca+tcp", "visca+udp", "onvif":
        place = "/dev/foveate-absent" if scheme in ("visca", "uvc") else nobody
        report(f"A second without the head, {scheme}", retries, f"{scheme}://{place}", 400)
    for name in "yunet", "cascade":
        report(f"24 s of people who come and go, {name}", tracking, name, 3)
    report("A minute of steering, loss and reconnection", steering, "demo", 30)
    report("A worker's restart, and a new ring", restarts, "capture/main", 100)
    report("A subscriber that comes and goes", subscribers, "event", 500)
