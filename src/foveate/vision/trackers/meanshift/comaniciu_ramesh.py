"""The face tracker of Comaniciu and Ramesh."""

import numpy as np

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.tracker import CameraMotion, Result, Tracker
from foveate.vision.trackers.meanshift.face_model import load_face_model, sample_histogram
from foveate.vision.trackers.meanshift.kernels import Model
from foveate.vision.trackers.meanshift.sampling_grid import clamp_half_size
from foveate.vision.trackers.meanshift.search import find_peak_over_scales, start_ellipse

FAILURE_THRESHOLD = 0.3
DETECTION_THRESHOLD = 0.45
"""Far enough above the failure threshold that a weak candidate is not found and lost in turn."""
BANDWIDTH_GAIN = 0.1
"""The IIR filter: the share of the way that the bandwidth moves towards the winner's in one frame."""
SCALE_RANGE = 0.5

_FACTORS: list[list[float]] = (
    1 + np.random.default_rng(0).uniform(-SCALE_RANGE, SCALE_RANGE, (997, 2))
).tolist()
"""The random bandwidths are drawn once and taken by frame number, so that every run gives the same result."""


class ComaniciuRamesh(Tracker):
    """Three mean shift searches a frame. After a failure it re-detects the face from the five ellipses."""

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
        self._roam = roam

    def _start(self, frame: Frame, box: Box) -> None:
        self._model = self._given_model or Model(sample_histogram(frame, box))
        self._centre, self._half = box.centre, clamp_half_size(frame, (box.w / 2, box.h / 2))
        self._frames, self._lost = 0, False

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        centre = (self._centre[0] + camera.dx_px, self._centre[1] + camera.dy_px)
        half = clamp_half_size(frame, (self._half[0] * camera.scale, self._half[1] * camera.scale))
        peak = find_peak_over_scales(frame, self._model, centre, half, _FACTORS[self._frames % len(_FACTORS)])
        iterations = peak.iterations
        lost = peak.gamma <= self._detection if self._lost else peak.gamma < self._failure
        if lost and self._roam:
            # One ellipse a frame keeps a lost tracker nearly as cheap as one that tracks.
            far = find_peak_over_scales(frame, self._model, *start_ellipse(frame, self._frames), ())
            again = find_peak_over_scales(frame, self._model, far.centre, half, ())
            iterations += far.iterations + again.iterations
            if again.gamma > self._detection:
                peak, lost = again, False
        if not lost:
            growth = 1 + BANDWIDTH_GAIN * (peak.half[0] / half[0] - 1)
            half = (half[0] * growth, half[1] * growth)

        self._centre, self._half, self._lost = peak.centre, half, lost
        self._frames += 1
        box = Box.around(*peak.centre, 2 * half[0], 2 * half[1])
        return Result(box, peak.gamma, lost, peak.rho, peak.phi, peak.gamma, iterations=iterations)
