"""The face tracker: the object tracker, with drift correction and re-detection by a face detector."""

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.detector import Detector
from foveate.vision.tracker import Detection
from foveate.vision.trackers.correlation.appearance import REACH_CELLS, FilterSupport
from foveate.vision.trackers.correlation.box_offset import BoxOffset, side_of
from foveate.vision.trackers.correlation.object import (
    CLEAR_SCORE,
    FOUND_SCORE,
    WEAK_SCORE,
    Estimate,
    ObjectTracker,
)
from foveate.vision.trackers.correlation.torso import Torso

NARROW_REACH_CELLS, STEADY_IOU = 2, 0.75
"""While a face in plain view overlaps its last box this much, every other search reaches only this far."""

DETECT_EVERY = 8
"""Frames between detections at the box. One costs about as much as a frame of tracking."""
DETECT_SPAN = 2.0
"""The width of that detection in faces. The tighter it is, the more pixels the face has."""
CONFIRM_SCORE, REDETECT_SCORE = 0.6, 0.7
"""What a detection must score at the box, and anywhere else."""
SAME_FACE_IOU = 0.3
PLACE_GAIN, SIZE_GAIN = 0.2, 0.2
"""How far one detection pulls the box. The filter is steadier, but the detector does not drift."""
TORSO_EVERY = 12

SEARCH_SPANS = {2: 3.6, 5: 4.8, 9: 4.8, 14: 7.2}
"""The width of a re-detection in faces, by frames since the face was lost."""
SEARCH_EVERY, LATE_SPAN, WHOLE_FRAME_EVERY = 10, 7.2, 30
"""The searches after those, of which every third takes in the whole frame."""
SIZE_RATIO, SIZE_RATIO_PER_FRAME = 1.6, 0.01
"""How much larger or smaller than the lost face another may be."""
MIN_SIMILARITY, SIMILARITY_FRAMES = 0.15, 12
"""The snapshot's least score on a re-detected face falls from `FOUND_SCORE` to this, in so many frames."""
MIN_COLOUR = 0.5
"""The share of the target's colour density that a found face must have."""
PASSING_FRAMES = 8
"""A dissimilar face in the target's place may be someone passing. If it stays, the light has changed."""


