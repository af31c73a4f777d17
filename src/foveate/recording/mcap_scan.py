"""Walks the records of an MCAP file, trusting no length in it.

The `mcap` package's readers stop at the first fault, need the index to skip anything, and build an object for
every message. This walk needs no index, finds the next chunk after damage, and touches only what is wanted.
"""

import io
import os
import re
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import zstandard
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Chunk
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC

MAGIC = MCAP0_MAGIC

MAX_RECORD_BYTES = 64_000_000
"""Also for a chunk once unpacked. Ours hold about 1 MB."""

FAULTS = (ValueError, struct.error, McapError, zstandard.ZstdError, RuntimeError, OverflowError)
"""What parsing damaged bytes may raise."""

HEAD = struct.Struct("<BQ")
"""Of every record: its opcode and the length of its body."""
_FOOTER = struct.Struct("<BQQQI8s")
_CRC_AND_MAGIC_BYTES = 12

_RECORD_START = re.compile(
    rb"""\x06 .{4}\0{4} .{28} \x04\0{3}zstd  # A chunk: length; times, size and checksum; compression.
    | \x0c .{4}\0{4} \x07\0{3}foveate  # A manifest: length; name.
    """,
    re.DOTALL | re.VERBOSE,
)
_START_BYTES = 45  # The longest match.
_SEARCH_BYTES = 1 << 16


def stream_of(body: bytes) -> ReadDataStream:
    """A record's body in the form that the `read` methods of `mcap.records` take."""
    return ReadDataStream(io.BytesIO(body))


def walk(file: BinaryIO, offset: int, end: int) -> Iterator[tuple[int, int]]:
    """The offset and opcode of each record from `offset` on, up to the first that is not whole."""
    file.seek(offset)
    while len(head := file.read(HEAD.size)) == HEAD.size:
        opcode, length = HEAD.unpack(head)
        following = offset + HEAD.size + length
        # A power cut can leave zeros, which are no opcode.
        if following > end or not opcode or length > MAX_RECORD_BYTES:
            return
        yield offset, opcode
        offset = file.seek(following)


def record_starts(file: BinaryIO, offset: int, end: int) -> Iterator[int]:
    """The offsets from `offset` on at which a chunk or a manifest seems to start, to go on after damage."""
    for window in range(offset, end, _SEARCH_BYTES):
        file.seek(window)
        for match in _RECORD_START.finditer(file.read(min(_SEARCH_BYTES + _START_BYTES, end - window))):
            if match.start() < _SEARCH_BYTES:
                yield window + match.start()


def record_at(file: BinaryIO, offset: int) -> tuple[int, bytes]:
    """The opcode and the body."""
    file.seek(offset)
    opcode, length = HEAD.unpack(file.read(HEAD.size))
    if length > MAX_RECORD_BYTES or len(body := file.read(length)) < length:
        raise ValueError("the record is not whole")
    return opcode, body


def summary_of(file: BinaryIO) -> bytes | None:
    """The summary section of a finished file, empty if it has none. None for a cut file."""
    size = file.seek(0, os.SEEK_END)
    if size < len(MAGIC) + _FOOTER.size:
        return None
    file.seek(size - _FOOTER.size)
    opcode, _, start, _, crc, magic = _FOOTER.unpack(file.read(_FOOTER.size))
    if (opcode, magic) != (Opcode.FOOTER, MAGIC):
        return None
    if not start:
        return b""
    if not 0 < size - _FOOTER.size - start < 4 * MAX_RECORD_BYTES:
        raise ValueError("the footer is damaged")
    file.seek(start)
    summary = file.read(size - start - _CRC_AND_MAGIC_BYTES)
    if crc not in (0, zlib.crc32(summary)):
        raise ValueError("the summary is damaged")
    return summary


def unpacked(body: bytes) -> bytes:
    """The records in a chunk."""
    chunk = Chunk.read(stream_of(body))
    if not chunk.data:  # Zeros parse as an empty chunk.
        raise ValueError("the chunk is zeroed")
    claimed = zstandard.frame_content_size(chunk.data) if chunk.compression == "zstd" else 0
    if max(chunk.uncompressed_size, claimed) > MAX_RECORD_BYTES:
        raise ValueError("the chunk is too large")
    stream, size = get_chunk_data_stream(chunk, validate_crc=True)
    return stream.read(size)
