"""Walks the records of an MCAP file, trusting no length in it.

The `mcap` package's readers stop at the first fault, need the index to skip anything, and build an object for
every message. This walk needs no index, goes on after a damaged chunk, and touches only what is asked for.
"""

import io
import os
import struct
import zlib
from collections.abc import Container, Iterator
from typing import BinaryIO, Protocol, TypeVar

import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Chunk
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC as MAGIC

MAX_RECORD_BYTES = 64_000_000
"""Also for a chunk once unpacked. Ours hold about 1 MB."""

FAULTS = (ValueError, struct.error, McapError, zstandard.ZstdError, RuntimeError, OverflowError)
"""What parsing damaged bytes may raise."""

CHUNK_TIMES = struct.Struct("<QQ")
_HEAD = struct.Struct("<BQ")
_FOOTER = struct.Struct("<BQQQI8s")
_CRC_AND_MAGIC_BYTES = 12

_T = TypeVar("_T", covariant=True)


class _Parser(Protocol[_T]):
    def read(self, stream: ReadDataStream, /) -> _T: ...


def parse(kind: _Parser[_T], body: bytes) -> _T:
    return kind.read(ReadDataStream(io.BytesIO(body)))


def walk(file: BinaryIO, start: int, end: int, wanted: Container[int]) -> Iterator[tuple[int, int, bytes]]:
    """Offset, opcode and body of each wanted record from `start` on, up to the first that is not whole."""
    offset = file.seek(start)
    while len(head := file.read(_HEAD.size)) == _HEAD.size:
        opcode, length = _HEAD.unpack(head)
        following = offset + _HEAD.size + length
        # A power cut can leave zeros, which are no opcode.
        if following > end or not opcode or length > MAX_RECORD_BYTES:
            return
        if opcode in wanted:
            if len(body := file.read(length)) < length:
                return
            yield offset, opcode, body
        offset = file.seek(following)


def summary_of(file: BinaryIO) -> bytes | None:
    """The summary section of a finished file, empty if it is absent or damaged. None for a cut file."""
    size = file.seek(0, os.SEEK_END)
    if size < len(MAGIC) + _FOOTER.size:
        return None
    file.seek(size - _FOOTER.size)
    opcode, _, start, _, crc, magic = _FOOTER.unpack(file.read(_FOOTER.size))
    if (opcode, magic) != (Opcode.FOOTER, MAGIC):
        return None
    if not 0 < start < size - _FOOTER.size or size - start > 4 * MAX_RECORD_BYTES:
        return b""
    file.seek(start)
    summary = file.read(size - start - _CRC_AND_MAGIC_BYTES)
    return summary if crc in (0, zlib.crc32(summary)) else b""


def unpacked(body: bytes) -> bytes:
    """The records in a chunk."""
    chunk = parse(Chunk, body)
    claimed = zstandard.frame_content_size(chunk.data) if chunk.compression == "zstd" else 0
    if max(chunk.uncompressed_size, claimed) > MAX_RECORD_BYTES:
        raise ValueError("the chunk is too large")
    stream, size = get_chunk_data_stream(chunk, validate_crc=True)
    return stream.read(size)
