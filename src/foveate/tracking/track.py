"""The state of one track: its motion model, colour signature and lifetime. Distances are in face sizes."""

from math import exp, hypot, inf, log
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.tracking.reid import ColourSignature
from foveate.tracking.tracklet import BoxWarp, Tracklet, normalised_distance

COAST_S = 3.0
"""How long a track that is occluded within the picture is still reported."""
COAST_OUT_S = 0.7
"""The same for a track whose prediction leads out of the picture."""
REMEMBER_S = 20.0
"""A track that is re-identified within this time gets its id back."""
MAX_UNCONFIRMED_S = 30.0
"""How long a tracklet may run without a detection that confirms it."""

_INITIAL_MATURITY, _MATURE_S = 0.1, 1.5
"""Maturity scales those lifetimes, so that a false detection soon goes. It is 1 after this long detected."""
_MAX_CREDIT_S = 0.4
_MIN_UNCONFIRMED_S = 0.8
_FRESH_FACE_S = 1.0
"""A detection this recent gives a better position than a tracker that has failed since."""
_INSIDE = 0.9
"""An unseen track with a smaller share of its box in the picture is taken to be leaving."""
_LEARN_SHARE = 0.25
_DETOUR_COST = 2.5
"""The added cost of a path that departs from the one held before meeting another track."""
_VELOCITY_S = 0.25
"""The time over which velocity is averaged."""
_VELOCITY_DECAY_S = 1.5
"""An unseen track's velocity decays with this time constant."""
_MAX_SPEED = 15.0
"""Face widths a second. A faster step is the tracker jumping, and no walk."""
_SIGMA, _SIGMA_PER_S, _MAX_SIGMA = 0.5, 1.5, 3.5
"""The predicted position's standard deviation: at first, its growth per second, and its cap."""
_SIGMA_PER_FACE = 0.6
"""Its growth per face width travelled, which applies to fast tracks."""
_STOP_COST = 1.0
"""The added cost of the hypothesis that a person stopped as soon as they were occluded."""
_STEADY_PER_S, _STEADY_PER_FACE = 0.3, 0.2
"""The same two growths under the hypothesis of constant velocity, which most people keep."""
_ANYWHERE_COST = 5.5
"""Caps the motion cost of a track that has been unseen for `COAST_S`, so that its signature decides."""
_FADE_S = 2.0
"""From then on, the motion cost of every position tends to that cap with this time constant."""
_MAX_UNSEEN_COST = 6.5
"""Caps the motion cost of any unseen track, since frames get lost and cameras get knocked."""
_SIZE_SIGMA, _SIZE_SIGMA_PER_S = 0.25, 0.15
"""The standard deviation of the logarithm of the face's size, and its growth per second."""


class MotionModel(NamedTuple):
    """A damped constant-velocity model: the last box and the velocity then, net of the camera's motion."""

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
        """As of the last frame in which the track was seen."""
        self.ambiguous_until_s = -inf
        """Until then, the tracklet may be on someone else."""
        self.met_until_s: dict[int, float] = {}
        """The same, for each later id that this track has met."""
        self.signature_updated_s = time_s
        self.signature = signature
        self._unambiguous_motion = self.motion
        """As of the last frame in which the association was unambiguous."""
        self._confirmed_motion = self.motion
        """As of the last such frame with a detection. Since then the tracker may have drifted off."""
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
        limit_s = max(MAX_UNCONFIRMED_S * self._maturity**2, _MIN_UNCONFIRMED_S)
        if tracklet and time_s - tracklet.confirmed_s > limit_s:
            tracklet = None
        if tracklet and not tracklet.result.lost:
            if tracklet is not self.tracklet and self.seen:
                self.motion = self.motion._replace(box=tracklet.box)  # A change of tracker is no movement.
            credit_s = min(max(tracklet.confirmed_s - self._confirmed_s, 0.0), _MAX_CREDIT_S)
            self._maturity = min(self._maturity + credit_s / _MATURE_S, 1.0)
            self._confirmed_s = tracklet.confirmed_s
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
        """End a tracklet whose box has become implausible, and discard the motion that it measured."""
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
        """Stop tracking, but allow re-identification: by colour alone if `position_unknown`."""
        self._position_unknown = position_unknown
        motion = MotionModel(self.box, min(self.motion.time_s, time_s - COAST_S))
        self.motion = self._unambiguous_motion = self._confirmed_motion = motion
        self.seen, self.tracklet = False, None

    def expected(self, time_s: float) -> bool:
        """Whether the motion model still predicts where the person is."""
        return time_s - self.motion.time_s < COAST_S * self._maturity

    def keep_reporting(self, picture: Box, time_s: float) -> bool:
        """Whether to go on reporting this track. If not, its tracklet ends."""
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
        """The cost of associating the face in `box` with this track, by motion and by colour."""
        motion = min(self._unambiguous_motion.cost(box, time_s), self.motion.cost(box, time_s) + _DETOUR_COST)
        if self.tracklet and self.tracklet.unconfirmed(time_s):
            motion = min(motion, self._confirmed_motion.cost(box, time_s))
        if not self.seen:
            motion = min(motion, _MAX_UNSEEN_COST)
        return (_ANYWHERE_COST if self._position_unknown else motion) + self.signature.distance(signature)
