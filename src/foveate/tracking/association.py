"""Data association: which track each tracklet belongs to. Costs are negative log likelihoods."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

from foveate.tracking.assignment import SWITCH_MARGIN, reassign
from foveate.tracking.reid import ColourSignature
from foveate.tracking.track import TrackState
from foveate.tracking.tracklet import Tracklet, normalised_distance, overlap

Assignments = dict[TrackState, Tracklet | None]
Signatures = Callable[[Tracklet], ColourSignature]

_MEETING_DISTANCE = 1.2
"""Tracklets that are closer than this, in face sizes, may have swapped people."""
_AMBIGUOUS_S = 1.5
"""How long after such a meeting ids may still be corrected."""
_NEW_TRACK_COST = 4.5
"""A face starts a new track if its cost for every known track is higher than this."""
_UNCONFIRMED_COST = 3.0
"""The added cost of a tracklet that no detection has confirmed lately."""
_BRIEF_LOSS_S = 0.4
"""A tracklet that finds its target again within this time keeps its track without a check."""
_MAX_JUMP_COST, _SCORE_WEIGHT = 3.0, 3.0
"""To choose between duplicates: the cap on the motion cost, and the weight of the tracker's score."""
_DUPLICATE_OVERLAP = 0.6
"""Two tracklets that overlap more than this are duplicates: they follow one person."""


def associate(assigned: Assignments, found: Sequence[Tracklet], signature: Signatures, time_s: float) -> None:
    """Correct `assigned` where it is ambiguous, and add those of `found` that match a known track."""

    @cache
    def cost(person: TrackState, tracklet: Tracklet) -> float:
        penalty = _UNCONFIRMED_COST * tracklet.unconfirmed(time_s)
        return person.cost(tracklet.box, signature(tracklet), time_s) + penalty - _NEW_TRACK_COST

    for person, tracklet in active_tracklets(assigned).items():
        returned = not person.seen and time_s - person.motion.time_s > _BRIEF_LOSS_S
        if returned and person.cost(tracklet.box, signature(tracklet), time_s) > _NEW_TRACK_COST:
            assigned[person] = None
    _release_duplicates(assigned, cost, time_s)
    live = active_tracklets(assigned)
    places = [
        (person, live[person].box if person in live else person.motion.predict(time_s))
        for person in assigned
        if person in live or person.expected(time_s)
    ]
    for (a, here), (b, there) in combinations(places, 2):
        if normalised_distance(here, there) < _MEETING_DISTANCE:
            a.ambiguous_until_s = b.ambiguous_until_s = a.met_until_s[b.id] = time_s + _AMBIGUOUS_S
    ambiguous = {
        person: live.get(person)
        for person in assigned
        if time_s <= person.ambiguous_until_s
        or (found and (person not in live or live[person].unconfirmed(time_s)))
    }
    if not ambiguous:
        return

    # Only tracks that have met may swap tracklets, which keeps the cost in a crowd linear.
    pairs = [(a, b) for a, b in combinations(ambiguous, 2) if found or b.id in a.met_until_s]
    reassign(ambiguous, pairs, found, cost)
    assigned.update(
        {person: tracklet for person, tracklet in ambiguous.items() if tracklet or person in live}
    )

    # A tracker drifts sideways when a person turns. A face detected beside it belongs to the same track.
    for face in found:
        slipped = [
            (normalised_distance(tracklet.box, face.box), person.id, person)
            for person, tracklet in active_tracklets(assigned).items()
            if tracklet.unconfirmed(time_s) and overlap(tracklet.box, face.box)
        ]
        if slipped and face not in assigned.values():
            assigned[min(slipped)[2]] = face


def merge_duplicates(assigned: Assignments, signature: Signatures, time_s: float, target: int | None) -> None:
    """Merge a new track into an occluded one that it proves to match, which keeps the older id.

    Someone who emerges from behind an object shows that object's colours at first, and so matches late.
    """
    for newcomer, tracklet in active_tracklets(assigned).items():
        if time_s - newcomer.created_s > _AMBIGUOUS_S or newcomer.id == target:
            continue
        live = active_tracklets(assigned)
        costs = {
            person: person.cost(tracklet.box, signature(tracklet), time_s)
            for person in assigned
            if person not in live
            and person.motion.time_s < newcomer.created_s
            and person.expected(newcomer.created_s)
        }
        if costs and costs[known := min(costs, key=costs.__getitem__)] < _NEW_TRACK_COST - SWITCH_MARGIN:
            assigned[known] = assigned.pop(newcomer)


def active_tracklets(assigned: Assignments) -> dict[TrackState, Tracklet]:
    """The assignments whose tracklet has not lost its target."""
    return {
        person: tracklet for person, tracklet in assigned.items() if tracklet and not tracklet.result.lost
    }


def _release_duplicates(
    assigned: Assignments, cost: Callable[[TrackState, Tracklet], float], time_s: float
) -> None:
    """Where two tracklets follow one person, drop the one with the higher cost."""

    def duplicate_cost(person: TrackState, tracklet: Tracklet) -> float:
        jump = min(person.motion.cost(tracklet.box, time_s), _MAX_JUMP_COST)
        return cost(person, tracklet) + jump - _SCORE_WEIGHT * tracklet.result.score

    for (a, first), (b, second) in combinations(active_tracklets(assigned).items(), 2):
        if overlap(first.box, second.box) > _DUPLICATE_OVERLAP and assigned[a] and assigned[b]:
            assigned[a if duplicate_cost(a, first) > duplicate_cost(b, second) else b] = None
