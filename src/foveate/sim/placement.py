"""Room coordinates in metres: x is right and z is ahead, from where a camera stands by default."""

import math

from msgspec import Struct

from foveate.errors import UsageError

CAMERA_HEIGHT_M = 1.5
SIDE_M, BACK_M, FRONT_M, CEILING_M = 5.0, 3.5, 6.5, 3.1
"""From the origin to the drawn room's walls, and from its floor to its ceiling."""
_CLEARANCE_M = 0.3


def to_point(pan_deg: float, distance_m: float) -> tuple[float, float]:
    """The x and z of a place that is given by its bearing and distance from the origin."""
    return distance_m * math.sin(math.radians(pan_deg)), distance_m * math.cos(math.radians(pan_deg))


def to_polar(x_m: float, z_m: float) -> tuple[float, float]:
    return math.degrees(math.atan2(x_m, z_m)), math.hypot(x_m, z_m)


class Placement(Struct, frozen=True):
    """Where a camera stands."""

    x_m: float = 0.0
    z_m: float = 0.0
    height_m: float = CAMERA_HEIGHT_M
    heading_deg: float = 0.0
    """Where a pan of 0 points: 0 is along z, and 90 along x."""

    def __post_init__(self) -> None:
        for name, value, low, high in (
            ("x_m", self.x_m, _CLEARANCE_M - SIDE_M, SIDE_M - _CLEARANCE_M),
            ("z_m", self.z_m, _CLEARANCE_M - BACK_M, FRONT_M - _CLEARANCE_M),
            ("height_m", self.height_m, _CLEARANCE_M, CEILING_M - _CLEARANCE_M),
            ("heading_deg", self.heading_deg, -360, 360),
        ):
            if not round(low, 6) <= value <= round(high, 6):
                raise UsageError(f"a camera's {name} must be from {low:g} to {high:g}, not {value:g}")
