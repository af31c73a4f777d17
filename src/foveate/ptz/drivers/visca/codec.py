"""VISCA packets, free of I/O. A body is a packet without its header and terminator."""

import re
from enum import IntEnum

from msgspec import Struct

BROADCAST = 8
END = b"\xff"
INQUIRY = 0x09
"""The first byte of an inquiry's body."""
MAX_PACKET_BYTES = 17
"""One more than the classic limit, for an absolute move with five nibbles on each axis."""

ADDRESS_SET = bytes.fromhex("30 01")
IF_CLEAR = bytes.fromhex("01 00 01")
POWER_ON = bytes.fromhex("01 04 00 02")
POWER_OFF = bytes.fromhex("01 04 00 03")
AUTO_TRACKING_OFF = bytes.fromhex("01 07 01 03")
AUTO_FRAMING_OFF = bytes.fromhex("01 7E 04 3A 00")
PTZOPTICS_TRACKING_OFF = bytes.fromhex("0A 11 54 03")
HOME = bytes.fromhex("01 06 04")
ASK_VERSION = bytes.fromhex("09 00 02")
ASK_POSITION = bytes.fromhex("09 06 12")
ASK_ZOOM = bytes.fromhex("09 04 47")
ASK_FLIP = bytes.fromhex("09 04 66")
ASK_TOP_SPEEDS = bytes.fromhex("09 06 11")


class ErrorCode(IntEnum):
    LENGTH = 0x01
    SYNTAX = 0x02
    BUFFER_FULL = 0x03
    CANCELLED = 0x04
    NO_SOCKET = 0x05
    NOT_NOW = 0x41


_ERROR_TEXTS: dict[int, str] = {
    ErrorCode.LENGTH: "wrong message length",
    ErrorCode.SYNTAX: "syntax error",
    ErrorCode.BUFFER_FULL: "command buffer full",
    ErrorCode.CANCELLED: "cancelled",
    ErrorCode.NO_SOCKET: "nothing to cancel",
    ErrorCode.NOT_NOW: "not executable now; is it in standby, or showing its menu?",
}


class Ack(Struct, frozen=True):
    socket: int


class Done(Struct, frozen=True):
    socket: int


class Error(Struct, frozen=True):
    socket: int
    code: int

    def __str__(self) -> str:
        return _ERROR_TEXTS.get(self.code, f"error {self.code:02X}")


class PanTiltPosition(Struct, frozen=True):
    pan: int
    tilt: int
    nibbles: tuple[int, int] = (4, 4)


class ZoomPosition(Struct, frozen=True):
    units: int


class Version(Struct, frozen=True):
    vendor_id: int
    model_id: int


class OnOff(Struct, frozen=True):
    on: bool


class TopSpeeds(Struct, frozen=True):
    pan: int
    tilt: int


class RawAnswer(Struct, frozen=True):
    """The answer to someone else's inquiry, whatever its layout."""

    data: bytes


class ChainLength(Struct, frozen=True):
    """The address set, back from its way round the chain."""

    cameras: int


class NetworkChange(Struct, frozen=True):
    pass


Reply = (
    Ack
    | Done
    | Error
    | PanTiltPosition
    | ZoomPosition
    | Version
    | OnOff
    | TopSpeeds
    | RawAnswer
    | ChainLength
    | NetworkChange
)


def packet(address: int, body: bytes) -> bytes:
    return bytes([0x80 | address]) + body + END


def to_nibbles(value: int, count: int = 4) -> bytes:
    return bytes(value >> 4 * place & 0xF for place in reversed(range(count)))


def from_nibbles(data: bytes, signed: bool = True) -> int:
    value = int(data.hex()[1::2], 16)
    return value - 16 ** len(data) if signed and data[0] & 8 else value


def drive(pan: int, tilt: int) -> bytes:
    """Signed speed codes. An idle axis is given speed 1, since strict heads refuse 0."""
    pan_way = 3 if not pan else 2 if pan > 0 else 1
    tilt_way = 3 if not tilt else 1 if tilt > 0 else 2
    return bytes([1, 6, 1, abs(pan) or 1, abs(tilt) or 1, pan_way, tilt_way])


def goto(speeds: tuple[int, int], position: PanTiltPosition) -> bytes:
    return bytes([1, 6, 2, *speeds]) + position_nibbles(position)


