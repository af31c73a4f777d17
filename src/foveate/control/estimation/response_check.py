"""Noticing that the subject moves in the picture, but not in answer to the head.

The head's own speed then passes for the subject's, and pursuit feeds on itself. A video delay that has grown
does that, and so does a box that wobbles or creeps while it is stuck to the picture.
"""

from math import inf
from typing import NamedTuple

from msgspec import Struct, field

from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.latency_estimator import LatencyEstimator
from foveate.control.estimation.subject_estimator import Measurement

LONGEST_GAP_S = 1.0
"""Travel is not counted across a longer time without a check, as the operator may have steered."""


class Limit(NamedTuple):
    evidence: float
    """Of `LatencyEstimator.unanswered`."""
    travel: float
    """In views: how far the head has turned while that gathered."""
    most_shift: float = inf
    """In views: how far the subject may have moved in the picture meanwhile."""


LIMITS = ((Limit(40.0, 0.2), Limit(6.0, 0.4, 0.03)), (Limit(16.0, 0.12),))
"""Of pan and tilt. Someone who runs to and fro gives evidence of up to 30 in pan, but crosses much of the
picture in doing so. Real walkers, seen from above, gave up to 10 in tilt."""


class _Anchor(Struct, array_like=True):
    """One axis, when the picture last fitted its motion."""

    head_deg: float
    offset: float
    shift: float = 0.0
    """The furthest that the subject has since been from that offset. Both are in views."""


class ResponseCheck(Struct):
    anchors: list[_Anchor] = field(default_factory=list)
    checked_s: float = 0.0

    def fails(
        self, measurement: Measurement, head: HeadEstimator, latency: LatencyEstimator, gentle: bool
    ) -> bool:
        """`gentle` tells of smooth pursuit. Tight pursuit can hold a runner still in the picture."""
        exposed_s, offsets = (
            measurement.arrived_s - latency.delay_s,
            (measurement.right / 2, measurement.up / 2),
        )
        direction = head.direction(exposed_s)
        if not self.anchors or measurement.arrived_s > self.checked_s + LONGEST_GAP_S:
            self.anchors = list(map(_Anchor, direction, offsets))
        self.checked_s = measurement.arrived_s
        for axis, anchor in enumerate(self.anchors):
            if not (evidence := latency.unanswered(axis)):
                self.anchors[axis] = _Anchor(direction[axis], offsets[axis])
                continue
            anchor.shift = max(anchor.shift, abs(offsets[axis] - anchor.offset))
            travel = abs(direction[axis] - anchor.head_deg) / head.view_deg(exposed_s)
            shift = anchor.shift if gentle else inf
            for limit in LIMITS[axis]:
                if evidence > limit.evidence and travel > limit.travel and shift <= limit.most_shift:
                    return True
        return False
