"""Tells a publisher whether anyone takes its topic, so that it can rest while nobody does.

Takers and publishers meet at a ZeroMQ proxy in the broker that carries subscriptions and no messages. ZeroMQ
counts them, repeats them to a publisher that starts later, and withdraws those of a process that dies.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import zmq

from foveate.bus.sockets import DEMAND_IN, DEMAND_OUT, address, is_readable, open_socket

_GREETING_BYTES = 64
_LONG, _COMMAND = 2, 4
_MAX_FRAME_BYTES = 4096
_COMMANDS = {b"\x09SUBSCRIBE": True, b"\x06CANCEL": False}
_MARKS = {b"\x01": True, b"\x00": False}


class Taker:
    """Declares the prefixes of the topics that this process takes. Each `take` needs its own `release`."""

    def __init__(self, folder: Path) -> None:
        self._socket = open_socket(zmq.SUB)
        self._socket.connect(address(folder, DEMAND_IN))

    def take(self, prefix: bytes) -> None:
        self._socket.subscribe(prefix)

    def release(self, prefix: bytes) -> None:
        self._socket.unsubscribe(prefix)

    def fileno(self) -> int:
        """Call `poll` whenever it is readable, or once a second."""
        return self._socket.fileno()

    def poll(self) -> None:
        """Only in a call does ZeroMQ repeat the subscriptions to a broker that has been opened afresh."""
        is_readable(self._socket)

    def close(self) -> None:
        self._socket.close()


class Demand:
    """Whether one topic is taken. `socket` becomes readable when that may have changed.

    With `by_name`, a subscriber to the whole bus does not count.
    """

    def __init__(self, folder: Path, topic: bytes, *, by_name: bool = False) -> None:
        self.socket = open_socket(zmq.XPUB)
        self.socket.immediate = True  # So that subscriptions end with the connection that brought them.
        self.socket.connect(address(folder, DEMAND_OUT))
        self._topic, self._by_name = topic, by_name
        self._prefixes: set[bytes] = set()

    def taken(self) -> bool:
        for subscribes, prefix in subscription_changes(self.socket):
            if not subscribes:
                self._prefixes.discard(prefix)
            elif self._topic.startswith(prefix) and (prefix or not self._by_name):
                self._prefixes.add(prefix)
        return bool(self._prefixes)

    def close(self) -> None:
        self.socket.close()


def subscription_changes(socket: zmq.Socket[bytes]) -> Iterator[tuple[bool, bytes]]:
    """Those that wait at an XPUB socket: a prefix's first subscriber has come, or its last has gone."""
    while is_readable(socket):
        data = socket.recv()
        if data[:1] in _MARKS:
            yield _MARKS[data[:1]], data[1:]


class SubscriptionReader:
    """Follows the bytes that a subscriber sends in ZMTP 3 without encryption, and takes what it asks for."""

    def __init__(self, taker: Taker) -> None:
        self._taker = taker
        self._prefixes: set[bytes] = set()
        self._unread = b""
        self._to_skip = _GREETING_BYTES

    def feed(self, data: bytes) -> None:
        data, at = self._unread + data, self._to_skip
        while at + 2 <= len(data):
            start = at + (9 if data[at] & _LONG else 2)
            if start > len(data):
                break
            (size,) = struct.unpack_from(">Q" if data[at] & _LONG else "B", data, at + 1)
            if size <= _MAX_FRAME_BYTES:
                if start + size > len(data):
                    break
                self._on_frame(data[start : start + size], _COMMANDS if data[at] & _COMMAND else _MARKS)
            at = start + size
        self._unread, self._to_skip = data[at:], max(at - len(data), 0)

    def close(self) -> None:
        while self._prefixes:
            self._taker.release(self._prefixes.pop())

    def _on_frame(self, body: bytes, openings: dict[bytes, bool]) -> None:
        """Version 3.1 subscribes by a command, and 3.0 by a message."""
        for opening, subscribes in openings.items():
            prefix = body[len(opening) :]
            if body.startswith(opening) and subscribes != (prefix in self._prefixes):
                self._prefixes ^= {prefix}
                (self._taker.take if subscribes else self._taker.release)(prefix)
