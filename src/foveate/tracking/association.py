"""Which observation is which person, by motion, clothes and face together. All weights are log odds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foveate.tracking.assignment import best_pairs
from foveate.tracking.scan import SURE_SCORE, Scan, Sighting
from foveate.tracking.track import TrackState
from foveate.tracking.tracklet import overlap

Matches = dict[int, TrackState]
"""For the index of each observation that is someone known, their track."""

_WEAK_ODDS = 4.0
"""What an observation below `SURE_SCORE` needs. These come second, as in ByteTrack (Zhang et al., 2022)."""
_UNCONFIRMED_ODDS = 3.0
"""What counts against a track that has no id yet."""
_LOST_S, _HIDDEN_ODDS, _LEFT_ODDS = 0.5, 1.5, -3.0
"""Once lost for this long: what counts for someone who is hidden in the picture, and for one who has left."""
_ANYWHERE_ODDS, _AFTER_CUT_ODDS = -3.0, -1.0
"""The least that a place counts for someone who is gone, and the most after a cut. Colours then decide."""
_LONE_FACE_ODDS = 3.0
"""The most that a place counts for a face without a body that is gone. Other clothes count more against."""
_NO_ODDS = -100.0
_YOUNG_S, _MERGE_ODDS = 1.5, 1.5
"""Up to this age a track may turn out to be someone lost, if the odds are these."""
_RESHAPED_S, _RESHAPED_SHARE, _RESHAPED_RATIO = 1.1, 0.5, 10.0
"""How lately the track was detected, how far one box lies in the other, and how their areas may differ."""
_DUPLICATE_IOU = 0.5


def associate(tracks: Sequence[TrackState], scan: Scan) -> Matches:
    if not tracks or not scan.people:
        return {}
    signatures = np.stack([seen.signature for seen in scan.people])
    sure = np.array([seen.score >= SURE_SCORE for seen in scan.people])
    centres = np.array([complex(*seen.box.centre) for seen in scan.people])
    radii = np.array([seen.box.h / 2 * (seen.face is not None) for seen in scan.people])

    def odds_of(track: TrackState, among: NDArray[np.bool_]) -> NDArray[np.float64]:
        # Only those nearby are weighed one by one, so that the cost grows little faster than the crowd.
        centre = complex(*track.box.centre) - complex(*track.motion.shift_since(scan.time_s))
        near = among & (np.abs(centres - centre) < radii + track.motion.reach_px())
        gone = _is_gone(track, scan.time_s)
        odds = np.full(len(among), _ANYWHERE_ODDS if gone else _NO_ODDS)
        for column in np.flatnonzero(near).tolist():
            odds[column] = _place_odds(track, scan.people[column], scan.time_s)
        if (weighed := near | (among & sure & gone)).any():
            odds[weighed] += track.gallery.log_odds(signatures[weighed])
        return np.where(among, odds - _UNCONFIRMED_ODDS * (track.id is None), 0.0)

    pairs = best_pairs(np.array([odds_of(track, sure) for track in tracks]))
    spare = np.zeros((len(tracks), len(scan.people)))
    if not sure.all():
        for row in set(range(len(tracks))) - {row for row, _ in pairs}:
            spare[row] = odds_of(tracks[row], ~sure) - _WEAK_ODDS
    for column in set(np.flatnonzero(sure).tolist()) - {column for _, column in pairs}:
        seen = scan.people[column]
        alone = (
            sum(t.box.shared_area(seen.box) > 0 for t in tracks if not _is_gone(t, scan.time_s - _LOST_S))
            <= 1
        )
        spare[:, column] = [(alone or seen.clipped or t.clipped) * _reshaped(t, seen, scan) for t in tracks]
    spare[[row for row, _ in pairs]] = 0
    return {column: tracks[row] for row, column in pairs + best_pairs(spare)}


def former_selves(
    tracks: Sequence[TrackState], matched: Matches, scan: Scan
) -> list[tuple[TrackState, TrackState]]:
    """Pairs of a young track and an older one, lost before it began, that are one person.

    Someone who steps out of cover is at first half hidden, so it may take a few looks to know them.
    """
    young = [pair for pair in matched.items() if scan.time_s - pair[1].evidence.born_s <= _YOUNG_S]
    found = set(matched.values())
    lost = [track for track in tracks if track.id is not None and track.placed and track not in found]
    odds = np.zeros((len(young), len(lost)))
    for row, (index, track) in enumerate(young):
        seen = scan.people[index]
        for column, old in enumerate(lost):
            if old.evidence.well_detected_s < track.evidence.born_s and old.evidence.missed_s:
                likeness = old.gallery.log_odds([seen.signature])[0]
                place = max(_place_odds(old, seen, scan.time_s) - _MERGE_ODDS, _ANYWHERE_ODDS)
                odds[row, column] = place + likeness
    return [(young[row][1], lost[column]) for row, column in best_pairs(odds)]


def is_duplicate(seen: Sighting, scan: Scan, present: Sequence[TrackState]) -> bool:
    """Whether the observation is a second sight of someone who is being tracked."""
    for track in present:
        shift = track.motion.shift_since(scan.time_s)
        if seen.body and track.has_body:
            if seen.body.shifted(*shift).iou(track.box) > _DUPLICATE_IOU:
                return True
        elif track.completes(seen) or (
            seen.face and overlap(seen.face.shifted(*shift), track.head_box) > _DUPLICATE_IOU
        ):
            return True
    return False


def _place_odds(track: TrackState, seen: Sighting, time_s: float) -> float:
    odds = track.place_odds(seen, time_s)
    if not track.placed:
        return min(max(odds, _ANYWHERE_ODDS), _AFTER_CUT_ODDS)
    if not _is_gone(track, time_s):
        return odds
    # Nobody vanishes or appears in the middle of the picture, but at its edges people come and go.
    odds += _LEFT_ODDS if track.has_left else _HIDDEN_ODDS * (not seen.clipped)
    return max(odds if track.has_body else min(odds, _LONE_FACE_ODDS), _ANYWHERE_ODDS)


def _is_gone(track: TrackState, time_s: float) -> bool:
    return not track.placed or time_s - track.evidence.well_detected_s >= _LOST_S


def _reshaped(track: TrackState, seen: Sighting, scan: Scan) -> float:
    """Positive if the body may be the track's with more or less of it in view, at an edge or behind a desk.

    Neither the shape nor the stripes of colour then agree, but one box lies within the other.
    """
    fresh = track.placed and scan.time_s - track.evidence.detected_s <= _RESHAPED_S
    if not (fresh and track.has_body and seen.body):
        return 0.0
    body = seen.body.shifted(*track.motion.shift_since(scan.time_s))
    alike = 1 / _RESHAPED_RATIO < body.area / track.box.area < _RESHAPED_RATIO
    return _WEAK_ODDS * body.iou(track.box) if alike and overlap(body, track.box) > _RESHAPED_SHARE else 0.0
