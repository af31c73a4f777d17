"""Finds the target again by its position after tracking has restarted, when every id is new."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from foveate.bus.messages import Track
from foveate.geometry.box import Box
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.tracklet import normalised_distance

MAX_UNSEEN_S = 5.0
"""After this long unseen, a position no longer identifies the target."""
COLLECT_S = 0.3
"""How long after the first track appears the others are waited for."""
MATCH_DISTANCE, MAX_DISTANCE = 0.5, 4.0
"""In face sizes: a track this near matches at once, and one beyond the second distance never does."""
DISTANCE_RATIO = 2.0


class LastSeen(NamedTuple):
    time_s: float
    box: Box
    geometry: FrameGeometry
    asked: bool
    """Whether the operator chose it."""


class TargetReacquirer:
    def __init__(self, last: LastSeen) -> None:
        self.last = last
        self.open = True
        self._closes_s = inf

    def match(self, tracks: Sequence[Track], geometry: FrameGeometry, time_s: float) -> int | None:
        """The id of the track that is the old target, if clear. `open` turns false once that is decided."""
        if not 0 <= time_s - self.last.time_s < MAX_UNSEEN_S:
            self.open = False
            return None
        seen = [track for track in tracks if track.state == "tracked"]
        if not seen:
            return None
        self._closes_s = min(self._closes_s, time_s + COLLECT_S)
        self.open = time_s < self._closes_s
        # Without a pose, nothing tells how far the head has turned since.
        posed = geometry.view or not self.last.geometry.view
        place = self.last.geometry.warp_to(geometry)(self.last.box) if posed else None
        if place is None:
            return None
        ranked = sorted((normalised_distance(place, track.box), track.id) for track in seen)
        (distance, nearest), (second, _), *_ = [*ranked, (inf, 0)]
        if distance > (MATCH_DISTANCE if self.open else MAX_DISTANCE) or second < DISTANCE_RATIO * distance:
            return None
        self.open = False
        return nearest
