"""The video delay, the picture's scale and its sign, by lagged correlation of the head and the picture.

When the head changes speed, the subject's place in the picture changes speed by as much the other way, one
video delay later. Both signals are whitened by the same alpha-beta filter, and one's innovations are fitted
to the other's by least squares at every lag. The subject's own innovations cannot have caused earlier motions
of the head, so the closed loop does not bias the fit.
"""

from functools import lru_cache
from itertools import compress
from math import ceil, inf
from operator import add

from msgspec import Struct, field

from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.lag_correlation import SCALE_RANGE, LagCorrelation

TICK_S = 1 / 30
GUESSED_DELAY_S = 0.25
"""Until something is known: between a grabber and a network camera."""
REACH_S = 1.0
"""How far beyond the first guess the delay is sought."""

MAX_READING_WAIT_S = 0.8
"""An observation waits for a reading of where the head really went, but no longer than this."""
PROBE_TICKS = 90
"""With this much evidence and still no answer, crisp starts are no longer worth their jolt."""
SOLVE_TICKS = 3
GAP_S = 0.3
FULL_WEIGHT_S = 0.05
"""Frames that are further apart give no more evidence each, however many ticks are interpolated between."""

MEASURED_SIGMAS = (0.01, 0.02)
GUESSED_SIGMAS = (0.5, 0.3)
"""How wrong the first delay (in seconds) and the first scale may be, with a calibration and without."""
CHANGED_CHI2 = 25.0
"""The χ² by which a distant lag must fit better than the calibrated one."""
HELD, HELD_CHANGED_CHI2 = 0.06, 100.0
"""And that while the subject is this near the centre, in views. A walker's steps fit other lags by chance."""
PLAUSIBLE_CHI2 = 12.0
"""A lag whose χ² is within this of the best cannot be ruled out."""
LIKELY_CHI2 = 4.0
"""And one within this is as good as the best."""
LIKELY_MARGIN_S = 0.1
"""While a move is still unanswered, the delay is taken to be this much longer than the wait so far."""
REVERSED_CHI2 = 40.0
"""The χ² by which the opposite sign must fit better."""
MIN_REVERSED_TICKS = 10
"""With a calibration, the evidence that it takes. Someone who darts off mimics a reversal for a moment."""
MIN_LAG_EVIDENCE = 0.2
"""The share of the best informed lag's evidence that the longest must have."""
MIN_REVERSED_SHARE = 0.6
"""Without a calibration, the share of the picture's innovations that the opposite sign must explain.
Someone who walks to and fro mimics a weaker response."""
MIN_DOUBTED_SHARE = 0.4
"""And the share that is enough to stand and wait for more evidence."""
MIN_LOST_SHARE, MIN_LOST_CHI2, LOST_SCALES = 0.65, 20.0, (0.6, 1.6)
"""What it must explain, and at which scales, to be believed once the subject is lost."""
EVIDENT_CHI2, MIN_EVIDENT_SHARE, MIN_EVIDENT_TICKS = 40.0, 0.3, 20
"""What a scale must explain to be believed, however far it is from 1."""
LEAST_SCALES = (0.5, 0.5)
"""Until the delay is known: the weakest response that is expected of the picture."""
UNANSWERED_DOUBT = 3.0
"""With this much evidence that the picture ignores the head, the scale and the noise stay as they were. The
scale would shrink, which raises the gain of pursuit, and the noise would grow, which hides the evidence."""
REGRESSION_DILUTION = 0.94
"""The head's path is known only roughly, which can shrink the fitted scale to this share of the truth."""
STILL = 0.005
"""In views."""


@lru_cache(maxsize=16)
def _prior_chi2s(first_delay_s: float, sigma_s: float, lags: int, most: float) -> tuple[float, ...]:
    """Beyond a few sigmas the first delay stops pulling: a camera's delay can change for good."""
    return tuple(min(((lag * TICK_S - first_delay_s) / sigma_s) ** 2, most) for lag in range(lags))


