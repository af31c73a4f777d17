"""The private socket between the supervisor and a worker. When it closes, each knows that the other died."""

import itertools
import math
import os
import socket
import threading
from collections import OrderedDict
from typing import Any, Generic, TypeVar, cast

import msgpack
from msgspec import Struct, convert

from foveate.bus.codec import pack
from foveate.bus.messages import Event, Health, WorkerState
from foveate.bus.requests import Answer, Request
from foveate.workers.settings import WorkerConfig

IDLE_BEAT_S = 1.0
"""The time between the heartbeats of a worker whose camera idles. No head is moving then."""

_READ_BYTES = 1 << 16
_MAX_QUEUED = 1000
"""Messages that may wait beyond the kernel's buffer. Then all but settings and saved state are dropped."""


class _LinkMessage(Struct, frozen=True, tag=True):
    pass


class Init(_LinkMessage, frozen=True):
    """The first message to a worker. It travels here so that no password is on a command line."""

    name: str
    config: WorkerConfig
    beat_s: float
    saved_state: dict[str, dict[str, Any]]
    """By camera, or "" for the box, and then by key."""


class ForwardedRequest(_LinkMessage, frozen=True):
    """An operator's request, with its camera filled in. It needs `Worker.answer` or `Worker.refuse`."""

    number: int
    request: Request
    expires_at: float = math.inf
    """When, on the monotonic clock, the client is told that it failed."""


class Reconfigured(_LinkMessage, frozen=True):
    """Settings that the worker's row of the process table calls `live` have changed."""

    config: WorkerConfig
    number: int = 0


class Start(_LinkMessage, frozen=True):
    """To capture: everyone who needs the frames is ready for them."""


class Reserved(_LinkMessage, frozen=True):
    ring: str
    generation: int
    error: str | None = None


class Heartbeat(_LinkMessage, frozen=True):
    state: WorkerState
    grace_s: float = 0.0
    """How much longer than usual the next heartbeat may take."""
    idle: bool = False
    """If so, the next may take `IDLE_BEAT_S`."""
    sent_at: float | None = None
    """Set on those that only repeat the last, since the supervisor reads them later."""


class Stats(_LinkMessage, frozen=True):
    health: Health


class EventReport(_LinkMessage, frozen=True):
    """The supervisor publishes all events, so that each camera's have one `seq`."""

    camera: str
    event: Event


class Logged(_LinkMessage, frozen=True):
    level: int
    text: str


class SaveState(_LinkMessage, frozen=True):
    camera: str
    key: str
    value: Any
    lasting: bool
    """Whether it must also outlast the supervisor."""


class Reserve(_LinkMessage, frozen=True):
    size: int


class AnswerReport(_LinkMessage, frozen=True):
    number: int
    answer: Answer


class Applied(_LinkMessage, frozen=True):
    number: int
    """Of the `Reconfigured` that is now in force."""


class HeadStopped(_LinkMessage, frozen=True):
    camera: str


class Exiting(_LinkMessage, frozen=True):
    """The last message of a worker that ends by itself."""

    error: str | None
    permanent: bool


ToWorker = Init | ForwardedRequest | Reconfigured | Start | Reserved
ToSupervisor = (
    Heartbeat
    | Stats
    | EventReport
    | Logged
    | SaveState
    | Reserve
    | AnswerReport
    | Applied
    | HeadStopped
    | Exiting
)

_In = TypeVar("_In")


def _is_routine(message: _LinkMessage) -> bool:
    """Whether it can wait for the supervisor's next tick."""
    if isinstance(message, Heartbeat):
        return message.sent_at is not None
    return isinstance(message, Stats) or (isinstance(message, SaveState) and not message.lasting)


class Channel(Generic[_In]):
    """One end of a stream socket pair. It never blocks, and a message may have any size.

    The supervisor does not wake for what arrives here, but for `wake_fd`: an eventfd that a worker writes
    unless its message is routine.
    """

    def __init__(self, peer: socket.socket, schema: object, wake_fd: int | None = None) -> None:
        self._wake_fd, self._urgent = wake_fd, False
        peer.setblocking(False)
        self._socket = peer
        self._schema = cast(type[_In], schema)
        self._received = msgpack.Unpacker(read_size=_READ_BYTES, max_buffer_size=0)
        self._sending = memoryview(b"")
        self._queued: OrderedDict[object, _LinkMessage] = OrderedDict()
        self._numbers = itertools.count()
        self._lock = threading.RLock()  # A worker's other threads may log.
        self.open = True

    def fileno(self) -> int:
        return self._socket.fileno()

    @property
    def backlogged(self) -> bool:
        """Whether `flush` must be called once the socket is writable."""
        return bool(self._sending or self._queued)

    def send(self, message: _LinkMessage) -> bool:
        """False if the other end is gone, or has not read for a long time.

        Settings and saved state always arrive, though newer ones replace those that are still queued.
        """
        key: object
        if isinstance(message, Reconfigured):
            key = "settings"
        elif isinstance(message, SaveState):
            key = message.camera, message.key
        elif len(self._queued) < _MAX_QUEUED:
            key = next(self._numbers)
        else:
            self.flush()
            return False
        with self._lock:
            self._queued[key] = message
            self._urgent |= not _is_routine(message)
            return self.flush()

    def flush(self) -> bool:
        """Write what the kernel will take. False if the other end is gone."""
        with self._lock:
            while self.backlogged:
                if not self._sending:
                    self._sending = memoryview(pack(self._queued.popitem(last=False)[1]))
                try:
                    self._sending = self._sending[self._socket.send(self._sending) :]
                except BlockingIOError:
                    self._urgent = True
                    break
                except OSError:
                    self._sending, self._queued = memoryview(b""), OrderedDict()
                    return False
            if self._urgent and self._wake_fd is not None:
                os.eventfd_write(self._wake_fd, 1)
            self._urgent = self.backlogged
        return True

    def receive(self) -> list[_In]:
        while self.open:
            try:
                data = self._socket.recv(_READ_BYTES)
            except BlockingIOError:
                break
            except ConnectionResetError:  # Reported once, when it died with messages of ours unread.
                continue
            self._received.feed(data)
            self.open = bool(data)
        return [convert(message, self._schema, builtin_types=(bytes,)) for message in self._received]

    def close(self) -> None:
        self.open = False
        self._socket.close()
