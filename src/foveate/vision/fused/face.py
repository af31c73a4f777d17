"""The tracker for faces: the object tracker, held to the face by a detector."""

import math
from typing import NamedTuple

from foveate.box import Box
from foveate.video.frame import Frame
from foveate.vision.detectors import NEAR_SPAN, Detector
from foveate.vision.fused.appearance import REACH_CELLS, Appearance
from foveate.vision.fused.object import DOUBT_SCORE, Fix, ObjectTracker
from foveate.vision.tracker import Detection

LOOK_EVERY = 6
SURE_SCORE = 0.6
FAR_SURE_SCORE = 0.7
SAME_IOU = 0.3
PLACE_GAIN, SIZE_GAIN = 0.2, 0.2
SIZE_RATIO = 1.6
SPANS = (4.8, 4.8, 7.2, 4.8, 12.0)
EARN, SAVINGS = 6.0, 70.0
LIKE_SHAPE, LIKE_COLOUR = 0.2, 0.5
BREAK_SCORE = 0.5
FIT_LOOKS = 1


class Fit(NamedTuple):
    """Where the user's box lies on the detector's, in sizes of the detector's."""

    dx: float = 0.0
    dy: float = 0.0
    size: float = 1.0

    @classmethod
    def between(cls, face: Box, box: Box) -> "Fit":
        side = _side(face)
        (x, y), (face_x, face_y) = box.centre, face.centre
        return cls((x - face_x) / side, (y - face_y) / side, _side(box) / side)

    def face_in(self, box: Box) -> Box:
        side = _side(box) / self.size
        return box.scaled(1 / self.size).shifted(-self.dx * side, -self.dy * side)

    def box_on(self, face: Box, like: Box) -> Box:
        side = _side(face)
        grown = self.size * side / _side(like)
        cx, cy = face.centre
        return Box.around(cx + self.dx * side, cy + self.dy * side, like.w * grown, like.h * grown)


class FaceTracker(ObjectTracker):
    def __init__(
        self, detector: Detector, failure_threshold: float | None = None, *, roam: bool = True
    ) -> None:
        super().__init__(failure_threshold)
        self._detector = detector
        self._roam = roam

    def _start(self, frame: Frame, box: Box) -> None:
        face = self._face_at(frame, box)
        super()._start(frame, box)
        self._fit = Fit.between(face.box, box) if face else None
        self._fits = 1
        self._known = None
        self._broken = False
        self._waited = 0
        self._credit = SAVINGS
        self._searches = 0
        self._unseen = 0
        if face:
            self._known = self._look.copy(), self._look.find(frame, box, 2).colour, box

    def _face_at(self, frame, probe):
        faces = [
            f
            for f in self._detector.near(frame, probe)
            if f.score >= SURE_SCORE and f.box.iou(probe) > SAME_IOU
        ]
        return max(faces, key=lambda f: f.box.iou(probe), default=None)

    def _observe(self, frame: Frame, expected: Box) -> Fix:
        fix = super()._observe(frame, expected)
        fit = self._fit or Fit()
        self._waited += 1
        self._unseen += 1
        self._credit = min(self._credit + EARN, SAVINGS)
        self._broken |= fix.score < BREAK_SCORE
        probe = fit.face_in(fix.box)
        if self._waited >= LOOK_EVERY or (fix.score < DOUBT_SCORE and self._doubted < 1):
            self._waited = 0
            if face := self._face_at(frame, probe):
                if self._fit is None:
                    self._fit = fit = Fit.between(face.box, fix.box)
                elif self._fits < FIT_LOOKS and not self._broken:
                    self._fits += 1
                    self._fit = fit = Fit(
                        *(a + (b - a) / self._fits for a, b in zip(fit, Fit.between(face.box, fix.box)))
                    )
                box = fit.box_on(face.box, fix.box)
                (x, y), (fx, fy) = fix.box.centre, box.centre
                gain = 1.0 if self._is_lost(fix.score) else PLACE_GAIN
                box = fix.box.shifted(gain * (fx - x), gain * (fy - y)).scaled(
                    (box.w / fix.box.w) ** SIZE_GAIN
                )
                self._broken = False
                self._unseen = self._searches = 0
                if fix.score > DOUBT_SCORE:
                    self._known = self._look.copy(), fix.match.colour, box
                return Fix(box, max(fix.score, face.score), fix.match, True)
        span = SPANS[self._searches % len(SPANS)] if self._roam else SPANS[0]
        if self._broken and self._known and self._credit >= min(span**2, SAVINGS) and self._waited == 1:
            self._credit -= span**2
            self._searches += 1
            look, colour, known = self._known
            probe = fit.face_in(Box.around(*fix.box.centre, known.w, known.h))
            best = None
            for face in self._detector.near(frame, probe, span):
                if (
                    face.score >= FAR_SURE_SCORE
                    and 1 / SIZE_RATIO < _side(face.box) / _side(probe) < SIZE_RATIO
                ):
                    box = fit.box_on(face.box, known)
                    match = look.find(frame, box, 2)
                    if DEBUG:
                        print(
                            self._frames,
                            span,
                            face.score,
                            match.shape / self._usual,
                            match.colour / colour,
                            fix.score,
                        )
                    if match.shape > LIKE_SHAPE * self._usual and match.colour > LIKE_COLOUR * colour:
                        if best is None or match.worth > best[0]:
                            best = match.worth, box, face.score
            if best:
                _, box, score = best
                self._look = look.copy()
                self._broken = False
                self._unseen = self._searches = 0
                self._jumped = True
                return Fix(box, score, look.find(frame, box, REACH_CELLS), True)
        return fix

    def _accept(self, fix, last, lost):
        super()._accept(fix, last, lost)
        if getattr(self, "_jumped", False):
            self._jumped = False
            self._velocity = 0.0, 0.0


DEBUG = False


def _side(box: Box) -> float:
    return math.sqrt(box.area)
