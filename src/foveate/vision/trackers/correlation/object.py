"""The object tracker: a correlation filter with colour, and a model snapshot to recover from drift."""

from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision import thresholds
from foveate.vision.tracker import CameraMotion, Result, Tracker
from foveate.vision.trackers.correlation.appearance import REACH_CELLS, AppearanceModel, FilterSupport, Match

# A score is the filter's response over its running mean, so one threshold suits rigid and changing targets.
FAILURE_THRESHOLD = thresholds.FAILURE["object"]
FOUND_SCORE = 0.55
"""The score that a match needs after a jump, or after more than `GRACE_FRAMES` without the target."""
GRACE_FRAMES = 2
WEAK_SCORE = 0.6
"""Below this the target may be elsewhere or partly hidden: a wider search is made, and the size is kept."""
CLEAR_SCORE = 0.8
"""Above this the target is in plain view. Below it the model is suspect: it may be learning an occluder."""

WIDE_REACH_CELLS = 13
WIDE_SEARCH_WEIGHT = 0.8
"""The wider search has more chances to be wrong, so its match counts for this much."""
SPREAD_PER_FRAME = 0.1
"""How fast the place of a lost target becomes uncertain, in its own sizes."""
WIDE_SEARCH_FRAMES, WIDE_SEARCH_EVERY = 8, 4
"""After so many weak frames in a row, only every so many gets the wider search."""

SNAPSHOT_EVERY = 4
"""Frames between snapshots of the model, to fall back on if it goes on to learn the wrong thing."""
MAX_SUSPECT_FRAMES, RETRY_EVERY = 150, 5
"""Once the model is suspect: for how many frames, and how often, the snapshot searches too."""
RETRY_SPREAD, RETRY_RATIO = 2.0, 1.4
"""The snapshot expects the target within so many sizes, and wins where it scores so many times as high."""

INITIAL_RESPONSE, MIN_RESPONSE = 0.6, 0.2
"""The mean response starts at this share of that on the first frame, and stays above the second figure."""
RESPONSE_RATE = 0.03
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
    """The target's identity is certain, so the model is no longer suspect."""
    from_snapshot: bool = False
    """The match is the snapshot's, which now replaces the current model."""
    inferred: bool = False
    """The box was inferred from the torso, and says nothing about the target's velocity."""


class ModelSnapshot(NamedTuple):
    """The model as it was when the target was last in plain view."""

    model: AppearanceModel
    mean_response: float
    match: Match


