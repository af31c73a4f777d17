"""The tracker for any target."""

from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.tracker import CameraMotion, Result, Tracker
from foveate.vision.trackers.correlation.appearance import REACH_CELLS, Appearance, FilterSupport, Match

# A score is the filter's answer over its usual answer, so one threshold suits rigid and changeable targets.
FAILURE_THRESHOLD = 0.35
FOUND_SCORE = 0.55
"""What a match needs to be believed after a jump, or after more than `GRACE_FRAMES` without the target."""
GRACE_FRAMES = 2
DOUBT_SCORE = 0.6
"""Below this the target may be elsewhere or partly hidden: a wider search is made, and the size is kept."""
CLEAR_SCORE = 0.8
"""Above this the target is in plain view. Below it the tracker is shaken: it may be learning amiss."""

WIDE_REACH_CELLS = 13
JUMP_WORTH = 0.8
"""The wider search has more chances to be wrong, so its match counts for this much."""
SPREAD_PER_FRAME = 0.1
"""How fast the place of a lost target becomes uncertain, in its own sizes."""
EAGER_FRAMES, PATIENT_EVERY = 8, 4
"""After so many doubtful frames in a row, only every so many gets the wider search."""

TRUST_EVERY = 4
"""Frames between copies of the model, to fall back on if it goes on to learn the wrong thing."""
SHAKEN_FRAMES, RECALL_EVERY = 150, 5
"""Once shaken, for how long and how often the trusted copy has its own look around."""
RECALL_SPREAD, RECALL_LEAD = 2.0, 1.4
"""It expects the target within so many sizes, and takes over where it scores so many times as high."""

FIRST_ANSWER, LEAST_ANSWER = 0.6, 0.2
"""The usual answer starts at this share of that on the first frame, and stays above the second figure."""
USUAL_RATE = 0.03
VELOCITY_RATE, MOMENTUM = 0.5, 0.5
"""How fast the velocity follows each step, and how much of it is expected to last for another frame."""
SIZE_EVERY = 2
MIN_SIDE_PX, MAX_PICTURES = 4.0, 2.0
"""The limits of the box's sides: in pixels, and beside the picture's."""


class Estimate(NamedTuple):
    """All that one frame says about the target."""

    box: Box
    score: float
    match: Match
    confirmed: bool = False
    """A detector saw a face at the box."""
    recognised: bool = False
    """There is no more doubt that this is the target."""
    recalled: bool = False
    """The match is the trusted model's, which now replaces the current one."""
    guessed: bool = False
    """The box is no sighting of the target, and says nothing about its velocity."""


class ModelSnapshot(NamedTuple):
    """The target as it was when last beyond doubt."""

    look: Appearance
    usual: float
    match: Match


