"""UDP to cameras that may answer to their own port number, whatever port the message came from."""

import socket
from collections import deque
from contextlib import suppress
from typing import Any

from foveate.ptz.link import NEVER
from foveate.ptz.transport.port import READ_BYTES, BackgroundCall, Port, explain_host

BURST = 64
"""The most datagrams taken in at a time, or kept for one camera."""

Peer = tuple[Any, ...]


class SharedSocket:
    """One local address. It sorts what arrives by sender, and drops what no camera of ours sent."""

    def __init__(self, family: int, local_host: str, camera: Peer) -> None:
        self.socket = socket.socket(family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self.inboxes: dict[Peer, deque[bytes]] = {}
        # Where the port is taken, or is that of a simulator on this box, sending binds to any free one.
        if local_host != camera[0]:
            with suppress(OSError):
                self.socket.bind((local_host, *camera[1:]))
        if not self.socket.getsockname()[1]:
            self.socket.bind((local_host, 0, *camera[2:]))

    def dispatch(self) -> None:
        with suppress(BlockingIOError):
            for _ in range(BURST):
                data, sender = self.socket.recvfrom(READ_BYTES)
                for camera, inbox in self.inboxes.items():
                    if camera[0] == sender[0]:  # Some cameras answer from another port.
                        inbox.append(data)


class UdpPort(Port[bytes, bytes]):
    """One camera's share of a socket. Cameras on one port number must be given the same `sockets`."""

    def __init__(self, host: str, port: int, sockets: dict[str, SharedSocket]) -> None:
        self._host, self._port, self._sockets = host, port, sockets
        self._resolving = BackgroundCall(self._resolve)
        self._inbox: deque[bytes] = deque(maxlen=BURST)
        self._local_host = ""
        self._camera: Peer = ()

    def _resolve(self) -> tuple[int, str, Peer]:
        """The camera's address, and ours on the way to it: we listen on no other interface."""
        found = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_DGRAM)
        family, *_, camera = min(found, key=lambda entry: entry[0])  # Few cameras speak IPv6.
        with socket.socket(family, socket.SOCK_DGRAM) as route:
            route.connect(camera)
            return family, route.getsockname()[0], camera

    def open(self) -> bool:
        if not (found := self._resolving.result()):
            return False
        family, local_host, self._camera = found
        if local_host not in self._sockets:
            self._sockets[local_host] = SharedSocket(family, local_host, self._camera)
        self._local_host = local_host
        self._sockets[local_host].inboxes[self._camera] = self._inbox
        return True

    def read(self, now_ns: int) -> list[bytes]:
        self._sockets[self._local_host].dispatch()
        return [self._inbox.popleft() for _ in range(len(self._inbox))]

    def write(self, message: bytes, now_ns: int) -> None:
        self._sockets[self._local_host].socket.sendto(message, self._camera)

    def wake_ns(self) -> int:
        return 0 if self._inbox else NEVER

    def filenos(self) -> list[int]:
        return [self._sockets[self._local_host].socket.fileno()]

    def close(self) -> None:
        if shared := self._sockets.get(self._local_host):
            shared.inboxes.pop(self._camera, None)
            if not shared.inboxes:
                self._sockets.pop(self._local_host).socket.close()
        self._local_host = ""
        self._inbox.clear()

    def explain(self, error: OSError) -> str:
        return explain_host(f"{self._host}:{self._port}", error)
