"""Pursuit for the least error in pan: the forecast velocity, plus a speed that closes the forecast error."""

from math import copysign, sqrt

from msgspec import Struct

from foveate.control.behaviours.context import Context
from foveate.control.behaviours.setpoint import Setpoint
from foveate.control.estimation.axis_estimator import AxisEstimator
from foveate.geometry.limits import clamp
from foveate.ptz.kinematics import PAN

GAIN_PER_S = 11.0
"""Speed asked per degree of predicted error."""
GAIN_PER_COMMAND = 0.5
"""On a slow link, the most of an error that one command may take away."""
APPROACH_BRAKING = 0.3
"""The share of the head's acceleration that is counted on to stop at the subject, which may yet move."""
MOST_DPS2 = 400.0
"""A head that could start and stop harder than this is eased in and out."""
UNCALIBRATED_GAIN_PER_S, UNCALIBRATED_DPS2 = 7.0, 95.0
"""No data sheet gives a head's acceleration. Until it is measured, the head is taken to be sluggish."""

PULSE_LEAD_S = 0.04
"""A head with one speed stops this far ahead of a walker, so that its error is as often ahead as behind."""

STATIONARY_S = 3.0
"""Once the subject stands, the dead zone grows to its full size over this time."""
DEAD_ZONE = (0.003, 0.055)
"""In `Setpoint.unit_deg`, while the subject goes and when it has stood for long."""
MOVING_SPEED = (0.07, 0.12)
"""Units per second above which a subject counts as going: at first, and when it has stood for long."""


class TightPursuit(Struct):
    stationary_s: float = 0.0
    """For how long the subject has stood."""
    correcting: bool = False

    @property
    def settled(self) -> float:
        """From 0 while the subject goes, to 1 when it has stood for long."""
        return (self.stationary_s / STATIONARY_S) ** 2

    def observe(self, dt: float, speed_dps: float, unit_deg: float) -> None:
        moving = MOVING_SPEED[0] + self.stationary_s / STATIONARY_S * (MOVING_SPEED[1] - MOVING_SPEED[0])
        stationary_s = min(self.stationary_s + dt, STATIONARY_S)
        self.stationary_s = 0.0 if speed_dps > unit_deg * moving else stationary_s

    def velocity(self, context: Context, point: Setpoint) -> float:
        """Near the subject, speed is proportional to the error. Far from it, it is what braking allows."""
        if not self._engaged(point):
            return 0.0
        head, error_deg = context.head, point.error_deg
        motor = head.motors[PAN]
        if motor.one_speed:
            return _pulse(motor, context.effect_s, point)
        gain, most_dps2 = (
            (GAIN_PER_S, MOST_DPS2) if head.calibrated else (UNCALIBRATED_GAIN_PER_S, UNCALIBRATED_DPS2)
        )
        gain = min(gain, GAIN_PER_COMMAND / point.command_s)
        stoppable = sqrt(2 * APPROACH_BRAKING * min(motor.acceleration, most_dps2) * abs(error_deg))
        wanted_dps = point.velocity_dps + copysign(min(gain * abs(error_deg), stoppable), error_deg)
        ease = max((2 * MOST_DPS2 if head.calibrated else most_dps2) * point.command_s, _widest_gap(motor))
        return clamp(wanted_dps, (point.head_dps - ease, point.head_dps + ease))

    def _engaged(self, point: Setpoint) -> bool:
        dead_deg = point.unit_deg * (DEAD_ZONE[0] + self.settled * (DEAD_ZONE[1] - DEAD_ZONE[0]))
        if abs(point.error_deg) > DEAD_ZONE[1] * point.unit_deg:
            self.stationary_s = 0.0
        self.correcting = abs(point.error_deg) > max(0.0 if self.correcting else dead_deg, point.near_deg)
        going = self.stationary_s == 0 and abs(point.velocity_dps) > MOVING_SPEED[0] * point.unit_deg / 2
        return self.correcting or going


def _pulse(motor: AxisEstimator, t_s: float, point: Setpoint) -> float:
    """Bang-bang control of a motor with one speed: it runs while stopping now would leave it short."""
    speed_dps = motor.path.state(t_s)[1]
    braking_s = abs(speed_dps) / motor.acceleration
    ahead_deg = point.velocity_dps * (braking_s + PULSE_LEAD_S)
    short_deg = point.error_deg + ahead_deg - speed_dps * braking_s / 2
    least_deg = motor.speeds[0] * point.command_s * (0.5 if short_deg * point.velocity_dps > 0 else 1.5)
    return copysign(motor.speeds[0], short_deg) if abs(short_deg) > least_deg else 0.0


def _widest_gap(motor: AxisEstimator) -> float:
    return max(faster - slower for slower, faster in zip((0.0, *motor.speeds), motor.speeds, strict=False))
