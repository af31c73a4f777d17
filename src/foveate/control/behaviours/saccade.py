"""A planned move to a subject far outside the fovea.

The plan is how the error shall shrink: along a cubic, which has the least acceleration of all paths that end
on the subject and at its pace. Pan and tilt share one duration, so the move is straight. As the plan is
relative to the subject, it holds for one who walks on.
"""

from collections.abc import Sequence
from math import copysign, hypot, sqrt

from msgspec import Struct

from foveate.control.behaviours.setpoint import Setpoint

GAIN_PER_S = 4.0
"""Speed asked per degree that the head is off its plan, as speed codes are coarse."""
GAIN_PER_COMMAND = 0.3


class Saccade(Struct, frozen=True):
    began_s: float
    duration_s: float
    errors_deg: list[float]
    rates_dps: list[float]
    """Each axis' error at the start, and how fast it was growing."""

    @classmethod
    def plan(
        cls, now_s: float, points: Sequence[Setpoint], acceleration_dps2: float, top_dps: float
    ) -> "Saccade":
        errors_deg = [point.error_deg for point in points]
        rates_dps = [point.velocity_dps - point.head_dps for point in points]
        distance_deg = hypot(*errors_deg)
        growth_dps = sum(e * rate for e, rate in zip(errors_deg, rates_dps, strict=True)) / distance_deg
        # The cubic's acceleration starts at 6·distance/T² + 4·growth/T. Its speed peaks at 1.5·distance/T.
        turning_s = 2 * max(growth_dps, 0.0) / acceleration_dps2
        duration_s = turning_s + sqrt(turning_s**2 + 6 * distance_deg / acceleration_dps2)
        return cls(now_s, max(duration_s, 1.5 * distance_deg / top_dps), errors_deg, rates_dps)

    def over(self, now_s: float) -> bool:
        return now_s >= self.began_s + self.duration_s

    def velocity(self, axis: int, now_s: float, point: Setpoint) -> float:
        planned_deg = self._error_deg(axis, now_s)
        closing_dps = (planned_deg - self._error_deg(axis, now_s + 2 * point.command_s)) / (
            2 * point.command_s
        )
        gain = min(GAIN_PER_S, GAIN_PER_COMMAND / point.command_s)
        closing_dps += gain * (point.error_deg - planned_deg)
        way = copysign(1.0, self.errors_deg[axis])
        if now_s > self.began_s + self.duration_s / 2:  # A head that has gone too far does not come back.
            closing_dps = way * max(way * closing_dps, 0.0)
        return point.velocity_dps + closing_dps

    def _error_deg(self, axis: int, t_s: float) -> float:
        done = min((t_s - self.began_s) / self.duration_s, 1.0)
        start_deg, drift_deg = self.errors_deg[axis], self.rates_dps[axis] * self.duration_s
        return (1 - done) ** 2 * (start_deg * (1 + 2 * done) + drift_deg * done)
