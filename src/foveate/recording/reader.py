"""Reads one recorded file, whether it is finished, cut, damaged or still growing."""

import io
import stat
import struct
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import msgspec
from mcap.opcode import Opcode
from mcap.records import Channel, Metadata, MetadataIndex, Statistics

from foveate.errors import FoveateError, UsageError
from foveate.recording.blackbox import being_written
from foveate.recording.format import MANIFEST, VERSION, Manifest, Record
from foveate.recording.lost_topics import topic_of
from foveate.recording.mcap_scan import (
    FAULTS,
    HEAD,
    MAGIC,
    MAX_RECORD_BYTES,
    record_at,
    record_starts,
    stream_of,
    summary_of,
    unpacked,
    walk,
)

END_OF_TIME_NS = 2**63 - 1

_INNER_HEAD = struct.Struct("<BQH")  # Opcode, length and, for a message, its channel.
_MESSAGE = struct.Struct("<11xIQ8x")  # Sequence and log time.
_CHUNK_INDEX = struct.Struct("<QQQ")  # First time, last time and offset.
_HEAD_BYTES = HEAD.size
_MESSAGE_OPCODE, _CHANNEL_OPCODE = int(Opcode.MESSAGE), int(Opcode.CHANNEL)
_DATA = {Opcode.CHUNK, Opcode.METADATA, Opcode.CHANNEL, Opcode.MESSAGE}
_SUMMARY = {Opcode.CHANNEL, Opcode.STATISTICS, Opcode.METADATA_INDEX, Opcode.CHUNK_INDEX}


class Selection(NamedTuple):
    prefixes: tuple[str, ...] = ("",)
    since_ns: int = 0
    until_ns: int = END_OF_TIME_NS


EVERYTHING = Selection()


class Contents(NamedTuple):
    counts: Counter[str]
    """Messages by topic."""
    start_ns: int
    end_ns: int
    manifest: Manifest | None
    """The first."""


class _Part(NamedTuple):
    """A chunk or a manifest, and the times for which it must be read."""

    offset: int
    first_ns: int = 0
    last_ns: int = END_OF_TIME_NS


