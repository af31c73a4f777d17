"""Where the subject is along one axis, and where it is heading.

People go steadily most of the time and change pace in bursts. So two Kalman filters on position, velocity
and acceleration run side by side, one for each, and are mixed by how well they predict (the interacting
multiple model filter of Blom and Bar-Shalom, 1988). Lengths scale with the subject's size, which stands in
for its distance. The forecast's velocity decays the faster, the more the subject has lately manoeuvred.
"""

from math import cos, exp, pi, sin

from msgspec import Struct

from foveate.geometry.limits import clamp

STEADY_DRIFT = 0.25
"""Sizes per second that a steady velocity wanders in a second. A walker's sway is part of that."""
BURST_ACCELERATION = 14.0
"""Sizes per second² at the start of a change of pace."""
BURST_JERK = 3.0
"""Sizes per second² that this acceleration wanders in a second."""
BURST_FADE_S = 0.6
"""How long an acceleration lasts while its burst does."""
BURSTS_PER_S = 0.9
BURST_ENDS_PER_S = 1.15
FORECAST_FADE_S = 0.3
"""How long a forecast counts on it: less, as the burst may end and a lunge is slow to undo."""
MANOEUVRE_WINDOW_S = 5.0
"""Over this time the manoeuvre rate is estimated: the mean absolute acceleration over the peak speed."""
MIN_PEAK_SPEED = 1.5
"""Sizes per second. This floor keeps a slow person's turns from counting as manoeuvres."""
VELOCITY_DECAY_PER_S = 9.0
"""A velocity is forecast to fall to 0 along a cosine whose rate squared is this times the manoeuvre rate."""
INITIAL_SPEED = 3.0
"""Sizes per second that a new subject may have."""

KalmanState = tuple[float, float, float, float, float, float, float, float, float]
"""x, v, a, and their covariance: xx, xv, xa, vv, va, aa."""


def _blend(one: KalmanState, other: KalmanState, share: float) -> KalmanState:
    """The mean and covariance of a mixture that has `share` of `other`."""
    x, v, a, xx, xv, xa, vv, va, aa = one
    dx, dv, da = other[0] - x, other[1] - v, other[2] - a
    w = share * (1 - share)
    return (
        x + share * dx,
        v + share * dv,
        a + share * da,
        xx + share * (other[3] - xx) + w * dx * dx,
        xv + share * (other[4] - xv) + w * dx * dv,
        xa + share * (other[5] - xa) + w * dx * da,
        vv + share * (other[6] - vv) + w * dv * dv,
        va + share * (other[7] - va) + w * dv * da,
        aa + share * (other[8] - aa) + w * da * da,
    )


def _fading(dt: float, fade_s: float) -> tuple[float, float, float]:
    """What a fading acceleration of 1 adds to position and velocity in `dt`, and what is left of it."""
    left = exp(-dt / fade_s)
    to_velocity = fade_s * (1 - left)
    return fade_s * (dt - to_velocity), to_velocity, left


def _predict(state: KalmanState, dt: float, drift: float, jerk: float) -> KalmanState:
    """The Kalman prediction, with variances per second of velocity (`drift`) and acceleration (`jerk`)."""
    x, v, a, xx, xv, xa, vv, va, aa = state
    p, q, r = _fading(dt, BURST_FADE_S)
    new_xa, new_va = xa + dt * va + p * aa, va + q * aa
    half_xv = xv + dt * vv + p * va
    drift, jerk, dt2 = drift * dt, jerk * dt, dt * dt
    return (
        x + dt * v + p * a,
        v + q * a,
        r * a,
        xx + dt * xv + p * xa + dt * half_xv + p * new_xa + drift * dt2 / 3 + jerk * dt2 * dt2 / 20,
        half_xv + q * new_xa + drift * dt / 2 + jerk * dt2 * dt / 8,
        r * new_xa + jerk * dt2 / 6,
        vv + q * va + q * new_va + drift + jerk * dt2 / 3,
        r * new_va + jerk * dt / 2,
        r * r * aa + jerk,
    )


