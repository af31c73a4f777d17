"""What an id stands for: where someone was, how they moved, and what they look like."""

from math import exp, hypot, inf, log
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.tracking.reid import ColourSignature
from foveate.tracking.tracklet import Carry, Tracklet, faces_apart

COAST_S = 3.0
"""How long someone who is hidden within the picture is still reported."""
COAST_OUT_S = 0.7
"""The same for someone whose course leads out of the picture."""
REMEMBER_S = 20.0
"""Someone who is back within this time can have their id again."""
FACELESS_S = 30.0
"""How long a head is followed without any detector seeing a face on it."""

_FIRST_TRUST, _TRUSTED_S = 0.1, 1.5
"""The times above are earned by showing a face for this long, so that a false detection soon goes."""
_MOST_PER_SIGHTING_S = 0.4
_LEAST_FACELESS_S = 0.8
_FRESH_FACE_S = 1.0
"""A detection this recent says more about where someone is than a tracker that has failed since."""
_INSIDE = 0.9
"""With a smaller share of their box in the picture, someone unseen is taken to be leaving."""
_LEARN_SHARE = 0.25
_DETOUR = 2.5
"""What it counts against someone that they have left the course they held before meeting another."""
_VELOCITY_S = 0.25
"""The time over which velocity is averaged."""
_GLIDE_S = 1.5
"""Someone unseen is expected to slow down with this time constant."""
_TOP_SPEED = 15.0
"""Face widths a second. A faster step is the tracker jumping, and no walk."""
_SPREAD, _SPREAD_PER_S, _MOST_SPREAD = 0.5, 1.5, 3.5
"""How many faces from the expected place someone typically turns up: at once, per second, and at most."""
_SPREAD_PER_FACE = 0.6
"""The same per face walked, for someone fast."""
_HALT = 1.0
"""What it counts against someone that they stopped, or turned back, as soon as they were out of sight."""
_STEADY_PER_S, _STEADY_PER_FACE = 0.3, 0.2
"""Most people keep standing or walking. They stray only this many faces a second, and per face walked."""
_FAR = 5.5
"""The most that the place counts against someone who has been gone for `COAST_S`, so that looks decide."""
_FADE_S = 2.0
"""From then on, with this time constant, they become no likelier at their last place than at any other."""
_LEAP = 6.5
"""The most that it counts against anyone unseen, since frames get lost and cameras get knocked."""
_SIZE_SPREAD, _SIZE_SPREAD_PER_S = 0.25, 0.15
"""The same for the logarithm of the face's size."""


class MotionModel(NamedTuple):
    """A sighting, and the velocity then. The camera's own movement is kept out of both."""

    box: Box
    time_s: float
    vx: float = 0.0
    """Face widths a second, which zooming does not change."""
    vy: float = 0.0

    def at(self, time_s: float) -> Box:
        reach = _GLIDE_S * (1 - exp((self.time_s - time_s) / _GLIDE_S)) * self.box.w
        return self.box.shifted(self.vx * reach, self.vy * reach)

    def through(self, box: Box, time_s: float) -> "MotionModel":
        elapsed_s = time_s - self.time_s
        if elapsed_s <= 0:
            return self._replace(box=box)
        (x, y), (last_x, last_y) = box.centre, self.box.centre
        vx, vy = (
            min(max(step / box.w / elapsed_s, -_TOP_SPEED), _TOP_SPEED) for step in (x - last_x, y - last_y)
        )
        share = 1 - exp(-elapsed_s / _VELOCITY_S)
        return MotionModel(box, time_s, self.vx + share * (vx - self.vx), self.vy + share * (vy - self.vy))

    def unlikely(self, box: Box, time_s: float) -> float:
        """The negative log likelihood of being in `box`, counted from 0 for an unbroken track."""
        elapsed_s = max(time_s - self.time_s, 0.0)
        speed = hypot(self.vx, self.vy)
        spread = min(_SPREAD + max(_SPREAD_PER_S, _SPREAD_PER_FACE * speed) * elapsed_s, _MOST_SPREAD)
        steady_spread = _SPREAD + (_STEADY_PER_S + _STEADY_PER_FACE * speed) * elapsed_s
        steady = self.box.shifted(self.vx * elapsed_s * self.box.w, self.vy * elapsed_s * self.box.w)
        place = min(
            (faces_apart(self.at(time_s), box) / spread) ** 2 / 2,
            (faces_apart(self.box, box) / spread) ** 2 / 2 + _HALT,
            (faces_apart(steady, box) / steady_spread) ** 2 / 2 + 2 * log(steady_spread / spread),
        )
        size = (log(box.area / self.box.area) / 2 / (_SIZE_SPREAD + _SIZE_SPREAD_PER_S * elapsed_s)) ** 2 / 2
        near = place + size + log(spread / _SPREAD)
        if elapsed_s < COAST_S:
            return near
        return _FAR + min(near - _FAR, 0.0) * exp((COAST_S - elapsed_s) / _FADE_S)


