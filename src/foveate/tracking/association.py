"""Decides whose face each tracker is on, wherever there is doubt."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

from foveate.tracking.assignment import MARGIN, rematch
from foveate.tracking.reid import ColourSignature
from foveate.tracking.track import TrackState
from foveate.tracking.tracklet import Tracklet, faces_apart, overlap

Holdings = dict[TrackState, Tracklet | None]

_CLOSE = 1.2
"""Trackers that are fewer faces apart than this may have changed people."""
_DOUBT_S = 1.5
"""How long after a meeting ids may still be put right."""
_STRANGER = 4.5
"""A face is someone new if more than this speaks against each known person."""
_FACELESS = 3.0
"""A tracker that sees no face yields to one that does, by this much."""
_BLINK_S = 0.4
"""A tracker that was lost for less than this is believed when it finds its target again."""
_MOST_JUMP, _SURE_TRACKER = 3.0, 3.0
"""Of two trackers on one head: the most that a sudden arrival counts against one, and a full score for it."""
_DOUBLE = 0.6
"""Two trackers that overlap more than this are on one head."""


def identify(
    held: Holdings, found: Sequence[Tracklet], look: Callable[[Tracklet], ColourSignature], time_s: float
) -> None:
    """Correct `held`, and give it those of the new trackers in `found` that are on someone known."""

    @cache
    def cost(person: TrackState, lock: Tracklet) -> float:
        return person.unlikely(lock.box, look(lock), time_s) + _FACELESS * lock.faceless(time_s) - _STRANGER

    for person, lock in on_target(held).items():
        returned = not person.seen and time_s - person.course.time_s > _BLINK_S
        if returned and person.unlikely(lock.box, look(lock), time_s) > _STRANGER:
            held[person] = None
    _release_doubles(held, cost, time_s)
    live = on_target(held)
    places = [
        (person, live[person].box if person in live else person.course.at(time_s))
        for person in held
        if person in live or person.expected(time_s)
    ]
    for (a, here), (b, there) in combinations(places, 2):
        if faces_apart(here, there) < _CLOSE:
            a.doubted_until_s = b.doubted_until_s = a.met_until_s[b.id] = time_s + _DOUBT_S
    doubted = {
        person: live.get(person)
        for person in held
        if time_s <= person.doubted_until_s
        or (found and (person not in live or live[person].faceless(time_s)))
    }
    if not doubted:
        return

    # Trackers change hands only between those who met, which keeps the cost in a crowd linear.
    pairs = [(a, b) for a, b in combinations(doubted, 2) if found or b.id in a.met_until_s]
    rematch(doubted, pairs, found, cost)
    held.update({person: lock for person, lock in doubted.items() if lock or person in live})

    # A tracker slips to the side of a head that turns. The face that then shows beside it is nobody new.
    for face in found:
        slipped = [
            (faces_apart(lock.box, face.box), person.id, person)
            for person, lock in on_target(held).items()
            if lock.faceless(time_s) and overlap(lock.box, face.box)
        ]
        if slipped and face not in held.values():
            held[min(slipped)[2]] = face


def reunite(
    held: Holdings, look: Callable[[Tracklet], ColourSignature], time_s: float, target: int | None
) -> None:
    """Take out of `held` a newcomer who proves to be someone hidden, and hand their tracker over.

    Whoever steps out from behind something shows its colours at first, and not their own clothes.
    """
    for newcomer, lock in on_target(held).items():
        if time_s - newcomer.came_s > _DOUBT_S or newcomer.id == target:
            continue
        live = on_target(held)
        odds = {
            person: person.unlikely(lock.box, look(lock), time_s)
            for person in held
            if person not in live
            and person.course.time_s < newcomer.came_s
            and person.expected(newcomer.came_s)
        }
        if odds and odds[known := min(odds, key=odds.__getitem__)] < _STRANGER - MARGIN:
            held[known] = held.pop(newcomer)


def on_target(held: Holdings) -> dict[TrackState, Tracklet]:
    """Those whose tracker has not lost its target."""
    return {person: lock for person, lock in held.items() if lock and not lock.result.lost}


def _release_doubles(held: Holdings, cost: Callable[[TrackState, Tracklet], float], time_s: float) -> None:
    """Where two trackers have come to follow one head, drop the less likely."""

    def doubt(person: TrackState, lock: Tracklet) -> float:
        jump = min(person.course.unlikely(lock.box, time_s), _MOST_JUMP)
        return cost(person, lock) + jump - _SURE_TRACKER * lock.result.score

    for (a, first), (b, second) in combinations(on_target(held).items(), 2):
        if overlap(first.box, second.box) > _DOUBLE and held[a] and held[b]:
            held[a if doubt(a, first) > doubt(b, second) else b] = None