def position_nibbles(position: PanTiltPosition) -> bytes:
    return to_nibbles(position.pan, position.nibbles[0]) + to_nibbles(position.tilt, position.nibbles[1])


def zoom(way: int, speed: int = 0) -> bytes:
    """`way` is positive for tele, negative for wide and 0 to stop; `speed` runs from 0 to 7."""
    return bytes([1, 4, 7, 0 if not way else (0x20 if way > 0 else 0x30) | speed])


def zoom_to(units: int) -> bytes:
    return bytes([1, 4, 0x47]) + to_nibbles(units)


def preset(number: int, store: bool) -> bytes:
    return bytes([1, 4, 0x3F, 1 if store else 2, number])


def cancel(socket: int) -> bytes:
    return bytes([0x20 | socket])


def parse_position(data: bytes) -> PanTiltPosition | None:
    """The length tells the layout."""
    nibbles = {8: (4, 4), 9: (5, 4), 10: (5, 5)}.get(len(data))
    if nibbles is None or max(data) > 0xF:
        return None
    return PanTiltPosition(from_nibbles(data[: nibbles[0]]), from_nibbles(data[nibbles[0] :]), nibbles)


def parse(data: bytes) -> Reply | None:
    """What a whole packet from a camera says, or None if it is of no use to us."""
    if len(data) < 3 or data[-1] != 0xFF:
        return None
    if data[0] == 0x80 | BROADCAST:
        return ChainLength(data[2] - 1) if len(data) == 4 and data[1] == 0x30 and 1 <= data[2] <= 8 else None
    if data[0] < 0x90 or data[0] & 0xF:
        return None
    kind, socket, rest = data[1] >> 4, data[1] & 0xF, data[2:-1]
    match kind, len(rest):
        case 3, 0 if socket == 8:
            return NetworkChange()
        case 4, 0:
            return Ack(socket)
        case 5, 0:
            return Done(socket)
        case 6, 1:
            return Error(socket, rest[0])
        case 5, _ if socket > 2:  # An answer should have no socket, but some cameras give it one.
            return None
        case 5, 1 if rest[0] in (2, 3):
            return OnOff(rest[0] == 2)
        case 5, 2 if max(rest) < 0x80:
            return TopSpeeds(*rest)
        case 5, 4 if max(rest) <= 0xF:
            return ZoomPosition(from_nibbles(rest, signed=False))
        case 5, 7:
            return Version(int.from_bytes(rest[:2]), int.from_bytes(rest[2:4]))
        case 5, _:
            return parse_position(rest)
    return None


def raw_answer(data: bytes) -> RawAnswer | None:
    """The data of any whole packet from a camera that answers an inquiry."""
    return RawAnswer(data[2:-1]) if len(data) > 3 and 0x50 <= data[1] <= 0x52 and data[-1] == 0xFF else None


def reply_body(reply: Reply) -> bytes:
    """An error or an answer in its standard form. Any other reply stands for a command's completion."""
    if isinstance(reply, Error):
        return bytes([0x60, reply.code])
    return b"\x50" + reply.data if isinstance(reply, RawAnswer) else b"\x51"


class PacketSplitter:
    """Cuts a stream after each terminator, and keeps no more of it than a packet can be long."""

    def __init__(self) -> None:
        self._rest = b""

    def cut(self, data: bytes) -> list[bytes]:
        *pieces, rest = (self._rest + data).split(END)
        self._rest = rest[-MAX_PACKET_BYTES:]
        return [piece[-MAX_PACKET_BYTES:] + END for piece in pieces]


_HEADER = re.compile(rb"[\x88\x90\xa0\xb0\xc0\xd0\xe0\xf0]")


class ReplyFramer:
    """Finds the replies in a stream, whatever noise or remains of other packets come before them."""

    def __init__(self, only_head: bool = False) -> None:
        """With `only_head`, a reply is for that head whichever sender it names: some say 2 for 1."""
        self._only_head = only_head
        self._pieces = PacketSplitter()

    def feed(self, data: bytes) -> list[tuple[int | None, bytes]]:
        found: list[tuple[int | None, bytes]] = []
        for piece in self._pieces.cut(data):
            ends = [piece[header.start() :] for header in _HEADER.finditer(piece)]
            known = (end for end in reversed(ends) if parse(end))
            if reply := next(known, None) or next(filter(raw_answer, ends), None):
                found.append((None if self._only_head else (reply[0] >> 4) - 8 or None, reply))
        return found