class FaceTracker(ObjectTracker):
    _support = FilterSupport(context_cells=2, mask_radii=1.3)
    """Hair, neck and shoulders, which stay when the face turns away."""

    def __init__(
        self, detector: Detector, failure_threshold: float | None = None, *, roam: bool = True
    ) -> None:
        super().__init__(failure_threshold, roam=roam)
        self._detector = detector

    def _start(self, frame: Frame, box: Box) -> None:
        face = self._face_at(frame, box)
        torso = Torso.below(frame, box) if self._roam else None
        super()._start(frame, box)
        self._offset = BoxOffset.between(face.box, box) if face else None
        """None until the detector has seen the face."""
        self._torso, self._steady = torso, False
        self._frames_since_lost = 0
        """Frames since the target was lost, unless a detection or the snapshot has confirmed it since."""

    def _observe(self, frame: Frame, expected: Box) -> Estimate:
        estimate = self._narrow_search(frame, expected) or super()._observe(frame, expected)
        hidden = self._lost_frames and self._is_lost(estimate.score)
        if hidden and self._torso and (head := self._torso.head_near(frame, estimate.box)):
            estimate = estimate._replace(box=head, inferred=True)
        score_dropped = estimate.score < WEAK_SCORE and not self._suspect_frames
        if (score_dropped or not (self._frames + 1) % DETECT_EVERY) and (
            anchored := self._anchor(frame, estimate)
        ):
            return anchored
        if self._roam and self._frames_since_lost and self._offset and not estimate.recognised:
            return self._redetect(frame, estimate, self._offset) or estimate
        return estimate

    def _narrow_search(self, frame: Frame, expected: Box) -> Estimate | None:
        if self._frames % 2 or not self._steady or self._snapshot_due():
            return None
        match = self._model.find(frame, expected, NARROW_REACH_CELLS)
        score = self._score(match)
        return (
            Estimate(match.box, score, match)
            if score > CLEAR_SCORE and match.box.iou(expected) > STEADY_IOU
            else None
        )

    def _anchor(self, frame: Frame, estimate: Estimate) -> Estimate | None:
        """Pull the box towards the face that the detector sees there."""
        face = self._face_at(frame, (self._offset or BoxOffset()).face_in(estimate.box))
        if face is None or self._is_lost(score := max(estimate.score, face.score)):
            return None
        offset = self._offset or BoxOffset.between(face.box, estimate.box)
        box, match = offset.box_on(face.box, estimate.box), estimate.match
        if not self._is_lost(estimate.score):
            (x, y), (face_x, face_y) = estimate.box.centre, box.centre
            grown = estimate.box.scaled((box.w / estimate.box.w) ** SIZE_GAIN)
            box = grown.shifted(PLACE_GAIN * (face_x - x), PLACE_GAIN * (face_y - y))
        elif self._lost_frames < PASSING_FRAMES and self._similarity(frame, box) < self._min_similarity():
            return None
        else:
            match = self._model.find(frame, box, REACH_CELLS)
        self._offset = offset  # Safe here, since the frame is not read again.
        return estimate._replace(box=box, score=score, match=match, confirmed=True)

    def _redetect(self, frame: Frame, estimate: Estimate, offset: BoxOffset) -> Estimate | None:
        """Of the faces detected around, the one most similar to the target, if it is similar enough."""
        probe, since_lost = offset.face_in(estimate.box), self._frames_since_lost
        if self._lost_frames and not since_lost % WHOLE_FRAME_EVERY:
            faces = self._detector.search(frame)
        elif since_lost in SEARCH_SPANS or (since_lost > max(SEARCH_SPANS) and not since_lost % SEARCH_EVERY):
            faces = self._detector.near(frame, probe, SEARCH_SPANS.get(since_lost, LATE_SPAN))
        else:
            return None
        ratio = SIZE_RATIO + SIZE_RATIO_PER_FRAME * self._lost_frames
        found = [
            (self._similarity(frame, box := offset.box_on(face.box, estimate.box)), box, face.score)
            for face in faces
            if face.score >= REDETECT_SCORE
            and not self._is_lost(face.score)
            and 1 / ratio < side_of(face.box) / side_of(probe) < ratio
        ]
        similarity, box, score = max(found, default=(0.0, probe, 0.0))
        if similarity < self._min_similarity():
            return None
        match = self._snapshot.model.find(frame, box, REACH_CELLS)
        return Estimate(box, score, match, confirmed=True, recognised=True, from_snapshot=True)

    def _face_at(self, frame: Frame, box: Box) -> Detection | None:
        faces = [face for face in self._detector.near(frame, box, DETECT_SPAN) if face.score >= CONFIRM_SCORE]
        best = max(faces, key=lambda face: face.box.iou(box), default=None)
        return best if best and best.box.iou(box) > SAME_FACE_IOU else None

    def _similarity(self, frame: Frame, box: Box) -> float:
        model, mean_response, stored = self._snapshot
        match = model.find(frame, box, NARROW_REACH_CELLS)
        return match.response / mean_response if match.colour > MIN_COLOUR * stored.colour else 0.0

    def _min_similarity(self) -> float:
        return max(FOUND_SCORE * (1 - self._lost_frames / SIMILARITY_FRAMES), MIN_SIMILARITY)

    def _accept(self, estimate: Estimate, lost: bool, box: Box, last: Box) -> None:
        super()._accept(estimate, lost, box, last)
        self._steady = estimate.score > CLEAR_SCORE and box.iou(last) > STEADY_IOU
        if estimate.confirmed or not self._suspect_frames:
            self._frames_since_lost = 0
        elif self._frames_since_lost or lost:
            self._frames_since_lost += 1

    def _learn(self, frame: Frame, estimate: Estimate) -> None:
        super()._learn(frame, estimate)
        if self._torso and not self._suspect_frames and not self._frames % TORSO_EVERY:
            self._torso = Torso.below(frame, self._box, self._torso)

    def _should_snapshot(self, estimate: Estimate) -> bool:
        return estimate.confirmed or (self._offset is None and super()._should_snapshot(estimate))
