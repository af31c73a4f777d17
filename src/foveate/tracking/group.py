"""Who belongs to a group shot. Joining and leaving both take time, so that the shot changes seldom."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.tracklet import normalised_distance

LEAVE_S = 4.0
"""How long a member may be unseen, or outside the start zones."""
FOUNDING_S = 1.0
"""For this long after the first member, others join at once: the detectors find a group one by one."""
SETTLE_S, SETTLE_FACES = 2.0, 3.0
"""Later, someone joins by staying for this long within this many face widths, which no passer-by does."""
PACING_S = 10.0
"""Someone who keeps walking joins after this long."""

_DROPOUT_S = 1.0
"""Someone who has yet to join starts afresh after being unseen for this long."""


class _Newcomer(NamedTuple):
    since_s: float
    seen_s: float
    place: Box
    geometry: FrameGeometry
    place_s: float
    """Since when they have been near `place`, which is a box of a picture with that `geometry`."""


class Group:
    def __init__(self) -> None:
        self.members: dict[int, float] = {}
        """When each was last seen where the group may be."""
        self._newcomers: dict[int, _Newcomer] = {}
        self._founded_s = -inf

    def update(self, eligible: Mapping[int, Box], geometry: FrameGeometry, time_s: float) -> None:
        """`eligible` has the head of everyone in this frame who may be a member."""
        if not self.members:
            self._founded_s = time_s
        for track, box in eligible.items():
            founder = time_s - self._founded_s <= FOUNDING_S
            if track in self.members or founder or self._has_stayed(track, box, geometry, time_s):
                self.members[track] = time_s
        self.members = {track: seen_s for track, seen_s in self.members.items() if time_s - seen_s <= LEAVE_S}
        self._newcomers = {
            track: newcomer
            for track, newcomer in self._newcomers.items()
            if track not in self.members and time_s - newcomer.seen_s <= _DROPOUT_S
        }

    def _has_stayed(self, track: int, box: Box, geometry: FrameGeometry, time_s: float) -> bool:
        newcomer = self._newcomers.get(track) or _Newcomer(time_s, time_s, box, geometry, time_s)
        place = newcomer.geometry.warp_to(geometry)(newcomer.place)
        if place is None or normalised_distance(place, box) > SETTLE_FACES:
            newcomer = newcomer._replace(place=box, geometry=geometry, place_s=time_s)
        self._newcomers[track] = newcomer._replace(seen_s=time_s)
        return time_s - newcomer.place_s >= SETTLE_S or time_s - newcomer.since_s >= PACING_S
