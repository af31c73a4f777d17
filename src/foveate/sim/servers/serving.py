"""Virtual cameras in real time: on a pseudo-terminal, or on a loopback UDP or TCP port."""

import os
import selectors
import socket
import threading
import time
import tty
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from foveate.ptz.ports import READ_BYTES
from foveate.sim.servers.device import Device, Packet
from foveate.sim.servers.medium import LineFaults, Medium

LOOPBACK = "127.0.0.1"
MAX_CLIENTS = 16
BACKLOG_NS = 1_000_000_000
"""A client that writes faster than the baud rate loses what is more than this far ahead of the wire."""


class Server(ABC):
    """Serves a device from a thread of its own, for the length of a `with` block."""

    url: str
    """The address for `--ptz`."""

    def __init__(self, medium: Medium) -> None:
        self._medium = medium
        self.faults = medium.faults
        self.lock = threading.Lock()
        """Hold it to touch the device or its head."""
        self._cleanup = ExitStack()
        self._selector = self._cleanup.enter_context(selectors.DefaultSelector())
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="virtual head", daemon=True)
        self._bell = os.eventfd(0)
        self._cleanup.callback(os.close, self._bell)
        self._watch(self._bell, lambda: None)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        os.eventfd_write(self._bell, 1)
        self._thread.join()
        self._cleanup.close()

    @abstractmethod
    def _deliver(self, packet: Packet) -> None: ...

    def _watch(self, source: Any, on_readable: Callable[[], None]) -> None:
        self._selector.register(source, selectors.EVENT_READ, on_readable)

    def _received(self, data: bytes, peer: Hashable = None) -> None:
        now_ns = time.monotonic_ns()
        if self._medium.busy_until_ns() < now_ns + BACKLOG_NS + self.faults.delay_s * 1e9:
            self._medium.receive(Packet(now_ns, data, peer))

    def _serve(self) -> None:
        wake_ns = 0
        while not self._closing.is_set():
            ready = self._selector.select(min(max(wake_ns - time.monotonic_ns(), 0) / 1e9, 0.1))
            with self.lock:
                for key, _ in ready:
                    with suppress(OSError):  # Such as a descriptor that was closed while we waited.
                        key.data()
                for packet in self._medium.advance(time.monotonic_ns()):
                    with suppress(OSError):  # Nobody is listening, which is no concern of a camera's.
                        self._deliver(packet)
                wake_ns = self._medium.wake_ns()


class PtyServer(Server):
    def __init__(
        self,
        device: Device,
        scheme: str = "visca",
        baud: int = 9600,
        faults: LineFaults | None = None,
        symlink: Path | None = None,
    ) -> None:
        """`symlink` gives the port a name that stays the same when it is unplugged and plugged in again."""
        super().__init__(Medium(device, baud, faults=faults))
        self._symlink = symlink
        self._plug = self._cleanup.enter_context(ExitStack())
        self._ours: int | None = None
        self.plug()
        self.url = f"{scheme}://{quote(self.path)}?baud={baud}"

    def plug(self) -> None:
        self.unplug()
        with self.lock:
            # The client's end is held open too, or ours would read as hung up between clients.
            ours, theirs = os.openpty()
            self._plug.callback(os.close, ours)
            self._plug.callback(os.close, theirs)
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            self.path = os.ttyname(theirs)
            if self._symlink:
                self._symlink.symlink_to(self.path)
                self._plug.callback(self._symlink.unlink, missing_ok=True)
                self.path = str(self._symlink.absolute())
            self._ours = ours
        self.listen(True)

    def unplug(self) -> None:
        self.listen(False)
        with self.lock:
            self._ours = None
            self._plug.close()

    def listen(self, listening: bool) -> None:
        """While it does not listen, what the client writes piles up in the kernel."""
        with self.lock:
            if self._ours is None or listening == (self._ours in self._selector.get_map()):
                return
            if listening:
                self._watch(self._ours, self._read)
            else:
                self._selector.unregister(self._ours)

    def _read(self) -> None:
        if self._ours is not None:
            self._received(os.read(self._ours, READ_BYTES))

    def _deliver(self, packet: Packet) -> None:
        if self._ours is not None:
            os.write(self._ours, packet.data)


class UdpServer(Server):
    def __init__(
        self,
        device: Device,
        framing: str,
        host: str = LOOPBACK,
        port: int = 0,
        faults: LineFaults | None = None,
    ) -> None:
        """`framing` only goes into the URL: wrap the device to match."""
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        with ExitStack() as on_error:
            on_error.enter_context(self._socket).bind((host, port))
            on_error.pop_all()
        super().__init__(Medium(device, 0, ordered=False, faults=faults))
        self._cleanup.enter_context(self._socket)
        self.port = self._socket.getsockname()[1]
        self.url = f"visca+udp://{host}:{self.port}?framing={framing}"
        self._watch(self._socket, lambda: self._received(*self._socket.recvfrom(READ_BYTES)))

    def _deliver(self, packet: Packet) -> None:
        if isinstance(packet.peer, tuple):
            self._socket.sendto(packet.data, packet.peer)


class TcpServer(Server):
    def __init__(
        self,
        device: Device,
        scheme: str = "visca",
        host: str = LOOPBACK,
        port: int = 0,
        faults: LineFaults | None = None,
    ) -> None:
        self._listener = socket.create_server((host, port))
        super().__init__(Medium(device, 0, faults=faults))
        self._cleanup.enter_context(self._listener).setblocking(False)
        self._clients: set[socket.socket] = set()
        self._cleanup.callback(self._hang_up)
        self.port = self._listener.getsockname()[1]
        self.url = f"{scheme}+tcp://{host}:{self.port}"
        self._watch(self._listener, self._accept)

    def _hang_up(self) -> None:
        for client in self._clients.copy():
            self._drop(client)

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        if len(self._clients) >= MAX_CLIENTS:
            client.close()
            return
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._clients.add(client)
        self._watch(client, lambda: self._read(client))

    def _read(self, client: socket.socket) -> None:
        with suppress(ConnectionError):
            if data := client.recv(READ_BYTES):
                self._received(data, client)
                return
        self._drop(client)

    def _drop(self, client: socket.socket) -> None:
        self._clients.remove(client)
        self._selector.unregister(client)
        client.close()

    def _deliver(self, packet: Packet) -> None:
        if isinstance(packet.peer, socket.socket):
            packet.peer.send(packet.data)
