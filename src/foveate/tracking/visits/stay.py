"""Where one person has been seen, and what that says: whether they are real, have left, or are back."""

from math import inf
from typing import NamedTuple

from msgspec import Struct, field

from foveate.bus.messages import Track
from foveate.geometry.box import Box
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.visits.gestures import Gestures
from foveate.tracking.visits.path import VisitPath
from foveate.tracking.visits.zone_presence import ZonePresence

_PACE_S = 0.7
"""A velocity is measured over once to twice this long."""
_WALKING = 1.0
"""The least speed of someone who walks. Here distances are in the heights of the person's head."""
_EXIT_S = 1.2
"""Someone who vanishes this long before their middle would cross the picture's border has left by it."""
_OVERLAP_S = 0.5
"""A track may linger for this long beside the one that replaces it."""
_BRIEF_S, _REACH, _REACH_PER_S, _MAX_REACH = 3.0, 2.0, 2.0, 8.0
"""After a brief gap, anyone within reach may be the person. After a longer one, they must fit more."""
_SAME_PLACE_IOU = 0.5
_MAX_SIZE_RATIO = 1.8


class PersonPlace(NamedTuple):
    """A person in one frame."""

    time_ns: int
    head_box: Box
    extent: Box
    """The body, or the head where none is known."""
    geometry: FrameGeometry

    def seen_from(self, geometry: FrameGeometry) -> "PersonPlace | None":
        """The same place in another picture. None if it is behind the camera."""
        if geometry == self.geometry:
            return self
        warp = self.geometry.warp_to(geometry)
        head_box, extent = warp(self.head_box), warp(self.extent)
        return PersonPlace(self.time_ns, head_box, extent, geometry) if head_box and extent else None

    def turned_by(self, geometry: FrameGeometry) -> bool:
        """Whether the camera's motion up to that picture has moved this place by more than a head."""
        moved = self.seen_from(geometry)
        return moved is None or self.head_distance(moved) > 1

    def head_distance(self, other: "PersonPlace") -> float:
        """In the heights of this head. Both places must be in one picture."""
        return abs(_centre(other.head_box) - _centre(self.head_box)) / self.head_box.h

    def in_view_of(self, geometry: FrameGeometry) -> bool:
        moved = self.seen_from(geometry)
        return moved is not None and _inside(_centre(moved.extent), geometry)


class Stay(Struct):
    """A visit, or a track that may become one. It is plain data, so a restarted worker can go on with it."""

    track: int
    first_track: int
    first: PersonPlace
    last: PersonPlace
    earlier: tuple[PersonPlace, PersonPlace]
    """Two sightings about `_PACE_S` apart. The velocity is measured from the older."""
    path: VisitPath
    visit: str = ""
    """Its id, once the track is known to be a person's."""
    start_wall_ns: int = 0
    zones: ZonePresence = field(default_factory=ZonePresence)
    unseen_s: float = 0.0
    """How long the person has been missed while the camera looked their way."""
    score: float = 0.0
    """The mean of the track's scores."""
    sightings: int = 0
    bodies: int = 0
    """How many of the sightings had a body."""
    gestures: Gestures = field(default_factory=Gestures)
    moved: bool = False
    """The person has shown that they are no picture."""

    def see(self, track: Track, placed: PersonPlace) -> None:
        if placed.time_ns - self.last.time_ns > _PACE_S * 1e9 and self.unseen_s:
            self.earlier = placed, placed
        elif placed.time_ns - self.earlier[1].time_ns >= _PACE_S * 1e9:
            self.earlier = self.earlier[1], placed
        self.last, self.unseen_s = placed, 0.0
        self.sightings += 1
        self.bodies += track.body is not None
        self.score += (track.score - self.score) / self.sightings

    @property
    def seconds(self) -> float:
        return (self.last.time_ns - self.first.time_ns) / 1e9

    @property
    def walking(self) -> bool:
        return abs(self._velocity()) >= _WALKING * self.last.head_box.h

    @property
    def distance_px(self) -> float:
        """From the first sighting to the last, or 0 if the camera has turned in between."""
        if self.first.turned_by(self.last.geometry):
            return 0.0
        head_px = abs(_centre(self.last.head_box) - _centre(self.first.head_box))
        return min(head_px, abs(_centre(self.last.extent) - _centre(self.first.extent)))

    def jumps_to(self, placed: PersonPlace) -> bool:
        """Whether the track was missed, and is now elsewhere. It has then not been seen to walk there."""
        if not self.unseen_s:
            return False
        last = self.last.seen_from(placed.geometry)
        return not (last and last.extent.shared_area(placed.extent))

    def has_left(self, geometry: FrameGeometry) -> bool:
        """Whether they walked out of a picture that stood still. A turning head only loses people."""
        ahead = _centre(self.last.extent) + self._velocity(of_extent=True) * _EXIT_S
        return not (_inside(ahead, self.last.geometry) or self.earlier[0].turned_by(geometry))

    def misfit(self, new: "Stay", *, crowded: bool = False) -> float:
        """Below 1 if the young track `new` may be this person, by place, size and heading.

        Where it is `crowded`, strangers step out from behind one another, so only the very place will do.
        """
        gap_s = (new.first.time_ns - self.last.time_ns) / 1e9
        found = new.first.seen_from(self.last.geometry)
        if gap_s < -_OVERLAP_S or found is None or not _alike_in_size(self.last, found):
            return inf
        velocity, head_px = self._velocity(), self.last.head_box.h
        same_way = self.walking and new.walking and (velocity * new._velocity().conjugate()).real > 0
        if self.has_left(new.first.geometry) and not same_way:
            return inf
        missed_s = gap_s if gap_s <= _BRIEF_S else self.unseen_s - new.seconds
        plausible = not crowded and (missed_s <= _BRIEF_S or same_way)
        if not (plausible or found.extent.iou(self.last.extent) >= _SAME_PLACE_IOU):
            return inf
        # They may have stopped anywhere on the way that they were going.
        offset, way = _centre(found.head_box) - _centre(self.last.head_box), velocity * max(gap_s, 0.0)
        along = min(max((offset / way).real, 0.0), 1.0) if way else 0.0
        reach = min(_REACH + _REACH_PER_S * max(gap_s, 0.0), _MAX_REACH)
        return abs(offset - along * way) / (reach * head_px)

    def _velocity(self, *, of_extent: bool = False) -> complex:
        """Across + down × j, in the last sighting's pixels a second, without the camera's motion."""
        last, earlier = self.last, self.earlier[0].seen_from(self.last.geometry)
        if earlier is None:
            return 0j
        before, after = (earlier.extent, last.extent) if of_extent else (earlier.head_box, last.head_box)
        return (_centre(after) - _centre(before)) / max((last.time_ns - earlier.time_ns) / 1e9, _PACE_S)


def _centre(box: Box) -> complex:
    return complex(*box.centre)


def _inside(point: complex, geometry: FrameGeometry) -> bool:
    return 0 <= point.real <= geometry.width and 0 <= point.imag <= geometry.height


def _alike_in_size(a: PersonPlace, b: PersonPlace) -> bool:
    """One of the two measures will do, as a head is often only estimated and a body often half hidden."""
    pairs = (a.head_box.h, b.head_box.h), (a.extent.h, b.extent.h)
    return any(max(pair) <= _MAX_SIZE_RATIO * min(pair) for pair in pairs)
