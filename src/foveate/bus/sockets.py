"""The bus's publisher and subscriber. Neither ever blocks its caller for longer than it asks."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import zmq
import zmq.backend

from foveate.bus.codec import KIND_OF, decode, pack, topic
from foveate.bus.messages import Message

BUS = "bus.sock"
"""Subscribers connect here."""
CONTROL = "control.sock"
"""Requests go here."""
INBOX = "inbox.sock"
"""The daemon's own processes publish here."""
OUTBOX = "outbox.sock"
ROUTER = "router.sock"
"""What lies behind BUS and CONTROL. The daemon's own processes connect here, and so are never refused."""
RELAY = "relay.sock"
"""What lies behind the TCP port."""
DEMAND_IN = "takers.sock"
DEMAND_OUT = "demand.sock"
"""Those who take a topic say so at the first, and its publisher learns of them at the second."""

QUEUE_LENGTH = 10_000
"""Messages that may wait for one peer, about a minute of one camera's. Past it they are dropped."""

_LINGER_MS = 200  # Long enough for an exiting worker's last messages.
_READABLE = int(zmq.POLLIN)
_NOBLOCK, _MORE = int(zmq.NOBLOCK), int(zmq.SNDMORE)  # Plain integers: enum arithmetic costs microseconds.
_send = zmq.backend.Socket.send  # Without the wrapper in Python, which only adds options that we do not use.


def address(folder: Path, name: str) -> str:
    return f"ipc://{folder / name}"


def open_socket(kind: int) -> zmq.Socket[bytes]:
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.hwm = QUEUE_LENGTH
    return socket


def is_readable(socket: zmq.Socket[bytes], timeout_ms: int = 0) -> bool:
    """Several times cheaper than `socket.poll`, or than catching `zmq.Again`."""
    return bool(zmq.zmq_poll([(socket, _READABLE)], timeout_ms))


@cache
def _topic_of(schema: type[Message], sender: str) -> bytes:
    return topic(KIND_OF[schema], sender)


class Publisher:
    """Stamps messages and hands them to the broker. A topic must have only one publisher."""

    def __init__(self, folder: Path) -> None:
        self._socket = open_socket(zmq.PUSH)
        self._socket.connect(address(folder, INBOX))
        self._epoch = time.time_ns() // 1000  # Microseconds, which a JSON number holds exactly.
        self._sent: Counter[bytes] = Counter()
        self.dropped = 0

    def publish(self, sender: str, message: Message) -> None:
        """Fill in the message's common fields, `t_ns` only if it is 0, and send it."""
        name = _topic_of(type(message), sender)
        message.sender, message.epoch, message.seq = sender, self._epoch, self._sent[name]
        message.t_ns = message.t_ns or time.monotonic_ns()
        message.wall_ns = time.time_ns()
        self._sent[name] += 1
        self.forward(name, pack(message))

    def forward(self, name: bytes, data: bytes) -> None:
        """Send a message that is already stamped and packed."""
        try:
            _send(self._socket, name, _NOBLOCK | _MORE)
            _send(self._socket, data, _NOBLOCK)
        except zmq.Again:
            self.dropped += 1

    def close(self) -> None:
        self._socket.close(linger=_LINGER_MS)


class Subscriber:
    """Receives the topics that begin with any of `prefixes`, across restarts of the daemon."""

    def __init__(self, folder: Path, prefixes: Iterable[bytes] = (b"",), name: str = BUS) -> None:
        self.socket = open_socket(zmq.SUB)
        for prefix in prefixes:
            self.socket.subscribe(prefix)
        self.socket.connect(address(folder, name))

    def packed(self, timeout_s: float = 0.0) -> Iterator[tuple[bytes, bytes]]:
        """The (topic, data) pairs that are waiting, at most a queue's worth; waits only for the first."""
        timeout_ms = math.ceil(max(timeout_s, 0) * 1000)
        for _ in range(QUEUE_LENGTH):
            if not is_readable(self.socket, timeout_ms):
                return
            yield self.socket.recv(), self.socket.recv()
            timeout_ms = 0

    def messages(self, timeout_s: float = 0.0) -> list[Message]:
        """As `packed`, but typed."""
        return [message for name, data in self.packed(timeout_s) if (message := decode(name, data))]

    def close(self) -> None:
        self.socket.close()
