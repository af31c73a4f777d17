"""How one axis of the picture answers the head, by least squares at each lag of the video delay."""

from itertools import zip_longest
from math import inf

from msgspec import Struct, field

MEMORY_TICKS = 600
"""Ticks with the head in motion, over which evidence fades."""
WARM_UP_TICKS = 4
ALPHA_BETA_GAINS = (0.7, 0.35)
NOISE_FLOOR = 0.001
"""In views."""
SCALE_RANGE = (0.3, 3.0)


def _innovation(state: tuple[float, float], value: float) -> tuple[tuple[float, float], float]:
    expected = state[0] + state[1]
    residual = value - expected
    return (expected + ALPHA_BETA_GAINS[0] * residual, state[1] + ALPHA_BETA_GAINS[1] * residual), residual


class LagCorrelation(Struct):
    """The sums of one axis' least squares: picture = −scale × head, in innovations, for each lag."""

    lagged: list[float]
    """The head's innovations, newest first."""
    cross: list[float]
    power: list[float]
    total: float = 0.0
    count: float = 0.0
    head: tuple[float, float] = (0.0, 0.0)
    picture: tuple[float, float] = (0.0, 0.0)
    warm: int = 0
    unanswered: list[float] = field(default_factory=list)
    """By lag, a CUSUM of the log-likelihood ratio of a picture that ignores the head to one that fits."""
    variance: float = 0.0
    """`noise`, as it was when the picture last fitted."""

    @classmethod
    def empty(cls, lags: int) -> "LagCorrelation":
        return cls([0.0] * lags, [0.0] * lags, [0.0] * lags)

    def add_head(self, position_deg: float) -> None:
        self.head, residual = _innovation(self.head, position_deg)
        self.lagged.insert(0, residual)
        self.lagged.pop()

    def add_picture(self, offset_deg: float, view_deg: float, scale: float, weight: float) -> bool:
        """Returns whether this was evidence. `scale` is the one expected, and `weight` is at most 1."""
        self.picture, residual = _innovation(self.picture if self.warm else (offset_deg, 0.0), offset_deg)
        strongest = max(map(abs, self.lagged))
        jumped = abs(residual) > SCALE_RANGE[1] * strongest + 0.02 * view_deg
        self.warm = 0 if jumped else self.warm + 1
        if strongest < NOISE_FLOOR * view_deg:
            self.unanswered = []
            return False
        if self.warm <= WARM_UP_TICKS:
            return False
        if self.variance:
            # A subject that sweeps to the centre is no runaway, but then a frame's jitter is a wrong place.
            offset, step = self.picture
            variance = self.variance + (step * step if offset * step < 0 else 0.0)
            # Sparse frames are also blind to the head's quicker changes, which then look unanswered.
            variance /= weight * weight
            square, cross = scale * scale / (2 * variance), scale * residual / variance
            self.unanswered = [
                after if (after := before + head * (square * head + cross)) > 0.0 else 0.0
                for before, head in zip_longest(self.unanswered, self.lagged, fillvalue=0.0)
            ]
        keep, weighted = 1 - 1 / MEMORY_TICKS, weight * residual
        self.cross = [keep * c - weighted * head for c, head in zip(self.cross, self.lagged, strict=True)]
        self.power = [
            keep * p + weight * head * head for p, head in zip(self.power, self.lagged, strict=True)
        ]
        self.total, self.count = keep * self.total + weighted * residual, keep * self.count + weight
        return True

    def explained(self, sign: float) -> float:
        """How much of `total` the best lag explains with a scale of that sign."""
        opposite, same = self._explained_range()
        return same if sign > 0 else -opposite

    def noise(self, view_deg: float) -> float:
        """The variance that the best lag leaves unexplained."""
        opposite, same = self._explained_range()
        unexplained = max(self.total - max(same, -opposite), 0.0)
        return unexplained / max(self.count - 1, 1.0) + (NOISE_FLOOR * view_deg) ** 2

    def chi2s(self, noise: float, sign: float, sigma: float) -> list[float]:
        """χ² for each lag, but for a constant, for a scale of that sign within about `sigma` of 1."""
        prior = noise / sigma**2
        return [
            -fit * fit / (power + prior) / noise if (fit := sign * cross + prior) > 0.0 else 0.0
            for cross, power in zip(self.cross, self.power, strict=True)
        ]

    def _explained_range(self) -> tuple[float, float]:
        """The least and the most that any lag explains, where a negative scale counts as negative."""
        least, most = inf, -inf
        for cross, power in zip(self.cross, self.power, strict=True):
            explained = (cross if cross > 0.0 else -cross) * cross / (power + 1e-9)
            if explained < least:
                least = explained
            if explained > most:
                most = explained
        return least, most
