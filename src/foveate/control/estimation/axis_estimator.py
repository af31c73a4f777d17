"""Where one motor was, is and will be: reckoned from the commands that it got, and corrected by readings.

Pan and tilt are in degrees, and zoom in shares of its travel.
"""

from bisect import bisect_right, insort
from math import copysign, exp, inf
from operator import itemgetter

from msgspec import Struct, field

TIMING_SIGMA_S = 0.005
"""A head acts and looks once per video field, so its times are known to about this."""
TIMING_MEMORY = 0.97
"""Per reading after a change of speed. A link that loses or delays commands shows in the readings' misses."""

SLIP_MEMORY_S = 1.5
LARGEST_SLIP = 0.12
"""Of travel, over that time in motion. Beyond it, measured speeds count as a data sheet's."""

SPEED_LEARNING_RATE = 0.5
SPEED_LEARNING_REACH = 4.0
"""In codes. What is learnt about one speed code says much about its neighbours."""

_time = itemgetter(0)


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
    path: list[tuple[float, float, float, float]] = field(default_factory=lambda: [(0.0, 0.0, 0.0, 0.0)])
    """The commanded motion, as pieces of (start time, position, velocity, acceleration)."""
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

    @property
    def timing_sigma_s(self) -> float:
        """How much earlier or later than reckoned the motor seems to obey."""
        return self.residual_sum / (self.speed_change_sum + self.speeds[-1]) if self.speeds else 0.0

    def position(self, t_s: float) -> float:
        return self.commanded(t_s)[0] + self._offset(t_s)

    def commanded(self, t_s: float) -> tuple[float, float]:
        """The position and velocity that the commands alone would give."""
        piece = self.path[-1]
        if t_s < piece[0]:
            piece = self.path[(bisect_right(self.path, t_s, key=_time) or 1) - 1]
        start_s, position, velocity, acceleration = piece
        elapsed_s = t_s - start_s if t_s > start_s else 0.0
        gained = acceleration * elapsed_s
        return position + (velocity + gained / 2) * elapsed_s, velocity + gained

    def velocity_range(self, start_s: float, end_s: float) -> tuple[float, float]:
        """The lowest and highest commanded velocity between two times."""
        if start_s >= self.path[-1][0]:
            return self.path[-1][2], self.path[-1][2]
        within = self.path[
            bisect_right(self.path, start_s, key=_time) : bisect_right(self.path, end_s, key=_time)
        ]
        velocities = [self.commanded(start_s)[1], self.commanded(end_s)[1], *(piece[2] for piece in within)]
        return min(velocities), max(velocities)

    def possible_velocity_range(self, start_s: float, end_s: float) -> tuple[float, float]:
        """As `velocity_range`, if any command stayed in force because those after it were lost."""
        requested = (velocity for t_s, velocity in self.targets if start_s <= t_s <= end_s)
        velocities = [*self.velocity_range(start_s, end_s), *requested]
        return min(velocities), max(velocities)

    @property
    def still_from_s(self) -> float:
        """When the commanded motion ends."""
        return inf if self.path[-1][2] else self.path[-1][0]

    def velocity_of(self, code: int) -> float:
        return (
            copysign(self.speeds[min(abs(code), len(self.speeds)) - 1], code) if code and self.speeds else 0.0
        )

    def code_for(self, velocity: float) -> int:
        """The signed code whose speed is nearest, which may be 0."""
        residuals = [abs(speed - abs(velocity)) for speed in (0.0, *self.speeds)]
        return int(copysign(residuals.index(min(residuals)), velocity))

    def drive(self, t_s: float, code: int) -> None:
        self.code = code
        self._cut(t_s)
        self._ramp(velocity := self.velocity_of(code))
        insort(self.targets, (t_s, velocity))

    def goto(self, t_s: float, goal: float, speed: float) -> None:
        self.drive(t_s, 0)
        distance = goal - self.position(self.path[-1][0])
        if not (distance and speed):
            return
        speed = min(speed, (abs(distance) * self.acceleration) ** 0.5)
        self._ramp(copysign(speed, distance))
        self._cut(self.path[-1][0] + max(abs(distance) / speed - speed / self.acceleration, 0.0))
        self._ramp(0.0)

    def correct(self, t_s: float, measured: float, learn: bool) -> None:
        """Take in a reading with a Kalman filter on the offset, and with `learn` adjust the speeds too."""
        position, velocity = self.commanded(t_s)
        if not self.offsets:
            self.offsets.append((t_s, measured - position))
            return
        before_s, offset = self.offsets[-1]
        if t_s <= before_s:
            return
        position_before, velocity_before = self.commanded(before_s)
        travel = position - position_before
        residual = measured - position - offset
        noise = self.resolution**2 / 12 + (velocity * TIMING_SIGMA_S) ** 2 + 1e-12
        slowest, fastest = self.velocity_range(before_s, t_s)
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
            self.slip += weight * (min(max(residual / travel, -0.5), 0.5) - self.slip)
            if abs(self.slip) > LARGEST_SLIP:
                self.measured, self.speed_sigma = False, abs(self.slip)
        learn &= not self.measured
        if learn and velocity * velocity_before > 0 and abs(velocity - velocity_before) < 0.5 * abs(velocity):
            self._learn(
                self.code_for(abs(travel) / (t_s - before_s)),
                residual * travel / (travel**2 + 30 * noise),
                t_s,
            )

    def forget(self, before_s: float) -> None:
        for history in (self.path, self.offsets, self.targets):
            del history[: max(bisect_right(history, before_s, key=_time) - 1, 0)]

    def _learn(self, code: int, share: float, t_s: float) -> None:
        change = SPEED_LEARNING_RATE * min(max(share, -0.5), 1.0)
        self.speeds = [
            speed * (1 + change * exp(-(((other - code) / SPEED_LEARNING_REACH) ** 2)))
            for other, speed in enumerate(self.speeds, 1)
        ]
        if self.code:
            self.drive(max(t_s, self.path[-2][0]), self.code)

    def _offset(self, t_s: float) -> float:
        index = bisect_right(self.offsets, t_s, key=_time)
        if index == len(self.offsets):
            return self.offsets[-1][1] if self.offsets else 0.0
        if index == 0:
            return self.offsets[0][1]
        (before_s, before), (after_s, after) = self.offsets[index - 1 : index + 1]
        return before + (after - before) * (t_s - before_s) / (after_s - before_s)

    def _cut(self, t_s: float) -> None:
        """Drop what was planned after `t_s`."""
        position, velocity = self.commanded(t_s)
        self.path[bisect_right(self.path, t_s, key=_time) :] = [(t_s, position, velocity, 0.0)]

    def _ramp(self, wanted: float) -> None:
        start_s, position, velocity, _ = self.path[-1]
        ramp_s = abs(wanted - velocity) / self.acceleration
        self.path[-1] = (start_s, position, velocity, copysign(self.acceleration, wanted - velocity))
        self.path.append((start_s + ramp_s, position + (velocity + wanted) / 2 * ramp_s, wanted, 0.0))
