"""The thread that runs a virtual camera in real time."""

import os
import selectors
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from typing import Any, Self

from foveate.sim.servers.channel_model import ChannelModel
from foveate.sim.servers.device import Packet

LOOPBACK = "127.0.0.1"
BACKLOG_NS = 1_000_000_000
"""A client that writes faster than the baud rate loses what is more than this far ahead of the wire."""


class Server:
    """Serves a device from a thread of its own, for the length of a `with` block."""

    url: str
    """The address for `--ptz`, where `serve` made the server."""

    def __init__(self, channel: ChannelModel) -> None:
        self._channel = channel
        self.faults = channel.faults
        self.lock = threading.Lock()
        """Hold it to touch the device or its head."""
        self._cleanup = ExitStack()
        self._selector = self._cleanup.enter_context(selectors.DefaultSelector())
        self._closing = False
        self._thread = threading.Thread(target=self._serve, name="virtual head", daemon=True)
        self._wake_fd = os.eventfd(0)
        self._cleanup.callback(os.close, self._wake_fd)
        self._watch(self._wake_fd, lambda: os.eventfd_read(self._wake_fd))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self._closing = True
        os.eventfd_write(self._wake_fd, 1)
        self._thread.join()
        self._cleanup.close()

    def _deliver(self, packet: Packet) -> None:
        """By default a packet's peer is the function that sends to it."""
        if callable(packet.peer):
            packet.peer(packet.data)

    def _watch(self, source: Any, on_readable: Callable[[], object]) -> None:
        self._selector.register(source, selectors.EVENT_READ, on_readable)

    def _receive(self, data: bytes, peer: Hashable = None) -> None:
        now_ns = time.monotonic_ns()
        if self._channel.busy_until_ns() < now_ns + BACKLOG_NS + self.faults.delay_s * 1e9:
            self._channel.receive(Packet(now_ns, data, peer))

    def _receive_threadsafe(self, data: bytes, peer: Hashable) -> None:
        """`_receive`, from another thread."""
        with self.lock:
            if not self._closing:
                self._receive(data, peer)
                os.eventfd_write(self._wake_fd, 1)

    def _serve(self) -> None:
        wake_ns = 0
        while not self._closing:
            ready = self._selector.select(min(max(wake_ns - time.monotonic_ns(), 0) / 1e9, 0.1))
            with self.lock:
                for key, _ in ready:
                    with suppress(OSError):  # Such as a descriptor that was closed while we waited.
                        key.data()
                for packet in self._channel.advance(time.monotonic_ns()):
                    with suppress(OSError):  # Nobody is listening, which is no concern of a camera's.
                        self._deliver(packet)
                wake_ns = self._channel.wake_ns()
