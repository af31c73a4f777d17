"""Comaniciu and Ramesh's face detector: the tracker's mean shift search, started from five ellipses."""

from collections.abc import Iterable
from math import log

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.detector import NEAR_SPAN
from foveate.vision.tracker import Detection
from foveate.vision.trackers.meanshift.border import measure_borders
from foveate.vision.trackers.meanshift.comaniciu_ramesh import FAILURE_THRESHOLD
from foveate.vision.trackers.meanshift.face_model import load_face_model
from foveate.vision.trackers.meanshift.face_search import (
    DETECTION_THRESHOLD,
    SIZE_WEIGHT,
    face_peaks,
    fit_face,
)
from foveate.vision.trackers.meanshift.model_file import EMBEDDED
from foveate.vision.trackers.meanshift.sampling_grid import clamp_half_size
from foveate.vision.trackers.meanshift.search import Peak, find_peak_over_scales

SAME_FACE_OVERLAP = 0.3
"""Two peaks are one face when they share this much of the smaller one."""
PART_SIZE, PART_REACH = 0.6, 3.0
"""A peak under this share of a face's height, in a region this many faces wide, is a neck or a hand."""


class ColourDetector:
    """Finds skin-coloured ellipses. It knows nothing of eyes or mouths; the score is γ."""

    name = "colour"

    def __init__(self, threshold: float | None = None, face_model: str | None = None) -> None:
        self._threshold = DETECTION_THRESHOLD if threshold is None else threshold
        self._model = load_face_model(face_model or EMBEDDED)

    def search(self, frame: Frame, region: Box | None = None) -> list[Detection]:
        """All searches run whatever the `region`, since any of them may end in it."""
        faces = _distinct(face_peaks(frame, self._model, self._threshold))
        faces = [face for face in faces if face.score > self._threshold]
        return [face for face in faces if region is None or region.shared_area(face.box)]

    def near(self, frame: Frame, box: Box, span: float = NEAR_SPAN) -> list[Detection]:
        start = box.centre, clamp_half_size(frame, (box.w / 2, box.h / 2))
        climbed = find_peak_over_scales(frame, self._model, *start, ())
        # Colours that are sampled beside a face would hold the fit there.
        if climbed.contrast > measure_borders(frame, self._model, [start])[0][1]:
            start = climbed.centre, climbed.half
        threshold = min(self._threshold, FAILURE_THRESHOLD)
        peak = fit_face(frame, self._model, start, threshold)
        inside = (
            peak and peak.gamma > threshold and box.scaled(span).shared_area(peak.box) > peak.box.area / 2
        )
        return [Detection(peak.box, peak.gamma)] if peak and inside else []


def _distinct(peaks: Iterable[Peak]) -> list[Detection]:
    """One peak for each face, a whole face being preferred to a part of it."""
    faces: list[Detection] = []
    for peak in sorted(peaks, key=lambda peak: -peak.fit - SIZE_WEIGHT * log(peak.half[1])):
        if not any(_belongs_to(face.box, peak.box) for face in faces):
            faces.append(Detection(peak.box, peak.gamma))
    return sorted(faces, key=lambda face: -face.score)


def _belongs_to(face: Box, other: Box) -> bool:
    reach = face.scaled(PART_REACH) if other.h < PART_SIZE * face.h else face
    return reach.shared_area(other) > SAME_FACE_OVERLAP * min(face.area, other.area)
