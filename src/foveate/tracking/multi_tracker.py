"""The multi-object tracker: a single-target tracker follows each face, and association gives it an id."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from foveate.tracking.association import Assignments, active_tracklets, associate, merge_duplicates
from foveate.tracking.candidates import CONFIRM_SCORE, Candidates
from foveate.tracking.plausibility import is_plausible
from foveate.tracking.reid import ColourSignature
from foveate.tracking.scene_cut import Layout, is_cut, layout_of
from foveate.tracking.track import TrackState
from foveate.tracking.tracklet import BoxWarp, Tracklet, normalised_distance, same_face
from foveate.video.frame import Frame
from foveate.vision.detector import Detector
from foveate.vision.tracker import Detection, Result, Tracker

_CROWDED_DISTANCE = 2.4
"""Closer than this, in face sizes, one person's shoulder may cover the other's chest."""
_LEARN_S, _CROWDED_LEARN_S = 0.2, 3.0
"""How often a colour signature is updated: for someone alone, and in a crowd."""
_DISPLACE_RATIO = 2.0
"""At `max_faces`, a face needs this many times another's area to displace it, or they would alternate."""


class TrackOutput(NamedTuple):
    """One track in one frame."""

    id: int
    result: Result
    """While `result.lost`, the box is only where the face is expected."""


