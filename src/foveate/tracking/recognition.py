"""Recognises someone whom the operator chose, when association has given them another id on their return.

Association compares single views, which differ with the background and with how much of a body shows. This
compares a mean over many views, for as long as the person is missing. How close a match must be depends on
how alike the others in the room have been.
"""

from collections.abc import Collection, Container
from math import exp, inf, sqrt

import numpy as np

from foveate.tracking.association import Matches
from foveate.tracking.reid import Signature
from foveate.tracking.scan import Scan
from foveate.tracking.track import TrackState

_MEAN_S = 15.0
_MAX_DISTANCE, _MAX_FACE_AND_CHEST_DISTANCE = 0.42, 0.3
"""Hellinger distances. In the simulator one person is within 0.36 of their mean, and two are 0.52 apart."""
_STRANGER_RATIO = 0.8
"""A match must be nearer than this share of the distance to the most alike stranger."""
_STRANGER_FADE_PER_S = 0.005
_MISSING_S = 1.0
_MIN_TRUST = 0.5
"""Someone who has only just stepped out of cover has yet to show their colours."""
_HIDDEN_S, _JUST_BACK_S, _REFUSED_DISTANCE = 0.5, 2.0, 0.7
"""How long undetected counts as hidden, for how long afterwards colours are checked, and their limit."""
_DOUBT_DISTANCE, _DOUBT_SHARE = 0.25, 0.2
"""A track this far from its mean may have slipped on to someone else, and teaches this much less."""
_BESIDE_SCALE = 3.0
"""A track within this many times the chosen one's box may have stepped out from behind it."""


class _Appearance:
    def __init__(self, track: TrackState, time_s: float) -> None:
        self._histograms, self._learnt_s = track.gallery.recent**2, time_s
        self._views, self._hidden_s = 1, -inf
        self._stranger = inf
        """The least distance to someone who was seen at the same time, and so is someone else."""

    def learn(self, track: TrackState, others: Collection[TrackState], time_s: float) -> None:
        elapsed_s, self._learnt_s = min(max(time_s - self._learnt_s, 0.0), 1.0), time_s
        own = self._distance(track.gallery.recent)[0]
        apart = [other for other in others if not other.box.shared_area(track.box)]
        if len(apart) == len(others):  # Where two people overlap, their tracks may change places.
            self._views += 1
            share = max(1 - exp(-elapsed_s / _MEAN_S), 1 / self._views)
            if own > _DOUBT_DISTANCE:
                share *= _DOUBT_SHARE
            self._histograms += np.float32(share) * (track.gallery.recent**2 - self._histograms)
        self._stranger += _STRANGER_FADE_PER_S * elapsed_s
        for other in apart:
            distance = self._distance(other.gallery.recent)[0]
            # Beside a doubtful track, someone who is as good a match may be the person.
            if own <= _DOUBT_DISTANCE or own < _STRANGER_RATIO * distance:
                self._stranger = min(self._stranger, distance)

    def mismatch(self, track: TrackState) -> float:
        """Below 1 if the track is this person."""
        distance, parts = self._distance(track.gallery.recent)
        limit = _MAX_DISTANCE if parts > 2 else _MAX_FACE_AND_CHEST_DISTANCE
        return distance / max(min(limit, _STRANGER_RATIO * self._stranger), 1e-6)

    def emerged(self, track: TrackState, others: Collection[TrackState]) -> TrackState | None:
        """The person, if their track has slipped on to someone else and they are among the `others`."""
        own = self._distance(track.gallery.recent)[0]
        for other in others if _DOUBT_DISTANCE < own < inf else ():
            beside = other.box.shared_area(track.box.scaled(_BESIDE_SCALE))
            nearer = self._distance(other.gallery.recent)[0] < _STRANGER_RATIO * own
            if (beside or own > _MAX_DISTANCE) and nearer and self.mismatch(other) < 1:
                return other
        return None

    def refuses(self, track: TrackState, signature: Signature, time_s: float) -> bool:
        """Whether a body is plainly not this person's, who is hidden or has just been."""
        if time_s - track.evidence.well_detected_s >= _HIDDEN_S:
            self._hidden_s = time_s
        if time_s - self._hidden_s > _JUST_BACK_S:
            return False
        distance, parts = self._distance(signature)
        return parts > 2 and distance > _REFUSED_DISTANCE

    def _distance(self, signature: Signature) -> tuple[float, int]:
        """Over the parts that both have, and their number. A face alone says too little."""
        totals = self._histograms.sum(axis=1)
        both = (totals > 0) & signature.any(axis=1)
        if (parts := int(both.sum())) < 2:
            return inf, parts
        overlaps = (np.sqrt(self._histograms[both] / totals[both, None]) * signature[both]).sum(axis=1)
        return sqrt(max(1 - float(overlaps.mean()), 0.0)), parts


class Recogniser:
    def __init__(self) -> None:
        self._appearances: dict[int | None, _Appearance] = {}

    def without_strangers(self, matched: Matches, scan: Scan) -> Matches:
        """Association lets the place outweigh the colours. For the operator's choice it is better to wait."""
        return {
            index: track
            for index, track in matched.items()
            if not self.refuses(track, scan.people[index].signature, scan.time_s)
        }

    def refuses(self, track: TrackState, signature: Signature, time_s: float) -> bool:
        """Whether the track is a chosen one that must not go on with someone of these colours."""
        return track.id in self._appearances and self._appearances[track.id].refuses(track, signature, time_s)

    def match(
        self, tracks: Collection[TrackState], chosen: Container[int], time_s: float
    ) -> list[tuple[TrackState, TrackState]]:
        """After the scan of `time_s`: pairs of a track in view and the chosen one that it has replaced."""
        wanted = [track for track in tracks if track.id in chosen]
        self._appearances = {t.id: self._appearances.get(t.id) or _Appearance(t, time_s) for t in wanted}
        seen = [track for track in tracks if track.evidence.well_detected_s >= time_s]
        others = [track for track in seen if track.id not in chosen and track.evidence.trust >= _MIN_TRUST]
        pairs = []
        for track in wanted:
            appearance = self._appearances[track.id]
            if track in seen and (emerged := appearance.emerged(track, others)):
                others.remove(emerged)
                pairs.append((emerged, track))
            elif track in seen:
                appearance.learn(track, others, time_s)
            elif others and time_s - track.evidence.well_detected_s >= _MISSING_S:
                best = min(others, key=appearance.mismatch)
                if appearance.mismatch(best) < 1:
                    others.remove(best)
                    pairs.append((best, track))
        return pairs
