"""Comaniciu and Ramesh's face detector: the tracker's mean shift search, started from five ellipses."""

from collections.abc import Iterable

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.detector import NEAR_SPAN
from foveate.vision.tracker import Detection
from foveate.vision.trackers.meanshift.comaniciu_ramesh import DETECTION_THRESHOLD, FAILURE_THRESHOLD
from foveate.vision.trackers.meanshift.face_model import load_face_model
from foveate.vision.trackers.meanshift.model_file import EMBEDDED
from foveate.vision.trackers.meanshift.sampling_grid import clamp_half_size
from foveate.vision.trackers.meanshift.search import START_PLACES, Peak, find_peak_over_scales, start_ellipse

SEARCH_FACTORS = tuple(1.09**step for step in range(-8, 5) if step)
"""Bandwidths tried at each peak. They lie close, since φ is high only right on a face's outline."""
NEAR_FACTORS = (0.9, 1.1)
SAME_FACE_OVERLAP = 0.3
"""Two peaks are one face when they share this much of the smaller one."""


class ColourDetector:
    """Finds up to five skin-coloured ellipses. It knows nothing of eyes or mouths; the score is γ."""

    name = "colour"

    def __init__(self, threshold: float | None = None, face_model: str | None = None) -> None:
        self._threshold = DETECTION_THRESHOLD if threshold is None else threshold
        self._model = load_face_model(face_model or EMBEDDED)

    def search(self, frame: Frame, region: Box | None = None) -> list[Detection]:
        """All five searches run whatever the `region`, since any of them may end in it."""
        starts = (start_ellipse(frame, index) for index in range(len(START_PLACES)))
        peaks = (find_peak_over_scales(frame, self._model, *start, SEARCH_FACTORS) for start in starts)
        faces = _distinct(peaks, self._threshold)
        return [face for face in faces if region is None or region.shared_area(face.box)]

    def near(self, frame: Frame, box: Box, span: float = NEAR_SPAN) -> list[Detection]:
        peak = find_peak_over_scales(
            frame, self._model, box.centre, clamp_half_size(frame, (box.w / 2, box.h / 2)), NEAR_FACTORS
        )
        inside = box.scaled(span).shared_area(peak.box) > peak.box.area / 2
        return _distinct([peak] if inside else [], min(self._threshold, FAILURE_THRESHOLD))


def _distinct(peaks: Iterable[Peak], threshold: float) -> list[Detection]:
    faces: list[Detection] = []
    for peak in sorted(peaks, key=lambda peak: -peak.gamma):
        box = peak.box
        known = (
            box.shared_area(face.box) > SAME_FACE_OVERLAP * min(box.area, face.box.area) for face in faces
        )
        if peak.gamma > threshold and not any(known):
            faces.append(Detection(box, peak.gamma))
    return faces
