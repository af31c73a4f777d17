"""Whether a motor's readings fit what it was told: someone else may steer it, or it may be stuck."""

from math import copysign, exp, sqrt
from typing import Literal

from msgspec import Struct

from foveate.control.estimation.axis_estimator import AxisEstimator

AxisFault = Literal["external", "stalled"]

SLACK_S = 0.6
"""A head may obey this much later than its profile says before anything is made of it."""
SPEED_SLACK, ANY_SPEED_SLACK = 4.0, 1000.0
"""And it may be this many times as fast."""

EXTERNAL_DEG = 0.7
EXTERNAL_ZOOM = 0.02
"""Unexplained travel that shows an external controller. It is well above a reading's jitter."""
EXTERNAL_MEMORY_S = 2.0
CONTESTED_READINGS, CONTESTED_DEG, CONTESTED_SIGMAS = 3.0, 0.2, 15.0
"""Its commands may also alternate with ours. That shows as this many recent readings that miss to one
side, by this much plus this many times the sigma of the commanded travel."""
MISTIMING_S, DRIFT_MEMORY_S = 0.11, 1.0
"""A link that loses or delays commands causes such misses too, but only where the speed changes. So the
recent misses must add up to more than the changes of speed would give, each this early or late at random."""
LATE_S, EARLY_S = 0.05, 0.03
"""A change of speed this long before or after the time between two readings may still fall into it."""

STALLED_DEG = 1.5
STALLED_ZOOM = 0.3
"""Commanded travel without any motion that shows a stall."""

FIRST_BLOCK_S = 5.0
LONGEST_BLOCK_S = 300.0
"""A direction in which the motor stalled is tried again after a while, which doubles with each stall."""


class AxisMonitor(Struct):
    last: tuple[float, float] | None = None
    """The time and value of the last reading."""
    moved_s: float = 0.0
    moved_to: float = 0.0
    unexplained: float = 0.0
    contested: float = 0.0
    drift: float = 0.0
    speed_changes_squared: float = 0.0
    """Recent sums of the travel beyond the commanded one, and of the squared changes of commanded speed."""
    pushed_s: float = 0.0
    """Since when the motor has been told to turn one way, and has not."""
    block: int = 0
    block_s: float = 0.0
    blocked_until_s: float = 0.0
    any_speed: bool = False
    """The motor's speeds are so unsure that only the direction of its travel counts."""

    def blocked(self, t_s: float) -> int:
        """The direction in which the motor is not to be driven, or 0."""
        return self.block if t_s < self.blocked_until_s else 0

    def check(
        self, motor: AxisEstimator, t_s: float, value: float, self_steered: bool, zoom: bool
    ) -> AxisFault | None:
        if self.last is None:
            self.last, self.moved_to, self.pushed_s = (t_s, value), value, t_s
            return None
        (before_s, before), self.last = self.last, (t_s, value)
        if abs(value - self.moved_to) > 1.5 * motor.resolution:
            if (value - self.moved_to) * self.block < 0:
                self.block, self.block_s = 0, 0.0
            self.moved_s, self.moved_to, self.pushed_s = t_s, value, t_s
        if self_steered:
            self.unexplained, self.contested, self.drift, self.pushed_s = 0.0, 0.0, 0.0, t_s
            return None

        lowest, highest = motor.possible_velocity_range(before_s - SLACK_S, t_s + SLACK_S)
        reach_s, travel = (
            (ANY_SPEED_SLACK if self.any_speed else SPEED_SLACK) * (t_s - before_s),
            value - before,
        )
        explained = min(max(travel, min(lowest, 0.0) * reach_s), max(highest, 0.0) * reach_s)
        kept = exp(-abs(t_s - before_s) / EXTERNAL_MEMORY_S)
        self.unexplained = kept * self.unexplained + travel - explained
        requested = motor.path.state(t_s)[0] - motor.path.state(before_s)[0]
        self.contested = kept * self.contested + self._vote(motor, requested, travel)
        lowest, highest = motor.path.velocity_range(before_s - LATE_S, t_s + EARLY_S)
        self._add_drift(t_s - before_s, travel - requested, highest - lowest)
        evident = abs(self.unexplained) > max(EXTERNAL_ZOOM if zoom else EXTERNAL_DEG, 3 * motor.resolution)
        if evident or (abs(self.contested) > CONTESTED_READINGS and self._drift_exceeds_mistiming()):
            self.unexplained = self.contested = self.drift = 0.0
            return "external"

        lowest, highest = motor.path.velocity_range(before_s, t_s)
        if lowest * highest <= 0:
            self.pushed_s = t_s
        pushed = motor.path.state(t_s)[0] - motor.path.state(self.pushed_s)[0]
        enough = max(STALLED_ZOOM if zoom else STALLED_DEG, 5 * motor.resolution)
        if t_s - self.pushed_s > SLACK_S and abs(pushed) > enough:
            self.block_s = min(max(2 * self.block_s, FIRST_BLOCK_S), LONGEST_BLOCK_S)
            self.block, self.blocked_until_s, self.pushed_s = (
                int(copysign(1, pushed)),
                t_s + self.block_s,
                t_s,
            )
            return "stalled"
        return None

    def _add_drift(self, elapsed_s: float, residual: float, speed_change: float) -> None:
        kept = exp(-abs(elapsed_s) / DRIFT_MEMORY_S)
        self.drift = kept * self.drift + residual
        self.speed_changes_squared = kept**2 * self.speed_changes_squared + speed_change**2

    def _drift_exceeds_mistiming(self) -> bool:
        return copysign(1, self.contested) * self.drift > MISTIMING_S * sqrt(self.speed_changes_squared)

    def _vote(self, motor: AxisEstimator, requested: float, travel: float) -> float:
        """The side to which this reading suggests that an external controller pulls, or 0."""
        residual, slack = travel - requested, CONTESTED_SIGMAS * motor.speed_sigma * abs(requested)
        if self.any_speed and travel * requested > 0:
            return 0.0
        # A head may simply be slow. Falling short counts only on the side that is already suspected.
        if residual * requested < 0 and not (residual * self.contested > 0 and abs(self.contested) > 0.5):
            slack = max(slack, abs(requested))
        return copysign(abs(residual) > slack + CONTESTED_DEG + motor.resolution, residual)
