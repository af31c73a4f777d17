"""The private line between the supervisor and one worker. Its end tells each that the other has died."""

import itertools
import math
import socket
import threading
from collections import OrderedDict
from typing import Any, Generic, TypeVar, cast

from msgspec import Struct

from foveate.bus.codec import pack, unpack
from foveate.bus.messages import Event
from foveate.bus.requests import Answer, Request
from foveate.workers.settings import WorkerConfig

_LENGTH_BYTES = 4
_READ_BYTES = 1 << 16
_MAX_QUEUED = 1000
"""Notes that may wait beyond the kernel's buffer. Past it, all but settings and memos are dropped."""


class _Note(Struct, frozen=True, tag=True):
    pass


class Init(_Note, frozen=True):
    """The first note to a worker. It travels here so that no password is on a command line."""

    name: str
    config: WorkerConfig
    beat_s: float
    memos: dict[str, dict[str, Any]]
    """By camera, or "" for the box, and then by key."""


class ForwardedRequest(_Note, frozen=True):
    """An operator's request, with its camera filled in. It needs `Worker.answer` or `Worker.refuse`."""

    number: int
    request: Request
    expires_at: float = math.inf
    """When, on the monotonic clock, the client is told that it failed."""


class Reconfigured(_Note, frozen=True):
    """Settings that the worker's row of the process table calls `live` have changed."""

    config: WorkerConfig
    number: int = 0


class Start(_Note, frozen=True):
    """To capture: everyone who needs the frames is ready for them."""


class Reserved(_Note, frozen=True):
    ring: str
    generation: int
    error: str | None = None


class Heartbeat(_Note, frozen=True):
    state: str
    grace_s: float = 0.0
    """How much longer than usual the next beat may take."""


class Stats(_Note, frozen=True):
    rate_hz: float
    drops: dict[str, int]
    latency_ms: float | None


class EventReport(_Note, frozen=True):
    """The supervisor publishes all events, so that each camera's have one `seq`."""

    camera: str
    event: Event


class Logged(_Note, frozen=True):
    level: int
    text: str


class SaveState(_Note, frozen=True):
    camera: str
    key: str
    value: Any
    lasting: bool
    """Whether it must also outlast the supervisor."""


class Reserve(_Note, frozen=True):
    stream: str
    size: int


class Answered(_Note, frozen=True):
    number: int
    answer: Answer


class Applied(_Note, frozen=True):
    number: int
    """Of the `Reconfigured` that is now in force."""


class HeadStopped(_Note, frozen=True):
    camera: str


class Exiting(_Note, frozen=True):
    """The last note of a worker that ends by itself."""

    error: str | None
    for_good: bool


ToWorker = Init | ForwardedRequest | Reconfigured | Start | Reserved
ToSupervisor = (
    Heartbeat
    | Stats
    | EventReport
    | Logged
    | SaveState
    | Reserve
    | Answered
    | Applied
    | HeadStopped
    | Exiting
)

_In = TypeVar("_In")


class Channel(Generic[_In]):
    """One end of a stream socket pair. It never blocks, and a note may have any size."""

    def __init__(self, line: socket.socket, schema: object) -> None:
        line.setblocking(False)
        self._line = line
        self._schema = cast(type[_In], schema)
        self._received = bytearray()
        self._sending = memoryview(b"")
        self._queued: OrderedDict[object, _Note] = OrderedDict()
        self._numbers = itertools.count()
        self._lock = threading.RLock()  # A worker's other threads may log.
        self.open = True

    def fileno(self) -> int:
        return self._line.fileno()

    @property
    def backlogged(self) -> bool:
        """Whether `flush` must be called once the socket is writable."""
        return bool(self._sending or self._queued)

    def send(self, note: _Note) -> bool:
        """False if the other end is gone, or has not read for a long time.

        Settings and memos always arrive, though newer ones take the place of those that are still queued.
        """
        key: object
        if isinstance(note, Reconfigured):
            key = "settings"
        elif isinstance(note, SaveState):
            key = note.camera, note.key
        elif len(self._queued) < _MAX_QUEUED:
            key = next(self._numbers)
        else:
            self.flush()
            return False
        with self._lock:
            self._queued[key] = note
            return self.flush()

    def flush(self) -> bool:
        """Write what the kernel will take. False if the other end is gone."""
        with self._lock:
            while self.backlogged:
                if not self._sending:
                    data = pack(self._queued.popitem(last=False)[1])
                    self._sending = memoryview(len(data).to_bytes(_LENGTH_BYTES) + data)
                try:
                    self._sending = self._sending[self._line.send(self._sending) :]
                except BlockingIOError:
                    break
                except OSError:
                    self._sending, self._queued = memoryview(b""), OrderedDict()
                    return False
        return True

    def receive(self) -> list[_In]:
        while self.open:
            try:
                data = self._line.recv(_READ_BYTES)
            except BlockingIOError:
                break
            except ConnectionResetError:  # Reported once, when it died with notes of ours unread.
                continue
            self._received += data
            self.open = bool(data)
        notes = []
        while len(self._received) >= (end := _LENGTH_BYTES + int.from_bytes(self._received[:_LENGTH_BYTES])):
            notes.append(unpack(bytes(self._received[_LENGTH_BYTES:end]), self._schema))
            del self._received[:end]
        return notes

    def close(self) -> None:
        self.open = False
        self._line.close()