class LatencyEstimator(Struct):
    first_delay_s: float
    sigmas: tuple[float, float]
    fits: tuple[LagCorrelation, LagCorrelation]
    delay_s: float
    plausible_s: tuple[float, float] | None
    """The range that the delay may lie in, until it is known."""
    scales: tuple[float, float] = (1.0, 1.0)
    """Degrees in the picture, by the profile's view, per degree of the head."""
    reversed_axis: int | None = None
    likely_s: float = GUESSED_DELAY_S
    """Until the delay is known: the first guess if it fits. Of the two errors, too long is the stable one."""
    doubted_s: float | None = None
    """Since when the opposite sign has fitted better, though not yet well enough for a verdict."""
    relearning: bool = False
    """The picture has ignored the head, and the delay is not yet known again."""
    tick: int = 0
    last: tuple[float, float, float] | None = None
    """The time and offsets of the last observation that was learnt from."""
    waiting: list[tuple[float, float, float]] = field(default_factory=list)

    @classmethod
    def start(cls, measured_delay_s: float | None) -> "LatencyEstimator":
        measured = measured_delay_s is not None
        delay_s = GUESSED_DELAY_S if measured_delay_s is None else measured_delay_s
        lags = ceil((delay_s + REACH_S) / TICK_S)
        pan, tilt = (LagCorrelation.empty(lags) for _ in range(2))
        sigmas = MEASURED_SIGMAS if measured else GUESSED_SIGMAS
        return cls(delay_s, sigmas, (pan, tilt), delay_s, None if measured else (0.0, lags * TICK_S))

    @property
    def horizon_s(self) -> float:
        """How far back the head's path matters."""
        return len(self.fits[0].lagged) * TICK_S

    @property
    def longest_s(self) -> float:
        """The longest that the delay may be."""
        return self.plausible_s[1] if self.plausible_s else self.delay_s

    @property
    def needs_probe(self) -> bool:
        """Whether a move should start crisply, as that is what shows the delay and the sign."""
        return self.plausible_s is not None and self.fits[0].count < PROBE_TICKS

    def doubts_sign(self, now_s: float) -> bool:
        """Whether the head should stand, until a picture that may be mirrored has had time to answer."""
        return self.doubted_s is not None and now_s < self.doubted_s + self.horizon_s + GAP_S

    def on_unseen(self, now_s: float, view_deg: float) -> None:
        """A mirrored head may push its subject out of the picture before every lag has evidence."""
        if self.doubted_s is None or self.doubts_sign(now_s):
            return
        for axis, fit in enumerate(self.fits):
            explained, noise = fit.explained(-1.0), fit.noise(view_deg)
            cross, power = min(
                zip(fit.cross, fit.power, strict=True), key=lambda s: s[0] / (s[1] + 1e-9) ** 0.5
            )
            like_the_head = LOST_SCALES[0] * power < -cross < LOST_SCALES[1] * power
            if like_the_head and explained > max(MIN_LOST_SHARE * fit.total, MIN_LOST_CHI2 * noise):
                self.reversed_axis = axis
        self.doubted_s = None

    def can_pair(self, head: HeadEstimator, arrived_s: float) -> bool:
        """Whether a frame's pose is known: the delay is, or the head was still whichever it may be."""
        if self.plausible_s is None:
            return True
        late_s, early_s = (arrived_s - delay_s for delay_s in self.plausible_s)
        poses = [head.direction(early_s + (late_s - early_s) * part / 4) for part in range(5)]
        return all(
            max(angles) - min(angles) < STILL * head.view_deg(late_s) for angles in zip(*poses, strict=True)
        )

    def unanswered(self, axis: int) -> float:
        """The evidence that the picture has lately ignored this axis, at every plausible lag."""
        shortest_s, longest_s = self.plausible_s or (self.delay_s, self.delay_s)
        lags = slice(round(shortest_s / TICK_S), round(longest_s / TICK_S) + 1)
        return min(self.fits[axis].unanswered[lags], default=0.0)

    def relearn(self) -> None:
        """The delay may have changed, and a picture that ignored the head has shrunk the scales."""
        self.interrupt()
        for axis, before in enumerate(self.fits):
            self.forget(axis)
            self.fits[axis].variance = before.variance
        self.scales = 1.0, 1.0
        if self.sigmas == GUESSED_SIGMAS:
            self.plausible_s, self.likely_s = (0.0, self.horizon_s), self.first_delay_s
            self.relearning = True

    def interrupt(self) -> None:
        """The next observation does not continue the last."""
        self.last, self.waiting = None, []

    def evident_scale(self, view_deg: float) -> float | None:
        """Pan's scale with no prior and no bounds, if the picture clearly shows one.

        Of the lags that cannot be ruled out, the one whose scale is nearest to 1 counts.
        """
        fit = self.fits[0]
        if fit.count < MIN_EVIDENT_TICKS or (best := fit.explained(1.0)) < MIN_EVIDENT_SHARE * fit.total:
            return None
        noise = fit.noise(view_deg)
        if best < max(EVIDENT_CHI2 * noise, fit.explained(-1.0)):
            return None
        least = best - PLAUSIBLE_CHI2 * noise
        scales = [c / p for c, p in zip(fit.cross, fit.power, strict=True) if c * abs(c) > least * p > 0]
        return min(max(min(scales), 1.0), max(scales))

    def forget(self, axis: int) -> None:
        """What was learnt of one axis rests on a wrong path of the head."""
        fresh = LagCorrelation.empty(len(self.fits[axis].lagged))
        self.fits, self.doubted_s = (self.fits[0], fresh) if axis else (fresh, self.fits[1]), None

    def rescale(self, times: float) -> None:
        """The head's angles are this many times as large from now on."""
        for fit in self.fits:
            fit.cross, fit.lagged = ([value * times for value in each] for each in (fit.cross, fit.lagged))
            fit.power = [power * times**2 for power in fit.power]
        self.scales = 1.0, 1.0

    def observe(self, arrived_s: float, offsets_deg: tuple[float, float]) -> None:
        """Take in how far off the optical axis a frame showed the subject."""
        self.waiting.append((arrived_s, *offsets_deg))

    def learn(self, head: HeadEstimator, now_s: float) -> None:
        until_s, evidence_s = max(head.read_s, now_s - MAX_READING_WAIT_S), None
        while self.waiting and self.waiting[0][0] <= until_s:
            observed = self.waiting.pop(0)
            # Once the delay is known it changes slowly, and solving is most of the cost.
            if self._learn_from(head, *observed) and (self.plausible_s or self.tick % SOLVE_TICKS == 0):
                evidence_s = observed[0]
        if evidence_s is not None:
            self._solve(head.view_deg(evidence_s))

    def _learn_from(self, head: HeadEstimator, arrived_s: float, pan_deg: float, tilt_deg: float) -> bool:
        """Returns whether this was evidence."""
        offsets_deg, view_deg = (pan_deg, tilt_deg), head.view_deg(arrived_s)
        tick = int(arrived_s / TICK_S)
        last, self.last = self.last, (arrived_s, *offsets_deg)
        if last is None or arrived_s - last[0] > GAP_S:
            self._catch_up(head, tick)
            return False
        evidence, scales = False, (LEAST_SCALES if self.plausible_s else self.scales)
        weight = FULL_WEIGHT_S / max(arrived_s - last[0], FULL_WEIGHT_S)
        while self.tick < tick:
            self.tick += 1
            t_s = self.tick * TICK_S
            share = (t_s - last[0]) / (arrived_s - last[0])
            for axis, fit in enumerate(self.fits):
                before, after = last[1 + axis], offsets_deg[axis]
                fit.add_head(head.motors[axis].position(t_s))
                offset_deg = before + share * (after - before)
                evidence |= fit.add_picture(offset_deg, view_deg, scales[axis], weight)
        return evidence

    def _catch_up(self, head: HeadEstimator, tick: int) -> None:
        for fit, motor in zip(self.fits, head.motors, strict=False):
            first = tick - len(fit.lagged)
            fit.head = motor.position(first * TICK_S), motor.path.state(first * TICK_S)[1] * TICK_S
            fit.warm = 0
            for past in range(first + 1, tick + 1):
                fit.add_head(motor.position(past * TICK_S))
        self.tick = tick

    def _solve(self, view_deg: float) -> None:
        delay_sigma_s, scale_sigma = self.sigmas
        noises = [fit.noise(view_deg) for fit in self.fits]
        answering = [self.unanswered(axis) < UNANSWERED_DOUBT for axis in range(2)]
        for fit, noise in compress(zip(self.fits, noises, strict=True), answering):
            fit.variance = min(noise, fit.variance or inf) if self.relearning else noise
        forward = [fit.chi2s(noise, 1.0, scale_sigma) for fit, noise in zip(self.fits, noises, strict=True)]
        priors = _prior_chi2s(self.first_delay_s, delay_sigma_s, len(forward[0]), CHANGED_CHI2)
        chi2s = list(map(add, *forward))
        scores = list(map(add, chi2s, priors))
        as_is = min(scores)
        leads = []
        for axis, fit in enumerate(self.fits):
            backward = fit.chi2s(noises[axis], -1.0, scale_sigma)
            opposite = min(map(add, map(add, backward, forward[1 - axis]), priors))
            leads.append(opposite - as_is)
            if opposite < as_is - REVERSED_CHI2 and self._shows_reversal(fit):
                self.reversed_axis = axis
        if self._holds_subject(view_deg):
            priors = _prior_chi2s(self.first_delay_s, delay_sigma_s, len(chi2s), HELD_CHANGED_CHI2)
            scores = list(map(add, chi2s, priors))
        best = scores.index(min(scores))
        if self.plausible_s:
            lags = [lag for lag, score in enumerate(scores) if score < scores[best] + PLAUSIBLE_CHI2]
            likely = [lag * TICK_S for lag in lags if scores[lag] < scores[best] + LIKELY_CHI2]
            too_short = self.first_delay_s < likely[0]
            self.likely_s = min(likely[0] + LIKELY_MARGIN_S if too_short else self.first_delay_s, likely[-1])
            self._doubt_sign(min(leads), self.fits[leads.index(min(leads))])
            known = lags[-1] - lags[0] <= 2 and max(leads) > REVERSED_CHI2 and min(leads) > -PLAUSIBLE_CHI2
            if known:
                self.plausible_s, self.relearning = None, False
            elif max(leads) > PLAUSIBLE_CHI2:  # Lags that were found with the wrong sign mean nothing.
                self.plausible_s = (lags[0] * TICK_S, lags[-1] * TICK_S)
        elif self.sigmas == MEASURED_SIGMAS and (self.doubted_s or min(leads) < -REVERSED_CHI2):
            self._doubt_sign(min(leads), self.fits[leads.index(min(leads))])
        if self.plausible_s or self.doubted_s:
            return
        self.delay_s = self._between_lags(chi2s, best)
        lag = min(int(self.delay_s / TICK_S), len(scores) - 2)
        share = self.delay_s / TICK_S - lag
        pan, tilt = (
            self._scale(fit, lag, share, noise / scale_sigma**2)
            for fit, noise in zip(self.fits, noises, strict=True)
        )
        self.scales = pan if answering[0] else self.scales[0], tilt if answering[1] else self.scales[1]

    def _holds_subject(self, view_deg: float) -> bool:
        """Whether pursuit with the first delay has the subject near the centre."""
        as_first = abs(self.delay_s - self.first_delay_s) < 5 * self.sigmas[0]
        return as_first and self.last is not None and abs(self.last[1]) < HELD * view_deg

    def _shows_reversal(self, fit: LagCorrelation) -> bool:
        if self.sigmas == MEASURED_SIGMAS:
            return fit.count > MIN_REVERSED_TICKS
        # Until the longest lag has evidence, the true response to a move may be still to come.
        observable = not self.plausible_s or fit.power[-1] > MIN_LAG_EVIDENCE * max(fit.power)
        return observable and fit.explained(-1.0) > MIN_REVERSED_SHARE * fit.total

    def _doubt_sign(self, lead: float, fit: LagCorrelation) -> None:
        """`lead` is the χ² by which that axis' present sign fits better than the opposite."""
        if lead > -LIKELY_CHI2:
            self.doubted_s = None
        elif lead < -PLAUSIBLE_CHI2 and fit.explained(-1.0) > MIN_DOUBTED_SHARE * fit.total:
            self.doubted_s = self.doubted_s or self.tick * TICK_S

    def _between_lags(self, chi2s: list[float], best: int) -> float:
        """The low point of a parabola through three lags, weighed against the first delay if that is near."""
        lag = min(max(best, 1), len(chi2s) - 2)
        before, here, after = chi2s[lag - 1 : lag + 2]
        curve = max(before + after - 2 * here, 1e-9) / 2
        found_s = (lag + min(max((before - after) / (4 * curve), -1.0), 1.0)) * TICK_S
        near = abs(best * TICK_S - self.first_delay_s) < 5 * self.sigmas[0]
        pull = (TICK_S / self.sigmas[0]) ** 2 if near else 0.0
        return (curve * found_s + pull * self.first_delay_s) / (curve + pull)

    @staticmethod
    def _scale(fit: LagCorrelation, lag: int, share: float, prior: float) -> float:
        cross, power = (sums[lag] + share * (sums[lag + 1] - sums[lag]) for sums in (fit.cross, fit.power))
        fitted = (cross + prior) / (power + prior)
        return min(max(fitted, min(fitted / REGRESSION_DILUTION, 1.0), SCALE_RANGE[0]), SCALE_RANGE[1])
