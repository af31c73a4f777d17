"""The `predictive` baseline: a Kalman filter on the target's room angles, with velocity feed-forward.

Each frame is paired with the head's pose at its exposure, and the target is predicted across the video and
command delays. The functions on plain numbers are also compiled by the tuner.
"""

from math import copysign, cos, exp, inf, radians, sqrt, tan
from typing import NamedTuple

import numpy as np

from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.geometry.view import room_direction
from foveate.ptz.motion import Drive

COAST_S = 0.5
"""How long a law goes on with the target unseen."""
_NOISE_DEG = 0.08
"""Only the ratio of the process noise to this matters."""
_CLOCK_GAIN = 0.05
"""Of the filter that takes the jitter out of the frames' arrival times."""
_RICCATI_STEPS = 100

Triple = tuple[float, float, float]


class PredictiveGains(NamedTuple):
    acceleration_dps2: float
    """The standard deviation of the target's acceleration."""
    decay_s: float
    """The time constant with which that acceleration dies away."""
    lead: float
    """The share of the predicted travel that is aimed ahead by."""
    feed_forward: float
    kp: float
    """Degrees per second, per degree of predicted error."""


def predict(state: Triple, seconds: float, decay_s: float) -> Triple:
    """Singer's model: the angle, velocity and acceleration some time later."""
    angle, velocity, acceleration = state
    left = exp(-seconds / decay_s)
    gained = decay_s * (1 - left)
    angle += velocity * seconds + acceleration * decay_s * (seconds - gained)
    return angle, velocity + acceleration * gained, acceleration * left


def correct(state: Triple, measured: float, weights: Triple) -> Triple:
    residual = measured - state[0]
    return (
        state[0] + weights[0] * residual,
        state[1] + weights[1] * residual,
        state[2] + weights[2] * residual,
    )


def speed_for(
    gains: PredictiveGains, state: Triple, ahead_s: float, head_deg: float, braking_dps2: float
) -> float:
    """For a head that will be at `head_deg` when it obeys. It closes in no faster than it can brake."""
    angle, velocity, _ = predict(state, ahead_s, gains.decay_s)
    error = state[0] + gains.lead * (angle - state[0]) - head_deg
    closing = min(gains.kp * abs(error), sqrt(2 * braking_dps2 * abs(error)))
    return gains.feed_forward * velocity + copysign(closing, error)


def kalman_weights(gains: PredictiveGains, frame_s: float) -> Triple:
    """The Kalman gain in the steady state, by iterating the Riccati equation."""
    step = np.array([predict((a, b, c), frame_s, gains.decay_s) for a, b, c in np.eye(3)]).T
    covariance = noise = np.diag([0, 0, gains.acceleration_dps2**2 * (1 - step[2, 2] ** 2)])
    for _ in range(_RICCATI_STEPS):
        covariance = step @ covariance @ step.T + noise
        weights = covariance[0] / (covariance[0, 0] + _NOISE_DEG**2)
        covariance -= np.outer(weights, covariance[0])
    return float(weights[0]), float(weights[1]), float(weights[2])


class Predictive:
    def __init__(self, head: HeadEstimator, gains: PredictiveGains, frame_s: float, delay_s: float) -> None:
        self._head, self._gains, self._frame_s, self._delay_s = head, gains, frame_s, delay_s
        self._weights = kalman_weights(gains, frame_s)
        self._states: list[Triple] = []
        self._seen_s = self._clock_s = -inf

    def see(self, now_s: float, error_deg: tuple[float, float] | None) -> Drive:
        head, gains = self._head, self._gains
        due_s = self._clock_s + self._frame_s
        self._clock_s = (
            due_s + _CLOCK_GAIN * (now_s - due_s) if abs(now_s - due_s) < self._frame_s / 2 else now_s
        )
        exposed_s, obeyed_s = self._clock_s - self._delay_s, now_s + head.lead_s
        states = [predict(state, self._frame_s, gains.decay_s) for state in self._states]
        if error_deg:
            across, up = map(radians, error_deg)
            seen = room_direction(*head.direction(exposed_s), tan(across), tan(up) / cos(across))
            states = states or [(angle, 0.0, 0.0) for angle in seen]
            states = [correct(state, angle, self._weights) for state, angle in zip(states, seen, strict=True)]
            self._seen_s = now_s
        self._states = states if now_s < self._seen_s + COAST_S else []
        codes = [0, 0]
        for axis, state in enumerate(self._states):
            motor = head.motors[axis]
            speed = speed_for(
                gains, state, obeyed_s - exposed_s, motor.position(obeyed_s), motor.acceleration
            )
            codes[axis] = motor.code_for(speed)
        return Drive(*codes)
