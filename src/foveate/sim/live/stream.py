"""Raw video in a NUT container, to whoever connects to a Unix socket."""

import contextlib
import queue
import socket
import threading
import time
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from foveate.errors import FoveateError
from foveate.sim.optics import Optics

STALE_NS = 100_000_000
"""A frame that a slow reader has kept waiting this long is dropped, so that no backlog builds."""
MAX_VIEWERS = 8

_TIME_BASE = Fraction(1, 1_000_000)


class QueuedFrame(NamedTuple):
    pixels: bytes
    exposed_ns: int
    due_ns: int


class VideoServer:
    def __init__(self, path: Path, optics: Optics, in_flight: int) -> None:
        """`in_flight` is how many frames are on their way at once, between exposure and arrival."""
        self._optics, self._in_flight = optics, in_flight
        self._viewers: dict[socket.socket, queue.Queue[QueuedFrame | None]] = {}
        self._listener = socket.socket(socket.AF_UNIX)
        try:
            self._listener.bind(str(path))
        except OSError as error:
            self._listener.close()
            raise FoveateError(f"cannot serve the picture at {path}: {error.strerror or error}") from None
        self._listener.listen()
        self._listener.setblocking(False)

    def accept_viewers(self) -> bool:
        """Accept waiting connections. Returns whether there is any viewer."""
        with contextlib.suppress(BlockingIOError):
            while len(self._viewers) < MAX_VIEWERS:
                connection, _ = self._listener.accept()
                self._viewers[connection] = queue.Queue()
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()
        return bool(self._viewers)

    def send(self, frame: QueuedFrame) -> None:
        for frames in list(self._viewers.values()):
            if frames.qsize() < self._in_flight:
                frames.put(frame)

    def _serve(self, connection: socket.socket) -> None:
        frames = self._viewers[connection]
        with (
            connection,
            contextlib.suppress(OSError, av.FFmpegError),
            av.open(f"pipe:{connection.fileno()}", "w", "nut", options={"flush_packets": "1"}) as container,
        ):
            video = container.add_stream("rawvideo", Fraction(self._optics.fps).limit_denominator(1001))
            video.width, video.height, video.time_base = self._optics.width, self._optics.height, _TIME_BASE
            container.start_encoding()
            while frame := frames.get():
                time.sleep(max(frame.due_ns - time.monotonic_ns(), 0) / 1e9)
                if time.monotonic_ns() - frame.due_ns < STALE_NS:
                    packet = av.Packet(frame.pixels)
                    packet.stream, packet.time_base, packet.is_keyframe = video, _TIME_BASE, True
                    packet.pts = packet.dts = frame.exposed_ns // 1000
                    container.mux_one(packet)
        del self._viewers[connection]

    def close(self) -> None:
        self._listener.close()
        for connection, frames in list(self._viewers.items()):
            frames.put(None)
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
