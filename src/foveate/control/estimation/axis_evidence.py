"""How one axis' readings compare with what it was told, and the position that is made of them."""

from math import copysign, exp

from msgspec import Struct

from foveate.control.estimation.axis_estimator import AxisEstimator
from foveate.control.estimation.axis_monitor import SLACK_S
from foveate.ptz.profile import speed_of

EVIDENCE_DEG, MEMORY_DEG = 2.0, 25.0
"""Commanded travel that is enough for a ratio, and over which evidence fades."""
JITTER_DEG = 0.3
OPERATOR_S = 2.0
"""For this long after motion that nobody asked for, readings are no evidence."""


class AxisEvidence(Struct):
    factor: float = 1.0
    shift_deg: float = 0.0
    """The position that is used is the reported one times the factor, plus the shift."""
    last: tuple[float, float] | None = None
    """The time and value of the last reading."""
    commanded_deg: float = 0.0
    reported_deg: float = 0.0
    """Recent travel in the commanded direction, by the data sheet and by the rescaled readings."""
    agreed: bool = False
    """The sign is settled."""
    backwards: bool = False
    too_far: bool = False
    """What the evidence says. While either holds, the reckoned travel stands in for the reported."""
    changed: bool = False
    at_rest: bool = True
    deaf_until_s: float = 0.0

    @property
    def position_deg(self) -> float:
        return self.factor * self.last[1] + self.shift_deg if self.last else 0.0

    @property
    def ratio(self) -> float | None:
        return self.reported_deg / self.commanded_deg if self.commanded_deg > EVIDENCE_DEG else None

    def rescale(self, factor: float, impossible_deg: float) -> None:
        self.reported_deg *= factor / self.factor
        self.factor, self.shift_deg, self.backwards, self.too_far = factor, 0.0, False, False
        if abs(self.position_deg) > impossible_deg:
            self.shift_deg = -self.position_deg

    def add(
        self, motor: AxisEstimator, listed: tuple[float, ...], t_s: float, value: float, most: float
    ) -> None:
        """`most` is the largest ratio that is believed."""
        (before_s, before), self.last = self.last or (t_s, value), (t_s, value)
        travel = self.factor * (value - before)
        moved = abs(travel) > 1.5 * motor.resolution
        self.changed |= value != before
        lowest, highest = motor.possible_velocity_range(before_s - SLACK_S, t_s + SLACK_S)
        idle = not (lowest or highest)
        self.at_rest = idle and not moved
        if idle and moved:
            self.commanded_deg, self.reported_deg, self.deaf_until_s = 0.0, 0.0, t_s + OPERATOR_S
            self.backwards = self.too_far = False
        if idle or t_s < self.deaf_until_s or t_s <= before_s:
            return
        requested = motor.path.state(t_s)[0] - motor.path.state(before_s)[0]
        if lowest * highest >= 0:  # Near a reversal, a late head may be going either way.
            # The estimator's speeds have been learnt from the very readings that are in doubt.
            code = motor.code_for(abs(requested) / (t_s - before_s)) or 1
            commanded = abs(requested) * speed_of(code, listed) / motor.velocity_of(code)
            kept = exp(-commanded / MEMORY_DEG)
            self.commanded_deg = kept * self.commanded_deg + commanded
            self.reported_deg = kept * self.reported_deg + copysign(1, lowest + highest) * travel
        jitter = JITTER_DEG + motor.resolution
        self.agreed |= self.reported_deg > jitter
        self.backwards = self.reported_deg < -jitter and not self.agreed
        self.too_far = abs(self.reported_deg) - jitter > most * max(self.commanded_deg, 1e-6)
        if self.backwards or self.too_far:
            self.shift_deg += requested - travel
