"""Pelco-D frames, free of I/O: FF, address, two command bytes, two data bytes and their sum."""

import math
from collections.abc import Container
from enum import IntEnum
from typing import NamedTuple

SYNC = 0xFF
FRAME_BYTES = 7
TOP_SPEED = 0x3F
RIGHT, LEFT, UP, DOWN, TELE, WIDE = 0x02, 0x04, 0x08, 0x10, 0x20, 0x40


class Op(IntEnum):
    """The second command byte of an extended frame. It is odd, and that of a steering frame is even."""

    STORE_PRESET = 0x03
    ERASE_PRESET = 0x05
    RECALL_PRESET = 0x07
    ZOOM_SPEED = 0x25
    PAN_TO = 0x4B
    TILT_TO = 0x4D
    ZOOM_TO = 0x4F
    ASK_PAN = 0x51
    ASK_TILT = 0x53
    ASK_ZOOM = 0x55
    PAN_IS = 0x59
    TILT_IS = 0x5B
    ZOOM_IS = 0x5D


ANSWERS: dict[int, int] = {Op.ASK_PAN: Op.PAN_IS, Op.ASK_TILT: Op.TILT_IS, Op.ASK_ZOOM: Op.ZOOM_IS}


class Body(NamedTuple):
    """A frame without its address. Each field is two bytes."""

    command: int
    data: int = 0


STOP = Body(0)


def frame(address: int, body: Body) -> bytes:
    summed = bytes([address]) + body.command.to_bytes(2) + body.data.to_bytes(2)
    return bytes([SYNC]) + summed + bytes([sum(summed) % 256])


def parse(data: bytes) -> Body | None:
    """The body of one whole frame with the right sum."""
    if len(data) != FRAME_BYTES or data[0] != SYNC or sum(data[1:6]) % 256 != data[6]:
        return None
    return Body(int.from_bytes(data[2:4]), int.from_bytes(data[4:6]))


def steer(pan: int, tilt: int, zoom: int) -> Body:
    """Signed speed codes. One frame sets all three axes, and the zoom's speed is set apart."""
    ways = ((pan, RIGHT, LEFT), (tilt, UP, DOWN), (zoom, TELE, WIDE))
    bits = sum(rising if code > 0 else falling for code, rising, falling in ways if code)
    return Body(bits, min(abs(pan), TOP_SPEED) << 8 | min(abs(tilt), TOP_SPEED))


def steering(body: Body) -> tuple[int, int, int]:
    """What `steer` was given. Speed 0 with a direction is a creep, which counts as 1."""
    pan, tilt, zoom = (
        bool(body.command & rising) - bool(body.command & falling)
        for rising, falling in ((RIGHT, LEFT), (UP, DOWN), (TELE, WIDE))
    )
    return pan * (body.data >> 8 or 1), tilt * (body.data & 0xFF or 1), zoom


def to_units(angle_deg: float) -> int:
    """Hundredths of a degree, from 0 to 35999. They count to the right, and downwards."""
    return round(angle_deg * 100) % 36000


def to_degrees(units: int) -> float:
    return math.remainder(units / 100, 360)


class PelcoFramer:
    """Finds frames by their sums, since FF is also a data byte. It passes over four-byte general replies."""

    def __init__(self, commands: Container[int] = range(0x10000)) -> None:
        self._commands = commands
        self._rest = b""

    def feed(self, data: bytes) -> list[tuple[int | None, bytes]]:
        data, found = self._rest + data, list[tuple[int | None, bytes]]()
        start = data.find(SYNC)
        while 0 <= start <= len(data) - FRAME_BYTES:
            candidate = data[start : start + FRAME_BYTES]
            whole = (body := parse(candidate)) is not None and body.command in self._commands
            if whole:
                found.append((candidate[1], candidate))
            start = data.find(SYNC, start + (FRAME_BYTES if whole else 1))
        self._rest = data[start:] if start >= 0 else b""
        return found
