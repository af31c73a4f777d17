"""What the laws of pan and tilt are given, and how their velocities become speed codes."""

from msgspec import Struct

from foveate.control.estimation.axis_estimator import AxisEstimator
from foveate.geometry.limits import Range

FRAME_S = 1 / 30


class Setpoint(Struct, frozen=True):
    """One axis, at the time when a command that is decided now takes effect."""

    head_deg: float
    head_dps: float
    """The speed in force."""
    seen_deg: float
    """Where the head should have pointed when the last frame was exposed."""
    ahead_s: float
    """How long ago that is."""
    error_deg: float
    velocity_dps: float
    """The forecast of how far the head is from the subject, and of the subject's velocity."""
    room_deg: Range
    """How far the limits let the head turn."""
    slack_deg: float
    """The error at which the subject touches the picture's edge."""
    view_deg: float
    unit_deg: float
    """The unit of dead zones: the view, or more in a close shot."""
    near_deg: float
    """An error that the slowest speed would cross before the next command."""
    command_s: float
    """The time from one command to the next."""


def speed_code(motor: AxisEstimator, wanted_dps: float, present_dps: float, hysteresis: float) -> int:
    """The code nearest to `wanted_dps`, if it is better than the present one by that share of their gap."""
    code = motor.code_for(wanted_dps)
    if (nearest_dps := motor.velocity_of(code)) == present_dps:
        return code
    margin_dps = hysteresis * abs(present_dps - nearest_dps)
    stays = abs(wanted_dps - present_dps) < abs(wanted_dps - nearest_dps) + margin_dps
    return motor.code_for(present_dps) if stays else code
