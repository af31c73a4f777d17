"""Verifies, in the current frame, earlier detections and the predicted places of occluded tracks."""

from collections.abc import Sequence
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.tracking.tracklet import BoxWarp, Tracklet, normalised_distance, overlap, same_face
from foveate.video.frame import Frame
from foveate.vision.detector import Detector
from foveate.vision.tracker import Detection

VERIFY_SPAN = 3.2
"""The width of a local detection in faces, which allows for movement since the whole-frame search."""
CONFIRM_SCORE = 0.7
"""A local detection with this score confirms a face."""

_RELATIVE_SCORE = 0.95
"""So does one with this share of the search's score, since users may set a lower threshold."""
_MAX_PER_FRAME = 8
"""Candidates verified per frame, largest first. It bounds the delay when a crowd comes into view."""
_TRIES = 3
"""A candidate is dropped after this many frames without confirmation."""
_PROBE_FRAMES, _SLOW_FRAME_S = 4, 0.09
"""An occluded or unconfirmed track is probed every so many frames, or in each frame this slow."""
_COVERED = 0.5
"""A face that overlaps a tracked one more than this is a part of it."""


class Confirmed(NamedTuple):
    """A face in the current frame that no tracklet follows."""

    face: Detection
    searched: bool
    """Whether a whole-frame search saw it too. Only then may it start a new track."""


class _Unverified(NamedTuple):
    box: Box
    score: float
    tries: int = _TRIES


class Candidates:
    def __init__(self) -> None:
        self._pending: list[_Unverified] = []
        self._remaining: list[_Unverified] = []
        self._rechecks: list[Box] = []
        self._frames = 0
        self._time_s = 0.0

    def replace(self, faces: Sequence[Detection]) -> None:
        self._pending = sorted((_Unverified(*face) for face in faces), key=lambda face: -face.box.area)

    def recheck(self, place: Box) -> None:
        """Have the next `verify` probe this place, where a tracklet has just been dropped."""
        self._rechecks.append(place)

    def warp(self, warp: BoxWarp) -> None:
        self._pending = [face._replace(box=box) for face in self._pending if (box := warp(face.box))]

    def untracked(self, tracklets: Sequence[Tracklet], time_s: float) -> list[Box]:
        """The candidates that no tracklet follows, largest first. The others confirm their tracklets."""
        self._pending = [face for face in self._pending if not _confirms(face.box, tracklets, time_s)]
        return [face.box for face in self._pending]

    def keep_largest(self, count: int) -> None:
        del self._pending[count:]

    def verify(
        self,
        frame: Frame,
        detector: Detector,
        tracklets: Sequence[Tracklet],
        hidden: Sequence[Box],
        time_s: float,
    ) -> list[Confirmed]:
        """Run the detector at the candidates, and at some `hidden` places and unconfirmed tracklets."""
        confirmed: list[Confirmed] = []

        def is_covered(box: Box) -> bool:
            tracked = [tracklet.box for tracklet in tracklets if not tracklet.unconfirmed(time_s)]
            found = [face.box for face, _ in confirmed]
            return any(overlap(box, other) > _COVERED for other in tracked + found)

        def detect_at(box: Box, least_score: float, *, searched: bool) -> bool:
            faces = [
                face
                for face in detector.near(frame, box, VERIFY_SPAN)
                if face.score >= least_score
                and face.box.shared_area(frame.bounds)
                and not _confirms(face.box, tracklets, time_s)
                and not is_covered(face.box)
            ]
            if faces:
                nearest = min(faces, key=lambda face: normalised_distance(face.box, box))
                confirmed.append(Confirmed(nearest, searched))
            return bool(faces)

        self._remaining = self._pending[_MAX_PER_FRAME:]
        for box, score, tries in self._pending[:_MAX_PER_FRAME]:
            if not detect_at(box, min(_RELATIVE_SCORE * score, CONFIRM_SCORE), searched=True) and tries > 1:
                self._remaining.append(_Unverified(box, score, tries - 1))
        places = [*hidden, *(tracklet.box for tracklet in tracklets if tracklet.unconfirmed(time_s))]
        stride = 1 if time_s - self._time_s > _SLOW_FRAME_S else _PROBE_FRAMES
        rechecks, self._rechecks = self._rechecks, []
        for box in dict.fromkeys([*rechecks, *places[self._frames % stride :: stride]]):
            if box.shared_area(frame.bounds):
                detect_at(box, CONFIRM_SCORE, searched=False)
        return confirmed

    def commit(self, time_s: float) -> None:
        """Keep the outcome of the last `verify`, once its frame is known not to be torn."""
        self._pending = self._remaining
        self._frames, self._time_s = self._frames + 1, time_s


def _confirms(face: Box, tracklets: Sequence[Tracklet], time_s: float) -> bool:
    for tracklet in tracklets:
        if same_face(tracklet.box, face):
            tracklet.confirm(face, time_s)
            return True
    return False
