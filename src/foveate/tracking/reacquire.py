"""Finding the target again after tracking has restarted, when everyone has a new id. Only its place tells."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from foveate.bus.messages import Track
from foveate.geometry.box import Box
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.tracklet import faces_apart

WORTH_S = 5.0
"""After this long, a place says too little about who stands there."""
GATHER_S = 0.3
"""From the first face, the time in which the others are picked up."""
SAME_PLACE, REACH = 0.5, 4.0
"""In faces: a track this near is the target at once, and one beyond reach is not."""
CLEARLY_NEARER = 2.0


class LastSeen(NamedTuple):
    time_s: float
    box: Box
    shot: FrameGeometry
    asked: bool
    """Whether the operator chose it."""


class TargetReacquirer:
    def __init__(self, last: LastSeen) -> None:
        self.last = last
        self.open = True
        self._closes_s = inf

    def heir(self, tracks: Sequence[Track], shot: FrameGeometry, time_s: float) -> int | None:
        """The track that is the old target, once that is clear. When it is or cannot be, `open` ends."""
        if not 0 <= time_s - self.last.time_s < WORTH_S:
            self.open = False
            return None
        seen = [track for track in tracks if track.state == "tracked"]
        if not seen:
            return None
        self._closes_s = min(self._closes_s, time_s + GATHER_S)
        self.open = time_s < self._closes_s
        # Without a pose, nothing tells how far the head has turned since.
        posed = shot.view or not self.last.shot.view
        place = self.last.shot.towards(shot)(self.last.box) if posed else None
        if place is None:
            return None
        ranked = sorted((faces_apart(place, track.box), track.id) for track in seen)
        (distance, nearest), (second, _), *_ = [*ranked, (inf, 0)]
        if distance > (SAME_PLACE if self.open else REACH) or second < CLEARLY_NEARER * distance:
            return None
        self.open = False
        return nearest