def _update(state: KalmanState, measured: float, noise: float) -> tuple[KalmanState, float]:
    """The Kalman update, and the likelihood of the measurement."""
    x, v, a, xx, xv, xa, vv, va, aa = state
    innovation_variance, residual = xx + noise, measured - x
    # Student's t: a tracker's slips are far more common than a normal curve allows.
    likelihood = (1 + residual * residual / innovation_variance / 8) ** -4.5 / innovation_variance**0.5
    kx, kv, ka = xx / innovation_variance, xv / innovation_variance, xa / innovation_variance
    updated = (
        x + kx * residual, v + kv * residual, a + ka * residual,
        xx - kx * xx, xv - kx * xv, xa - kx * xa, vv - kv * xv, va - kv * xa, aa - ka * xa,
    )  # fmt: skip
    return updated, likelihood


def _without_acceleration(state: KalmanState, variance: float) -> KalmanState:
    x, v, _, xx, xv, _, vv, _, _ = state
    return x, v, 0.0, xx, xv, 0.0, vv, 0.0, variance


class ImmFilter(Struct, frozen=True):
    steady: KalmanState
    burst: KalmanState
    bursting: float
    """The probability that the subject is changing pace."""
    peak_speed: float
    """The recent top speed."""
    mean_abs_accel: float = 0.0
    """The recent mean size of the acceleration."""

    @classmethod
    def start(cls, position: float, size: float, noise: float) -> "ImmFilter":
        state = (position, 0.0, 0.0, noise, 0.0, 0.0, (INITIAL_SPEED * size) ** 2, 0.0, 0.0)
        return cls(state, state, 0.1, MIN_PEAK_SPEED * size)

    def updated(self, dt: float, measured: float, size: float, noise: float) -> "ImmFilter":
        """The estimate after a measurement with variance `noise`, taken `dt` after the last."""
        begins = (1 - self.bursting) * (1 - exp(-BURSTS_PER_S * dt))
        ends = self.bursting * (1 - exp(-BURST_ENDS_PER_S * dt))
        bursting = self.bursting + begins - ends
        steady = _without_acceleration(_blend(self.steady, self.burst, ends / (1 - bursting)), 0.0)
        begun = _without_acceleration(self.steady, (BURST_ACCELERATION * size) ** 2)
        burst = _blend(self.burst, begun, begins / bursting)
        drift = (STEADY_DRIFT * size) ** 2
        steady, steady_likelihood = _update(_predict(steady, dt, drift, 0.0), measured, noise)
        burst, burst_likelihood = _update(
            _predict(burst, dt, drift, (BURST_JERK * size) ** 2), measured, noise
        )
        odds = bursting * burst_likelihood / ((1 - bursting) * steady_likelihood)
        bursting, kept = clamp(odds / (1 + odds), (1e-4, 1 - 1e-4)), exp(-dt / MANOEUVRE_WINDOW_S)
        peak_speed = max(
            kept * self.peak_speed, abs(steady[1] + bursting * (burst[1] - steady[1])), MIN_PEAK_SPEED * size
        )
        mean_abs_accel = kept * self.mean_abs_accel + (1 - kept) * abs(bursting * burst[2])
        return ImmFilter(steady, burst, bursting, peak_speed, mean_abs_accel)

    def shifted(self, by: float) -> "ImmFilter":
        steady, burst = (self.steady[0] + by, *self.steady[1:]), (self.burst[0] + by, *self.burst[1:])
        return ImmFilter(steady, burst, self.bursting, self.peak_speed, self.mean_abs_accel)

    def coasting(self, manoeuvre_share: float) -> "ImmFilter":
        """With no acceleration, and that share of the manoeuvre rate, for a forecast that must reach far."""
        burst = _without_acceleration(self.burst, self.burst[-1])
        return ImmFilter(
            self.steady, burst, self.bursting, self.peak_speed, manoeuvre_share * self.mean_abs_accel
        )

    def predict(self, ahead_s: float) -> tuple[float, float]:
        """The expected position and velocity."""
        share = self.bursting
        x = self.steady[0] + share * (self.burst[0] - self.steady[0])
        v = self.steady[1] + share * (self.burst[1] - self.steady[1])
        if not ahead_s:
            return x, v
        a = share * self.burst[2]
        to_position, to_velocity, _ = _fading(ahead_s, FORECAST_FADE_S)
        rate = (VELOCITY_DECAY_PER_S * self.mean_abs_accel / self.peak_speed) ** 0.5 + 1e-6
        phase = min(rate * ahead_s, pi / 2)
        return x + v * sin(phase) / rate + a * to_position, v * cos(phase) + a * to_velocity
