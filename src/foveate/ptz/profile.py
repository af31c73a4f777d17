"""What the controller needs to know of a head: from its model's data sheet, or from calibration."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from foveate.geometry.view import field_of_view_deg, half_width


class Axis(Struct, frozen=True):
    min_deg: float
    max_deg: float
    speeds_dps: tuple[float, ...]
    """Degrees per second of speed codes 1, 2, 3 and so on."""
    acceleration_dps2: float
    step_deg: float
    """The resolution of positions."""

    @property
    def endless(self) -> bool:
        """Whether the axis has no end stops. Its positions then wrap at ±180°."""
        return self.max_deg - self.min_deg >= 360

    def clamped(self, angle_deg: float) -> float:
        """The nearest position that the axis has."""
        if self.endless:
            return math.remainder(angle_deg, 360)
        return min(max(angle_deg, self.min_deg), self.max_deg)


class Scale(NamedTuple):
    """A linear map between a device's units and the user's, by the ends of each. Either may run backwards."""

    device: tuple[float, float]
    user: tuple[float, float]

    def from_device(self, value: float) -> float:
        return _interpolate(value, self.device, self.user)

    def to_device(self, value: float) -> float:
        return _interpolate(value, self.user, self.device)


def _interpolate(value: float, source: tuple[float, float], target: tuple[float, float]) -> float:
    share = (value - source[0]) / ((source[1] - source[0]) or math.inf)
    return target[0] + min(max(share, 0.0), 1.0) * (target[1] - target[0])


class HeadIdentity(Struct, frozen=True):
    """What tells one head from another of its kind."""

    address: str
    """Without credentials, and without the options that only concern the transport."""
    description: str = ""
    """What the head says of itself: maker, model and serial number, as far as it tells them."""


class HeadProfile(Struct, frozen=True):
    name: str
    pan: Axis
    tilt: Axis
    view_deg: tuple[tuple[float, float], ...]
    """The horizontal field of view at rising zoom positions, as (position, degrees) from 0 to 1."""
    zoom_speeds: tuple[float, ...]
    """The share of the zoom's travel per second of speed codes 1, 2, 3 and so on. Empty for a fixed lens."""
    command_delay_s: float
    """From when a motion leaves the link (`Sent`) until the motors begin to obey."""
    reports_position: bool = True
    can_goto: bool = True
    home_at_zero: bool = True
    """False for a head whose own home may be anywhere."""
    extra_wait_s: float = 0.0
    """On a slow line: how much longer than usual a motion may wait behind other messages."""
    identity: HeadIdentity | None = None
    """Set by the driver that found the head. None on a data sheet."""
    scale_guessed: bool = False
    """Whether the driver only assumes how many degrees a unit of position is."""
    travel_in_positions: bool = False
    """Whether the axes end where the head's range of positions does, so that another scale moves the ends."""
    speed_by_zoom: tuple[tuple[float, float], ...] = ()
    """For a head that turns more slowly as it zooms in: (zoom position, share of the speeds), from 0 up."""
    lens_exact: bool = False
    """Whether the driver defines `view_deg`, as that of a crop does, so that no calibration replaces it."""

    def speed_share_at(self, zoom_position: float) -> float:
        """The share of the listed speeds at which the head turns. It falls geometrically between rows."""
        for (start, before), (end, after) in pairwise(self.speed_by_zoom):
            if zoom_position < end:
                return float(before * (after / before) ** (max(zoom_position - start, 0.0) / (end - start)))
        return self.speed_by_zoom[-1][1] if self.speed_by_zoom else 1.0

    def view_at(self, zoom_position: float) -> float:
        """The horizontal field of view in degrees. Focal length grows geometrically between table rows."""
        rows = self.view_deg
        if zoom_position <= rows[0][0]:
            return rows[0][1]
        if (after := bisect_left(rows, (zoom_position,))) == len(rows):
            return rows[-1][1]
        (start, wider), (end, narrower) = rows[after - 1], rows[after]
        share = (zoom_position - start) / (end - start)
        return _view_between(wider, narrower, share)

    def magnification_at(self, zoom_position: float) -> float:
        return half_width(self.view_deg[0][1]) / half_width(self.view_at(zoom_position))

    def zoom_position_for(self, magnification: float) -> float:
        """The zoom position that comes nearest to a magnification."""
        wanted = half_width(self.view_deg[0][1]) / max(magnification, 1.0)
        for (low, wide), (high, narrow) in pairwise(self.view_deg):
            if wanted > half_width(narrow):
                span = math.log(half_width(wide) / half_width(narrow))
                return low + (high - low) * math.log(half_width(wide) / wanted) / span
        return self.view_deg[-1][0]


@lru_cache(maxsize=8)  # A step of control asks for the same view a dozen times.
def _view_between(wider_deg: float, narrower_deg: float, share: float) -> float:
    return field_of_view_deg(half_width(wider_deg) ** (1 - share) * half_width(narrower_deg) ** share)


def lens(wide_deg: float, magnifications: dict[float, float]) -> tuple[tuple[float, float], ...]:
    """A table for `view_deg`, from the widest view and the magnification at each zoom position."""
    return tuple(
        (at, field_of_view_deg(half_width(wide_deg) / times)) for at, times in magnifications.items()
    )


def geometric_zoom(times: float) -> dict[float, float]:
    """The usual guess where no table is published: each step of travel magnifies by the same factor."""
    return {step / 8: times ** (step / 8) for step in range(9)}


def even_speeds(slowest: float, fastest: float, codes: int) -> tuple[float, ...]:
    return tuple(slowest + (fastest - slowest) * code / (codes - 1) for code in range(codes))


def unknown_head(name: str, pan: Axis, tilt: Axis, zoom_codes: int, command_delay_s: float) -> HeadProfile:
    """With the lens of a typical 20× camera, for protocols that tell nothing about it."""
    zoom_speeds = tuple(code / zoom_codes / 3 for code in range(1, zoom_codes + 1))
    return HeadProfile(name, pan, tilt, lens(60, geometric_zoom(20)), zoom_speeds, command_delay_s)


def speed_of(code: int, speeds: Sequence[float]) -> float:
    """The signed speed of a signed code. A code past the table gives the top speed."""
    if not (code and speeds):
        return 0.0
    speed = speeds[abs(code) - 1] if abs(code) < len(speeds) else speeds[-1]
    return math.copysign(speed, code)
