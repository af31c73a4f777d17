"""The face tracker of Comaniciu and Ramesh."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision import thresholds
from foveate.vision.tracker import CameraMotion, Result, Tracker
from foveate.vision.trackers.meanshift.face_model import load_face_model, narrowed, sample_histogram
from foveate.vision.trackers.meanshift.face_search import DETECTION_THRESHOLD, blobs, fit_face
from foveate.vision.trackers.meanshift.kernels import Model
from foveate.vision.trackers.meanshift.sampling_grid import Pair, clamp_half_size
from foveate.vision.trackers.meanshift.search import Peak, find_peak_over_scales, peaks_over_scales

FAILURE_THRESHOLD = thresholds.FAILURE["comaniciu-ramesh"]
SCALE_RANGE = 0.5
ROAM_FRAMES, ROAM_STARTS = 4, 3
"""A lost tracker searches the whole picture once in so many frames, from so many places."""
MIN_CONTRAST = 0.3
"""A peak with less is part of a wall, a floor or a shelf, and does not end a failure."""


class ScaleRule(NamedTuple):
    factors: list[list[float]]
    """The two random bandwidths. They are drawn once and taken by frame number, so that runs repeat."""
    measure: str
    """The property of a `Peak` that decides between the three."""
    gain: float
    """The IIR filter: the share of the way that the bandwidth moves towards the winner's in one frame."""


_DRAWS = np.random.default_rng(0).uniform(-1, 1, (997, 2))
BOX_RULE = ScaleRule((1 + SCALE_RANGE * _DRAWS).tolist(), "gamma", 0.1)
"""The paper's, for a model that is taken from a box and so holds some of the background."""
FACE_RULE = ScaleRule((1 + SCALE_RANGE * (0.3 + 0.7 * abs(_DRAWS)) ** 2 * (-1, 1)).tolist(), "fit", 0.35)
"""For a model of face colours: one smaller and one larger, mostly near, and quick enough to steer a zoom."""


class ComaniciuRamesh(Tracker):
    """Three mean shift searches a frame. After a failure it re-detects the face in the whole picture."""

    def __init__(
        self,
        failure_threshold: float | None = None,
        detection_threshold: float | None = None,
        face_model: str | None = None,
        *,
        roam: bool = True,
    ) -> None:
        self._failure = FAILURE_THRESHOLD if failure_threshold is None else failure_threshold
        above_failure = self._failure + DETECTION_THRESHOLD - FAILURE_THRESHOLD
        self._detection = above_failure if detection_threshold is None else detection_threshold
        self._given_model = None if face_model is None else load_face_model(face_model)
        self._rule = FACE_RULE if self._given_model else BOX_RULE
        self._roam = roam

    def _start(self, frame: Frame, box: Box) -> None:
        seen = sample_histogram(frame, box)
        self._model = narrowed(self._given_model, seen) if self._given_model else Model(seen)
        self._centre, self._half = box.centre, clamp_half_size(frame, (box.w / 2, box.h / 2))
        self._frames = self._lost_frames = 0

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        centre = (self._centre[0] + camera.dx_px, self._centre[1] + camera.dy_px)
        half = clamp_half_size(frame, (self._half[0] * camera.scale, self._half[1] * camera.scale))
        factors, measure, gain = self._rule
        peaks = peaks_over_scales(frame, self._model, centre, half, factors[self._frames % len(factors)])
        peak, iterations = max(peaks, key=attrgetter(measure)), sum(each.iterations for each in peaks)
        lost = not self._detected(peak) if self._lost_frames else peak.gamma < self._failure
        if lost and self._roam and self._lost_frames % ROAM_FRAMES == 0:
            peaks = self._search_picture(frame, half)
            iterations += sum(each.iterations for each in peaks)
            if found := list(filter(self._detected, peaks)):
                peak, lost = max(found, key=attrgetter(measure)), False
            elif relit := self._narrow_again(frame, peak.centre, half):
                peak, lost = relit, False
        if not lost:
            growth = 1 + gain * (peak.half[0] / half[0] - 1)
            half = (half[0] * growth, half[1] * growth)

        self._centre, self._half = peak.centre, half
        self._frames, self._lost_frames = self._frames + 1, self._lost_frames + 1 if lost else 0
        box = Box.around(*peak.centre, 2 * half[0], 2 * half[1])
        return Result(box, peak.gamma, lost, peak.rho, peak.phi, peak.gamma, iterations=iterations)

    def _search_picture(self, frame: Frame, half: Pair) -> list[Peak]:
        starts = blobs(frame, self._model, [half], ROAM_STARTS)
        return [find_peak_over_scales(frame, self._model, *start, ()) for start in starts]

    def _narrow_again(self, frame: Frame, centre: Pair, half: Pair) -> Peak | None:
        """In another light the face has other colours, which only the whole face model knows."""
        if self._given_model is None:
            return None
        peak = fit_face(frame, self._given_model, (centre, half), self._failure)
        if peak is None or not self._detected(peak):
            return None
        self._model = narrowed(self._given_model, sample_histogram(frame, peak.box))
        return peak

    def _detected(self, peak: Peak) -> bool:
        return peak.gamma > self._detection and (not self._given_model or peak.contrast >= MIN_CONTRAST)
