"""The tracker for any target."""

from typing import NamedTuple

from foveate.box import Box
from foveate.video.frame import Frame
from foveate.vision.fused.appearance import REACH_CELLS, Appearance, Match
from foveate.vision.tracker import CameraMotion, Result, Tracker

FAILURE_THRESHOLD = 0.35
"""A score is the filter's answer over its usual answer, so one threshold suits plain and changeable targets."""
LEARN_SCORE = 0.45
"""Below this something may be in the way, and nothing is learnt."""
DOUBT_SCORE = 0.6
"""Below this the target may be elsewhere, and a wider search is made."""
FOUND_SCORE = 0.55
"""What a match needs to be believed after a jump, or after `GRACE_FRAMES` without the target."""
GRACE_FRAMES = 2
WIDE_REACH_CELLS = 15
JUMP_WORTH = 0.8
"""The wider search has more chances to be wrong, so its match counts for this much."""
SPREAD_PER_FRAME = 0.1
"""How fast the place of a lost target becomes uncertain, in its own sizes."""
EAGER_FRAMES, PATIENT_EVERY = 6, 3
"""After so many doubtful frames in a row, only every so many gets the wider search."""

FIRST_ANSWER, LEAST_ANSWER = 0.8, 0.2
"""The usual answer starts at this share of the first one, and never sinks below the second figure."""
USUAL_RATE, LOST_USUAL_RATE = 0.03, 0.006
VELOCITY_RATE, MOMENTUM = 0.5, 0.5
"""How fast the velocity follows each step, and how much of it is expected to last for another frame."""
SIZE_EVERY = 2
MIN_SIDE_PX, MAX_PICTURES = 4.0, 2.0
"""The limits of the box: its shorter side, and its size beside the picture's."""


class Fix(NamedTuple):
    """All that one frame says about the target."""

    box: Box
    score: float
    match: Match
    confirmed: bool = False


class ObjectTracker(Tracker):
    """`_observe` reads the frame and changes nothing, and `_accept` does the opposite."""

    def __init__(self, failure_threshold: float | None = None) -> None:
        self._threshold = FAILURE_THRESHOLD if failure_threshold is None else failure_threshold

    def _start(self, frame: Frame, box: Box) -> None:
        box = _bounded(box, frame)
        self._look = Appearance(frame, box)
        self._box = box
        self._velocity = 0.0, 0.0
        self._usual = 0.0
        self._frames = self._missed = self._doubted = 0

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        last = _bounded(self._box.shifted(camera.dx_px, camera.dy_px).scaled(camera.scale), frame)
        expected = last.shifted(self._velocity[0] * MOMENTUM, self._velocity[1] * MOMENTUM)
        fix = self._observe(frame, expected)
        fix = fix._replace(box=_bounded(fix.box, frame))
        lost = self._is_lost(fix.score)
        self._accept(fix, last, lost)
        score = min(fix.score, 1.0)
        return Result(fix.box, score, lost, iterations=fix.match.steps, confirmed=fix.confirmed and not lost)

    def _observe(self, frame: Frame, expected: Box) -> Fix:
        match = self._look.find(frame, expected, REACH_CELLS)
        if self._score(match) < DOUBT_SCORE and (
            self._doubted < EAGER_FRAMES or not self._doubted % PATIENT_EVERY
        ):
            far = self._look.find(frame, expected, WIDE_REACH_CELLS, 1 + SPREAD_PER_FRAME * self._missed)
            if far.worth * JUMP_WORTH > match.worth and self._score(far) > FOUND_SCORE:
                match = self._look.find(frame, far.box, REACH_CELLS)
        score = self._score(match)
        if self._is_lost(score):
            return Fix(expected, score, match)
        if score > LEARN_SCORE and not self._frames % SIZE_EVERY:
            return Fix(match.box.scaled(self._look.growth(frame, match.box)), score, match)
        return Fix(match.box, score, match)

    def _accept(self, fix: Fix, last: Box, lost: bool) -> None:
        if not lost and fix.score > LEARN_SCORE:
            self._look.learn(fix.match.view, fix.box)
        usual = self._usual_answer(fix.match)
        rate = LOST_USUAL_RATE if lost else USUAL_RATE
        self._usual = max(usual + rate * (fix.match.shape - usual), LEAST_ANSWER)
        (x, y), (last_x, last_y), (vx, vy) = fix.box.centre, last.centre, self._velocity
        self._velocity = vx + VELOCITY_RATE * (x - last_x - vx), vy + VELOCITY_RATE * (y - last_y - vy)
        self._box = fix.box
        self._frames += 1
        self._missed = self._missed + 1 if lost else 0
        self._doubted = self._doubted + 1 if fix.score < DOUBT_SCORE else 0

    def _usual_answer(self, match: Match) -> float:
        return self._usual or max(FIRST_ANSWER * match.shape, LEAST_ANSWER)

    def _score(self, match: Match) -> float:
        return max(match.shape, 0.0) / self._usual_answer(match)

    def _is_lost(self, score: float) -> bool:
        stricter = FOUND_SCORE / FAILURE_THRESHOLD if self._missed > GRACE_FRAMES else 1.0
        return score < min(self._threshold * stricter, max(self._threshold, FOUND_SCORE))


def _bounded(box: Box, frame: Frame) -> Box:
    """With its centre in the picture, and neither tiny nor huge."""
    cx, cy = box.centre
    if (
        0 <= cx <= frame.width
        and 0 <= cy <= frame.height
        and MIN_SIDE_PX <= box.w <= MAX_PICTURES * frame.width
        and MIN_SIDE_PX <= box.h <= MAX_PICTURES * frame.height
    ):
        return box
    return Box.around(
        min(max(cx, 0.0), frame.width),
        min(max(cy, 0.0), frame.height),
        max(min(box.w, MAX_PICTURES * frame.width), MIN_SIDE_PX),
        max(min(box.h, MAX_PICTURES * frame.height), MIN_SIDE_PX),
    )
