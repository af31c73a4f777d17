"""The frame ring: one writer that never waits, and readers that check afterwards what they read.

A segment is a header, then `SLOTS` frames of one layout. Frames get tickets from 1, and ticket t lies in
slot t mod `SLOTS`. The header's counter holds the newest complete ticket. The writer may at any moment be
filling the slot after that one, so ticket t is intact while counter − t < `SLOTS` − 1.
"""

import mmap
import os
import struct
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from foveate.bus.messages import FrameNotice
from foveate.bus.segments import SHM
from foveate.video.frame import Colours, Frame, Pixels, TornFrameError

SLOTS = 6
"""At 30 frames a second, this leaves a reader 130 ms or more."""

_MAGIC = b"FOVRING1"
# Magic, counter, slots, width, height, chroma shifts, planes, colours, pixel aspect, then each plane's rows
# and bytes per row.
_HEADER = struct.Struct("<8sQ6I16sd6I")
_COUNTER = slice(8, 16)
_HEADER_BYTES = 4096


class _Layout(NamedTuple):
    width: int
    height: int
    colours: Colours
    chroma_shift: tuple[int, int]
    pixel_aspect: float
    shapes: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, frame: Frame) -> "_Layout":
        shapes = tuple((len(plane), plane.size // len(plane)) for plane in frame.planes)
        return cls(frame.width, frame.height, frame.colours, frame.chroma_shift, frame.pixel_aspect, shapes)

    @classmethod
    def read(cls, memory: mmap.mmap) -> "_Layout":
        magic, _, _, width, height, across, down, planes, colours, aspect, *sizes = _HEADER.unpack_from(
            memory
        )
        if magic != _MAGIC:
            raise ValueError("this is no frame ring, or one of another version")
        shapes = tuple(zip(sizes[: 2 * planes : 2], sizes[1::2], strict=False))
        return cls(
            width, height, cast(Colours, colours.rstrip(b"\0").decode()), (across, down), aspect, shapes
        )

    def write(self, memory: mmap.mmap) -> None:
        sizes = [size for shape in (*self.shapes, (0, 0), (0, 0))[:3] for size in shape]
        picture = (self.width, self.height, *self.chroma_shift, len(self.shapes), self.colours.encode())
        _HEADER.pack_into(memory, 0, _MAGIC, 0, SLOTS, *picture, self.pixel_aspect, *sizes)

    @property
    def segment_bytes(self) -> int:
        return _HEADER_BYTES + SLOTS * sum(rows * row_bytes for rows, row_bytes in self.shapes)


class _Mapping:
    """One generation's memory. It is unmapped when the last frame that points into it is gone."""

    def __init__(self, name: str, memory: mmap.mmap) -> None:
        self.name = name
        self.layout = _Layout.read(memory)
        self.counter = memoryview(memory)[_COUNTER].cast("Q")  # One aligned word, so never seen half-written.
        self.slots: list[tuple[Pixels, ...]] = []
        offset = _HEADER_BYTES
        for _ in range(SLOTS):
            planes = []
            for rows, row_bytes in self.layout.shapes:
                plane = np.frombuffer(memory, np.uint8, rows * row_bytes, offset)
                planes.append(plane.reshape((rows, -1, 3) if self.layout.colours == "bgr" else (rows, -1)))
                offset += plane.size
            self.slots.append(tuple(planes))


class Placed(NamedTuple):
    """Where a frame went: the fields of the same names in its notice."""

    ring: str
    generation: int
    ticket: int


class RingWriter:
    """Writes frames, and has a new generation reserved when their layout changes or the segment is deleted.

    `reserve` takes a size in bytes, and returns the name and generation of a new segment.
    """

    def __init__(self, reserve: Callable[[int], tuple[str, int]]) -> None:
        self._reserve = reserve
        self._mapping: _Mapping | None = None
        self._generation, self._path = 0, b""

    def write(self, frame: Frame) -> Placed:
        layout, mapping = _Layout.of(frame), self._mapping
        if mapping is None or mapping.layout != layout or not os.access(self._path, os.F_OK):
            mapping = self._mapping = None  # The old generation's memory may be needed for the new.
            name, self._generation = self._reserve(layout.segment_bytes)
            self._path = bytes(SHM / name)
            with (SHM / name).open("r+b") as file:
                memory = mmap.mmap(file.fileno(), 0)
            layout.write(memory)
            mapping = self._mapping = _Mapping(name, memory)
        ticket = mapping.counter[0] + 1
        for target, plane in zip(mapping.slots[ticket % SLOTS], frame.planes, strict=True):
            target[...] = plane
        mapping.counter[0] = ticket
        return Placed(mapping.name, self._generation, ticket)


class RingReader:
    """Gives the frames that one camera's notices announce, without copying them."""

    def __init__(self) -> None:
        self._mapping: _Mapping | None = None

    def frame(self, notice: FrameNotice) -> Frame:
        """Raises TornFrameError if the frame is gone already. Call its `verify` after reading from it."""
        mapping = self._mapping
        if mapping is None or mapping.name != notice.ring:
            try:
                # Not SharedMemory, which would unlink the segment when this process exits.
                with (SHM / notice.ring).open("rb") as file:
                    memory = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
            except FileNotFoundError:
                raise TornFrameError from None
            mapping = self._mapping = _Mapping(notice.ring, memory)
        counter, lapped = mapping.counter, notice.ticket + SLOTS - 1
        frame = Frame(mapping.slots[notice.ticket % SLOTS], *mapping.layout[:5], lambda: counter[0] < lapped)
        frame.verify()
        return frame
