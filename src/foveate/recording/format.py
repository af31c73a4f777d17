"""What a recording holds besides the bus's own messages. The container is MCAP."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

import foveate
from foveate.bus.messages import KINDS, Message

VERSION = 1
MANIFEST = "foveate"
"""The name of the metadata records that hold a Manifest: one JSON value under each field's name."""

_OLDEST_NS = 20_000_000_000  # An older `t_ns` is of another clock, as in a recording of `bus play`.


class Manifest(Struct, frozen=True, kw_only=True):
    """The version, settings and calibrations of the messages that follow. A change writes a new one."""

    version: int = VERSION
    product: str = foveate.__version__
    boot: str = ""
    """The kernel's boot id, which says whose monotonic clock `t_ns` counts."""
    epoch: int = 0
    """Changes when the recorder restarts or the wall clock is set. Within one, time runs evenly."""
    clock_ns: int = 0
    """Added to a `t_ns`, this gives the recording's time."""
    config: dict[str, Any] = {}
    """Without secrets. It is empty if the daemon could not be asked."""
    calibrations: dict[str, Any] = {}


class Picture(Message, kw_only=True):
    """One frame of video, found only in recordings. `t_ns` is that of the frame's notice."""

    frame: int
    width: int
    """The source's, which boxes refer to. The JPEG may be smaller."""
    height: int
    jpeg: bytes


RECORDED_KINDS: dict[str, type[Message]] = KINDS | {"picture": Picture}


class Record(NamedTuple):
    """One message, as it was on the wire."""

    topic: str
    time_ns: int
    """When it was sent, since 1970, on a clock that does not jump within a run of the recorder."""
    seq: int
    data: bytes


def moment_ns(record: Record, message: Message, clock_ns: int) -> int:
    """The message's `t_ns` on the recording's clock. For a track that is the exposure, not the sending."""
    time_ns = message.t_ns + clock_ns
    return time_ns if time_ns >= 0 and abs(record.time_ns - time_ns) < _OLDEST_NS else record.time_ns


def clock_ns() -> int:
    """How far the wall clock is ahead of the monotonic one."""
    return time.time_ns() - time.monotonic_ns()


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def kind_of(topic: str) -> str:
    return topic.partition("/")[0]


def sender_of(topic: str) -> str:
    return topic.partition("/")[2].removesuffix("/")
