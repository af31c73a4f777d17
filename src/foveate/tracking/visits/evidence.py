"""Decides when a track has shown itself to be a person, and not a picture, an arm or a false detection."""

from collections import deque
from collections.abc import Sequence

from foveate.bus.messages import Track
from foveate.geometry.box import Box
from foveate.tracking.frame_geometry import FrameGeometry
from foveate.tracking.visits.stay import PersonPlace, Stay

_SURE_SCORE, _MOVING_S, _STILL_S = 0.65, 1.5, 2.0
"""A person needs this mean score, and for how long: if the tracker has seen them move, and if it has not."""
_SHIFT_HEADS = 0.55
"""One who is still must also arrive, gesture, or shift by this much. Light shifts a picture by up to 0.4."""
_DASH_WIDTHS = 2.5
"""Someone who passes too fast for all that has crossed this many times their own width."""
_EMPTY_NS = 1_500_000_000
"""A place that was watched for this long before a track appeared there held no picture."""
_MAX_PICTURES, _SAME_PICTURE_IOU = 50, 0.6


class VisitEvidence:
    def __init__(self) -> None:
        self._steady: PersonPlace | None = None
        """A corner of the picture, which a turn or a zoom moves, when the camera came to rest."""
        self._pictures: deque[PersonPlace] = deque(maxlen=_MAX_PICTURES)
        """Where tracks have been that never moved. A picture is found anew when the light comes on."""

    def watch(self, geometry: FrameGeometry, time_ns: int, *, after_gap: bool) -> None:
        """Call it for each frame."""
        steady = self._steady
        if steady is None or after_gap or (geometry != steady.geometry and steady.turned_by(geometry)):
            corner = Box(0, 0, geometry.height / 100, geometry.height / 100)
            self._steady = PersonPlace(time_ns, corner, corner, geometry)

    def note_gestures(self, stay: Stay, track: Track, seen: Sequence[Track]) -> None:
        """Set `moved` for someone who gestures. `seen` has everyone who is tracked in that frame."""
        if stay.moved or not (track.face and track.body):
            return
        body, time_ns = track.body, stay.last.time_ns
        turned = self._steady is not None and self._steady.time_ns > stay.gestures.since_ns
        passing = (other for other in seen if other is not track and not other.still)
        if turned or any(track.box.shared_area(other.body or other.box) for other in passing):
            stay.gestures.restart(time_ns)
        else:
            stay.moved = stay.gestures.see(track.box, body, time_ns)

    def is_person(self, stay: Stay, track: Track) -> bool:
        if track.headless or (track.still and track.body is None and not track.face):  # An arm, a drawn box.
            return False
        distance_px, width_px = stay.distance_px, max(stay.first.extent.w, stay.last.extent.w)
        if not track.still:
            turned = stay.first.turned_by(stay.last.geometry)
            sure = stay.score >= _SURE_SCORE or track.face or turned
            return distance_px >= width_px or (sure and stay.seconds >= _MOVING_S)
        if distance_px >= _DASH_WIDTHS * width_px:
            return True
        if stay.seconds < _STILL_S or stay.score < _SURE_SCORE:
            return False
        if stay.moved or distance_px >= _SHIFT_HEADS * stay.last.head_box.h:
            return True
        return 2 * stay.bodies > stay.sightings and self._arrived(stay.first)

    def note_picture(self, stay: Stay) -> None:
        """That track has ended, and never moved."""
        if stay.seconds >= _STILL_S and not self._is_picture(stay.last):
            self._pictures.append(stay.last)

    def _arrived(self, first: PersonPlace) -> bool:
        watched = self._steady is not None and first.time_ns - self._steady.time_ns >= _EMPTY_NS
        return watched and not self._is_picture(first)

    def _is_picture(self, placed: PersonPlace) -> bool:
        known = (picture.seen_from(placed.geometry) for picture in self._pictures)
        return any(
            each.extent.iou(placed.extent) >= _SAME_PICTURE_IOU and each.head_distance(placed) < _SHIFT_HEADS
            for each in filter(None, known)
        )
