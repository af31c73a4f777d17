"""Canon XC requests and answers. Angles are hundredths of a degree, and the zoom is the horizontal view."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from foveate.geometry.view import half_width
from foveate.ptz.cgi.dialect import CgiDialect
from foveate.ptz.kinematics import HeadPose
from foveate.ptz.motion import Drive, GoHome, Motion, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.profile import Axis, HeadProfile, speed_of

DIALECT = CgiDialect(
    "Canon XC",
    r"(c\.1\.type|f\.standby|c\.1\.(pan|tilt|zoom)((\.speed)?\.m(in|ax))?)[:=]=[\w ?+-]{0,30}",
    keep_alive=True,
    forbidden_means_login=False,
    code_header="Livescope-Status",
)
ROOT = "/-wvhttp-01-/"
ASK_POSE = f"{ROOT}info.cgi?item=c.1.pan,c.1.tilt,c.1.zoom"
"""An item brings those below it, such as its limits."""
ASK_ALL = f"{ASK_POSE},c.1.type,f.standby"
STOP = f"{ROOT}control.cgi?c.1.pan=stop&c.1.tilt=stop&c.1.zoom=stop"
STOP_PRESET = f"{ROOT}control.cgi?p.action=stop"

PER_DEG = 100
TURN_CODES, ZOOM_CODES = 50, 8
PRESETS = range(1, 101)
DIRECTIONS = {"pan": ("right", "left"), "tilt": ("up", "down"), "zoom": ("tele", "wide")}

Items = Mapping[str, str]


def items_in(text: str) -> dict[str, str]:
    """By name, without the camera's prefix `c.1.`."""
    return dict(re.findall(r"^(?:c\.1\.)?([\w.]+)[:=]=(.*)$", text, re.MULTILINE))


def _number(items: Items, name: str, low: int, high: int) -> int | None:
    text = items.get(name, "")
    return int(text) if re.fullmatch("-?[0-9]{1,6}", text) and low <= int(text) <= high else None


def _range(items: Items, name: str, usual: tuple[int, int], widest: tuple[int, int]) -> tuple[int, int]:
    low, high = (_number(items, f"{name}.{end}", *widest) for end in ("min", "max"))
    return (low, high) if low is not None and high is not None and low < high else usual


def _axis(items: Items, name: str, usual: tuple[int, int]) -> Axis:
    """Our codes are closer together at the slow end, where a narrow view needs them."""
    low, high = _range(items, name, usual, (-18000, 18000))
    slowest, fastest = _range(items, f"{name}.speed", (10, 10000), (1, 100_000))
    shares = (code / TURN_CODES for code in range(1, TURN_CODES + 1))
    speeds = (slowest + round((fastest - slowest) * (0.04 * x + 0.96 * x * x)) for x in shares)
    return Axis(low / PER_DEG, high / PER_DEG, tuple(speed / PER_DEG for speed in speeds), 300, 1 / PER_DEG)


class CanonModel(NamedTuple):
    profile: HeadProfile
    top_zoom_speed: int

    @classmethod
    def of(cls, items: Items) -> "CanonModel":
        """From the limits that a camera tells. Where it tells none, they are those of a CR-N500."""
        tele, wide = _range(items, "zoom", (570, 7300), (1, 17000))
        profile = HeadProfile(
            "canon",
            _axis(items, "pan", (-17000, 17000)),
            _axis(items, "tilt", (-3000, 9000)),
            ((0.0, wide / PER_DEG), (1.0, tele / PER_DEG)),
            tuple(code / ZOOM_CODES / 3 for code in range(1, ZOOM_CODES + 1)),
            command_delay_s=0.02,
        )
        return cls(profile, _range(items, "zoom.speed", (0, 15), (0, 1000))[1])

    def pose(self, items: Items) -> HeadPose | None:
        pan, tilt = (_number(items, axis, -18000, 18000) for axis in ("pan", "tilt"))
        if pan is None or tilt is None or not (view := _number(items, "zoom", 1, 17000)):
            return None
        magnification = half_width(self.profile.view_at(0)) / half_width(view / PER_DEG)
        return HeadPose(pan / PER_DEG, tilt / PER_DEG, self.profile.zoom_position_for(magnification))

    def path_for(self, motion: Motion) -> str:
        """Each turn names the manual speed mode, as the default slows with zoom. Raises ValueError."""
        pan, tilt = self.profile.pan, self.profile.tilt
        match motion:
            case Drive():
                query = f"{_drive('pan', pan, motion.pan)}&{_drive('tilt', tilt, motion.tilt)}"
            case Zoom(0):
                query = "c.1.zoom=stop"
            case Zoom(code):
                speed = math.ceil(min(abs(code) / ZOOM_CODES, 1) * self.top_zoom_speed)
                query = f"c.1.zoom.speed.dir={speed}&c.1.zoom={DIRECTIONS['zoom'][code < 0]}"
            case GoHome():
                return self.path_for(TurnTo(0, 0))
            case TurnTo(pan_deg, tilt_deg, speed_code):
                code = speed_code or TURN_CODES
                query = f"{_go('pan', pan, pan_deg, code)}&{_go('tilt', tilt, tilt_deg, code)}"
            case ZoomTo(position):
                query = f"c.1.zoom={round(self.profile.view_at(position) * PER_DEG)}"
            case UsePreset(number, True) if number in PRESETS:
                return f"{ROOT}preset/set?p={number}&all=enabled"
            case UsePreset(number) if number in PRESETS:
                query = f"p={number}"
            case _:
                raise ValueError(f"a Canon head has presets {PRESETS[0]} to {PRESETS[-1]}")
        return f"{ROOT}control.cgi?{query}"


def _speed(axis: Axis, code: int) -> int:
    return round(abs(speed_of(code, axis.speeds_dps)) * PER_DEG)


def _drive(name: str, axis: Axis, code: int) -> str:
    key = f"c.1.{name}"
    if not code:
        return f"{key}=stop"
    speed = f"{key}.speed.mode.dir=manual&{key}.speed.dir={_speed(axis, code)}"
    return f"{speed}&{key}={DIRECTIONS[name][code < 0]}"


def _go(name: str, axis: Axis, angle_deg: float, code: int) -> str:
    key = f"c.1.{name}"
    speed = f"{key}.speed.mode=manual&{key}.speed.pos={_speed(axis, code)}"
    return f"{speed}&{key}={round(axis.clamped(angle_deg) * PER_DEG)}"


CR_N500 = CanonModel.of({})
