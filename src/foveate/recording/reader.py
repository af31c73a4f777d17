"""Reads one recorded file, whether it is finished, cut, damaged or still growing."""

import io
import stat
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import msgspec
from mcap.opcode import Opcode
from mcap.records import Channel, Metadata, MetadataIndex, Statistics

from foveate.errors import FoveateError, UsageError
from foveate.recording.blackbox import being_written
from foveate.recording.container import CHUNK_TIMES, FAULTS, MAGIC, parse, summary_of, unpacked, walk
from foveate.recording.format import MANIFEST, VERSION, Manifest, Record

END_OF_TIME_NS = 2**63 - 1

_INNER_HEAD = struct.Struct("<BQH")  # Opcode, length and, for a message, its channel.
_MESSAGE = struct.Struct("<11xIQ8x")  # Sequence and log time.
_HEAD_BYTES = 9
_MESSAGE_OPCODE, _CHANNEL_OPCODE = int(Opcode.MESSAGE), int(Opcode.CHANNEL)
_DATA = {Opcode.CHUNK, Opcode.METADATA, Opcode.CHANNEL, Opcode.MESSAGE, Opcode.DATA_END}
_SUMMARY = {Opcode.CHANNEL, Opcode.STATISTICS, Opcode.METADATA_INDEX}


class Selection(NamedTuple):
    prefixes: tuple[str, ...] = ("",)
    since_ns: int = 0
    until_ns: int = END_OF_TIME_NS


class Contents(NamedTuple):
    counts: Counter[str]
    """Messages by topic."""
    start_ns: int
    end_ns: int
    manifest: Manifest | None
    """The first."""


class FileReader:
    """It holds the file open only while reading. Raises FoveateError for what is no recording of ours."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged: set[int] = set()
        """The offsets of the parts that were found unreadable so far."""
        self.state: Literal["finished", "cut", "growing"] = "finished"
        self._topics: dict[int, str] = {}
        self._indexed: Contents | None = None
        with self._open() as file:
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise UsageError(f"{path} is not an MCAP file. `foveate bus record` makes one.")
            growing, summary = being_written(file.fileno()), summary_of(file)
            self.size_bytes = file.seek(0, io.SEEK_END)
            if summary is None:
                self.state = "growing" if growing else "cut"
            else:
                try:
                    self._indexed = self._read_summary(file, summary)
                except FAULTS:
                    self.damaged.add(self.size_bytes)

    @cached_property
    def contents(self) -> Contents:
        """From the index of a finished file; otherwise by reading it all."""
        if self._indexed:
            return self._indexed
        counts: Counter[str] = Counter()
        start_ns, end_ns, manifest = END_OF_TIME_NS, 0, None
        for item in self.read(Selection()):
            if isinstance(item, Record):
                counts[item.topic] += 1
                start_ns, end_ns = min(start_ns, item.time_ns), max(end_ns, item.time_ns)
            else:
                manifest = manifest or item
        return Contents(counts, min(start_ns, end_ns), end_ns, manifest)

    def read(self, selection: Selection) -> Iterator[Record | Manifest]:
        """The selected messages and every manifest, in the order of the file."""
        _, since_ns, until_ns = selection
        wanted = {number: t for number, t in self._topics.items() if t.startswith(selection.prefixes)}
        with self._open() as file:
            for offset, opcode, body in walk(file, len(MAGIC), self.size_bytes, _DATA):
                try:
                    if opcode == Opcode.DATA_END:
                        return
                    if opcode == Opcode.METADATA:
                        yield from self._manifest(body)
                    elif opcode != Opcode.CHUNK:
                        yield from self._records(
                            struct.pack("<BQ", opcode, len(body)) + body, wanted, selection
                        )
                    else:
                        first_ns, last_ns = CHUNK_TIMES.unpack_from(body)
                        # Without an index, any chunk may be the one that names a channel.
                        if (first_ns <= until_ns and last_ns >= since_ns) or not self._indexed:
                            yield from self._records(unpacked(body), wanted, selection)
                except FAULTS:
                    self.damaged.add(offset)
        if self.state == "finished":  # The walk lost its footing before the end of the data.
            self.damaged.add(self.size_bytes)

    def _records(self, data: bytes, wanted: dict[int, str], selection: Selection) -> list[Record]:
        prefixes, since_ns, until_ns = selection
        head, message, make = _INNER_HEAD.unpack_from, _MESSAGE.unpack_from, tuple.__new__
        records, start, size = [], 0, len(data)
        while start < size:
            opcode, length, channel = head(data, start)
            end = start + _HEAD_BYTES + length
            if opcode == _MESSAGE_OPCODE:
                if channel in wanted:
                    seq, time_ns = message(data, start)
                    if since_ns <= time_ns <= until_ns:
                        payload = data[start + _MESSAGE.size : end]
                        records.append(make(Record, (wanted[channel], time_ns, seq, payload)))
            elif opcode == _CHANNEL_OPCODE:
                topic = self._learn(data[start + _HEAD_BYTES : end])
                if topic.startswith(prefixes):
                    wanted[channel] = topic
            start = end
        return records

    def _learn(self, body: bytes) -> str:
        channel = parse(Channel, body)
        if channel.message_encoding != "msgpack":
            raise UsageError(
                f"{self.path} holds {channel.message_encoding[:20]!r} messages, so it is an export or another "
                "program's file. Use the recording itself."
            )
        self._topics[channel.id] = channel.topic
        return channel.topic

    def _manifest(self, body: bytes) -> list[Manifest]:
        record = parse(Metadata, body)
        if record.name != MANIFEST:
            return []
        fields = {name: msgspec.json.decode(value) for name, value in record.metadata.items()}
        if fields.get("version") != VERSION:
            raise FoveateError(
                f"{self.path} is a recording of version {fields.get('version')!r:.20}, and this Foveate reads "
                f"version {VERSION}. Open it with the Foveate that made it, or a newer one."
            )
        return [msgspec.convert(fields, Manifest)]

    def _read_summary(self, file: BinaryIO, summary: bytes) -> Contents | None:
        statistics, manifests = None, []
        for _, opcode, body in walk(io.BytesIO(summary), 0, len(summary), _SUMMARY):
            if opcode == Opcode.CHANNEL:
                self._learn(body)
            elif opcode == Opcode.STATISTICS:
                statistics = parse(Statistics, body)
            elif not manifests and (index := parse(MetadataIndex, body)).name == MANIFEST:
                for _, _, found in walk(file, index.offset, index.offset + index.length, _DATA):
                    manifests = self._manifest(found)
        if statistics is None or not statistics.channel_message_counts.keys() <= self._topics.keys():
            return None
        counts: Counter[str] = Counter()
        for channel, count in statistics.channel_message_counts.items():
            counts[self._topics[channel]] += count
        times_ns = statistics.message_start_time, min(statistics.message_end_time, END_OF_TIME_NS)
        return Contents(counts, min(times_ns), times_ns[1], next(iter(manifests), None))

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        try:
            if not stat.S_ISREG(self.path.stat().st_mode):
                raise UsageError(f"{self.path} is not a regular file. Save the recording to one first.")
            with self.path.open("rb") as file:
                yield file
        except FileNotFoundError:
            raise MissingFileError(f"there is no file {self.path}.") from None
        except OSError as error:
            raise FoveateError(f"cannot read {self.path}: {error.strerror}.") from None


class MissingFileError(UsageError):
    """It may have been a file of the black box that has since been rotated out."""
