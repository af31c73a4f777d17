"""What an id stands for: where someone was, how they moved, and what they look like."""

from math import exp, log
from typing import NamedTuple

from foveate.box import Box
from foveate.vision.tracks.appearance import Look
from foveate.vision.tracks.lock import Carry, Lock, faces_apart

_VELOCITY_S = 0.25
"""The time over which velocity is averaged."""
_GLIDE_S = 1.5
"""Someone unseen is expected to slow down with this time constant."""
_TOP_SPEED = 15.0
"""Face widths a second. A faster step is the tracker jumping, and no walk."""
_SPREAD, _SPREAD_PER_S, _MOST_SPREAD = 0.5, 1.5, 3.5
"""How many faces from the expected place someone typically turns up: at once, per second, and at most."""
_FAR = 9.0
"""The most that an unexpected place counts against someone who has been gone for long."""
_SIZE_SPREAD, _SIZE_SPREAD_PER_S = 0.25, 0.15
"""The same for the logarithm of the face's size."""


class Course(NamedTuple):
    """A sighting, and the velocity then. The camera's own movement is kept out of both."""

    box: Box
    time_s: float
    vx: float = 0.0
    """Face widths a second, which zooming does not change."""
    vy: float = 0.0

    def at(self, time_s: float) -> Box:
        reach = _GLIDE_S * (1 - exp((self.time_s - time_s) / _GLIDE_S)) * self.box.w
        return self.box.shifted(self.vx * reach, self.vy * reach)

    def through(self, box: Box, time_s: float) -> "Course":
        elapsed_s = time_s - self.time_s
        if elapsed_s <= 0:
            return self._replace(box=box)
        (x, y), (last_x, last_y) = box.centre, self.box.centre
        vx, vy = (
            min(max(step / box.w / elapsed_s, -_TOP_SPEED), _TOP_SPEED) for step in (x - last_x, y - last_y)
        )
        share = 1 - exp(-elapsed_s / _VELOCITY_S)
        return Course(box, time_s, self.vx + share * (vx - self.vx), self.vy + share * (vy - self.vy))

    def unlikely(self, box: Box, time_s: float) -> float:
        """The negative log likelihood of being in `box`, counted from 0 for an unbroken track."""
        elapsed_s = max(time_s - self.time_s, 0.0)
        spread = min(_SPREAD + _SPREAD_PER_S * elapsed_s, _MOST_SPREAD)
        place = (faces_apart(self.at(time_s), box) / spread) ** 2 / 2
        if spread == _MOST_SPREAD:
            place = min(place, _FAR)
        size = (log(box.area / self.box.area) / 2 / (_SIZE_SPREAD + _SIZE_SPREAD_PER_S * elapsed_s)) ** 2 / 2
        return place + size + log(spread / _SPREAD)


class Person:
    def __init__(self, number: int, lock: Lock, look: Look, time_s: float) -> None:
        self.id = number
        self.lock: Lock | None = lock
        self.look = look
        self.course = Course(lock.box, time_s)
        """Up to the last sighting."""
        self.sure_course = self.course
        """Up to the last sighting that cannot have been someone else."""
        self.doubted_until_s = -1.0
        """Until then, this person's tracker may be on someone else."""
        self.learnt_s = time_s
        self.seen = True
        self.box = lock.box
        """Where the face is, or is expected to be."""

    def carry(self, carry: Carry) -> None:
        self.course = self.course._replace(box=carry(self.course.box) or self.course.box)
        self.sure_course = self.sure_course._replace(box=carry(self.sure_course.box) or self.sure_course.box)
        if self.lock:
            self.lock.carry(carry)

    def advance(self, lock: Lock | None, time_s: float) -> None:
        """Take the result of this frame, which is in `lock` unless that is lost."""
        if lock and not lock.result.lost:
            if lock is not self.lock and self.seen:
                self.course = self.course._replace(box=lock.box)  # A change of tracker is no movement.
            self.seen, self.box = True, lock.box
            self.course = self.course.through(lock.box, time_s)
            if time_s > self.doubted_until_s:
                self.sure_course = self.course
        else:
            self.seen, self.box = False, self.course.at(time_s)
        self.lock = lock

    def unlikely(self, box: Box, look: Look, time_s: float) -> float:
        """How much speaks against the face in `box` being this person's, by motion and by looks."""
        motion = min(self.sure_course.unlikely(box, time_s), self.course.unlikely(box, time_s) + _DETOUR)
        return motion + self.look.unlike(look)


_DETOUR = 2.5
"""What it counts against someone that they have left the course they held before meeting another."""
