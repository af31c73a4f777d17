"""Zoom: keep the face at its size while that is safe, widen on a loss, and come back afterwards."""

from math import copysign, exp, log, radians

from msgspec import Struct

from foveate.control.behaviours.context import Context
from foveate.control.behaviours.pan_tilt import PanTiltController
from foveate.control.estimation.subject_estimator import SubjectEstimator
from foveate.geometry.view import half_width
from foveate.ptz.kinematics import ZOOM

TOLERANCE = 0.2
FIXED_TOLERANCE = 0.08
"""The logarithm of how far the magnification may be off before the zoom moves."""
CLOSING_PER_S = 2.5
"""The share of the way left that is asked for each second, so that a zoom eases out."""
FASTEST_IN = 0.2
"""Shares of the travel per second. Zooming in is slow, because it is what loses targets."""
CENTRED = 0.15
SEEN_FOR_S = 0.7
"""Zooming in waits until the subject is within this many views of its place, and has been seen this long."""

REACTION_S = 0.5
ROOM_TO_MOVE = 2.5
"""The view is at least this many times what the subject covers in the video delay and a reaction."""
PEAK_SPEED_MEMORY_S = 3.0


class ZoomController(Struct):
    goal: float | None = None
    """The zoom position that is being driven to."""
    direction: float = 0.0
    before_loss: float | None = None
    """The magnification that the operator left, while it is widened for a search."""
    peak_speed_dps: float = 0.0
    """The subject's recent top speed."""
    seen_for_s: float = 0.0
    decided_s: float = 0.0

    def follow(self, context: Context, subject: SubjectEstimator, pan_tilt: PanTiltController) -> int:
        """The zoom's speed code while the subject is in sight."""
        now_s, head, settings, shape = context.now_s, context.head, context.settings, context.scene.shape
        elapsed_s, self.decided_s = min(now_s - self.decided_s, 0.2), now_s
        self.seen_for_s += elapsed_s
        self.peak_speed_dps = max(
            self.peak_speed_dps * exp(-elapsed_s / PEAK_SPEED_MEMORY_S), pan_tilt.speed_dps
        )
        if settings.fixed_zoom is not None:
            return self.toward(context, settings.fixed_zoom, FIXED_TOLERANCE)
        present = head.magnification(now_s)
        wide = half_width(head.profile.view_deg[0][1]) / subject.paired[1]
        if settings.face_size is not None:
            wanted = min(
                wide * 2 * shape * settings.face_size / radians(subject.size_deg), settings.max_zoom or 1e3
            )
        elif self.before_loss is not None and present < self.before_loss * exp(-FIXED_TOLERANCE):
            wanted = self.before_loss
        elif self.goal is not None and self.before_loss is not None:
            return self.toward(context, self.before_loss, FIXED_TOLERANCE)
        else:
            self.goal = self.before_loss = None
            return 0
        needed_deg = ROOM_TO_MOVE * self.peak_speed_dps * (subject.paired[0] + head.lead_s + REACTION_S)
        wanted = min(wanted, wide / half_width(min(max(needed_deg, 0.1), 170.0)))
        if pan_tilt.error_deg > CENTRED * head.view_deg(now_s) or self.seen_for_s < SEEN_FOR_S:
            wanted = min(wanted, present)
        return self.toward(context, wanted, TOLERANCE if settings.face_size else FIXED_TOLERANCE)

    def interrupt(self) -> None:
        """The subject is out of sight, or someone else has the camera."""
        self.goal, self.seen_for_s = None, 0.0

    def on_external_motion(self) -> None:
        """Someone has set the zoom by hand, and it is to stay so."""
        self.before_loss = None

    def widen(self, context: Context) -> int:
        present = context.head.magnification(context.now_s)
        self.before_loss = max(self.before_loss or 1.0, present)
        return self.toward(context, 1.0, FIXED_TOLERANCE / 2)

    def toward(self, context: Context, magnification: float, tolerance: float) -> int:
        head, t_s = context.head, context.effect_s
        profile, motor = head.profile, head.motors[ZOOM]
        position, goal = head.zoom_position(t_s), profile.zoom_position_for(magnification)
        if self.goal is None:
            off = abs(log(profile.magnification_at(goal) / profile.magnification_at(position)))
            if not motor.speeds or off < tolerance:
                return 0
            self.direction = copysign(1.0, goal - position)
        left = (goal - position) * self.direction
        if left < motor.speeds[0] * 0.03 or head.monitors[ZOOM].blocked(t_s) == self.direction:
            self.goal = None
            return 0
        self.goal = goal
        speed = min(CLOSING_PER_S * left, FASTEST_IN) if self.direction > 0 else 2 * CLOSING_PER_S * left
        return int(self.direction) * max(motor.code_for(speed), 1)
