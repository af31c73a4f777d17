"""The parser of VISCA commands that take arguments, for the dissector, the VISCA port and the simulator."""

from typing import Literal, NamedTuple

from foveate.ptz.drivers.visca import codec

_PASSING = (
    *(bytes([kind, category]) for kind in (1, codec.INQUIRY) for category in (4, 5, 6, 0x7E)),
    *map(bytes.fromhex, ("0A 02", "0A 04", "0A 11", "2A 02")),
)
"""The categories of a camera's settings and inquiries: Sony's, and then those that PTZOptics adds."""
_MOVING = (
    *(bytes([1, 6, kind]) for kind in range(1, 6)),
    *(bytes([1, 4, kind]) for kind in (0x07, 0x3F, 0x47)),
    *(bytes([1, 0x7E, 4, kind]) for kind in (0x17, 0x20)),
    *(off[:-1] for off in (codec.AUTO_FRAMING_OFF, codec.PTZOPTICS_TRACKING_OFF)),
)
"""Pan, tilt, zoom, presets, Sony's finer zoom and recorded paths, and the camera's own tracking."""


class PanTiltDrive(NamedTuple):
    speeds: tuple[int, int]
    signs: tuple[int, int]
    """1 is right or up, and 0 stops that axis whatever its speed."""


class PanTiltMove(NamedTuple):
    speeds: tuple[int, int]
    position: codec.PanTiltPosition
    relative: bool


class ZoomDrive(NamedTuple):
    sign: int
    """1 is tele, and 0 stops."""
    speed: int | None = None
    """None leaves it to the camera."""


class ZoomDirect(NamedTuple):
    units: int


class Memory(NamedTuple):
    action: Literal["erase", "store", "recall"]
    number: int


def parse_command(body: bytes) -> PanTiltDrive | PanTiltMove | ZoomDrive | ZoomDirect | Memory | None:
    match list(body):
        case [1, 6, 1, pan, tilt, 1 | 2 | 3 as pan_way, 1 | 2 | 3 as tilt_way]:
            return PanTiltDrive((pan, tilt), ((-1, 1, 0)[pan_way - 1], (1, -1, 0)[tilt_way - 1]))
        case [1, 6, 2 | 3 as kind, pan, tilt, *_] if position := codec.parse_position(body[5:]):
            return PanTiltMove((pan, tilt), position, relative=kind == 3)
        case [1, 4, 7, 0 | 2 | 3 as code]:
            return ZoomDrive({0: 0, 2: 1, 3: -1}[code])
        case [1, 4, 7, code] if code >> 4 in (2, 3):
            return ZoomDrive(1 if code >> 4 == 2 else -1, code & 0xF)
        case [1, 4, 0x47, *nibbles] if len(nibbles) == 4 and max(nibbles) <= 0xF:
            return ZoomDirect(codec.from_nibbles(body[3:], signed=False))
        case [1, 4, 0x3F, 0 | 1 | 2 as action, number]:
            return Memory(("erase", "store", "recall")[action], number)
    return None


def may_pass_through(body: bytes) -> bool:
    """Whether a body can go to a head as it is. What moves the head must pass the limits instead."""
    whole = 3 <= len(body) <= codec.MAX_PACKET_BYTES - 2 and codec.END not in body
    return whole and body.startswith(_PASSING) and not body.startswith(_MOVING)