class TrackState:
    def __init__(self, number: int, lock: Tracklet, look: ColourSignature, time_s: float) -> None:
        self.id = number
        self.lock: Tracklet | None = lock
        self.came_s = time_s
        self.seen = True
        self.box = lock.box
        """Where the face is, or is expected to be."""
        self.course = MotionModel(lock.box, time_s)
        """Up to the last sighting."""
        self.doubted_until_s = -inf
        """Until then, this person's tracker may be on someone else."""
        self.met_until_s: dict[int, float] = {}
        """The same for each later id that this person has met."""
        self.learnt_s = time_s
        self.look = look
        self._sure_course = self.course
        """Up to the last sighting that cannot have been someone else."""
        self._faced_course = self.course
        """Up to the last of those that showed the face. Since then the tracker may have slipped off."""
        self._placeless = False
        self._trust = _FIRST_TRUST
        self._confirmed_s = time_s

    def carry(self, carry: Carry) -> None:
        self.course, self._sure_course, self._faced_course = (
            course._replace(box=carry(course.box) or course.box)
            for course in (self.course, self._sure_course, self._faced_course)
        )
        if self.lock:
            self.lock.carry(carry)

    def advance(self, lock: Tracklet | None, time_s: float) -> None:
        """Take the result of this frame, which is in `lock` unless that is lost."""
        if lock and time_s - lock.confirmed_s > max(FACELESS_S * self._trust**2, _LEAST_FACELESS_S):
            lock = None
        if lock and not lock.result.lost:
            if lock is not self.lock and self.seen:
                self.course = self.course._replace(box=lock.box)  # A change of tracker is no movement.
            faced_s = min(max(lock.confirmed_s - self._confirmed_s, 0.0), _MOST_PER_SIGHTING_S)
            self._trust, self._confirmed_s = min(self._trust + faced_s / _TRUSTED_S, 1.0), lock.confirmed_s
            self.seen, self.box, self._placeless = True, lock.box, False
            self.course = self.course.through(lock.box, time_s)
            if time_s > self.doubted_until_s:
                self._sure_course = self.course
                if lock.confirmed_s == time_s:
                    self._faced_course = self.course
        else:
            self.seen, self.box = False, self.course.at(time_s)
        self.lock = lock
        self.met_until_s = {other: until_s for other, until_s in self.met_until_s.items() if until_s > time_s}

    def drop_tracker(self, time_s: float) -> None:
        """End a tracker whose box has become implausible, and forget the course that it has drifted on."""
        assert self.lock
        face, faced_s = self.lock.face, self.lock.confirmed_s
        if time_s - faced_s < _FRESH_FACE_S:
            course = MotionModel(face, faced_s)
        else:
            course = MotionModel(Box.around(*self.course.box.centre, face.w, face.h), self.course.time_s)
        self.course = self._sure_course = self._faced_course = course
        self.lock = None

    def learn(self, look: ColourSignature, time_s: float) -> None:
        self.look, self.learnt_s = self.look.blended(look, _LEARN_SHARE), time_s

    def vanish(self, time_s: float, *, placeless: bool = False) -> None:
        """Be no longer tracked or expected, only remembered: if `placeless`, by looks alone."""
        self._placeless = placeless
        course = MotionModel(self.box, min(self.course.time_s, time_s - COAST_S))
        self.course = self._sure_course = self._faced_course = course
        self.seen, self.lock = False, None

    def expected(self, time_s: float) -> bool:
        """Whether the course still says where to look."""
        return time_s - self.course.time_s < COAST_S * self._trust

    def stays(self, picture: Box, time_s: float) -> bool:
        """Whether to go on reporting this person. If not, their tracker ends."""
        if not self.seen:
            inside = self.box.shared_area(picture) / self.box.area
            leaving = inside < _INSIDE and (not inside or time_s - self.course.time_s > COAST_OUT_S)
            if leaving or not self.expected(time_s):
                self.lock = None
                return False
        return True

    def remembered(self, time_s: float) -> bool:
        return time_s - self.course.time_s < REMEMBER_S * self._trust

    def unlikely(self, box: Box, look: ColourSignature, time_s: float) -> float:
        """How much speaks against the face in `box` being this person's, by motion and by looks."""
        motion = min(self._sure_course.unlikely(box, time_s), self.course.unlikely(box, time_s) + _DETOUR)
        if self.lock and self.lock.faceless(time_s):
            motion = min(motion, self._faced_course.unlikely(box, time_s))
        if not self.seen:
            motion = min(motion, _LEAP)
        return (_FAR if self._placeless else motion) + self.look.unlike(look)
