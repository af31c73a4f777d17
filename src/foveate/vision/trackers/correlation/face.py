"""The tracker for faces: the object tracker, held to the face by a detector."""

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.detectors import Detector
from foveate.vision.tracker import Detection
from foveate.vision.trackers.correlation.appearance import REACH_CELLS, FilterSupport
from foveate.vision.trackers.correlation.box_offset import BoxOffset, side_of
from foveate.vision.trackers.correlation.object import (
    CLEAR_SCORE,
    DOUBT_SCORE,
    FOUND_SCORE,
    Estimate,
    ObjectTracker,
)
from foveate.vision.trackers.correlation.torso import Torso

GLANCE_CELLS, STEADY_IOU = 2, 0.75
"""While a face in plain view overlaps its last box this much, every other search reaches only this far."""

LOOK_EVERY = 8
"""Frames between the detector's looks at the box. One look costs about as much as a frame of tracking."""
LOOK_SPAN = 2.0
"""In faces. The tighter the look, the more pixels the face has in it."""
SURE_SCORE, FAR_SURE_SCORE = 0.6, 0.7
"""What a detection must score at the box, and anywhere else."""
SAME_FACE_IOU = 0.3
PLACE_GAIN, SIZE_GAIN = 0.2, 0.2
"""How far one detection pulls the box. The filter is steadier, but the detector does not drift."""
TORSO_EVERY = 12

SEARCH_SPANS = {2: 3.6, 5: 4.8, 9: 4.8, 14: 7.2}
"""By frames since the face was lost: how many faces wide the detector's look is."""
SEARCH_EVERY, LATE_SPAN, WHOLE_FRAME_EVERY = 10, 7.2, 30
"""The searches after those, of which every third takes in the whole frame."""
SIZE_RATIO, SIZE_RATIO_PER_FRAME = 1.6, 0.01
"""How much larger or smaller than the lost face another may be."""
LEAST_LIKENESS, LIKENESS_FRAMES = 0.15, 12
"""What the trusted model must score on a found face falls from `FOUND_SCORE` to this, in so many frames."""
LEAST_COLOUR = 0.5
"""The share of the target's colour density that a found face must have."""
PASSING_FRAMES = 8
"""An unlike face in the target's place may be someone passing. If it stays longer, the light has changed."""


class FaceTracker(ObjectTracker):
    _outline = FilterSupport(context_cells=2, mask_radii=1.3)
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
        self._fit = BoxOffset.between(face.box, box) if face else None
        """None until the detector has seen the face."""
        self._torso, self._steady = torso, False
        self._adrift = 0
        """Frames since the target was lost, unless a face or the trusted model has shown it since."""

    def _observe(self, frame: Frame, expected: Box) -> Estimate:
        fix = self._glance(frame, expected) or super()._observe(frame, expected)
        hidden = self._missed and self._is_lost(fix.score)
        if hidden and self._torso and (head := self._torso.head_near(frame, fix.box)):
            fix = fix._replace(box=head, guessed=True)
        startled = fix.score < DOUBT_SCORE and not self._shaken
        if (startled or not (self._frames + 1) % LOOK_EVERY) and (anchored := self._anchor(frame, fix)):
            return anchored
        if self._roam and self._adrift and self._fit and not fix.recognised:
            return self._find_again(frame, fix, self._fit) or fix
        return fix

    def _glance(self, frame: Frame, expected: Box) -> Estimate | None:
        if self._frames % 2 or not self._steady or self._recall_due():
            return None
        match = self._look.find(frame, expected, GLANCE_CELLS)
        score = self._score(match)
        return (
            Estimate(match.box, score, match)
            if score > CLEAR_SCORE and match.box.iou(expected) > STEADY_IOU
            else None
        )

    def _anchor(self, frame: Frame, fix: Estimate) -> Estimate | None:
        """Pull the box towards the face that the detector sees there."""
        face = self._face_at(frame, (self._fit or BoxOffset()).face_in(fix.box))
        if face is None or self._is_lost(score := max(fix.score, face.score)):
            return None
        fit = self._fit or BoxOffset.between(face.box, fix.box)
        box, match = fit.box_on(face.box, fix.box), fix.match
        if not self._is_lost(fix.score):
            (x, y), (face_x, face_y) = fix.box.centre, box.centre
            grown = fix.box.scaled((box.w / fix.box.w) ** SIZE_GAIN)
            box = grown.shifted(PLACE_GAIN * (face_x - x), PLACE_GAIN * (face_y - y))
        elif self._missed < PASSING_FRAMES and self._likeness(frame, box) < self._least_likeness():
            return None
        else:
            match = self._look.find(frame, box, REACH_CELLS)
        self._fit = fit  # Safe here, since the frame is not read again.
        return fix._replace(box=box, score=score, match=match, confirmed=True)

    def _find_again(self, frame: Frame, fix: Estimate, fit: BoxOffset) -> Estimate | None:
        """Of the faces around, the one most like the target, if it is like enough."""
        probe, adrift = fit.face_in(fix.box), self._adrift
        if self._missed and not adrift % WHOLE_FRAME_EVERY:
            faces = self._detector.search(frame)
        elif adrift in SEARCH_SPANS or (adrift > max(SEARCH_SPANS) and not adrift % SEARCH_EVERY):
            faces = self._detector.near(frame, probe, SEARCH_SPANS.get(adrift, LATE_SPAN))
        else:
            return None
        ratio = SIZE_RATIO + SIZE_RATIO_PER_FRAME * self._missed
        found = [
            (self._likeness(frame, box := fit.box_on(face.box, fix.box)), box, face.score)
            for face in faces
            if face.score >= FAR_SURE_SCORE
            and not self._is_lost(face.score)
            and 1 / ratio < side_of(face.box) / side_of(probe) < ratio
        ]
        likeness, box, score = max(found, default=(0.0, probe, 0.0))
        if likeness < self._least_likeness():
            return None
        match = self._trusted.look.find(frame, box, REACH_CELLS)
        return Estimate(box, score, match, confirmed=True, recognised=True, recalled=True)

    def _face_at(self, frame: Frame, box: Box) -> Detection | None:
        faces = [face for face in self._detector.near(frame, box, LOOK_SPAN) if face.score >= SURE_SCORE]
        best = max(faces, key=lambda face: face.box.iou(box), default=None)
        return best if best and best.box.iou(box) > SAME_FACE_IOU else None

    def _likeness(self, frame: Frame, box: Box) -> float:
        look, usual, then = self._trusted
        match = look.find(frame, box, GLANCE_CELLS)
        return match.shape / usual if match.colour > LEAST_COLOUR * then.colour else 0.0

    def _least_likeness(self) -> float:
        return max(FOUND_SCORE * (1 - self._missed / LIKENESS_FRAMES), LEAST_LIKENESS)

    def _accept(self, fix: Estimate, lost: bool, box: Box, last: Box) -> None:
        super()._accept(fix, lost, box, last)
        self._steady = fix.score > CLEAR_SCORE and box.iou(last) > STEADY_IOU
        if fix.confirmed or not self._shaken:
            self._adrift = 0
        elif self._adrift or lost:
            self._adrift += 1

    def _learn(self, frame: Frame, fix: Estimate) -> None:
        super()._learn(frame, fix)
        if self._torso and not self._shaken and not self._frames % TORSO_EVERY:
            self._torso = Torso.below(frame, self._box, self._torso)

    def _trusts(self, fix: Estimate) -> bool:
        return fix.confirmed or (self._fit is None and super()._trusts(fix))
