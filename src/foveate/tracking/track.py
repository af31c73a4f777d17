"""One person: a body and a head, how they move, and what they look like."""

from math import inf
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.tracking.anatomy import estimated_head, head_fit
from foveate.tracking.evidence import GOOD_SCORE, Evidence
from foveate.tracking.liveness import Liveness
from foveate.tracking.motion_model import MotionModel, size_of
from foveate.tracking.plausibility import is_plausible
from foveate.tracking.reid import Gallery
from foveate.tracking.scan import Scan, Sighting
from foveate.tracking.template import Shift, Template
from foveate.tracking.tracklet import BoxWarp, Tracklet, normalised_distance
from foveate.vision.tracker import Result

FACE_S = 1.0
"""A face counts as seen for this long."""

_FRESH_FACE_S = 0.25
_MIN_CORRELATION = 0.7
_MIN_INSIDE = 0.6
"""With less of their box in the picture, someone who is not detected is taken to be leaving."""
_MIN_HEAD_INSIDE = 0.85
"""The same for a lone head, whose tracker loses it before much of it is out."""
_MIN_HEADLESS_INSIDE = 0.85
"""An arm is gone once its box has been carried this far out, since the template may be on what it holds."""
_FACE_AGILITY = 3.0
_WEAK_LOOSENESS, _FACE_LOOSENESS, _GUESS_LOOSENESS = 1.5, 3.6, 9.0
"""Beside a good body's, the errors of a weak one, a face and an estimated head, each in its own size."""
_HIDDEN_LOOSENESS, _USUAL_SCORE = 3.0, 0.75
"""A box's error grows with the share that others hide, and as its score falls (Du et al., 2021)."""
_COMPLETING_ODDS = 3.5
"""What speaks for a lone face and a lone body that fit each other being one person."""
_BODILESS_S = 5.0
"""A body that goes undetected for this long while the face is seen, as in a close-up, is no longer known."""
_HEAD_GAIN = 0.4
_SAME_FACE, _NEAR_FACE = 0.5, 1.2
"""In faces: how far a tracker may be from a detected face, and a face from where it is expected."""
_MOVED_FACES = 0.6
_SMALL_PX = 48
"""The detector often misses a body that is less tall in its picture."""
_TEMPLATE_INSIDE = 0.7


class PersonTrack(NamedTuple):
    """One person in one frame."""

    id: int
    head: Result
    """Its box is the face where one is seen, else an estimate. While `lost`, the person is coasting."""
    body: Box | None
    face: bool
    """A detector saw the face in the last second."""
    face_s: float
    """When one last did."""
    moved: bool
    """They have been seen to move, so are no picture or mannequin."""
    headless: bool
    """They have never shown a face, nor been clear of the picture's top and sides. It may be only an arm."""


