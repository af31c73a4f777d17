"""Faces that may need a tracker: late results of a whole-frame search, and places where someone should be."""

from collections.abc import Sequence
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.tracking.tracklet import Carry, Tracklet, faces_apart, overlap, same_face
from foveate.video.frame import Frame
from foveate.vision.detectors import Detector
from foveate.vision.tracker import Detection

LEAD_SPAN = 3.2
"""How many faces wide a close look is, which allows for movement since the search."""
SURE_SCORE = 0.7
"""A close look that scores this much has seen a face."""

_AS_SURE = 0.95
"""So has one that scores this share of what the search did, since users may set its threshold lower."""
_LOOKS = 8
"""The most leads looked at in one frame, largest first. It bounds the delay when a crowd comes into view."""
_TRIES = 3
"""Frames in which a face must turn up again."""
_PROBE_FRAMES, _SLOW_FRAME_S = 4, 0.09
"""Each place where a face should be, and is not, gets a look every so many frames, or in each slow one."""
_COVERED = 0.5
"""A face that overlaps a tracked one more than this is a part of it."""


class Confirmed(NamedTuple):
    """A face in this frame that no tracker is on."""

    face: Detection
    searched: bool
    """Whether a whole-frame search saw it too. Only then may it be someone new."""


class _Unverified(NamedTuple):
    box: Box
    score: float
    tries: int = _TRIES


class Candidates:
    def __init__(self) -> None:
        self._leads: list[_Unverified] = []
        self._open: list[_Unverified] = []
        self._rechecks: list[Box] = []
        self._frames = 0
        self._time_s = 0.0

    def replace(self, faces: Sequence[Detection]) -> None:
        self._leads = sorted((_Unverified(*face) for face in faces), key=lambda lead: -lead.box.area)

    def recheck(self, place: Box) -> None:
        """Have the next `pursue` look here for someone whose tracker has just been dropped."""
        self._rechecks.append(place)

    def carry(self, carry: Carry) -> None:
        self._leads = [lead._replace(box=box) for lead in self._leads if (box := carry(lead.box))]

    def untracked(self, locks: Sequence[Tracklet], time_s: float) -> list[Box]:
        """The leads that no tracker is on, largest first. The others confirm their trackers."""
        self._leads = [lead for lead in self._leads if not _confirms(lead.box, locks, time_s)]
        return [lead.box for lead in self._leads]

    def keep_largest(self, count: int) -> None:
        del self._leads[count:]

    def pursue(
        self,
        frame: Frame,
        detector: Detector,
        locks: Sequence[Tracklet],
        hidden: Sequence[Box],
        time_s: float,
    ) -> list[Confirmed]:
        """Look at the leads, and at some of the `hidden` places and of the trackers that see no face."""
        picture = Box(0, 0, frame.width, frame.height)
        finds: list[Confirmed] = []

        def look_at(box: Box, least_score: float, *, searched: bool) -> bool:
            faces = [
                face
                for face in detector.near(frame, box, LEAD_SPAN)
                if face.score >= least_score
                and face.box.shared_area(picture)
                and not _confirms(face.box, locks, time_s)
                and not any(overlap(face.box, find.face.box) > _COVERED for find in finds)
                and not any(
                    overlap(face.box, lock.box) > _COVERED for lock in locks if not lock.faceless(time_s)
                )
            ]
            if faces:
                finds.append(Confirmed(min(faces, key=lambda face: faces_apart(face.box, box)), searched))
            return bool(faces)

        self._open = self._leads[_LOOKS:]
        for box, score, tries in self._leads[:_LOOKS]:
            if not look_at(box, min(_AS_SURE * score, SURE_SCORE), searched=True) and tries > 1:
                self._open.append(_Unverified(box, score, tries - 1))
        places = [*hidden, *(lock.box for lock in locks if lock.faceless(time_s))]
        stride = 1 if time_s - self._time_s > _SLOW_FRAME_S else _PROBE_FRAMES
        rechecks, self._rechecks = self._rechecks, []
        for box in dict.fromkeys([*rechecks, *places[self._frames % stride :: stride]]):
            if box.shared_area(picture):
                look_at(box, SURE_SCORE, searched=False)
        return finds

    def commit(self, time_s: float) -> None:
        """The frame of the last `pursue` was whole."""
        self._leads = self._open
        self._frames, self._time_s = self._frames + 1, time_s


def _confirms(face: Box, locks: Sequence[Tracklet], time_s: float) -> bool:
    for lock in locks:
        if same_face(lock.box, face):
            lock.confirm(face, time_s)
            return True
    return False
