"""One motor's position: dead reckoning from its commands, and a Kalman filter on the offset to readings.

Pan and tilt are in degrees, and zoom in shares of its travel.
"""

from bisect import insort
from math import copysign, exp

from msgspec import Struct, field

from foveate.geometry.limits import clamp
from foveate.ptz.profile import speed_of
from foveate.ptz.trajectory import Trajectory

TIMING_SIGMA_S = 0.005
"""A head acts and looks once per video field, so its times are known to about this."""
TIMING_MEMORY = 0.97
"""Per reading after a change of speed. A link that loses or delays commands shows in the residuals."""

SLIP_MEMORY_S = 1.5
LARGEST_SLIP = 0.12
"""Of travel, over that time in motion. Beyond it, measured speeds count as a data sheet's."""

SPEED_LEARNING_RATE = 0.5
SPEED_LEARNING_REACH = 4.0
"""In codes. What is learnt about one speed code says much about its neighbours."""
UNTRIED_WEIGHT = 0.6
"""And, in a table that may be wrong as a whole, this much about codes that have not been tried."""


class AxisEstimator(Struct):
    speeds: list[float]
    """Of codes 1, 2, 3 and so on."""
    acceleration: float
    resolution: float
    speed_sigma: float
    """The share by which `speeds` may be wrong."""
    measured: bool = False
    """Measured speeds are left alone until readings show that they no longer hold."""
    code: int = 0
    """The signed speed code in force."""
    path: Trajectory = field(default_factory=Trajectory)
    """The motion that the commands alone would give."""
    offsets: list[tuple[float, float]] = field(default_factory=list)
    """(time, how far the motor was from its commanded path), one per reading."""
    variance: float = 0.0
    residual_sum: float = 0.0
    speed_change_sum: float = 0.0
    """Recent sums of how far readings were from the reckoning, and of the changes of speed before them."""

    slip: float = 0.0
    """The recent mean share by which the motor has travelled further than reckoned."""
    targets: list[tuple[float, float]] = field(default_factory=list)
    """(time, the velocity that a command asked for), whether or not the next one let the motor reach it."""
    learnt: list[float] = field(default_factory=list)
    """Only for a table that may be wrong as a whole: how much has been learnt about each code."""

    @property
    def timing_sigma_s(self) -> float:
        """How much earlier or later than reckoned the motor seems to obey."""
        return self.residual_sum / (self.speed_change_sum + self.speeds[-1]) if self.speeds else 0.0

    @property
    def one_speed(self) -> bool:
        return self.speeds[0] == self.speeds[-1]

    def position(self, t_s: float) -> float:
        """The reckoned one, plus the offset between the readings on either side."""
        reckoned, after = self.path.state(t_s)[0], None
        for before in reversed(self.offsets):  # Nearly every time that is asked for is a recent one.
            if before[0] <= t_s:
                if after is None or after[1] == before[1]:
                    return reckoned + before[1]
                change = (after[1] - before[1]) * (t_s - before[0]) / (after[0] - before[0])
                return reckoned + (before[1] + change)
            after = before
        return reckoned + after[1] if after else reckoned

    def possible_velocity_range(self, start_s: float, end_s: float) -> tuple[float, float]:
        """The lowest and highest velocity, even if lost commands left an earlier one in force."""
        lowest, highest = self.path.velocity_range(start_s, end_s)
        for t_s, velocity in self.targets:
            if start_s <= t_s <= end_s and not lowest <= velocity <= highest:
                lowest, highest = min(lowest, velocity), max(highest, velocity)
        return lowest, highest

    def velocity_of(self, code: int) -> float:
        return speed_of(code, self.speeds)

    def code_for(self, velocity: float) -> int:
        """The signed code whose speed is nearest, which may be 0."""
        wanted = least = abs(velocity)
        nearest = 0
        for code, speed in enumerate(self.speeds, 1):  # Learnt speeds need not be in order.
            if -least < speed - wanted < least:
                nearest, least = code, abs(speed - wanted)
        return nearest if velocity > 0 else -nearest

    def drive(self, t_s: float, code: int) -> None:
        self.code = code
        self.path.cut(t_s)
        velocity = self.velocity_of(code)
        self.path.ramp(velocity, self.acceleration)
        insort(self.targets, (t_s, velocity))

    def goto(self, t_s: float, goal: float, speed: float) -> None:
        self.drive(t_s, 0)
        distance = goal - self.position(self.path.end_s)
        if not (distance and speed):
            return
        speed = min(speed, (abs(distance) * self.acceleration) ** 0.5)
        self.path.ramp(copysign(speed, distance), self.acceleration)
        self.path.cut(self.path.end_s + max(abs(distance) / speed - speed / self.acceleration, 0.0))
        self.path.ramp(0.0, self.acceleration)

    def correct(self, t_s: float, measured: float, learn: bool) -> None:
        """Take in a reading with a Kalman filter on the offset, and with `learn` adjust the speeds too."""
        position, velocity = self.path.state(t_s)
        if not self.offsets:
            self.offsets.append((t_s, measured - position))
            return
        before_s, offset = self.offsets[-1]
        if t_s <= before_s:
            return
        position_before, velocity_before = self.path.state(before_s)
        travel = position - position_before
        residual = measured - position - offset
        noise = self.resolution**2 / 12 + (velocity * TIMING_SIGMA_S) ** 2 + 1e-12
        slowest, fastest = self.path.velocity_range(before_s, t_s)
        if fastest > slowest:
            self.residual_sum = TIMING_MEMORY * self.residual_sum + max(abs(residual) - noise**0.5, 0.0)
            self.speed_change_sum = TIMING_MEMORY * self.speed_change_sum + fastest - slowest
        mistimed = (fastest - slowest) * max(self.timing_sigma_s, TIMING_SIGMA_S)
        self.variance += (self.speed_sigma * travel) ** 2 + mistimed**2
        if residual**2 > 9 * (self.variance + noise):
            self.variance = residual**2
        gain = self.variance / (self.variance + noise)
        self.variance *= 1 - gain
        self.offsets.append((t_s, offset + gain * residual))
        if learn and self.measured and abs(travel) > 10 * self.resolution:
            weight = min(t_s - before_s, 0.5) / SLIP_MEMORY_S
            self.slip += weight * (clamp(residual / travel, (-0.5, 0.5)) - self.slip)
            if abs(self.slip) > LARGEST_SLIP:
                self.measured, self.speed_sigma = False, abs(self.slip)
        learn &= not self.measured
        if learn and velocity * velocity_before > 0 and abs(velocity - velocity_before) < 0.5 * abs(velocity):
            code = self.code_for(abs(travel) / (t_s - before_s))
            self._learn(code, residual * travel / (travel**2 + 30 * noise), t_s)

    def rescale(self, times: float) -> None:
        """The motor's degrees have turned out to be this many true ones."""
        self.speeds = [speed * times for speed in self.speeds]
        self.path.spans = [(t_s, x * times, v * times, a * times) for t_s, x, v, a in self.path.spans]
        self.targets = [(t_s, velocity * times) for t_s, velocity in self.targets]

    def forget(self, before_s: float) -> None:
        for history in (self.path.spans, self.offsets, self.targets):
            while len(history) > 1 and history[1][0] <= before_s:
                del history[0]

    def _learn(self, code: int, share: float, t_s: float) -> None:
        change = SPEED_LEARNING_RATE * min(max(share, -0.5), 1.0)
        weights = [
            exp(-(((other - code) / SPEED_LEARNING_REACH) ** 2)) for other in range(1, len(self.speeds) + 1)
        ]
        weights = [1.0] * len(weights) if self.one_speed else weights
        for index, learnt in enumerate(self.learnt):
            self.learnt[index] += weights[index]
            weights[index] = max(weights[index], UNTRIED_WEIGHT * exp(-learnt))
        self.speeds = [
            speed * (1 + change * weight) for speed, weight in zip(self.speeds, weights, strict=True)
        ]
        if self.code:
            self.drive(max(t_s, self.path.spans[-2][0]), self.code)
