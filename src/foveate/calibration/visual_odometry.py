"""Visual odometry: the camera's path, from optical flow against key frames."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from foveate.calibration.optical_flow import Floats, FlowMatch, corners_of, follow, growth_of_edges
from foveate.ptz.kinematics import TILT, ZOOM
from foveate.video.frame import Pixels

_KEY_REACH_PX = 16
"""Pictures are compared with a key picture until they have moved this far, so that errors add up slowly."""


class VisualOdometer:
    """A pose is the turn to the picture's right and top in degrees, and the log of the magnification.

    Turning and zooming are never measured at once.
    """

    def __init__(self, focal_px: float) -> None:
        self.focal_px = focal_px
        self.distortion = 0.0
        """As `FlowMatch.undistorted` takes it."""
        self.zooming = False
        self.times_s: list[float] = []
        self.poses: list[Floats] = []
        self.seen: list[bool] = []
        """False where the picture could not be matched, and the pose is a guess."""
        self.key_matches: list[FlowMatch] = []
        """The matches between key pictures, while turning."""
        self.pose: Floats = np.zeros(3)
        self.picture: Pixels = np.zeros((0, 0), np.uint8)
        self._velocity = np.zeros(3)
        self._rekey()

    def _rekey(self) -> None:
        self._key, self._key_pose = self.picture, self.pose
        self._match: FlowMatch | None = None
        self.corners = corners_of(self.picture) if self.picture.size else np.empty((0, 2))

    def restart(self, pose: Floats | None = None, *, zooming: bool = False) -> None:
        """While the camera rests: say where it is, or what it will do next."""
        self.pose = self.pose if pose is None else pose
        self.zooming, self._velocity = zooming, np.zeros(3)
        self._rekey()

    @contextmanager
    def turning_at(self, magnification: float) -> Iterator[None]:
        """Measure turns with the lens zoomed in. Afterwards the pose is as it was before."""
        lens, pose = (self.focal_px, self.distortion), self.pose
        self.focal_px, self.distortion = lens[0] * magnification, lens[1] / magnification**2
        self.restart()
        try:
            yield
        finally:
            self.focal_px, self.distortion = lens
            self.restart(pose, zooming=True)

    def step_of(self, match: FlowMatch) -> Floats:
        """The change of pose that a match shows."""
        if self.zooming:
            return np.array([0, 0, match.log_scale()])
        right, up, roll = match.undistorted(self.distortion).rotation(self.focal_px)[0]
        tilt = math.radians(self._key_pose[TILT])
        return np.array([right * math.cos(tilt) + roll * math.sin(tilt), up, 0])

    def _step_of_edges(self, guess: Floats) -> Floats | None:
        if not self.zooming:
            return None
        growth = growth_of_edges(self._key, self.picture, guess[ZOOM] - self._key_pose[ZOOM])
        return None if growth is None else np.array([0, 0, growth])

    def _expected(self, pose: Floats) -> Floats:
        """Where the key's corners would be."""
        right, up, log_scale = pose - self._key_pose
        right *= math.cos(math.radians(pose[TILT]))
        expected: Floats = self.corners * math.exp(log_scale) - np.radians([right, up]) * self.focal_px
        return expected

    def see(self, t_s: float, picture: Pixels) -> None:
        elapsed_s = max(t_s - self.times_s[-1], 1e-3) if self.times_s else 1.0
        before, self.picture = self.pose, picture
        guess = before + self._velocity * elapsed_s
        self._match = match = follow(self._key, self.corners, picture, self._expected(guess))
        step = self.step_of(match) if match else self._step_of_edges(guess)
        if step is None:
            self.pose, self._velocity = guess, self._velocity / 2
        else:
            self.pose = self._key_pose + step
            self._velocity = (self.pose - before) / elapsed_s
        if not match or match.reach_px > _KEY_REACH_PX:
            if match and not self.zooming:
                self.key_matches.append(match)
            self._rekey()
        self.times_s.append(t_s)
        self.poses.append(self.pose)
        self.seen.append(step is not None)

    def latest_match(self) -> list[FlowMatch]:
        """The match from the last key picture to the latest, if there is one."""
        return [self._match] if self._match else []

    def path(self, axis: int, from_s: float, to_s: float = math.inf) -> tuple[Floats, Floats, bool]:
        """Times and poses along one axis, and whether all of them were really seen."""
        span = slice(bisect_left(self.times_s, from_s), bisect_left(self.times_s, to_s))
        values = np.array([pose[axis] for pose in self.poses[span]])
        return np.array(self.times_s[span]), values, all(self.seen[span])

    def px_per_unit(self, axis: int) -> float:
        """How far one unit of an axis moves the picture's points."""
        return self.picture.shape[1] / 2 if axis == ZOOM else math.radians(self.focal_px)

    @property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.times_s[-60:])))