class McapReader:
    """It holds the file open only while reading. Raises FoveateError for what is no recording of ours.

    A finished file is known from its index. Any other is read through once, to make one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged: set[int] = set()
        """The offsets of the parts that were found unreadable so far."""
        self.unnamed_channels: set[int] = set()
        """Those whose name was in a damaged part, and does not show in their messages."""
        self.state: Literal["finished", "cut", "growing"] = "finished"
        self._topics: dict[int, str] = {}
        self._parts: list[_Part] = []
        with self._open() as file:
            magic, growing, indexed = file.read(len(MAGIC)), being_written(file.fileno()), None
            self.size_bytes = file.seek(0, io.SEEK_END)
            if not MAGIC.startswith(magic):
                if any(magic) or not any(record_starts(file, 0, min(self.size_bytes, MAX_RECORD_BYTES))):
                    raise UsageError(f"{path} is not an MCAP file. `foveate bus record` makes one.")
                self.damaged.add(0)
            try:
                if (summary := summary_of(file)) is None:
                    self.state = "growing" if growing else "cut"
                else:
                    indexed = self._read_summary(file, summary)
            except FAULTS:
                self.damaged.add(self.size_bytes)
            self._indexed = indexed is not None
            self.contents = indexed or self._scan(file)

    def read(self, selection: Selection) -> Iterator[Record | Manifest]:
        """The selected messages and every manifest, in the order of the file."""
        prefixes, since_ns, until_ns = selection
        wanted = {number: topic for number, topic in self._topics.items() if topic.startswith(prefixes)}
        with self._open() as file:
            for offset, first_ns, last_ns in self._parts:
                if first_ns <= until_ns and last_ns >= since_ns:
                    yield from self._items(file, offset, wanted, selection)

    def lost_spans(self) -> list[tuple[int | None, int | None]]:
        """The first and last time of each damaged stretch found so far. None is an end of the file."""
        chunks = [part for part in self._parts if part.last_ns < END_OF_TIME_NS]
        if self._indexed:
            return [(part.first_ns, part.last_ns) for part in chunks if part.offset in self.damaged]
        places = {bisect(chunks, (offset,)) for offset in self.damaged if offset < self.size_bytes}
        return [
            (chunks[n - 1].last_ns if n else None, chunks[n].first_ns if n < len(chunks) else None)
            for n in sorted(places)
        ]

    def _items(
        self, file: BinaryIO, offset: int, wanted: dict[int, str], selection: Selection
    ) -> list[Record] | list[Manifest]:
        try:
            opcode, body = record_at(file, offset)
            if opcode == Opcode.METADATA:
                return self._manifest(body)
            if opcode not in _DATA:
                raise ValueError("the index points at something else")
            data = unpacked(body) if opcode == Opcode.CHUNK else HEAD.pack(opcode, len(body)) + body
            return self._records(data, wanted, selection)
        except FAULTS:
            self.damaged.add(offset)
            return []

    def _scan(self, file: BinaryIO) -> Contents:
        counts: Counter[str] = Counter()
        start_ns, end_ns, manifest = END_OF_TIME_NS, 0, None
        self._parts = []
        for offset, items in self._readable(file):
            if records := [item for item in items if isinstance(item, Record)]:
                topics, times_ns, _, _ = zip(*records, strict=True)
                counts.update(topics)
                self._parts.append(part := _Part(offset, min(times_ns), max(times_ns)))
                start_ns, end_ns = min(start_ns, part.first_ns), max(end_ns, part.last_ns)
            elif isinstance(items[0], Manifest):
                self._parts.append(_Part(offset))
                manifest = manifest or items[0]
        return Contents(counts, min(start_ns, end_ns), end_ns, manifest)

    def _readable(self, file: BinaryIO) -> Iterator[tuple[int, list[Record] | list[Manifest]]]:
        """Each part that holds anything, and its offset. Where the walk breaks off, it looks for the next."""
        wanted, start = dict(self._topics), len(MAGIC)
        while True:
            trusted = start  # A damaged length may have led the walk past whole records since this one.
            for offset, opcode in walk(file, start, self.size_bytes):
                if opcode == Opcode.DATA_END:
                    return
                if opcode in _DATA and (items := self._items(file, offset, wanted, EVERYTHING)):
                    trusted = offset
                    yield offset, items
            later = (at for at in record_starts(file, trusted + 1, self.size_bytes) if at not in self.damaged)
            start = next((at for at in later if any(walk(file, at, self.size_bytes))), 0)
            known = any(trusted <= offset < self.size_bytes for offset in self.damaged)
            if not known and (start or self.state == "finished"):  # Otherwise the file was cut here.
                self.damaged.add(trusted + 1)
            if not start:
                return

    def _records(self, data: bytes, wanted: dict[int, str], selection: Selection) -> list[Record]:
        prefixes, since_ns, until_ns = selection
        head, message, make = _INNER_HEAD.unpack_from, _MESSAGE.unpack_from, tuple.__new__
        records, start, size, topics = [], 0, len(data), self._topics
        while start < size:
            opcode, length, channel = head(data, start)
            end = start + _HEAD_BYTES + length
            if opcode == _MESSAGE_OPCODE:
                if channel not in topics and self._recover_topic(channel, data[start + _MESSAGE.size : end]):
                    wanted[channel] = topics[channel]
                if channel in wanted:
                    seq, time_ns = message(data, start)
                    if since_ns <= time_ns <= until_ns:
                        payload = data[start + _MESSAGE.size : end]
                        records.append(make(Record, (wanted[channel], time_ns, seq, payload)))
            elif opcode == _CHANNEL_OPCODE:
                topic = self._add_channel(data[start + _HEAD_BYTES : end])
                if topic.startswith(prefixes):
                    wanted[channel] = topic
            start = end
        return records

    def _recover_topic(self, channel: int, message: bytes) -> bool:
        """Only a scan meets a channel without a name, and it wants every topic."""
        if channel not in self.unnamed_channels and (topic := topic_of(message)):
            self._topics[channel] = topic
            return True
        self.unnamed_channels.add(channel)
        return False

    def _add_channel(self, body: bytes) -> str:
        channel: Channel = Channel.read(stream_of(body))
        if channel.message_encoding != "msgpack":
            raise UsageError(
                f"{self.path} holds {channel.message_encoding[:20]!r} messages, so it is an export or "
                "another program's file. Use the recording itself."
            )
        self._topics[channel.id] = channel.topic
        return channel.topic

    def _manifest(self, body: bytes) -> list[Manifest]:
        record = Metadata.read(stream_of(body))
        if "\0" in record.name or not record.name or (record.name == MANIFEST and not record.metadata):
            raise ValueError("the manifest is zeroed")
        if record.name != MANIFEST:
            return []
        fields = {name: msgspec.json.decode(value) for name, value in record.metadata.items()}
        if fields.get("version") != VERSION:
            raise FoveateError(
                f"{self.path} is a recording of version {fields.get('version')!r:.20}, and this Foveate "
                f"reads version {VERSION}. Open it with the Foveate that made it, or a newer one."
            )
        return [msgspec.convert(fields, Manifest)]

    def _read_summary(self, file: BinaryIO, summary: bytes) -> Contents | None:
        statistics, stream, chunks, manifests = None, io.BytesIO(summary), [], []
        for offset, opcode in walk(stream, 0, len(summary)):
            if opcode not in _SUMMARY:
                continue
            _, body = record_at(stream, offset)
            if opcode == Opcode.CHUNK_INDEX:
                first_ns, last_ns, chunk_offset = _CHUNK_INDEX.unpack_from(body)
                chunks.append(_Part(chunk_offset, first_ns, last_ns))
            elif opcode == Opcode.CHANNEL:
                self._add_channel(body)
            elif opcode == Opcode.STATISTICS:
                statistics = Statistics.read(stream_of(body))
            elif (index := MetadataIndex.read(stream_of(body))).name == MANIFEST:
                manifests.append(_Part(index.offset))
        if not (statistics and chunks and statistics.channel_message_counts.keys() <= self._topics.keys()):
            return None
        self._parts = sorted(chunks + manifests)
        items = (item for part in manifests for item in self._items(file, part.offset, {}, EVERYTHING))
        first = next((item for item in items if isinstance(item, Manifest)), None)
        counts: Counter[str] = Counter()
        for channel, count in statistics.channel_message_counts.items():
            counts[self._topics[channel]] += count
        times_ns = statistics.message_start_time, min(statistics.message_end_time, END_OF_TIME_NS)
        return Contents(counts, min(times_ns), times_ns[1], first)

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
