"""How well and how lately one person has been seen, and so for how long they are kept without it."""

from math import inf

GOOD_SCORE = 0.55
"""A detection with a lower score is often of someone half hidden, and its box is not to be relied on."""

GRACE_S = 0.3
"""How long someone stays `tracked` when nothing shows them."""
CARRY_S, TARGET_CARRY_S = 0.5, 4.0
"""How long scans may miss a body whose template still matches. The target is worth more patience."""
UNSCANNED_S = 6.0
"""The same when no scan looks there."""
FACELESS_S = 30.0
"""The same for a head that a single-target tracker follows."""
COAST_S, COAST_OUT_S = 3.0, 0.7
"""How long someone unseen is still reported: within the picture, and on the way out of it."""
REMEMBER_S = 20.0
"""Someone who is back within this time can have their id again."""

_FIRST_TRUST, _TRUSTED_S = 0.1, 1.5
"""The times above are earned by being detected well for this long, so that a false detection soon goes."""
_MAX_CREDIT_S = 0.5
_MIN_FACELESS_S = 1.0
_MIN_CONFIDENCE = 0.4
"""Something whose scores average less than this has turned out to be no person."""


class Evidence:
    def __init__(self, score: float, time_s: float) -> None:
        self.score = self.best_score = self._confidence = score
        self.born_s = self.detected_s = self.well_detected_s = self._scanned_s = time_s
        self.seen_s = time_s
        """When a detector or a tracker last showed them."""
        self.face_s = -inf
        self.missed_s = 0.0
        """How long scans that should have found them have not."""
        self.trust = _FIRST_TRUST

    def detected(self, score: float, time_s: float) -> None:
        share = min(max(time_s - self.detected_s, 0), _MAX_CREDIT_S) / _TRUSTED_S
        time_s = max(time_s, self.detected_s)
        if score >= GOOD_SCORE:
            self.trust, self.well_detected_s = min(self.trust + share, 1.0), time_s
        self._confidence += share * (score - self._confidence)
        self.score, self.best_score = score, max(score, self.best_score)
        self.detected_s = self._scanned_s = time_s
        self.seen_s, self.missed_s = max(time_s, self.seen_s), 0.0

    def missed(self, time_s: float) -> None:
        if time_s > self._scanned_s:
            self.missed_s, self._scanned_s = self.missed_s + time_s - self._scanned_s, time_s

    def recent(self, time_s: float) -> bool:
        return time_s - self.seen_s <= GRACE_S * self.trust

    def supports_body(self, time_s: float, *, patient: bool) -> bool:
        if time_s - self.detected_s > UNSCANNED_S:
            return False
        if patient:
            return self.missed_s <= TARGET_CARRY_S * self.trust
        return self.missed_s <= CARRY_S * self.trust and self._confidence >= _MIN_CONFIDENCE

    def supports_head(self, time_s: float) -> bool:
        return time_s - self.detected_s <= max(FACELESS_S * self.trust**2, _MIN_FACELESS_S)

    def expected(self, time_s: float, *, leaving: bool) -> bool:
        return time_s - self.seen_s <= (COAST_OUT_S if leaving else COAST_S) * self.trust

    def remembered(self, time_s: float) -> bool:
        return time_s - self.seen_s <= REMEMBER_S * self.trust
