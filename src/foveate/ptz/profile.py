"""What the controller needs to know of a head: from its model's data sheet, or from calibration."""

from msgspec import Struct


class Axis(Struct, frozen=True):
    min_deg: float
    max_deg: float
    speeds_dps: tuple[float, ...]
    """Degrees per second of speed codes 1, 2, 3 and so on."""
    acceleration_dps2: float
    step_deg: float
    """The resolution of positions."""


class HeadProfile(Struct, frozen=True):
    name: str
    pan: Axis
    tilt: Axis
    view_deg: tuple[tuple[float, float], ...]
    """The horizontal field of view at rising zoom positions, as (position, degrees) from 0 to 1."""
    zoom_speeds: tuple[float, ...]
    """The share of the zoom's travel per second of speed codes 1, 2, 3 and so on. Empty for a fixed lens."""
    command_delay_s: float
    """From handing a motion to the link until the motors begin to obey."""
    reports_position: bool = True
    can_goto: bool = True
