"""Writes one MCAP file."""

import fcntl
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import BinaryIO

import msgspec
from mcap.writer import Writer

import foveate
from foveate.recording.format import MANIFEST, RECORDED_KINDS, Manifest, Record, kind_of

_SEQUENCE_MASK = 0xFFFF_FFFF  # MCAP's own counter has 32 bits.


class McapWriter:
    """Owns `file`, and locks it to show that it is still growing. Each method may raise OSError."""

    encoding = "msgpack"

    def __init__(self, file: BinaryIO) -> None:
        self.messages = 0
        self._file = file
        self._mcap = Writer(file)
        self._channels: dict[str, int] = {}
        self._schemas: dict[str, int] = {}
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
        self._mcap.start(library=f"foveate {foveate.__version__}")

    @property
    def size_bytes(self) -> int:
        return self._file.tell()

    def write(self, items: Iterable[Record | Manifest]) -> None:
        add, channels = self._mcap.add_message, self._channels
        for item in items:
            if isinstance(item, Record):
                topic, time_ns, seq, data = item
                add(channels.get(topic) or self._open(topic), time_ns, data, time_ns, seq & _SEQUENCE_MASK)
                self.messages += 1
            else:
                self.flush()  # Or the manifest would overtake the messages before it.
                fields = msgspec.structs.asdict(item).items()
                self._mcap.add_metadata(MANIFEST, {k: msgspec.json.encode(v).decode() for k, v in fields})

    def flush(self) -> None:
        """Hand all that was written to the kernel, where it outlasts this process."""
        self._mcap.flush()  # type: ignore[no-untyped-call]

    def finish(self) -> None:
        with self._file:
            self._mcap.finish()  # type: ignore[no-untyped-call]

    def abandon(self) -> None:
        """Close a file that can no longer be written. It stays readable as a cut one."""
        with suppress(OSError):
            self._file.close()

    def schema(self, kind: str) -> tuple[str, bytes]:
        """The name and the JSON Schema of a kind of message."""
        return _schema(kind)

    def _open(self, topic: str) -> int:
        kind = kind_of(topic)
        if kind not in self._schemas:
            name, schema = self.schema(kind)
            self._schemas[kind] = self._mcap.register_schema(name, "jsonschema", schema)
        self._channels[topic] = self._mcap.register_channel(topic, self.encoding, self._schemas[kind])
        return self._channels[topic]


@cache
def _schema(kind: str) -> tuple[str, bytes]:
    """A kind that only a newer daemon knows is described as any map."""
    return f"foveate.{kind}", msgspec.json.encode(msgspec.json.schema(RECORDED_KINDS.get(kind, dict)))