class ObjectTracker(Tracker):
    """`_observe` reads the frame and changes nothing, `_accept` does the opposite, and `settle` learns."""

    _outline = FilterSupport(context_cells=1, mask_radii=0.9)
    """Little of the surround, which soon changes."""

    def __init__(self, failure_threshold: float | None = None, *, roam: bool = True) -> None:
        """Without `roam`, a lost target is looked for only nearby."""
        self._threshold = FAILURE_THRESHOLD if failure_threshold is None else failure_threshold
        self._roam = roam
        self._lesson: Estimate | None = None

    def _start(self, frame: Frame, box: Box) -> None:
        box = _bounded(box, frame)
        look = Appearance(frame, box, self._outline)
        match = look.find(frame, box, 1)
        self._look, self._box, self._velocity, self._lesson = look, box, (0.0, 0.0), None
        self._usual = max(FIRST_ANSWER * match.shape, LEAST_ANSWER)
        self._trusted = ModelSnapshot(look.copy(), self._usual, match)
        self._frames = 0
        self._missed = self._doubted = self._shaken = 0
        """Frames in a row that were lost, that were doubtful, and since the tracker was shaken."""

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        last = _bounded(self._box.shifted(camera.dx_px, camera.dy_px).scaled(camera.scale), frame)
        fix = self._observe(frame, last.shifted(self._velocity[0] * MOMENTUM, self._velocity[1] * MOMENTUM))
        box, lost = _bounded(fix.box, frame), self._is_lost(fix.score)
        self._accept(fix, lost, box, last)
        return Result(box, min(fix.score, 1.0), lost, iterations=fix.match.steps, confirmed=fix.confirmed)

    def _observe(self, frame: Frame, expected: Box) -> Estimate:
        match = self._look.find(frame, expected, REACH_CELLS)
        if self._score(match) < DOUBT_SCORE:
            if self._doubted < EAGER_FRAMES or not self._doubted % PATIENT_EVERY:
                match = self._search_wider(frame, expected, match)
        elif self._recall_due():
            return self._recall(frame, match)
        score = self._score(match)
        return Estimate(expected if self._is_lost(score) else match.box, score, match)

    def _search_wider(self, frame: Frame, expected: Box, near: Match) -> Match:
        def better(far: Match) -> bool:
            return far.worth * JUMP_WORTH > near.worth and self._score(far) > FOUND_SCORE

        far = self._look.find(frame, expected, WIDE_REACH_CELLS, 1 + SPREAD_PER_FRAME * self._missed)
        if better(far):
            return self._look.find(frame, far.box, REACH_CELLS)
        if self._roam and self._is_lost(self._score(near)):
            far = self._look.find(frame, self._look.glimpse(frame, expected), REACH_CELLS)
            if better(far):
                return far
        return near

    def _recall_due(self) -> bool:
        return self._roam and self._shaken > 0 and not self._shaken % RECALL_EVERY

    def _recall(self, frame: Frame, match: Match) -> Estimate:
        """A target that slides out of sight leaves the model on what hid it. The trusted model can tell."""
        look, usual, then = self._trusted
        box = Box.around(*match.box.centre, then.box.w, then.box.h)
        here = look.find(frame, box, 1).shape / usual
        if here < CLEAR_SCORE:
            far = look.find(frame, box, WIDE_REACH_CELLS, RECALL_SPREAD)
            if far.shape / usual > max(DOUBT_SCORE, RECALL_LEAD * here):
                far = look.find(frame, far.box, REACH_CELLS)
                return Estimate(far.box, max(far.shape, 0.0) / usual, far, recognised=True, recalled=True)
        return Estimate(match.box, self._score(match), match, recognised=here >= CLEAR_SCORE)

    def _accept(self, fix: Estimate, lost: bool, box: Box, last: Box) -> None:
        """The target is now at `box`. Had it stood still, it would be at `last`."""
        if fix.recalled:
            self._look, self._usual = self._trusted.look.copy(), self._trusted.usual
        if fix.recalled or fix.guessed or (self._missed and not lost):
            self._velocity = 0.0, 0.0
        else:
            (x, y), (last_x, last_y), (vx, vy) = box.centre, last.centre, self._velocity
            self._velocity = vx + VELOCITY_RATE * (x - last_x - vx), vy + VELOCITY_RATE * (y - last_y - vy)
        if fix.recognised or (self._shaken >= SHAKEN_FRAMES and not lost):
            self._shaken = 0
        elif self._shaken or self._score(fix.match) < CLEAR_SCORE:
            self._shaken += 1
        self._frames += 1
        if not lost:
            rate = max(USUAL_RATE, 1 / (self._frames + 1))
            self._usual = max(self._usual + rate * (fix.match.shape - self._usual), LEAST_ANSWER)
        self._missed = self._missed + 1 if lost else 0
        self._doubted = self._doubted + 1 if fix.score < DOUBT_SCORE else 0
        self._box, self._lesson = box, None if lost else fix

    def settle(self, frame: Frame) -> None:
        fix, self._lesson = self._lesson, None
        if fix:
            self._learn(frame, fix)

    def _learn(self, frame: Frame, fix: Estimate) -> None:
        if not self._shaken and self._trusts(fix):
            self._trusted = ModelSnapshot(self._look.copy(), self._usual, fix.match)
        self._look.learn(fix.match.view, self._box)
        if self._frames % SIZE_EVERY and fix.match.shape > DOUBT_SCORE * self._usual:
            self._box = self._box.scaled(self._look.growth(frame, fix.match.box))

    def _trusts(self, fix: Estimate) -> bool:
        return fix.score > CLEAR_SCORE and not self._frames % TRUST_EVERY

    def _score(self, match: Match) -> float:
        return max(match.shape, 0.0) / self._usual

    def _is_lost(self, score: float) -> bool:
        found = FOUND_SCORE * min(self._threshold / FAILURE_THRESHOLD, 1)
        return score < self._threshold or (self._missed > GRACE_FRAMES and score < found)


def _bounded(box: Box, frame: Frame) -> Box:
    """With its centre in the picture, and neither tiny nor huge."""
    cx, cy = box.centre
    widest, tallest = MAX_PICTURES * frame.width, MAX_PICTURES * frame.height
    inside = 0 <= cx <= frame.width and 0 <= cy <= frame.height
    if inside and MIN_SIDE_PX <= box.w <= widest and MIN_SIDE_PX <= box.h <= tallest:
        return box
    return Box.around(
        max(0.0, min(frame.width, cx)),
        max(0.0, min(frame.height, cy)),
        max(MIN_SIDE_PX, min(widest, box.w)),
        max(MIN_SIDE_PX, min(tallest, box.h)),
    )
