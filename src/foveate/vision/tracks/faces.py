"""Every face in view. Trackers follow the faces, and whose face each one is gets decided separately."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from foveate.box import Box
from foveate.video.frame import Frame
from foveate.vision.detectors import Detector
from foveate.vision.tracker import Detection, Result, Tracker
from foveate.vision.tracks.appearance import Look
from foveate.vision.tracks.leads import Leads, same_face
from foveate.vision.tracks.lock import Carry, Lock, faces_apart
from foveate.vision.tracks.matching import rematch
from foveate.vision.tracks.person import Person

COAST_S = 3.0
"""How long someone who is hidden within the picture is still reported."""
COAST_OUT_S = 0.7
"""The same for someone whose course leads out of the picture."""
REMEMBER_S = 20.0
"""Someone who is back within this time can have their id again."""
FACELESS_S = 30.0
"""How long a head is followed without any detector seeing a face on it."""

_CLOSE = 1.2
"""Trackers that are fewer faces apart than this may have changed people."""
_CROWDED = 2.4
"""Fewer faces apart than this, one person's shoulder may cover the other's chest."""
_DOUBT_S = 1.5
"""How long after a meeting ids may still be put right."""
_STRANGER = 4.5
"""A face is someone new if more than this speaks against each known person."""
_STALE_S, _STALE = 0.4, 3.0
"""A tracker that has seen no face for so long yields to one that does, by this much."""
_LEARN_S, _CROWDED_LEARN_S, _LEARN_SHARE = 0.2, 3.0, 0.25
"""How often a look is refreshed, alone and in company, and by how much."""


class Sighting(NamedTuple):
    """One track in one frame."""

    id: int
    result: Result
    """While `result.lost`, the box is only where the face is expected."""


class FaceTracks:
    """Call `step` for each frame, and `learn` once its result has been passed on.

    If a frame turns out torn, TornFrameError leaves every id as it was, and no bad pixel is learnt.
    """

    def __init__(
        self, detector: Detector, new_tracker: Callable[[], Tracker], ids: Iterator[int], max_faces: int
    ) -> None:
        self.detector = detector
        self.new_tracker = new_tracker
        self.max_faces = max_faces
        self.dropped = 0
        """How often a face went untracked because there were too many."""
        self._ids = ids
        self._people: list[Person] = []
        self._leads = Leads()
        self._restart = False

    def confirmed_s(self, track: int) -> float | None:
        """When a detector last saw that id's face. None unless it is being tracked."""
        for person in self._people:
            if person.id == track and person.seen and person.lock:
                return person.lock.confirmed_s
        return None

    def offer(self, faces: Sequence[Detection]) -> None:
        """Take the faces of a recent whole-frame search, in the pixels of the last frame."""
        self._leads.add(faces)

    def carry(self, carry: Carry) -> None:
        """The camera has moved since the last frame."""
        self._leads.carry(carry)
        for person in self._people:
            person.carry(carry)

    def restart_trackers(self) -> None:
        """Give everyone a new tracker at the next frame, as when the method or the picture's size changes."""
        self._restart = True

    def step(self, frame: Frame, time_s: float, target: int | None = None) -> list[Sighting]:
        """Find everyone in the next frame. The `target` is never dropped for lack of room."""
        self._update_trackers(frame, time_s)
        held = {person: person.lock for person in self._people}
        found = self._follow_leads(frame, time_s, held, target)
        _release_doubles(held)

        look = cache(lambda lock: Look.of(frame, lock.box))
        self._settle_identities(held, found, look, time_s)
        strangers = [lock for lock, sure in found.items() if sure and lock not in held.values()]
        looks = [look(lock) for lock in strangers]

        # No pixel is read from here on.
        self._leads.commit()
        for person, lock in held.items():
            person.advance(lock, time_s)
        self._people += [
            Person(next(self._ids), lock, its, time_s) for lock, its in zip(strangers, looks, strict=True)
        ]
        return [_sighting(person) for person in self._keep(frame, time_s, target)]

    def learn(self, frame: Frame, time_s: float) -> None:
        """Refresh the looks of those whose face is in plain view in the frame last stepped."""
        seen = [person for person in self._people if person.seen]
        for person in seen:
            waited_s = time_s - person.learnt_s
            if waited_s < _LEARN_S or person.lock is None or time_s - person.lock.confirmed_s > _STALE_S:
                continue
            crowded = any(
                other is not person and faces_apart(person.box, other.box) < _CROWDED for other in seen
            )
            if waited_s >= _CROWDED_LEARN_S or not (crowded or time_s <= person.doubted_until_s):
                person.look = person.look.blended(Look.of(frame, person.box), _LEARN_SHARE)
                person.learnt_s = time_s

    def _update_trackers(self, frame: Frame, time_s: float) -> None:
        if self._restart:
            picture = Box(0, 0, frame.width, frame.height)
            locks = [
                Lock(self.new_tracker(), frame, lock.box, lock.result.score, lock.confirmed_s)
                if (lock := person.lock) and person.seen and lock.box.shared_area(picture)
                else None
                for person in self._people
            ]
            for person, lock in zip(self._people, locks, strict=True):
                person.lock = lock
            self._restart = False
            return
        for person in self._people:
            if person.lock:
                person.lock.update(frame, time_s)

    def _follow_leads(
        self, frame: Frame, time_s: float, held: dict[Person, Lock | None], target: int | None
    ) -> dict[Lock, bool]:
        """New trackers on faces that have none, each with whether it is sure enough to be someone new."""
        live = {person: lock for person, lock in held.items() if lock and not lock.result.lost}
        hidden = [
            person.course.at(time_s)
            for person in held
            if person not in live and time_s - person.course.time_s < COAST_S
        ]
        faces = self._leads.pursue(frame, self.detector, list(live.values()), hidden, time_s)
        if not faces:
            return {}
        # Past the limit a face must be clearly larger to take another's place, or they would take turns.
        areas = [lock.box.area * 2 for person, lock in live.items() if person.id != target]
        room = self.max_faces - (len(live) - len(areas))
        least = sorted([*areas, *(face.box.area for face, _ in faces)], reverse=True)[:room]
        admitted = [(face, sure) for face, sure in faces if least and face.box.area >= least[-1]]
        self.dropped += sum(sure for _, sure in faces) - sum(sure for _, sure in admitted)
        return {Lock(self.new_tracker(), frame, *face, time_s): sure for face, sure in admitted}

    def _settle_identities(
        self,
        held: dict[Person, Lock | None],
        found: dict[Lock, bool],
        look: Callable[[Lock], Look],
        time_s: float,
    ) -> None:
        """Reconsider who is who, among those for whom there is any doubt."""
        live = {person: lock for person, lock in held.items() if lock and not lock.result.lost}
        present = [person for person in held if person in live or time_s - person.course.time_s < COAST_S]
        places = {
            person: live[person].box if person in live else person.course.at(time_s) for person in present
        }
        for a, b in combinations(present, 2):
            if faces_apart(places[a], places[b]) < _CLOSE:
                a.doubted_until_s = b.doubted_until_s = time_s + _DOUBT_S
        doubted = {
            person: live.get(person)
            for person in held
            if time_s <= person.doubted_until_s
            or (found and (person not in live or time_s - live[person].confirmed_s > _STALE_S))
        }

        @cache
        def cost(person: Person, lock: Lock) -> float:
            stale = _STALE if time_s - lock.confirmed_s > _STALE_S else 0.0
            return person.unlikely(lock.box, look(lock), time_s) + stale - _STRANGER

        rematch(doubted, list(found), cost)
        for person, lock in doubted.items():
            if lock or person in live:
                held[person] = lock

    def _keep(self, frame: Frame, time_s: float, target: int | None) -> list[Person]:
        """Forget those who are long gone or too many, and return those to report."""
        picture = Box(0, 0, frame.width, frame.height)
        reported = []
        for person in self._people:
            inside = person.box.shared_area(picture) / person.box.area
            limit_s = COAST_S if inside > 0.9 else COAST_OUT_S
            if person.lock and time_s - person.lock.confirmed_s > FACELESS_S:
                person.advance(None, time_s)
            if person.seen or (inside > 0 and time_s - person.course.time_s < limit_s):
                reported.append(person)
            else:
                person.lock = None

        def importance(person: Person) -> tuple[bool, float, float]:
            return person.id == target, person.course.time_s, person.box.area

        if len(reported) > self.max_faces:
            for person in sorted(reported, key=importance)[: -self.max_faces]:
                self.dropped += person.seen
                person.advance(None, time_s)
                reported.remove(person)
        self._people = [person for person in self._people if time_s - person.course.time_s < REMEMBER_S]
        if len(self._people) > 2 * self.max_faces:
            self._people.remove(min(self._people, key=importance))
        return reported


def _release_doubles(held: dict[Person, Lock | None]) -> None:
    """Where two trackers have come to follow one face, drop the less certain."""
    live = [(person, lock) for person, lock in held.items() if lock and not lock.result.lost]
    for (a, first), (b, second) in combinations(live, 2):
        if same_face(first.box, second.box) and held[a] and held[b]:
            weaker = (first.confirmed_s, first.result.score) < (second.confirmed_s, second.result.score)
            held[a if weaker else b] = None


def _sighting(person: Person) -> Sighting:
    if person.seen and person.lock:
        return Sighting(person.id, person.lock.result)
    return Sighting(person.id, Result(person.box, 0.0, lost=True))
