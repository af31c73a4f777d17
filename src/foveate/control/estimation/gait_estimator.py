"""A walker's gait, estimated so that it can be taken out of their path instead of being extrapolated.

The bob shows clearly in tilt, where little else happens. An adaptive notch filter tracks it as a phasor whose
frequency is learnt. Pan has a surge at the same frequency, which alone could not be told from a change of
pace. So the bob is the reference from which it is predicted, as in adaptive noise cancelling (Widrow and
others, 1975). Both signals are high-passed first, and the filters' response is divided out afterwards.
"""

from cmath import rect
from math import exp, tanh, tau

from msgspec import Struct, field

from foveate.geometry.limits import clamp

USUAL_HZ = 1.9
RANGE_HZ = (1.2, 3.2)
"""Steps a second, from a stroll to a run."""
HIGH_PASS_S = 0.08
"""Of each of three first-order stages. Two remove a steady pace, and the third a steady acceleration."""
TRACKING_S = 0.085
"""The time in which the phasor's real part follows the signal."""
TUNING_PER_S = 1.1
"""The share of the phasor's phase corrections that goes into its frequency."""
FAINT, LARGEST = 0.016, 0.25
"""In sizes: an oscillation that is too small to learn from, and the most that can be a gait."""
SURGE_MEMORY_S = 6.0
SURGE_PRIOR_S = 0.3
"""The fit starts as if a faint bob without any surge had been seen for this long."""
OUTLIER = 0.04
"""In sizes. A filtered pan that misses the fit by this much counts half: it is probably a change of pace."""

Phasor = tuple[float, float]
"""A complex number, in a form that a snapshot can hold."""
Stages = tuple[float, float, float]


def _high_passed(stages: Stages, change: float, kept: float) -> Stages:
    gain = (1 + kept) / 2
    first = kept * stages[0] + gain * change
    second = kept * stages[1] + gain * (first - stages[0])
    return first, second, kept * stages[2] + gain * (second - stages[1])


class SurgeFit(Struct, array_like=True):
    """Weighted least squares for the complex ratio of the surge to the bob."""

    cross: Phasor = (0.0, 0.0)
    power: float = 0.0

    def ratio(self, size_deg: float) -> complex:
        return complex(*self.cross) / (self.power + SURGE_PRIOR_S * (FAINT * size_deg) ** 2)

    def add(
        self, seconds: float, reference: complex, residual: float, ratio: complex, size_deg: float
    ) -> None:
        weight = seconds / (1 + (residual / (OUTLIER * size_deg)) ** 2)
        power = abs(reference) ** 2
        kept = exp(-weight / SURGE_MEMORY_S * power / (power + (FAINT * size_deg) ** 2))
        cross = kept * complex(*self.cross) + weight * (ratio * power + 2 * residual * reference.conjugate())
        self.cross, self.power = (cross.real, cross.imag), kept * self.power + weight * power


class GaitEstimator(Struct):
    frequency_hz: float = USUAL_HZ
    phasor: Phasor = (0.0, 0.0)
    """Of the tilt after two stages."""
    pan: Stages = (0.0, 0.0, 0.0)
    tilt: Stages = (0.0, 0.0, 0.0)
    fits: tuple[SurgeFit, SurgeFit] = field(default_factory=lambda: (SurgeFit(), SurgeFit()))
    """For going left and going right, as a surge is along the way."""

    def update(
        self, dt: float, change_deg: tuple[float, float], pan_dps: float, size_deg: float
    ) -> tuple[float, float]:
        """Take in how far the subject has moved in `dt`. Returns the gait's part in its pan and tilt."""
        kept, turn = exp(-dt / HIGH_PASS_S), rect(1, tau * self.frequency_hz * dt)
        self.pan = _high_passed(self.pan, change_deg[0], kept)
        self.tilt = _high_passed(self.tilt, change_deg[1], kept)
        stage = (1 + kept) / 2 * (turn - 1) / (turn - kept)
        phasor = self._track(dt, complex(*self.phasor) * turn, LARGEST * size_deg * abs(stage) ** 2, size_deg)

        rightward = (1 + tanh(2 * pan_dps / size_deg)) / 2
        left_fit, right_fit = self.fits
        left, right = left_fit.ratio(size_deg), right_fit.ratio(size_deg)
        ratio, reference = left + rightward * (right - left), phasor * stage
        residual = self.pan[2] - (ratio * reference).real
        left_fit.add((1 - rightward) * dt, reference, residual, ratio, size_deg)
        right_fit.add(rightward * dt, reference, residual, ratio, size_deg)
        bob = phasor / (stage * stage)
        return (ratio * bob).real, bob.real

    def restart(self) -> None:
        """The next change does not continue the last. What was learnt about the person is kept."""
        self.phasor, self.pan, self.tilt = (0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)

    def _track(self, dt: float, expected: complex, largest: float, size_deg: float) -> complex:
        correction = (1 - exp(-dt / TRACKING_S)) * (self.tilt[1] - expected.real)
        phasor = expected + correction
        slip = -correction * phasor.imag / (abs(phasor) ** 2 + (FAINT * size_deg) ** 2)
        self.frequency_hz = clamp(self.frequency_hz + TUNING_PER_S * slip / tau, RANGE_HZ)
        phasor *= largest / max(abs(phasor), largest)
        self.phasor = phasor.real, phasor.imag
        return phasor
