"""Faces that may need a tracker: late results of a whole-frame search, and places where someone should be."""

from collections.abc import Sequence
from typing import NamedTuple

from foveate.box import Box
from foveate.video.frame import Frame
from foveate.vision.detectors import Detector
from foveate.vision.tracker import Detection
from foveate.vision.tracks.lock import Carry, Lock, faces_apart

MAX_LEADS = 32
"""The largest faces of a search are looked at. It bounds the work of one frame in a crowd."""

_SAME_PLACE, _SAME_AREA = 0.4, 3.0
"""Two boxes are on one face if fewer faces apart than the first, with areas within the second factor."""
LEAD_SPAN = 3.2
"""How many faces wide the look is, which allows for movement since the search."""
_TRIES = 3
"""Frames in which a face must turn up again."""
_PROBE_FRAMES = 3
"""One hidden person is looked for every so many frames."""
_PROBE_SCORE = 0.7


class _Lead(NamedTuple):
    face: Detection
    tries: int = _TRIES


class Leads:
    def __init__(self) -> None:
        self._leads: list[_Lead] = []
        self._open: list[_Lead] = []
        self._frames = 0

    def add(self, faces: Sequence[Detection]) -> None:
        older = [
            lead for lead in self._leads if not any(same_face(lead.face.box, face.box) for face in faces)
        ]
        self._leads = sorted([*map(_Lead, faces), *older], key=lambda lead: -lead.face.box.area)

    def carry(self, carry: Carry) -> None:
        self._leads = [
            lead._replace(face=lead.face._replace(box=box))
            for lead in self._leads
            if (box := carry(lead.face.box))
        ]

    def pursue(
        self, frame: Frame, detector: Detector, locks: Sequence[Lock], hidden: Sequence[Box], time_s: float
    ) -> list[tuple[Detection, bool]]:
        """The faces in this frame that no tracker is on, each with whether a search saw it too."""
        picture = Box(0, 0, frame.width, frame.height)
        found: list[tuple[Detection, bool]] = []

        def untracked(faces: Sequence[Detection]) -> list[Detection]:
            taken = [lock.box for lock in locks] + [face.box for face, _ in found]
            return [
                face
                for face in faces
                if face.box.shared_area(picture) and not any(same_face(face.box, box) for box in taken)
            ]

        unknown = []
        for lead in self._leads:
            if lock := next((lock for lock in locks if same_face(lock.box, lead.face.box)), None):
                lock.confirmed_s = time_s
            else:
                unknown.append(lead)
        self._open = []
        for lead in unknown[:MAX_LEADS]:
            faces = detector.near(frame, lead.face.box, LEAD_SPAN)
            if new := untracked(faces):
                found.append((min(new, key=lambda face: faces_apart(face.box, lead.face.box)), True))
            elif lead.tries > 1:
                self._open.append(lead._replace(tries=lead.tries - 1))

        turn, waiting = divmod(self._frames, _PROBE_FRAMES)
        if not waiting and (expected := [box for box in hidden if box.shared_area(picture)]):
            faces = detector.near(frame, expected[turn % len(expected)], LEAD_SPAN)
            found += [(face, False) for face in untracked(faces)[:1] if face.score >= _PROBE_SCORE]
        return found

    def commit(self) -> None:
        """The frame of the last `pursue` was whole."""
        self._leads = self._open
        self._frames += 1


def same_face(a: Box, b: Box) -> bool:
    return faces_apart(a, b) < _SAME_PLACE and a.area < _SAME_AREA * b.area and b.area < _SAME_AREA * a.area
