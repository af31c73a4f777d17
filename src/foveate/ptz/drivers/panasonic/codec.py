"""Panasonic AW commands and answers, and between their counts and degrees.

A command that begins with # is for the head, and its answer is a short echo. The others are for the camera.
"""

import math
import re
from itertools import pairwise
from urllib.parse import quote, unquote

from msgspec.structs import replace

from foveate.geometry.limits import clamp
from foveate.ptz.cgi.dialect import CgiDialect
from foveate.ptz.motion import Drive, GoHome, Motion, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.profile import Axis, HeadProfile, Scale, geometric_zoom, lens, speed_of

CENTRE, COUNTS_PER_DEG = 0x8000, (0xD2F5 - 0x8000) / 175
ZOOM = Scale((0x555, 0xFFF), (0, 1))
STILL = 50
"""The speed that stops. The others run from 01 to 99."""
DEAD_ZONE = 4
"""The speeds this near to STILL hardly move the head, or not at all, so our codes begin beyond them."""
TURN_CODES, ZOOM_CODES = 49 - DEAD_ZONE, 9
PRESETS = range(1, 101)
"""As the camera's web page numbers them. Commands count from 00."""
TOP_MOVE_SPEED = 0x1D

# By the distance from STILL. Up to 25 these are one owner's measurements of an AW-HE42; the last is a guess.
_MEASURED_DPS = {5: 0.31, 10: 1.7, 13: 3.65, 15: 6.05, 20: 13.0, 25: 21.5, 49: 90.0}
_SPEEDS_DPS = (
    _MEASURED_DPS[DEAD_ZONE + 1],
    *(
        slow + (fast - slow) * step / (end - start)
        for (start, slow), (end, fast) in pairwise(_MEASURED_DPS.items())
        for step in range(1, end - start + 1)
    ),
)
AW_HEAD = HeadProfile(
    "panasonic",
    Axis(-175, 175, _SPEEDS_DPS, 300, 1 / COUNTS_PER_DEG),
    Axis(-30, 90, _SPEEDS_DPS, 300, 1 / COUNTS_PER_DEG),
    lens(68, geometric_zoom(20)),
    tuple(code / ZOOM_CODES / 3 for code in range(1, ZOOM_CODES + 1)),
    command_delay_s=0.02,
)
HANGING_AW_HEAD = replace(AW_HEAD, tilt=replace(AW_HEAD.tilt, min_deg=-90, max_deg=30))

_HEX = "[0-9A-Fa-f]"
_ANSWERS = {
    r"#PTS\d{4}": r"pTS\d{4}",
    r"#Z\d\d": r"zS\d\d",
    r"#APC\w*": rf"aPC{_HEX}{{8}}",
    r"#APS\w+": rf"aPS{_HEX}{{11}}",
    r"#PTV": rf"pTV{_HEX}{{8}}({_HEX}{{3}}|---)[\w-]{{0,12}}",
    r"#GZ": rf"gz({_HEX}{{3}}|---)",
    r"#AXZ\w+": rf"axz{_HEX}{{3}}",
    r"#[RM]\d\d": r"s\d\d",
    r"#O": r"p\w",
    r"#INS": r"iNS\d",
    r"#SWZ\d?": r"sWZ\d",
    r"QID": r"OID:.{1,40}",
    r"QSL:B6|OSL:B6:\d": r"OSL:B6:\d",
}
_ERROR = r"[eE]R([123])(:.{0,20})?"
DIALECT = CgiDialect(
    "Panasonic AW", "|".join([*_ANSWERS.values(), _ERROR]), keep_alive=False, forbidden_means_login=True
)


def path_of(command: str) -> str:
    return f"/cgi-bin/aw_{'ptz' if command[0] == '#' else 'cam'}?cmd={quote(command, safe=':')}&res=1"


def command_in(path: str) -> str:
    return unquote(path.partition("?cmd=")[2].partition("&")[0])


def is_answer(command: str, text: str) -> bool:
    return any(
        re.fullmatch(asked, command) and re.fullmatch(answer, text, re.ASCII)
        for asked, answer in _ANSWERS.items()
    )


def error_number(text: str) -> int:
    """1 for an unknown command, 2 while busy or in standby, 3 for a value out of range, and 0 for none."""
    return int(match[1]) if (match := re.fullmatch(_ERROR, text)) else 0


def command_for(motion: Motion, profile: HeadProfile, has_move_speed: bool) -> str:
    """Raises ValueError with the reason."""
    match motion:
        case Drive(pan, tilt):
            return f"#PTS{_speed(pan, 1):02}{_speed(tilt, 1):02}"
        case Zoom(code):
            return f"#Z{_speed(code, TURN_CODES // ZOOM_CODES):02}"
        case GoHome():
            return f"#APC{CENTRE:04X}{CENTRE:04X}"
        case TurnTo(pan_deg, tilt_deg, code):
            pan = CENTRE + round(profile.pan.clamped(pan_deg) * COUNTS_PER_DEG)
            tilt = CENTRE - round(profile.tilt.clamped(tilt_deg) * COUNTS_PER_DEG)
            if not (code and has_move_speed):
                return f"#APC{pan:04X}{tilt:04X}"
            share = abs(speed_of(code, _SPEEDS_DPS)) / _SPEEDS_DPS[-1]
            return f"#APS{pan:04X}{tilt:04X}{math.ceil(share * (TOP_MOVE_SPEED + 1)) - 1:02X}2"
        case ZoomTo(position):
            return f"#AXZ{round(ZOOM.to_device(position)):03X}"
        case UsePreset(number, store) if number in PRESETS:
            return f"#{'M' if store else 'R'}{number - 1:02}"
    raise ValueError(f"a Panasonic head has presets {PRESETS[0]} to {PRESETS[-1]}")


def angles_deg(digits: str) -> tuple[float, float]:
    """Pan and tilt, from eight hexadecimal digits. Tilt counts downward."""
    pan, tilt = int(digits[:4], 16) - CENTRE, CENTRE - int(digits[4:8], 16)
    return math.remainder(pan / COUNTS_PER_DEG, 360), math.remainder(tilt / COUNTS_PER_DEG, 360)


def _speed(code: int, step: int) -> int:
    return STILL + int(math.copysign(clamp(DEAD_ZONE + abs(code) * step, (0, 49)), code)) if code else STILL
