"""What capture costs and how late its frames are, for 1080p30 H.264 at 8 Mbit/s from a real RTSP server.

Capture is the real daemon's worker. The baselines only decode: PyAV with every setting for low delay, and
OpenCV as it comes. Delay runs from handing a frame's packet to the sender until the picture can be read.
For overload, each process is throttled to half the processor time that it needs. It needs mediamtx.
"""

import multiprocessing
import os
import signal
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from itertools import count, islice
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

from foveate import paths
from foveate.bus.messages import Health
from foveate.bus.ring import RingReader
from foveate.bus.sockets import Subscriber
from foveate.video.frame import TornFrameError
from support.daemon import Daemon, fresh_places
from support.full_hd import FPS, clip
from support.streams import RtspServer
from support.usage import cpu_shares
from support.waiting import wait_for

SETTLE_S, WATCH_S, OVERLOAD_S = 3, 8, 9
FRAMES, BITS, CELL_PX = 120, 10, 32
THROTTLE_PERIOD_S = 0.05


def camera_clip():
    """Real footage as a camera encodes it: no B-frames, one slice, and a keyframe each second."""
    path = paths.cache_dir() / "benchmarks" / "camera-1080p.h264"
    if not path.exists():
        draft, options = (
            path.with_suffix(".draft"),
            {"preset": "veryfast", "tune": "zerolatency", "g": str(FPS)},
        )
        with av.open(clip("handheld")) as film, av.open(draft, "w", "h264") as container:
            stream = container.add_stream("libx264", FPS, options=options, width=1920, height=1080)
            stream.bit_rate, stream.thread_count = 8_000_000, 1
            for number, picture in enumerate(islice(film.decode(video=0), FRAMES)):
                planes = picture.to_ndarray()
                cells = 16 + 219 * (number >> np.arange(BITS) & 1)
                planes[:CELL_PX, : BITS * CELL_PX] = cells.repeat(CELL_PX)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            container.mux(stream.encode(None))
        draft.rename(path)
    return path


def number_in(luma):
    return int((luma[CELL_PX // 2, CELL_PX // 2 :: CELL_PX][:BITS] > 128) @ (1 << np.arange(BITS)))


def send(url, sent_ns, stopping):
    with av.open(camera_clip()) as film, av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as out:
        stream = out.add_stream_from_template(film.streams.video[0])
        payloads, start_s = [bytes(packet) for packet in film.demux() if packet.size], time.monotonic()
        out.start_encoding()
        for number in count():
            if stopping.wait(start_s + number / FPS - time.monotonic()):
                return
            packet = av.Packet(payloads[number % FRAMES])
            packet.stream, packet.time_base = stream, stream.time_base
            packet.pts = packet.dts = round(number / FPS / stream.time_base)
            sent_ns.append(time.monotonic_ns())
            out.mux(packet)


def pyav(url, pipe):
    options = {"rtsp_transport": "tcp", "fflags": "nobuffer", "probesize": "32", "analyzeduration": "1"}
    with av.open(url, options=options) as container:
        decoder = container.streams.video[0].codec_context
        decoder.thread_count = 1
        decoder.flags |= av.codec.context.Flags.low_delay
        for picture in container.decode(video=0):
            ready_ns, plane = time.monotonic_ns(), picture.planes[0]
            pipe.send((number_in(np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)), ready_ns))


def opencv(url, pipe):
    os.close(2)  # It complains of every frame before the first keyframe.
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG)
    while (image := capture.read()[1]) is not None:
        pipe.send((number_in(image[:, :, 1]), time.monotonic_ns()))


@contextmanager
def background(work):
    """Call `work(stopping)` on a thread."""
    stopping = threading.Event()
    thread = threading.Thread(target=work, args=(stopping,))
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


@contextmanager
def baseline(script, url, seen):
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    process = spawn.Process(target=script, args=(url, theirs))

    def listen(stopping):
        while not stopping.is_set():
            if ours.poll(0.1):
                seen.append(ours.recv())

    process.start()
    try:
        with background(listen):
            wait_for(lambda: seen, "a frame")
            yield psutil.Process(process.pid), lambda: 0
    finally:
        process.kill()
        process.join()


@contextmanager
def capture(url, seen):
    def listen(stopping):
        ring = RingReader()
        with closing(Subscriber(paths.runtime_dir(), [b"frame/"])) as notices:
            while not stopping.is_set():
                for notice in notices.messages(0.1):
                    with suppress(TornFrameError):
                        seen.append((number_in(ring.frame(notice).planes[0]), notice.ready_ns))

    def dropped():
        return sum(daemon.next(Health, lambda health: health.sender == "capture/main").drops.values())

    with fresh_places(), Daemon("run", "--source", url) as daemon, background(listen):
        daemon.running("tracking/main")
        yield psutil.Process(daemon.running("capture/main")["pid"]), dropped


def throttle(process, share):
    # On one core, or a decoder with several threads would get a multiple of its share.
    for thread in process.threads():
        os.sched_setaffinity(thread.id, {min(os.sched_getaffinity(0))})
    end_s = time.monotonic() + OVERLOAD_S
    while time.monotonic() < end_s:
        process.send_signal(signal.SIGSTOP)
        time.sleep(THROTTLE_PERIOD_S * (1 - share))
        process.send_signal(signal.SIGCONT)
        time.sleep(THROTTLE_PERIOD_S * share)


def delays_ms(seen, sent_ns):
    """Numbers repeat, so the first is taken for the latest that had been sent, and the rest count on."""
    numbers, ready_ns = np.array(seen).T
    latest = np.searchsorted(sent_ns, ready_ns[0]) - 1
    steps = np.diff(numbers, prepend=numbers[0]) % FRAMES
    indices = latest - (latest - numbers[0]) % FRAMES + steps.cumsum()
    return (ready_ns - np.array(sent_ns)[indices]) / 1e6


def measure(name, reader, seen, sent_ns):
    with reader as (process, dropped):
        time.sleep(SETTLE_S)
        first = len(seen)
        (share,) = cpu_shares([process], WATCH_S)
        median, worst = np.percentile(delays_ms(seen[first:], sent_ns), (50, 99))
        private_mb = process.memory_full_info().uss / 1e6
        print(f"{name}: {share:.1%} of a core, giving {(len(seen) - first) / WATCH_S:.1f} frames a second")
        print(f"  delay: median {median:.1f} ms, 99th percentile {worst:.1f} ms")
        drops, first, first_sent = dropped(), len(seen), len(sent_ns)
        throttle(process, share / 2)
        late, sent = delays_ms(seen[first:], sent_ns), len(sent_ns) - first_sent
        thirds = ", ".join(f"{np.median(third):.0f}" for third in np.array_split(late, 3))
        print(f"  overloaded: {len(late)} of {sent} frames given, {dropped() - drops} counted as skipped")
        print(f"    median delay in each third: {thirds} ms; worst {max(late):.0f} ms")
    return share, private_mb


if __name__ == "__main__":
    camera_clip()
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        url, sent_ns = server.url("cam"), []
        with background(lambda stopping: send(url, sent_ns, stopping)):
            wait_for(lambda: sent_ns, "the sender")
            floor, _ = measure("PyAV, decoding alone", baseline(pyav, url, seen := []), seen, sent_ns)
            ours, mb = measure("Foveate's capture", capture(url, seen := []), seen, sent_ns)
            measure("OpenCV's VideoCapture", baseline(opencv, url, seen := []), seen, sent_ns)
    print(f"Capture takes {ours / floor:.2f} × the processor time of decoding, and {mb:.0f} MB of its own.")