class TrackState:
    def __init__(self, seen: Sighting, scan: Scan, now_s: float, pixel_aspect: float) -> None:
        self.id: int | None = None
        """None until there is enough evidence that this is a person."""
        self.has_body = seen.body is not None
        self.motion = MotionModel(seen.box, now_s, 1.0 if self.has_body else _FACE_AGILITY)
        self.head_box = seen.face or estimated_head(seen.box, pixel_aspect)
        self.gallery = Gallery(seen.signature, scan.time_s)
        self.evidence = Evidence(seen.score, scan.time_s)
        self.evidence.seen_s = now_s
        if seen.face:
            self.evidence.face_s = scan.time_s
        self.template: Template | None = None
        self.tracklet: Tracklet | None = None
        """The single-target tracker on the head."""
        self.template_s = self.probed_s = -inf
        self.placed = True
        """False after a cut, when the box says little about where they are."""
        self.displaced = False
        """Its box has left the place where it began. `liveness` judges whether the person did that."""
        self.has_left = False
        self.liveness = Liveness(self.head_box, now_s)
        self.clipped, self.headless = seen.clipped, seen.headless
        self._pixel_aspect, self._scale, self._body_s = pixel_aspect, scan.scale, scan.time_s
        self._head_ratio = self.head_box.h / self._estimated_head().h
        self._origin: Box | None = self.head_box
        self._carried_px = 0j
        """Where the head was when the camera came to rest, and how far the person has been carried since."""

    @property
    def box(self) -> Box:
        """The body, or the head if no body is known."""
        return self.motion.box

    def advance(self, shift: Shift | None, time_s: float) -> None:
        """Move on to a frame in which the template was found at `shift`, and the tracklet was updated."""
        before, head = self.box, self._tracked_head()
        step = None
        if shift and shift.correlation >= _MIN_CORRELATION:
            step = complex(shift.dx_px, shift.dy_px)
        elif head:
            step = complex(*head.box.centre) - complex(*self.head_box.centre)
        if step is None:
            self.motion.coast(time_s)
        else:
            self.motion.carry(step.real, step.imag, time_s)
            self.evidence.seen_s = time_s
            self._carried_px += step
        self.liveness.carry(step or 0j, time_s)
        dx, dy = self.box.x - before.x, self.box.y - before.y
        self.head_box = head.box if head else self.head_box.shifted(dx, dy)
        if self.template:
            self.template.region = self.template.region.shifted(dx, dy)
        if head and not self.has_body:
            self.motion.box = head.box
        if head and head.confirmed:
            self.evidence.face_s, self.headless = time_s, False
            self._detected(head.score, time_s)

    def warp(self, warp: BoxWarp) -> None:
        self.motion.warp(warp)
        self.liveness.warp(warp)
        self.head_box, self._origin = warp(self.head_box) or self.head_box, None
        if self.template:
            self.template.region = warp(self.template.region) or self.template.region
        if self.tracklet:
            self.tracklet.warp(warp)

    def place_odds(self, seen: Sighting, time_s: float) -> float:
        """How much the place of an observation speaks for its being this person, as log odds."""
        both_faces = seen.face is not None and (not self.has_body or self.shows_face())
        odds = -inf
        if seen.body and self.has_body:
            odds = self.motion.log_odds(seen.body, self.box, time_s)
            if not both_faces:
                return odds
        head = seen.face or estimated_head(seen.box, self._pixel_aspect)
        looseness = _FACE_LOOSENESS if both_faces else _GUESS_LOOSENESS
        if self.placed and not (both_faces or self.evidence.missed_s > FACE_S) and self.completes(seen):
            odds = _COMPLETING_ODDS
        return max(odds, self.motion.log_odds(head, self.head_box, time_s, looseness))

    def completes(self, seen: Sighting) -> bool:
        """Whether it is a body for this lone head, or a lone face for this body."""
        if self.has_body:
            return seen.body is None and self.may_own(seen.box)
        return seen.body is not None and seen.face is None and head_fit(self.head_box, seen.body) > 0

    def correct(self, seen: Sighting, scan: Scan) -> None:
        """Take an observation of this person."""
        time_s, now_s, shift = scan.time_s, self.motion.time_s, self.motion.shift_since(scan.time_s)
        face, good = seen.face and seen.face.shifted(*shift), seen.score >= GOOD_SCORE
        if self.placed and self.has_body == (seen.body is not None):
            looseness = 1.0 if good else _WEAK_LOOSENESS
            looseness *= 1 + _HIDDEN_LOOSENESS * seen.hidden + _USUAL_SCORE - seen.score
            self.motion.correct(seen.box, time_s, looseness, good=good, resize=seen.clipped)
        elif seen.body:
            self.motion, self.has_body = MotionModel(seen.body.shifted(*shift), now_s), True
        elif face and not (self.placed and self.may_own(face) and time_s - self._body_s <= _BODILESS_S):
            self.motion, self.has_body = MotionModel(face, now_s, _FACE_AGILITY), False
        if seen.body:
            self._body_s = time_s
        self._correct_head(face, time_s)
        region = self.template and self.template.region
        if region and region.shared_area(self.box) < _TEMPLATE_INSIDE * region.area:
            self.template = None
        if good:
            self.gallery.learn(seen.signature, time_s)
        self.has_left, self.clipped = False, seen.clipped
        self.headless &= seen.headless
        self.placed, self._scale, self.evidence.seen_s = True, scan.scale, now_s
        self._detected(seen.score, time_s)

    def miss(self, scan: Scan) -> None:
        """The scan did not find this person, which counts only if it could have."""
        if scan.whole and self.box.shared_area(scan.region) < _MIN_INSIDE * self.box.area:
            self.has_left = True
        resolved = self.box.h * scan.scale >= _SMALL_PX or scan.scale >= 0.9 * self._scale
        if resolved and (scan.whole or self.box.shared_area(scan.region) >= 0.99 * self.box.area):
            self.evidence.missed(scan.time_s)

    def inherit(self, former: "TrackState") -> None:
        """This is the person whom `former` lost."""
        self.id, self.gallery = former.id, former.gallery
        self.evidence.born_s = former.evidence.born_s
        self.evidence.trust = max(self.evidence.trust, former.evidence.trust)
        self.displaced |= former.displaced
        self.liveness.alive |= former.liveness.alive

    def take_tracklet(self, tracklet: Tracklet) -> None:
        """It has just been started on this person's face."""
        self.tracklet, self.head_box, self.headless = tracklet, tracklet.box, False
        if not self.has_body:
            self.motion.box = tracklet.box
        self.evidence.face_s = self.motion.time_s
        self.evidence.detected(tracklet.result.score, self.motion.time_s)

    def check_tracklet(self, picture: Box, time_s: float) -> None:
        """End a tracklet whose box can no longer be the face, so that the detector starts another."""
        if tracklet := self.tracklet:
            face = tracklet.face
            if not is_plausible(tracklet.box, face, time_s - tracklet.confirmed_s, picture.w, picture.h):
                self.tracklet, self.probed_s = None, -inf
                self.head_box = Box.around(*self.head_box.centre, face.w, face.h)
                if not self.has_body:
                    self.motion.box = self.head_box

    def drop_trackers(self) -> None:
        self.template = self.tracklet = None

    def vanish(self) -> None:
        """Be no longer tracked or expected, only remembered."""
        self.placed, self._origin = False, None
        self.drop_trackers()

    def follows_face(self, time_s: float) -> bool:
        """Whether the tracker on the head has it, and a detector has only just agreed."""
        return self._tracked_head() is not None and time_s - self.evidence.face_s <= _FRESH_FACE_S

    def shows_face(self) -> bool:
        return self.placed and self.motion.time_s - self.evidence.face_s <= FACE_S

    def may_own(self, face: Box) -> bool:
        if self.has_body:
            return head_fit(face, self.box) > 0
        return normalised_distance(face, self.head_box) < _NEAR_FACE

    def believed(self, picture: Box, time_s: float, *, patient: bool) -> bool:
        """Whether the trackers can still be believed without a detection."""
        if (self._tracked_head() or not self.has_body) and self.evidence.supports_head(time_s):
            return True
        least_inside = _MIN_HEADLESS_INSIDE if self.headless else _MIN_INSIDE
        leaving = self.box.shared_area(picture) < least_inside * self.box.area
        missed = self.evidence.missed_s > 0
        gone = (leaving or missed) if self.headless else (leaving and missed)
        return self.has_body and not gone and self.evidence.supports_body(time_s, patient=patient)

    def coasting(self, picture: Box, time_s: float) -> bool:
        """Whether someone who is not tracked is still worth reporting. An arm that has withdrawn is not."""
        if self.headless:
            return False
        inside = self.box.shared_area(picture) / self.box.area
        leaving = inside < (_MIN_INSIDE if self.has_body else _MIN_HEAD_INSIDE)
        return self.placed and inside > 0 and self.evidence.expected(time_s, leaving=leaving)

    def report(self, number: int, *, tracked: bool) -> PersonTrack:
        if not tracked or (not self.has_body and self.tracklet and self.tracklet.result.lost):
            head = Result(self.head_box, 0.0, lost=True)
        else:
            head = self._tracked_head() or Result(self.head_box, self.evidence.score, lost=False)
        body = self.box if self.has_body else None
        return PersonTrack(
            number, head, body, self.shows_face(), self.evidence.face_s, self.liveness.alive, self.headless
        )

    def _tracked_head(self) -> Result | None:
        return self.tracklet.result if self.tracklet and not self.tracklet.result.lost else None

    def _estimated_head(self) -> Box:
        return estimated_head(self.box, self._pixel_aspect) if self.has_body else self.box

    def _correct_head(self, face: Box | None, time_s: float) -> None:
        guess = self._estimated_head()
        if face:
            self.evidence.face_s, self._head_ratio = max(time_s, self.evidence.face_s), face.h / guess.h
            if (
                self.tracklet
                and self._tracked_head()
                and normalised_distance(face, self.head_box) <= _SAME_FACE
            ):
                self.tracklet.confirm(face, time_s)
            else:
                self.tracklet, self.head_box = None, face
            return
        # A face that is clear of the body is someone else's, who drew the tracker away as they passed.
        on_body = self.may_own(self.head_box)
        fresh = self.shows_face() and self.head_box.shared_area(self.box) > 0
        if not (on_body or fresh):
            self.tracklet = None
        if not (self._tracked_head() or (on_body and fresh)):
            gain = _HEAD_GAIN if self.head_box.shared_area(guess) else 1.0
            pairs = zip(self.head_box, guess.scaled(self._head_ratio), strict=True)
            self.head_box = Box(*(old + gain * (new - old) for old, new in pairs))

    def _detected(self, score: float, time_s: float) -> None:
        self.evidence.detected(score, time_s)
        if self._origin is None:
            self._origin, self._carried_px = self.head_box, 0j
        # Detections jitter, and a passer-by drags a template along, but seldom both at once.
        carried = abs(self._carried_px) / size_of(self.head_box)
        self.displaced |= min(carried, normalised_distance(self._origin, self.head_box)) > _MOVED_FACES