class ObjectTracker(Tracker):
    """`_observe` reads the frame, `_accept` changes the state without reading it, and `settle` trains."""

    _support = FilterSupport(context_cells=1, mask_radii=0.9)
    """Little of the surround, which soon changes."""

    def __init__(self, failure_threshold: float | None = None, *, roam: bool = True) -> None:
        """Without `roam`, a lost target is looked for only nearby."""
        self._threshold = FAILURE_THRESHOLD if failure_threshold is None else failure_threshold
        self._roam = roam
        self._to_learn: Estimate | None = None

    def _start(self, frame: Frame, box: Box) -> None:
        box = _bounded(box, frame)
        model = AppearanceModel(frame, box, self._support)
        match = model.find(frame, box, 1)
        self._model, self._box, self._velocity, self._to_learn = model, box, (0.0, 0.0), None
        self._mean_response = max(INITIAL_RESPONSE * match.response, MIN_RESPONSE)
        self._snapshot = ModelSnapshot(model.copy(), self._mean_response, match)
        self._frames = 0
        self._lost_frames = self._weak_frames = self._suspect_frames = 0
        """Frames in a row that were lost, that were weak, and since the model became suspect."""

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        last = _bounded(self._box.shifted(camera.dx_px, camera.dy_px).scaled(camera.scale), frame)
        estimate = self._observe(
            frame, last.shifted(self._velocity[0] * MOMENTUM, self._velocity[1] * MOMENTUM)
        )
        box, lost = _bounded(estimate.box, frame), self._is_lost(estimate.score)
        self._accept(estimate, lost, box, last)
        return Result(
            box, min(estimate.score, 1.0), lost, iterations=estimate.match.steps, confirmed=estimate.confirmed
        )

    def _observe(self, frame: Frame, expected: Box) -> Estimate:
        match = self._model.find(frame, expected, REACH_CELLS)
        if self._score(match) < WEAK_SCORE:
            if self._weak_frames < WIDE_SEARCH_FRAMES or not self._weak_frames % WIDE_SEARCH_EVERY:
                match = self._search_wider(frame, expected, match)
        elif self._snapshot_due():
            return self._try_snapshot(frame, match)
        score = self._score(match)
        return Estimate(expected if self._is_lost(score) else match.box, score, match)

    def _search_wider(self, frame: Frame, expected: Box, near: Match) -> Match:
        def better(far: Match) -> bool:
            return far.merit * WIDE_SEARCH_WEIGHT > near.merit and self._score(far) > FOUND_SCORE

        far = self._model.find(frame, expected, WIDE_REACH_CELLS, 1 + SPREAD_PER_FRAME * self._lost_frames)
        if better(far):
            return self._model.find(frame, far.box, REACH_CELLS)
        if self._roam and self._is_lost(self._score(near)):
            far = self._model.find(frame, self._model.colour_search(frame, expected), REACH_CELLS)
            if better(far):
                return far
        return near

    def _snapshot_due(self) -> bool:
        return self._roam and self._suspect_frames > 0 and not self._suspect_frames % RETRY_EVERY

    def _try_snapshot(self, frame: Frame, match: Match) -> Estimate:
        """Search with the snapshot, since a slow occlusion leaves the current model on the occluder."""
        model, mean_response, stored = self._snapshot
        box = Box.around(*match.box.centre, stored.box.w, stored.box.h)
        here = model.find(frame, box, 1).response / mean_response
        if here < CLEAR_SCORE:
            far = model.find(frame, box, WIDE_REACH_CELLS, RETRY_SPREAD)
            if far.response / mean_response > max(WEAK_SCORE, RETRY_RATIO * here):
                far = model.find(frame, far.box, REACH_CELLS)
                return Estimate(
                    far.box, max(far.response, 0.0) / mean_response, far, recognised=True, from_snapshot=True
                )
        return Estimate(match.box, self._score(match), match, recognised=here >= CLEAR_SCORE)

    def _accept(self, estimate: Estimate, lost: bool, box: Box, last: Box) -> None:
        """The target is now at `box`. Had it stood still, it would be at `last`."""
        if estimate.from_snapshot:
            self._model, self._mean_response = self._snapshot.model.copy(), self._snapshot.mean_response
        if estimate.from_snapshot or estimate.inferred or (self._lost_frames and not lost):
            self._velocity = 0.0, 0.0
        else:
            (x, y), (last_x, last_y), (vx, vy) = box.centre, last.centre, self._velocity
            self._velocity = vx + VELOCITY_RATE * (x - last_x - vx), vy + VELOCITY_RATE * (y - last_y - vy)
        if estimate.recognised or (self._suspect_frames >= MAX_SUSPECT_FRAMES and not lost):
            self._suspect_frames = 0
        elif self._suspect_frames or self._score(estimate.match) < CLEAR_SCORE:
            self._suspect_frames += 1
        self._frames += 1
        if not lost:
            rate = max(RESPONSE_RATE, 1 / (self._frames + 1))
            self._mean_response = max(
                self._mean_response + rate * (estimate.match.response - self._mean_response), MIN_RESPONSE
            )
        self._lost_frames = self._lost_frames + 1 if lost else 0
        self._weak_frames = self._weak_frames + 1 if estimate.score < WEAK_SCORE else 0
        self._box, self._to_learn = box, None if lost else estimate

    def settle(self, frame: Frame) -> None:
        estimate, self._to_learn = self._to_learn, None
        if estimate:
            self._learn(frame, estimate)

    def _learn(self, frame: Frame, estimate: Estimate) -> None:
        if not self._suspect_frames and self._should_snapshot(estimate):
            self._snapshot = ModelSnapshot(self._model.copy(), self._mean_response, estimate.match)
        self._model.learn(estimate.match.search_patch, self._box)
        if self._frames % SIZE_EVERY and estimate.match.response > WEAK_SCORE * self._mean_response:
            self._box = self._box.scaled(self._model.growth(frame, estimate.match.box))

    def _should_snapshot(self, estimate: Estimate) -> bool:
        return estimate.score > CLEAR_SCORE and not self._frames % SNAPSHOT_EVERY

    def _score(self, match: Match) -> float:
        return max(match.response, 0.0) / self._mean_response

    def _is_lost(self, score: float) -> bool:
        found = FOUND_SCORE * min(self._threshold / FAILURE_THRESHOLD, 1)
        return score < self._threshold or (self._lost_frames > GRACE_FRAMES and score < found)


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
