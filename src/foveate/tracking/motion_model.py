"""Where one person is, how they move, and how sure that is. Distances are in their own size."""

from collections import deque
from math import exp, hypot, log, sqrt

from foveate.geometry.box import Box
from foveate.tracking.tracklet import BoxWarp

_VELOCITY_S = 0.3
"""The time over which steps are averaged, to say where to search in the next frame."""
_PACE_S = 0.8
"""The time over which the way between good detections is averaged, for dead reckoning."""
_GLIDE_S = 4.0
"""Someone unseen is expected to slow down with this time constant."""
_HISTORY_S = 2.0
"""How late a detection may be."""

_DETECTION_SIGMA = 0.055
_DRIFT = 0.025
"""The variance that a second of carrying adds."""
_SPEED_SIGMA, _SPEED_SHARE, _UNKNOWN_SPEED_SIGMA = 0.3, 0.25, 1.2
"""How wrong the pace is: at rest, beside the speed, and before it has been measured."""
_VERTICAL_SHARE = 0.5
"""People move less up and down the picture than across it."""
_HEIGHT_SIGMA, _WIDTH_SIGMA, _GROWTH_SIGMA = 0.09, 0.2, 0.08
"""Of the logarithms of a detection's sides, and of their change in a second."""
_HEIGHT_GAIN, _WIDTH_GAIN, _RESIZE_GAIN = 0.5, 0.45, 0.7
_GROWTH_GAIN, _GROWTH_LEAK, _GROWTH_S = 0.3, 0.05, 0.7
"""An alpha-beta filter keeps the box of someone who approaches from lagging, this long after a detection."""
_MAX_SHAPE_SURPRISE = 4.0
"""Someone who steps behind a desk, or into the picture, changes shape at once."""
_EMERGING_RATIO = 1.5
"""A box at an edge that grows by this factor shows more of the person, so its shift is not their pace."""
_MAX_REACH = 5.0
_TAIL = 4.0
"""Errors follow Student's t with this many degrees of freedom, since half-hidden people get wild boxes."""
_PERFECT_FIT = 6.0
"""The log odds that a detection exactly on a carried box is that person, and no other."""
_SLIP_ODDS = 2.5
"""What it counts against a detection that it fits only if carrying has failed."""


def size_of(box: Box) -> float:
    return sqrt(box.area)


