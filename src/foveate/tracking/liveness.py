"""Tells a person from a picture or a mannequin: even someone who sits still shifts their head a little."""

from math import exp, inf

from foveate.geometry.box import Box
from foveate.tracking.motion_model import size_of
from foveate.tracking.tracklet import BoxWarp

_SHIFT_FACES, _DISTURBED_SHIFT_FACES = 0.08, 0.8
"""The least shift that counts, and the same if a passer-by or the camera's backlash may have caused one."""
_MIN_SHIFT_PX = 1.5
_HOLD_S = 0.6
"""How long the shift must last. By then a turn of the camera that caused it has been reported."""
_WINDOW_S = 4.0
"""Shifts are measured over at most this long, so that a tracker's drift does not add up to one."""
_TURN_ERROR = 0.25
"""The share of the camera's motion that may be left after compensation, as its view is known only roughly."""
_DELAY_ERROR_S = 0.5
"""A frame may be paired with a pose that is this much too early or too late."""


class Liveness:
    """A shift counts if both the trackers and the detections show it. Vectors are across + down × j."""

    def __init__(self, head_box: Box, time_s: float) -> None:
        self.alive = False
        """Once true, it stays so."""
        self._time_s = time_s
        self._recent_px = 0.0
        """How far the camera has moved the picture in about the last `_DELAY_ERROR_S`."""
        self._start_window(head_box, time_s)

    def _start_window(self, head_box: Box, time_s: float) -> None:
        self._origin, self._origin_s, self._shifted_s = head_box, time_s, inf
        self._carried_px, self._turned_px = 0j, 0.0
        self._first_recent_px, self._passed = self._recent_px, False

    def warp(self, warp: BoxWarp) -> None:
        if not self.alive and (origin := warp(self._origin)):
            step = complex(*origin.centre) - complex(*self._origin.centre)
            self._origin = origin
            self._turned_px += abs(step)
            self._recent_px += abs(step)

    def carry(self, step_px: complex, time_s: float) -> None:
        """The trackers found the head this far from where the camera's motion alone would have put it."""
        self._carried_px += step_px
        self._recent_px *= exp((self._time_s - time_s) / _DELAY_ERROR_S)
        self._time_s = time_s

    def detected(self, head_box: Box, *, passed: bool) -> None:
        """A scan has confirmed the head. It is being `passed` if someone who walks overlaps this person."""
        self._passed |= passed
        shift_px = min(abs(self._carried_px), abs(complex(*head_box.centre) - complex(*self._origin.centre)))
        turned = self._turned_px + self._first_recent_px > _MIN_SHIFT_PX
        least_px = size_of(head_box) * (_DISTURBED_SHIFT_FACES if self._passed or turned else _SHIFT_FACES)
        error_px = _TURN_ERROR * self._turned_px + self._recent_px + self._first_recent_px
        if shift_px > max(least_px, _MIN_SHIFT_PX) + error_px:
            self._shifted_s = min(self._shifted_s, self._time_s)
            self.alive |= self._time_s - self._shifted_s >= _HOLD_S
        elif self._time_s - self._origin_s > _WINDOW_S or (turned and self._recent_px < _MIN_SHIFT_PX):
            self._start_window(head_box, self._time_s)
        else:
            self._shifted_s = inf