class MultiTracker:
    """Call `step` for each frame, and `learn` once its result has been passed on.

    If a frame turns out torn, TornFrameError leaves every id as it was, and no bad pixel is learnt.
    """

    def __init__(
        self, detector: Detector, new_tracker: Callable[[], Tracker], ids: Iterator[int], max_faces: int
    ) -> None:
        self.detector = detector
        self.max_faces = max_faces
        self.dropped = 0
        """How often a face went untracked because there were too many."""
        self.new_tracker = new_tracker
        self._ids = ids
        self._people: list[TrackState] = []
        self._candidates = Candidates()
        self._layout: Layout | None = None
        self._restart = False

    def confirmed_s(self, track: int) -> float | None:
        """When a detector last saw that id's face. None unless it is being tracked."""
        for person in self._people:
            if person.id == track and person.seen and person.tracklet:
                return person.tracklet.confirmed_s
        return None

    def offer(self, faces: Sequence[Detection]) -> None:
        """Take a recent whole-frame search as candidates. Its boxes are in the pixels of the last frame."""
        self._candidates.replace(faces)

    def warp(self, warp: BoxWarp) -> None:
        """Compensate every box for the camera's motion since the last frame."""
        self._layout = None
        self._candidates.warp(warp)
        for person in self._people:
            person.warp(warp)

    def restart_trackers(self) -> None:
        """Give everyone a new tracker at the next frame, as when the method or the picture's size changes."""
        self._restart = True

    def step(self, frame: Frame, time_s: float, target: int | None = None) -> list[TrackOutput]:
        """Find everyone in the next frame. The `target` is never dropped for lack of room."""
        assigned = self._restarted(frame) if self._restart else self._updated(frame, time_s)
        found = self._new_tracklets(frame, time_s, assigned, target)
        signature = cache(lambda tracklet: ColourSignature.of(frame, tracklet.box))
        associate(assigned, list(found), signature, time_s)
        merge_duplicates(assigned, signature, time_s, target)
        unassigned = [new for new, searched in found.items() if searched and new not in assigned.values()]
        signatures = {new: signature(new) for new in unassigned}

        # No pixel is read from here on.
        self._candidates.commit(time_s)
        self._restart = False
        for person, tracklet in assigned.items():
            person.advance(tracklet, time_s)
        newcomers = [TrackState(next(self._ids), new, signatures[new], time_s) for new in unassigned]
        self._people = [*assigned, *newcomers]
        return [_output_of(person) for person in self._reported(frame, time_s, target)]

    def learn(self, frame: Frame, time_s: float) -> None:
        """The deferred part of `step`: update the trackers' models and the signatures, and detect a cut."""
        for person in self._people:
            if person.tracklet:
                person.tracklet.settle(frame)
        layout = layout_of(frame) if self._people else None
        if is_cut(self._layout, layout):
            for person in [person for person in self._people if not self._shows_face(frame, person)]:
                person.deactivate(time_s, position_unknown=True)
        if layout is not None or not self._people:
            self._layout = layout
        seen = [person for person in self._people if person.seen]
        for person in seen:
            waited_s = time_s - person.signature_updated_s
            if waited_s < _LEARN_S or person.tracklet is None or person.tracklet.confirmed_s < time_s:
                continue
            distances = (normalised_distance(person.box, other.box) for other in seen if other is not person)
            crowded = any(distance < _CROWDED_DISTANCE for distance in distances)
            if waited_s >= _CROWDED_LEARN_S or not (crowded or time_s <= person.ambiguous_until_s):
                person.learn(ColourSignature.of(frame, person.box), time_s)

    def _shows_face(self, frame: Frame, person: TrackState) -> bool:
        faces = self.detector.near(frame, person.box) if person.seen else ()
        there = any(face.score >= CONFIRM_SCORE and same_face(face.box, person.box) for face in faces)
        return there and person.signature.distance(ColourSignature.of(frame, person.box)) <= 0

    def _updated(self, frame: Frame, time_s: float) -> Assignments:
        for person in self._people:
            if tracklet := person.tracklet:
                tracklet.update(frame, time_s)
                age_s = time_s - tracklet.confirmed_s
                if not is_plausible(tracklet.box, tracklet.face, age_s, frame.width, frame.height):
                    person.drop_tracker(time_s)
                    self._candidates.recheck(person.motion.box)
        return {person: person.tracklet for person in self._people}

    def _restarted(self, frame: Frame) -> Assignments:
        assigned: Assignments = dict.fromkeys(self._people)
        for person in assigned:
            if (old := person.tracklet) and person.seen and old.box.shared_area(frame.bounds):
                tracker = self.new_tracker()
                assigned[person] = Tracklet(tracker, frame, old.box, old.result.score, old.confirmed_s)
        return assigned

    def _new_tracklets(
        self, frame: Frame, time_s: float, assigned: Assignments, target: int | None
    ) -> dict[Tracklet, bool]:
        """Tracklets for the faces that have none, each with whether it may start a new track."""
        live = active_tracklets(assigned)
        tracklets = list(live.values())
        candidates = self._candidates.untracked(tracklets, time_s)
        if len(live) + len(candidates) > self.max_faces:
            others = [live[person].box.area * _DISPLACE_RATIO for person in live if person.id != target]
            ranked = sorted(
                [(area, False) for area in others] + [(box.area, True) for box in candidates], reverse=True
            )
            admitted = sum(new for _, new in ranked[: self.max_faces - len(live) + len(others)])
            # A hidden target may be any of them.
            if all(person in live or person.id != target for person in assigned):
                self._candidates.keep_largest(admitted)
                self.dropped += len(candidates) - admitted
        coasting = [person for person in assigned if person not in live and person.expected(time_s)]
        hidden = [person.motion.predict(time_s) for person in coasting]
        return {
            Tracklet(self.new_tracker(), frame, *face, time_s): searched
            for face, searched in self._candidates.verify(frame, self.detector, tracklets, hidden, time_s)
        }

    def _reported(self, frame: Frame, time_s: float, target: int | None) -> list[TrackState]:
        """The tracks to report. Those that have expired, or exceed the limit, are deleted."""

        def importance(person: TrackState) -> tuple[bool, float, float]:
            return person.id == target, person.motion.time_s, person.box.area

        reported = [person for person in self._people if person.keep_reporting(frame.bounds, time_s)]
        if len(reported) > self.max_faces:
            for person in sorted(reported, key=importance)[: -self.max_faces]:
                self.dropped += person.seen
                person.deactivate(time_s)
                reported.remove(person)
        self._people = [person for person in self._people if person.remembered(time_s)]
        while len(self._people) > 2 * self.max_faces:
            self._people.remove(min(self._people, key=importance))
        return reported


def _output_of(person: TrackState) -> TrackOutput:
    if person.seen and person.tracklet:
        return TrackOutput(person.id, person.tracklet.result)
    return TrackOutput(person.id, Result(person.box, 0.0, lost=True))
