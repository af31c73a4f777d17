"""The framing stage: it turns tracks into the subject, which is all that the rest of control sees."""

from collections.abc import Sequence
from math import degrees, sqrt

from msgspec import Struct
from msgspec.structs import replace

from foveate.bus.messages import Track, Tracks
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.geometry.view import View, half_width

HIGHEST_RISE = 0.12
"""In picture heights: with `face_size`, headroom never takes the face out of the middle third."""

FINDABLE_FACE = {"yunet": 0.036, "cascade": 0.055}
"""The least height of a face that a search is sure to find, over the root of the picture's area. Face
detectors shrink every picture to one size, so more pixels do not help them."""
FINDABLE_PERSON, FINDABLE_PERSON_PX = 0.018, 17.0
"""The same for the face of someone whose body is searched for, and the least in pixels. Closer looks use the
source's pixels. On a plain background they find people half this size, but not in front of clutter."""
EDGE = 0.02
"""A body that ends within this share of the picture's height from its lower edge may go on beyond it."""


class Member(Struct, frozen=True, array_like=True):
    """One of the subject's people who is in sight."""

    id: int
    head_box: Box
    body: Box | None = None
    face: bool = True
    """Whether the head's box comes from the face, and is no estimate."""
    whole: bool = False
    """Whether the body ends inside the picture."""


class Subject(Struct, frozen=True, array_like=True):
    """What is to be kept in the picture, in pixels."""

    members: tuple[int, ...]
    """The ids of its tracks. When they change, control starts a new estimate and sees no motion in that."""
    aim_px: tuple[float, float]
    extent_px: Box
    """It holds every face."""
    scale_px: float
    """The height of a face at the subject's distance. Speeds and dead zones are judged in this unit."""
    in_sight: tuple[Member, ...] = ()
    findable_px: float = 0.0
    """The least scale at which the detectors would find it again. 0 if the zoom has no bearing on that."""

    @classmethod
    def of(cls, members: tuple[int, ...], people: Sequence[Member], findable_px: float = 0.0) -> "Subject":
        if len(people) == 1:
            extent, scale_px = people[0].head_box, people[0].head_box.h
        else:
            boxes = [person.head_box for person in people]
            extent, scale_px = _hull(boxes), max(box.h for box in boxes)
        return cls(members, extent.centre, extent, scale_px, tuple(people), findable_px)

    @property
    def plausible(self) -> bool:
        for each in self.in_sight:
            if not _plausible(each.head_box) or (each.body and not _plausible(each.body)):
                return False
        return self.scale_px > 0 and _plausible(self.extent_px)

    def in_crop(self, whole: View, crop: View) -> "Subject | None":
        """The subject as a crop of the picture shows it. The detectors still see the whole picture."""
        if (extent := whole.warp(self.extent_px, crop)) is None:
            return None
        factor = abs(crop.focal_px[0] / whole.focal_px[0])
        dx, dy = extent.x - self.extent_px.x * factor, extent.y - self.extent_px.y * factor

        def moved(box: Box) -> Box:
            return Box(box.x * factor + dx, box.y * factor + dy, box.w * factor, box.h * factor)

        people = [
            replace(person, head_box=moved(person.head_box), body=person.body and moved(person.body))
            for person in self.in_sight
        ]
        return Subject.of(self.members, people)


def frame_face(track: int, box: Box) -> Subject:
    return Subject.of((track,), [Member(track, box)])


def frame_tracks(message: Tracks) -> Subject | None:
    """None while no target is seen. Coasting tracks are left out, as control makes its own forecasts."""
    members = message.targets or (() if message.target is None else (message.target,))
    people, has_body = [], False
    for track in message.tracks:
        if track.id in members and track.state == "tracked":
            people.append(_member(track, message.height))
            has_body |= track.body is not None
    return Subject.of(members, people, _findable_px(message, has_body)) if people else None


def rise_deg(settings: ControlSettings, view_deg: float, shape: float) -> float:
    """With `face_size`: how far above the centre the face belongs. `shape` is the height over the width."""
    if settings.face_size is None:
        return 0.0
    rise = min(max(0.5 - settings.headroom - settings.face_size / 2, 0.0), HIGHEST_RISE)
    return degrees(rise * 2 * shape * half_width(view_deg))


def _member(track: Track, height: int) -> Member:
    body = track.body and Box(*map(float, track.body))
    whole = body is not None and body.y + body.h < (1 - EDGE) * height
    return Member(track.id, Box(*map(float, track.box)), body, track.face, whole)


def _findable_px(message: Tracks, has_body: bool) -> float:
    side_px = sqrt(message.width * message.pixel_aspect * message.height)
    if has_body:
        return max(FINDABLE_PERSON * side_px, FINDABLE_PERSON_PX)
    return FINDABLE_FACE.get(message.detector, max(FINDABLE_FACE.values())) * side_px


def _plausible(box: Box) -> bool:
    x, y, w, h = box
    return -1e6 < x < 1e6 and -1e6 < y < 1e6 and -1e6 < w < 1e6 and 0.0 < h < 1e6


def _hull(boxes: Sequence[Box]) -> Box:
    left, top = min(box.x for box in boxes), min(box.y for box in boxes)
    right, bottom = max(box.x + box.w for box in boxes), max(box.y + box.h for box in boxes)
    return Box(left, top, right - left, bottom - top)
