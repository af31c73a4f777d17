"""One face under Comaniciu and Ramesh's rules, and what it is known again by after a failure."""

from foveate.geometry.box import Box
from foveate.tracking.reid import Gallery
from foveate.tracking.scan import Sighting
from foveate.tracking.tracklet import BoxWarp, Tracklet, normalised_distance
from foveate.video.frame import Frame
from foveate.vision.trackers.meanshift.face_model import sample_histogram
from foveate.vision.trackers.meanshift.kernels import Model

LOCAL_SEARCH_S = 0.5
"""How long a failed tracker goes on looking where it is, as for a face behind a hand."""
_SAME_SKIN_RHO, _SAME_PLACE_IOU = 0.5, 0.5
"""A lost face is known again by its colours or, if the light has just changed, by its place."""
_SIZE_RATIO = 1.8
"""A face that is this many times as tall as a lost one, or as short, is someone else's or a hand."""
_SHRUNK, _SHRUNK_S = 0.9, 0.75
"""A face that is being covered seems to shrink, so its size is kept this long against smaller ones."""
_LIMB_SIZE, _LIMB_ASIDE, _LIMB_BELOW = 0.9, 2.5, (0.4, 5.0)
"""In faces: the greatest height of a neck, an arm or a hand, and how far from the face it lies."""
_WHOLE_IOU, _PART_S = 0.4, 1.0
"""A tracker that has not agreed this well with a detection for this long is on a part of the face."""
_GAP_S, _STEADY_S, _WALKED_FACES = 0.3, 2.0, 1.5
"""A face is established by detections with no such gap for this long, or this far from where it began."""


class FaceTrack:
    def __init__(self, number: int, seen: Sighting, time_s: float) -> None:
        self.id, self.box = number, seen.box
        self.tracklet: Tracklet | None = None
        self.lost = True
        self.born_s = self.seen_s = self.detected_s = self._sized_s = self._agreed_s = self._run_s = time_s
        self.established = False
        """It is unlikely to be an ornament that the colour detector now and then takes for a face."""
        self._origin = self.detected_box = seen.box
        """It has the size of the whole face."""
        self.colours: Model | None = None
        """The rg histogram of that box."""
        self.gallery = Gallery(seen.signature, time_s)

    def warp(self, warp: BoxWarp) -> None:
        self.box, self.detected_box, self._origin = (
            warp(box) or box for box in (self.box, self.detected_box, self._origin)
        )
        if self.tracklet:
            self.tracklet.warp(warp)

    def is_on_part_of(self, face: Box, time_s: float) -> bool:
        return face.h > self.box.h and self.box.iou(face) < _WHOLE_IOU and time_s - self._agreed_s > _PART_S

    def note_detection(self, seen: Sighting, time_s: float, frame: Frame) -> None:
        """The detector saw this face at `time_s`. Its colours are read from `frame`, the tracker's last."""
        if (
            not self.colours
            or self.box.h > _SHRUNK * self.detected_box.h
            or time_s > self._sized_s + _SHRUNK_S
        ):
            self.colours = Model(sample_histogram(frame, self.box))
            self.detected_box, self._sized_s = self.box, time_s
        if self.box.iou(seen.box) >= _WHOLE_IOU:
            self._agreed_s = time_s
        if time_s - self.detected_s > _GAP_S:
            self._run_s = time_s
        walked = normalised_distance(self._origin, self.box) > _WALKED_FACES
        self.established |= walked or time_s - self._run_s >= _STEADY_S
        self.detected_s = time_s
        self.gallery.learn(seen.signature, time_s)

    def may_go_on_as(self, new: "FaceTrack", *, chosen: bool) -> bool:
        """Whether this is a lost track of the face that `new` is on. Someone `chosen` must wear the same."""
        if not (self.lost and self.seen_s <= new.born_s):
            return False
        if not 1 / _SIZE_RATIO < new.detected_box.h / self.detected_box.h < _SIZE_RATIO:
            return False
        if chosen and self.gallery.log_odds([new.gallery.recent])[0] <= 0:
            return False
        relit = new.born_s - self.seen_s <= LOCAL_SEARCH_S and self.box.iou(new.box) > _SAME_PLACE_IOU
        return relit or self._same_skin(new)

    def has_limb(self, other: "FaceTrack") -> bool:
        """Whether `other` is smaller, of the same skin, and where this person's neck and arms are."""
        (x, y), (other_x, other_y), face = self.box.centre, other.box.centre, self.detected_box
        return (
            not (self.lost or other.lost)
            and other.box.h < _LIMB_SIZE * face.h
            and abs(other_x - x) < _LIMB_ASIDE * face.w
            and _LIMB_BELOW[0] < (other_y - y) / face.h < _LIMB_BELOW[1]
            and self._same_skin(other)
        )

    def _same_skin(self, other: "FaceTrack") -> bool:
        if not (self.colours and other.colours):  # One was restored, and has not been seen since.
            return True
        return self.colours.rho(other.colours.histogram) > _SAME_SKIN_RHO
