"""What an id stands for: where someone was, how they moved, and what they look like."""

from math import exp, hypot, inf, log
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.tracking.reid import ColourSignature
from foveate.tracking.tracklet import BoxWarp, Tracklet, normalised_distance

COAST_S = 3.0
"""How long someone who is hidden within the picture is still reported."""
COAST_OUT_S = 0.7
"""The same for someone whose course leads out of the picture."""
REMEMBER_S = 20.0
"""Someone who is back within this time can have their id again."""
MAX_UNCONFIRMED_S = 30.0
"""How long a head is followed without any detector seeing a face on it."""

_INITIAL_MATURITY, _MATURE_S = 0.1, 1.5
"""The times above are earned by showing a face for this long, so that a false detection soon goes."""
_MAX_CREDIT_S = 0.4
_MIN_UNCONFIRMED_S = 0.8
_FRESH_FACE_S = 1.0
"""A detection this recent says more about where someone is than a tracker that has failed since."""
_INSIDE = 0.9
"""With a smaller share of their box in the picture, someone unseen is taken to be leaving."""
_LEARN_SHARE = 0.25
_DETOUR_COST = 2.5
"""What it counts against someone that they have left the course they held before meeting another."""
_VELOCITY_S = 0.25
"""The time over which velocity is averaged."""
_VELOCITY_DECAY_S = 1.5
"""Someone unseen is expected to slow down with this time constant."""
_MAX_SPEED = 15.0
"""Face widths a second. A faster step is the tracker jumping, and no walk."""
_SIGMA, _SIGMA_PER_S, _MAX_SIGMA = 0.5, 1.5, 3.5
"""How many faces from the expected place someone typically turns up: at once, per second, and at most."""
_SIGMA_PER_FACE = 0.6
"""The same per face walked, for someone fast."""
_STOP_COST = 1.0
"""What it counts against someone that they stopped, or turned back, as soon as they were out of sight."""
_STEADY_PER_S, _STEADY_PER_FACE = 0.3, 0.2
"""Most people keep standing or walking. They stray only this many faces a second, and per face walked."""
_ANYWHERE_COST = 5.5
"""The most that the place counts against someone who has been gone for `COAST_S`, so that looks decide."""
_FADE_S = 2.0
"""From then on, with this time constant, they become no likelier at their last place than at any other."""
_MAX_UNSEEN_COST = 6.5
"""The most that it counts against anyone unseen, since frames get lost and cameras get knocked."""
_SIZE_SIGMA, _SIZE_SIGMA_PER_S = 0.25, 0.15
"""The same for the logarithm of the face's size."""


class MotionModel(NamedTuple):
    """A sighting, and the velocity then. The camera's own movement is kept out of both."""

    box: Box
    time_s: float
    vx: float = 0.0
    """Face widths a second, which zooming does not change."""
    vy: float = 0.0

    def predict(self, time_s: float) -> Box:
        reach = _VELOCITY_DECAY_S * (1 - exp((self.time_s - time_s) / _VELOCITY_DECAY_S)) * self.box.w
        return self.box.shifted(self.vx * reach, self.vy * reach)

    def updated(self, box: Box, time_s: float) -> "MotionModel":
        elapsed_s = time_s - self.time_s
        if elapsed_s <= 0:
            return self._replace(box=box)
        (x, y), (last_x, last_y) = box.centre, self.box.centre
        vx, vy = (
            min(max(step / box.w / elapsed_s, -_MAX_SPEED), _MAX_SPEED) for step in (x - last_x, y - last_y)
        )
        share = 1 - exp(-elapsed_s / _VELOCITY_S)
        return MotionModel(box, time_s, self.vx + share * (vx - self.vx), self.vy + share * (vy - self.vy))

    def cost(self, box: Box, time_s: float) -> float:
        """The negative log likelihood of being in `box`, counted from 0 for an unbroken track."""
        elapsed_s = max(time_s - self.time_s, 0.0)
        speed = hypot(self.vx, self.vy)
        sigma = min(_SIGMA + max(_SIGMA_PER_S, _SIGMA_PER_FACE * speed) * elapsed_s, _MAX_SIGMA)
        steady_sigma = _SIGMA + (_STEADY_PER_S + _STEADY_PER_FACE * speed) * elapsed_s
        steady = self.box.shifted(self.vx * elapsed_s * self.box.w, self.vy * elapsed_s * self.box.w)
        place = min(
            (normalised_distance(self.predict(time_s), box) / sigma) ** 2 / 2,
            (normalised_distance(self.box, box) / sigma) ** 2 / 2 + _STOP_COST,
            (normalised_distance(steady, box) / steady_sigma) ** 2 / 2 + 2 * log(steady_sigma / sigma),
        )
        size = (log(box.area / self.box.area) / 2 / (_SIZE_SIGMA + _SIZE_SIGMA_PER_S * elapsed_s)) ** 2 / 2
        near = place + size + log(sigma / _SIGMA)
        if elapsed_s < COAST_S:
            return near
        return _ANYWHERE_COST + min(near - _ANYWHERE_COST, 0.0) * exp((COAST_S - elapsed_s) / _FADE_S)


