"""How fast the subject's face grows: an alpha-beta filter on the logarithm of its size."""

from math import exp, inf, log

from msgspec import Struct

from foveate.geometry.limits import clamp

TIME_CONSTANT_S = 0.25
MAX_RATE_PER_S = 0.8
"""A brisk walk towards a camera 1.5 m away. More is a tracker that corrects its box."""
_MAX_GAP_S = 0.5


class SizeEstimator(Struct):
    log_size: float = 0.0
    rate_per_s: float = 0.0
    updated_s: float | None = None

    def update(self, size: float, time_s: float) -> None:
        elapsed_s = inf if self.updated_s is None else time_s - self.updated_s
        self.updated_s = time_s
        if elapsed_s > _MAX_GAP_S:
            self.log_size, self.rate_per_s = log(size), 0.0
        elif elapsed_s > 0:
            kept = exp(-elapsed_s / TIME_CONSTANT_S)  # Both poles lie here, so it is critically damped.
            expected = self.log_size + self.rate_per_s * elapsed_s
            residual = log(size) - expected
            self.log_size = expected + (1 - kept**2) * residual
            rate_per_s = self.rate_per_s + (1 - kept) ** 2 * residual / elapsed_s
            self.rate_per_s = clamp(rate_per_s, (-MAX_RATE_PER_S, MAX_RATE_PER_S))

    def forecast(self, ahead_s: float) -> float:
        return exp(self.log_size + self.rate_per_s * ahead_s)