class MotionModel:
    """A Kalman filter on the box's place. Carrying is its odometry, and detections are its measurements.

    A template may stick to a post or to a passer-by. So there is a second hypothesis, by dead reckoning
    from the last good detection, and a detection may fit either.
    """

    def __init__(self, box: Box, time_s: float, agility: float = 1.0) -> None:
        """`agility` is how many times as many of its sizes this box moves as a whole body would."""
        self.box = box
        self.time_s = time_s
        self._agility = agility
        self._sigma = _DETECTION_SIGMA
        self._coasted = False
        self._growth = 0.0
        """The change in the logarithm of the size in a second."""
        # Vectors are complex numbers, across + down × j, in sizes of the box.
        self._velocity = self._pace = 0j
        self._paced_s = 0.0
        """How much motion the pace rests on."""
        self._fixed_s = time_s
        self._walked = self._reckoned = 0j
        """Since the last good detection: how far the box has moved, and how far the pace would take it."""
        self._steps: deque[tuple[float, complex]] = deque()

    def expected_shift(self, time_s: float) -> tuple[float, float]:
        """In pixels."""
        return self._in_pixels(self._velocity * _glide(time_s - self.time_s))

    def carry(self, dx_px: float, dy_px: float, time_s: float) -> None:
        """The person was seen to move this far since the last frame."""
        elapsed_s, step = time_s - self.time_s, complex(dx_px, dy_px) / size_of(self.box)
        if elapsed_s > 0:
            self._velocity += (1 - exp(-elapsed_s / _VELOCITY_S)) * (step / elapsed_s - self._velocity)
        self._sigma = sqrt(self._sigma**2 + _DRIFT * self._agility**2 * elapsed_s)
        self._step(step, time_s)

    def coast(self, time_s: float) -> None:
        """The person was not seen in this frame."""
        elapsed_s = time_s - self.time_s
        self._velocity = self._pace * exp((self._fixed_s - self.time_s) / _GLIDE_S)
        self._sigma += self._pace_sigma() * elapsed_s
        self._coasted = True
        self._step(self._velocity * _glide(elapsed_s), time_s)

    def warp(self, warp: BoxWarp) -> None:
        self.box = warp(self.box) or self.box

    def shift_since(self, time_s: float) -> tuple[float, float]:
        """How far the person has moved since then, in pixels, the camera's own movement aside."""
        total = 0j
        for step_s, step in reversed(self._steps):
            if step_s <= time_s:
                break
            total += step
        return self._in_pixels(total)

    def reach_px(self) -> float:
        """A detection whose centre is further than this from the box has next to no chance."""
        slip = abs(self._walked - self._reckoned)
        return self._agility * size_of(self.box) * min(1 + slip + 2 * self._reckoning_sigma(), _MAX_REACH)

    def log_odds(self, box: Box, expected: Box, time_s: float, looseness: float = 1.0) -> float:
        """How much the place and size of a detection at `time_s` speak for its being in `expected`.

        That is this model's box, or a part of it. `looseness` multiplies the errors of the detection.
        """
        box = box.shifted(*self.shift_since(time_s))
        growth = _GROWTH_SIGMA * min(self.time_s - self._fixed_s, _GLIDE_S)
        shape = _surprise(log(box.h / expected.h) / hypot(_HEIGHT_SIGMA * sqrt(looseness), growth))
        shape += _surprise(log(box.w / expected.w) / hypot(_WIDTH_SIGMA, growth))
        if not self._coasted:
            shape = min(shape, _MAX_SHAPE_SURPRISE)
        noise = _DETECTION_SIGMA * looseness * size_of(expected) / size_of(self.box)
        return _PERFECT_FIT - shape - min(self._misfits(self._error(box, expected), noise))

    def correct(self, box: Box, time_s: float, looseness: float, *, good: bool, resize: bool) -> None:
        """Take a detection made at `time_s`, maybe some frames ago.

        Only a `good` one teaches the pace. With `resize`, the size changes fast.
        """
        box, noise = box.shifted(*self.shift_since(time_s)), _DETECTION_SIGMA * looseness
        carried, reckoned = self._misfits(self._error(box, self.box), noise)
        if slipped := reckoned < carried:
            self.box = self.box.shifted(*self._in_pixels(self._reckoned - self._walked))
            self._walked, self._sigma = self._reckoned, self._reckoning_sigma()
        emerging = resize and box.area > _EMERGING_RATIO * self.box.area
        gain = self._sigma**2 / (self._sigma**2 + noise**2)
        self._walked += gain * self._error(box, self.box)
        least_gain = max(gain**2, _RESIZE_GAIN * resize / looseness)
        width = self.box.w * (box.w / self.box.w) ** max(_WIDTH_GAIN / looseness, least_gain)
        height = self.box.h * (box.h / self.box.h) ** max(_HEIGHT_GAIN / looseness, least_gain)
        if good and not (resize or self._coasted):
            error = min(max(log(box.h / self.box.h), -_HEIGHT_SIGMA), _HEIGHT_SIGMA)
            self._growth += _GROWTH_GAIN * error - _GROWTH_LEAK * self._growth
        middle = self.box.centre[0] + gain * (box.centre[0] - self.box.centre[0])
        self.box = Box(middle - width / 2, self.box.y + gain * (box.y - self.box.y), width, height)
        self._sigma *= sqrt(1 - gain)
        if emerging:
            self._fixed_s, self._walked, self._reckoned = self.time_s, 0j, 0j
        elif good:
            self._fix()
        if slipped or self._coasted:
            self._velocity, self._coasted = self._pace, False

    def _fix(self) -> None:
        """The box is known to be on the person: learn the pace, and reckon from here."""
        if (span_s := self.time_s - self._fixed_s) > 0:
            self._paced_s += span_s
            share = max(1 - exp(-span_s / _PACE_S), span_s / self._paced_s)
            self._pace += share * (self._walked / span_s - self._pace)
            self._fixed_s, self._walked, self._reckoned = self.time_s, 0j, 0j

    def _misfits(self, error: complex, noise: float) -> tuple[float, float]:
        """The negative log likelihood of a detection this far from the box, under each hypothesis."""
        carried = _misfit(error, noise, self._sigma)
        reckoned = _misfit(error + self._walked - self._reckoned, noise, self._reckoning_sigma())
        return carried, reckoned + _SLIP_ODDS * (not self._coasted)

    def _error(self, box: Box, expected: Box) -> complex:
        # Whatever hides the legs moves the centre, but not the top.
        down = min(box.y - expected.y, box.centre[1] - expected.centre[1], key=abs)
        return complex(box.centre[0] - expected.centre[0], down) / size_of(self.box)

    def _pace_sigma(self) -> float:
        unknown = _UNKNOWN_SPEED_SIGMA * exp(-self._paced_s / _PACE_S)
        return self._agility * max(_SPEED_SIGMA, unknown) + _SPEED_SHARE * abs(self._pace)

    def _reckoning_sigma(self) -> float:
        return _DETECTION_SIGMA + self._pace_sigma() * (self.time_s - self._fixed_s)

    def _step(self, step: complex, time_s: float) -> None:
        self._steps.append((time_s, step))
        while self._steps[0][0] < time_s - _HISTORY_S:
            self._steps.popleft()
        self._walked += step
        self._reckoned = self._pace * _glide(time_s - self._fixed_s)
        if time_s - self._fixed_s < _GROWTH_S:
            self.box = self.box.scaled(exp(self._growth * (time_s - self.time_s)))
        self.box, self.time_s = self.box.shifted(*self._in_pixels(step)), time_s

    def _in_pixels(self, vector: complex) -> tuple[float, float]:
        vector *= size_of(self.box)
        return vector.real, vector.imag


def _glide(elapsed_s: float) -> float:
    """How far a speed of 1 takes someone in this time."""
    return _GLIDE_S * (1 - exp(-elapsed_s / _GLIDE_S))


def _misfit(error: complex, noise: float, sigma: float) -> float:
    across, down = hypot(noise, sigma), hypot(noise, sigma * _VERTICAL_SHARE)
    return log(across * down / (2 * noise**2)) + _surprise(hypot(error.real / across, error.imag / down))


def _surprise(sigmas: float) -> float:
    """The negative log likelihood of an error, counted from 0 for none."""
    return (_TAIL + 1) / 2 * log(1 + sigmas**2 / _TAIL)