class TrackState:
    def __init__(self, number: int, tracklet: Tracklet, signature: ColourSignature, time_s: float) -> None:
        self.id = number
        self.tracklet: Tracklet | None = tracklet
        self.created_s = time_s
        self.seen = True
        self.box = tracklet.box
        """Where the face is, or is expected to be."""
        self.motion = MotionModel(tracklet.box, time_s)
        """Up to the last sighting."""
        self.ambiguous_until_s = -inf
        """Until then, this person's tracker may be on someone else."""
        self.met_until_s: dict[int, float] = {}
        """The same for each later id that this person has met."""
        self.signature_updated_s = time_s
        self.signature = signature
        self._unambiguous_motion = self.motion
        """Up to the last sighting that cannot have been someone else."""
        self._confirmed_motion = self.motion
        """Up to the last of those that showed the face. Since then the tracker may have slipped off."""
        self._position_unknown = False
        self._maturity = _INITIAL_MATURITY
        self._confirmed_s = time_s

    def warp(self, warp: BoxWarp) -> None:
        self.motion, self._unambiguous_motion, self._confirmed_motion = (
            motion._replace(box=warp(motion.box) or motion.box)
            for motion in (self.motion, self._unambiguous_motion, self._confirmed_motion)
        )
        if self.tracklet:
            self.tracklet.warp(warp)

    def advance(self, tracklet: Tracklet | None, time_s: float) -> None:
        """Take the result of this frame, which is in `tracklet` unless that is lost."""
        if tracklet and time_s - tracklet.confirmed_s > max(
            MAX_UNCONFIRMED_S * self._maturity**2, _MIN_UNCONFIRMED_S
        ):
            tracklet = None
        if tracklet and not tracklet.result.lost:
            if tracklet is not self.tracklet and self.seen:
                self.motion = self.motion._replace(box=tracklet.box)  # A change of tracker is no movement.
            confirmed_s = min(max(tracklet.confirmed_s - self._confirmed_s, 0.0), _MAX_CREDIT_S)
            self._maturity, self._confirmed_s = (
                min(self._maturity + confirmed_s / _MATURE_S, 1.0),
                tracklet.confirmed_s,
            )
            self.seen, self.box, self._position_unknown = True, tracklet.box, False
            self.motion = self.motion.updated(tracklet.box, time_s)
            if time_s > self.ambiguous_until_s:
                self._unambiguous_motion = self.motion
                if tracklet.confirmed_s == time_s:
                    self._confirmed_motion = self.motion
        else:
            self.seen, self.box = False, self.motion.predict(time_s)
        self.tracklet = tracklet
        self.met_until_s = {other: until_s for other, until_s in self.met_until_s.items() if until_s > time_s}

    def drop_tracker(self, time_s: float) -> None:
        """End a tracker whose box has become implausible, and forget the course that it has drifted on."""
        assert self.tracklet
        face, confirmed_s = self.tracklet.face, self.tracklet.confirmed_s
        if time_s - confirmed_s < _FRESH_FACE_S:
            motion = MotionModel(face, confirmed_s)
        else:
            motion = MotionModel(Box.around(*self.motion.box.centre, face.w, face.h), self.motion.time_s)
        self.motion = self._unambiguous_motion = self._confirmed_motion = motion
        self.tracklet = None

    def learn(self, signature: ColourSignature, time_s: float) -> None:
        self.signature, self.signature_updated_s = self.signature.blended(signature, _LEARN_SHARE), time_s

    def deactivate(self, time_s: float, *, position_unknown: bool = False) -> None:
        """Be no longer tracked or expected, only remembered: if `position_unknown`, by looks alone."""
        self._position_unknown = position_unknown
        motion = MotionModel(self.box, min(self.motion.time_s, time_s - COAST_S))
        self.motion = self._unambiguous_motion = self._confirmed_motion = motion
        self.seen, self.tracklet = False, None

    def expected(self, time_s: float) -> bool:
        """Whether the course still says where to look."""
        return time_s - self.motion.time_s < COAST_S * self._maturity

    def keep_reporting(self, picture: Box, time_s: float) -> bool:
        """Whether to go on reporting this person. If not, their tracker ends."""
        if not self.seen:
            inside = self.box.shared_area(picture) / self.box.area
            leaving = inside < _INSIDE and (not inside or time_s - self.motion.time_s > COAST_OUT_S)
            if leaving or not self.expected(time_s):
                self.tracklet = None
                return False
        return True

    def remembered(self, time_s: float) -> bool:
        return time_s - self.motion.time_s < REMEMBER_S * self._maturity

    def cost(self, box: Box, signature: ColourSignature, time_s: float) -> float:
        """How much speaks against the face in `box` being this person's, by motion and by looks."""
        motion = min(self._unambiguous_motion.cost(box, time_s), self.motion.cost(box, time_s) + _DETOUR_COST)
        if self.tracklet and self.tracklet.unconfirmed(time_s):
            motion = min(motion, self._confirmed_motion.cost(box, time_s))
        if not self.seen:
            motion = min(motion, _MAX_UNSEEN_COST)
        return (_ANYWHERE_COST if self._position_unknown else motion) + self.signature.distance(signature)
