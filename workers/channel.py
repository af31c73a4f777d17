"""The private line between the supervisor and one worker. Its end tells each that the other has died."""

import socket
from typing import Any, Generic, TypeVar, cast

from msgspec import Struct

from foveate.bus.codec import pack, unpack
from foveate.bus.messages import Event
from foveate.bus.requests import Answer, Request
from foveate.workers.settings import WorkerConfig

_MAX_NOTE_BYTES = 200_000  # Within the kernel's default buffer for one packet.


class _Note(Struct, frozen=True, tag=True):
    pass


class Assignment(_Note, frozen=True):
    """The first note to a worker. It travels here so that no password is on a command line."""

    name: str
    config: WorkerConfig
    beat_s: float
    memos: dict[str, dict[str, Any]]
    """By camera, or "" for the box, and then by key."""


class Asked(_Note, frozen=True):
    """An operator's request, with its camera filled in. It needs `Worker.answer` or `Worker.refuse`."""

    number: int
    request: Request


class Reconfigured(_Note, frozen=True):
    """Settings that the worker's row of the process table calls `live` have changed."""

    config: WorkerConfig


class Go(_Note, frozen=True):
    """To capture: everyone who needs the frames is ready for them."""


class Reserved(_Note, frozen=True):
    ring: str
    generation: int
    error: str | None = None


class Beat(_Note, frozen=True):
    state: str
    grace_s: float = 0.0
    """How much longer than usual the next beat may take."""


class Tally(_Note, frozen=True):
    rate_hz: float
    drops: dict[str, int]
    latency_ms: float | None


class Happened(_Note, frozen=True):
    """The supervisor publishes all events, so that each camera's have one `seq`."""

    camera: str
    event: Event


class Logged(_Note, frozen=True):
    level: int
    text: str


class Remember(_Note, frozen=True):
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


class HeadStopped(_Note, frozen=True):
    camera: str


class Leaving(_Note, frozen=True):
    """The last note of a worker that ends by itself."""

    error: str | None
    for_good: bool


ToWorker = Assignment | Asked | Reconfigured | Go | Reserved
ToSupervisor = Beat | Tally | Happened | Logged | Remember | Reserve | Answered | HeadStopped | Leaving

_In = TypeVar("_In")


class Channel(Generic[_In]):
    """One end of a SOCK_SEQPACKET pair. It never blocks."""

    def __init__(self, line: socket.socket, schema: object) -> None:
        line.setblocking(False)
        self._line = line
        self._schema = cast(type[_In], schema)
        self.open = True

    def fileno(self) -> int:
        return self._line.fileno()

    def send(self, note: _Note) -> bool:
        """False if the other end is gone, or has not read for a long time."""
        try:
            self._line.send(pack(note))
        except OSError:
            return False
        return True

    def receive(self) -> list[_In]:
        notes = []
        while self.open:
            try:
                data = self._line.recv(_MAX_NOTE_BYTES)
            except BlockingIOError:
                break
            except ConnectionResetError:  # Reported once, ahead of the notes that it sent before dying.
                continue
            if data:
                notes.append(unpack(data, self._schema))
            else:
                self.open = False
        return notes

    def close(self) -> None:
        self.open = False
        self._line.close()
