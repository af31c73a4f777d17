"""Zoom: keep the face at its size while that is safe, widen on a loss, and come back afterwards."""

from math import copysign, degrees, exp, log, radians

from msgspec import Struct

from foveate.control.behaviours.pan_tilt import PanTiltController
from foveate.control.estimation.head_estimator import ZOOM, HeadEstimator
from foveate.control.estimation.subject_estimator import SubjectEstimator
from foveate.control.settings import ControlSettings
from foveate.geometry.view import half_width

TOLERANCE = 0.2
FIXED_TOLERANCE = 0.08
"""The logarithm of how far the magnification may be off before the zoom moves."""
CLOSING_PER_S = 2.5
"""The share of the way left that is asked for each second, so that a zoom eases out."""
FASTEST_IN = 0.2
"""Shares of the travel per second. Zooming in is slow, because it is what loses targets."""
CENTRED = 0.15
SEEN_FOR_S = 0.7
"""Zooming in waits until the target is within this many views of its place, and has been seen this long."""

REACTION_S = 0.5
ROOM_TO_MOVE = 2.5
"""The view is at least this many times what the target covers in the video delay and a reaction."""
PEAK_SPEED_MEMORY_S = 3.0
HIGHEST_RISE = 0.12
"""In picture heights: headroom never takes the face out of the middle third."""


def rise_deg(settings: ControlSettings, view_deg: float, shape: float) -> float:
    """How far above the centre the face belongs in a picture that is `shape` times as high as wide."""
    if settings.face_size is None:
        return 0.0
    rise = min(max(0.5 - settings.headroom - settings.face_size / 2, 0.0), HIGHEST_RISE)
    return degrees(rise * 2 * shape * half_width(view_deg))


class ZoomController(Struct):
    goal: float | None = None
    """The zoom position that is being driven to."""
    way: float = 0.0
    before_loss: float | None = None
    """The magnification that the operator left, while it is widened for a search."""
    peak_speed_dps: float = 0.0
    """The target's recent top speed."""
    seen_for_s: float = 0.0
    decided_s: float = 0.0

    def follow(
        self,
        now_s: float,
        head: HeadEstimator,
        target: SubjectEstimator,
        steering: PanTiltController,
        shape: float,
        settings: ControlSettings,
    ) -> int:
        """The zoom's speed code while the target is in sight."""
        elapsed_s, self.decided_s = min(now_s - self.decided_s, 0.2), now_s
        self.seen_for_s += elapsed_s
        self.peak_speed_dps = max(
            self.peak_speed_dps * exp(-elapsed_s / PEAK_SPEED_MEMORY_S), steering.speed_dps
        )
        if settings.fixed_zoom is not None:
            return self.toward(now_s, head, settings.fixed_zoom, FIXED_TOLERANCE)
        present = head.profile.magnification_at(head.zoom_position(now_s))
        wide = half_width(head.profile.view_deg[0][1]) / target.paired[1]
        if settings.face_size is not None:
            wanted = min(
                wide * 2 * shape * settings.face_size / radians(target.size_deg), settings.max_zoom or 1e3
            )
        elif self.before_loss is not None and present < self.before_loss * exp(-FIXED_TOLERANCE):
            wanted = self.before_loss
        elif self.goal is not None and self.before_loss is not None:
            return self.toward(now_s, head, self.before_loss, FIXED_TOLERANCE)
        else:
            self.goal = self.before_loss = None
            return 0
        needed_deg = ROOM_TO_MOVE * self.peak_speed_dps * (target.paired[0] + head.lead_s + REACTION_S)
        wanted = min(wanted, wide / half_width(min(max(needed_deg, 0.1), 170.0)))
        if steering.error_deg > CENTRED * head.view_deg(now_s) or self.seen_for_s < SEEN_FOR_S:
            wanted = min(wanted, present)
        return self.toward(now_s, head, wanted, TOLERANCE if settings.face_size else FIXED_TOLERANCE)

    def interrupt(self) -> None:
        """The target is out of sight, or someone else has the camera."""
        self.goal, self.seen_for_s = None, 0.0

    def widen(self, now_s: float, head: HeadEstimator) -> int:
        present = head.profile.magnification_at(head.zoom_position(now_s))
        self.before_loss = max(self.before_loss or 1.0, present)
        return self.toward(now_s, head, 1.0, FIXED_TOLERANCE / 2)

    def toward(self, now_s: float, head: HeadEstimator, magnification: float, tolerance: float) -> int:
        profile, motor = head.profile, head.motors[ZOOM]
        t_s = now_s + head.lead_s
        position, goal = head.zoom_position(t_s), profile.zoom_position_for(magnification)
        if self.goal is None:
            if (
                not motor.speeds
                or abs(log(profile.magnification_at(goal) / profile.magnification_at(position))) < tolerance
            ):
                return 0
            self.way = copysign(1.0, goal - position)
        left = (goal - position) * self.way
        if left < motor.speeds[0] * 0.03 or head.monitors[ZOOM].blocked(t_s) == self.way:
            self.goal = None
            return 0
        self.goal = goal
        speed = min(CLOSING_PER_S * left, FASTEST_IN) if self.way > 0 else 2 * CLOSING_PER_S * left
        return int(self.way) * max(motor.code_for(speed), 1)
