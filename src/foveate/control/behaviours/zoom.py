"""Zoom: hold the shot's size with few and slow moves, widen on a loss, and come back afterwards."""

from math import copysign, exp, inf, log, radians, tan

from msgspec import Struct, field

from foveate.control.behaviours.context import Context
from foveate.control.behaviours.pan_tilt import PanTiltController
from foveate.control.composition import Outline
from foveate.control.decision import Mode
from foveate.control.estimation.size_estimator import SizeEstimator
from foveate.control.settings import HomePreset
from foveate.geometry.limits import clamp
from foveate.geometry.view import half_width, wrap_deg
from foveate.ptz.kinematics import PAN, TILT, ZOOM

TOLERANCE = 0.2
FIXED_TOLERANCE = 0.08
"""The logarithm of how far the magnification may be off before the zoom moves."""
SAFE_TOLERANCE = 0.13
"""The same for a view that is too narrow to be safe. It is about half the margin around the heads."""

CALM_PER_S, URGENT_PER_S = 0.45, 1.2
"""The top rate of the magnification's logarithm: to size the shot, and to keep or find the subject."""
EASE_IN_S = 0.5
CLOSING_PER_S = 2.5
"""The share of the way left that is asked for each second, so that a zoom eases out."""

CENTRED, ASTRAY = 0.15, 0.3
"""In views from the subject's place. Zooming in waits for the first or for rest, and ends at the second."""
WAIT_S, SETTLED_WAIT_S = 0.7, 3.0
"""How long another size must be wanted before the zoom moves, and before it tightens a settled shot."""

REACTION_S = 0.5
ROOM_TO_MOVE = 2.5
"""The view is at least this many times what the subject covers in the video delay and a reaction."""
PEAK_HOLD_S = 4.0
"""A top speed counts in full for this long. If it faded, the shot would tighten in several steps."""
GAIT_UNKNOWN_S = 1.5
TOLERATED = exp(-SAFE_TOLERANCE)
"""A view with room for this share of a pace is not widened."""
SPREAD_AHEAD_S = 2.0
"""A group that is drawing apart gets the view that it will need this much later."""
TIGHT_TOLERANCE = 0.08
"""`TOLERANCE` for `face_size` in the tight style, which keeps pace with someone who comes or goes."""


class ZoomController(Struct):
    goal: float | None = None
    """The zoom position that is being driven to."""
    direction: float = 0.0
    began_s: float = 0.0
    own_zoom: float | None = None
    """The magnification that the operator left, while it is widened for a search or a group."""
    peak_speed_dps: float = 0.0
    peak_s: float = 0.0
    """The subject's recent top speed, and its time."""
    wrong_for_s: float = 0.0
    """For how long the shot has been of the wrong size."""
    settled: bool = False
    """This subject has had a shot of the right size."""
    decided_s: float = 0.0
    cued: tuple[float, float] = (0.0, 0.0)
    """The pace that another camera saw, and until when it stands in for a new track's."""
    size: SizeEstimator = field(default_factory=SizeEstimator)

    def follow(self, context: Context, pan_tilt: PanTiltController) -> int:
        """The zoom's speed code while the subject is in sight."""
        now_s, head, settings = context.now_s, context.head, context.settings
        elapsed_s, self.decided_s = min(now_s - self.decided_s, 0.2), now_s
        speed_dps = min(pan_tilt.speed_dps, self.cued[0] if now_s < self.cued[1] else inf)
        if speed_dps >= self.peak_speed_dps or now_s > self.peak_s + PEAK_HOLD_S:
            self.peak_speed_dps, self.peak_s = speed_dps, now_s
        if settings.fixed_zoom is not None:
            return self._toward(context, settings.fixed_zoom, FIXED_TOLERANCE)
        present = head.magnification(now_s)
        if (sized := self._shot_magnification(context, present)) is None:
            self.goal = None
            return 0
        safe = self._safe_magnification(context)
        if log(present / safe) > SAFE_TOLERANCE:
            self.settled, self.wrong_for_s = True, 0.0
            if self.direction > 0:
                self.goal = None
            return self._toward(context, min(sized, safe), 0.0, URGENT_PER_S)

        if settings.style == "tight" and settings.face_size and not context.framer.group:
            return self._keep_pace(context, pan_tilt, safe)

        wanted = clamp(min(sized, safe), (1.0, head.profile.magnification_at(1.0)))
        tolerance = TOLERANCE if settings.zooms or context.framer.group else FIXED_TOLERANCE
        if self.goal is None:
            right = abs(log(wanted / present)) < tolerance
            self.settled |= right
            self.wrong_for_s = 0.0 if right else self.wrong_for_s + elapsed_s
            if self.wrong_for_s < (SETTLED_WAIT_S if self.settled and wanted > present else WAIT_S):
                return 0
        may_stray = self.goal is not None or pan_tilt.mode == "rest"
        if pan_tilt.error_deg > (ASTRAY if may_stray else CENTRED) * head.view_deg(now_s):
            wanted = min(wanted, present)
        return self._toward(context, wanted, tolerance)

    def stand_by(self, context: Context, phase: Mode) -> int | None:
        """The zoom's speed code while nobody is in sight. None leaves the zoom alone."""
        settings = context.settings
        if phase == "home" and (isinstance(settings.home, HomePreset) or settings.home_zoom):
            self.own_zoom = None
            zoom = settings.home_zoom
            return self._toward(context, zoom, FIXED_TOLERANCE / 2, URGENT_PER_S) if zoom else None
        if settings.fixed_zoom is not None:
            return self._toward(context, settings.fixed_zoom, FIXED_TOLERANCE)
        if phase not in ("widen", "home") or not settings.widen_after_s:
            return None
        present = context.head.magnification(context.now_s)
        self.own_zoom, self.settled = max(self.own_zoom or 1.0, present), False
        widest = min(_findable_magnification(context), present) if phase == "widen" else 1.0
        return self._toward(context, widest, FIXED_TOLERANCE / 2, URGENT_PER_S)

    def take_over(self, now_s: float, pace_dps: float) -> None:
        """From a cue. Until the gait is known, each stride would pass for a spurt and widen the shot."""
        self.cued = TOLERATED * pace_dps, now_s + GAIT_UNKNOWN_S

    def interrupt(self) -> None:
        """The subject is out of sight, or someone else has the camera."""
        self.goal, self.wrong_for_s = None, 0.0

    def on_new_shot(self) -> None:
        """There is another subject, or another size is asked for."""
        self.interrupt()
        self.settled, self.size = False, SizeEstimator()

    def on_external_motion(self) -> None:
        """Someone has set the zoom by hand, and it is to stay so."""
        self.own_zoom = None

    def _keep_pace(self, context: Context, pan_tilt: PanTiltController, safe: float) -> int:
        """Zoom for the size that the face will have by the time that the lens gets there."""
        framer, head, settings = context.framer, context.head, context.settings
        self.size.update(framer.last_face, framer.updated_s)
        ahead_s = context.scene.latency.delay_s + head.lead_s + 1 / CLOSING_PER_S
        half = Outline(self.size.forecast(ahead_s)).shot_half_width(settings, context.scene.shape) or inf
        wanted = min(_widest_half_width(context) / half, safe, settings.max_zoom or inf)
        if pan_tilt.error_deg > ASTRAY * head.view_deg(context.now_s):
            wanted = min(wanted, head.magnification(context.now_s))
        return self._toward(context, wanted, TIGHT_TOLERANCE, URGENT_PER_S)

    def _shot_magnification(self, context: Context, present: float) -> float | None:
        """What the settings ask for, or else the operator's own zoom if following may have to restore it."""
        settings = context.settings
        if half := context.framer.outline.shot_half_width(settings, context.scene.shape):
            self.own_zoom = None
            return min(_widest_half_width(context) / half, settings.max_zoom or inf)
        if context.framer.group:
            self.own_zoom = self.own_zoom or present
        elif self.own_zoom and self.goal is None and log(self.own_zoom / present) < FIXED_TOLERANCE:
            self.own_zoom = None
        return self.own_zoom

    def _safe_magnification(self, context: Context) -> float:
        """The most that leaves room to move, and keeps every head in view where the camera cannot turn."""
        scene, framer = context.scene, context.framer
        aside = abs(_out_of_reach(context, PAN)) + max(framer.spread_per_s, 0.0) * SPREAD_AHEAD_S
        heads = framer.outline.least_half_width(scene.shape, aside, _out_of_reach(context, TILT))
        return max(_widest_half_width(context) / max(heads, _room_to_move(context, self.peak_speed_dps)), 1.0)

    def _toward(
        self, context: Context, magnification: float, tolerance: float, rate_per_s: float = CALM_PER_S
    ) -> int:
        head, t_s = context.head, context.effect_s
        profile, motor = head.profile, head.motors[ZOOM]
        position, goal = head.zoom_position(t_s), profile.zoom_position_for(magnification)
        off = abs(log(profile.magnification_at(goal) / profile.magnification_at(position)))
        if self.goal is None:
            if not motor.speeds or off < tolerance:
                return 0
            self.direction, self.began_s = copysign(1.0, goal - position), t_s
        left = (goal - position) * self.direction
        if left < motor.speeds[0] * 0.03 or not off or head.monitors[ZOOM].blocked(t_s) == self.direction:
            self.goal = None
            return 0
        self.goal = goal
        top = rate_per_s * left / off * min((t_s - self.began_s) / EASE_IN_S, 1.0)
        return int(self.direction) * max(motor.code_for(min(CLOSING_PER_S * left, top)), 1)


def magnification_for(context: Context, outline: Outline, speed_dps: float) -> float:
    """The most that following would leave as it is, for someone of this size and pace."""
    settings = context.settings
    shot = outline.shot_half_width(settings, context.scene.shape) or inf
    sized = _widest_half_width(context) / max(shot, _room_to_move(context, TOLERATED * speed_dps))
    return settings.fixed_zoom or min(sized, settings.max_zoom or inf)


def _room_to_move(context: Context, speed_dps: float) -> float:
    """Half the width of the view that this pace needs."""
    reaction_s = context.scene.latency.delay_s + context.head.lead_s + REACTION_S
    return half_width(clamp(ROOM_TO_MOVE * speed_dps * reaction_s, (0.1, 170.0)))


def _widest_half_width(context: Context) -> float:
    return half_width(context.head.profile.view_deg[0][1]) / context.scene.latency.scales[0]


def _findable_magnification(context: Context) -> float:
    """The least at which the detectors would find the lost subject again."""
    framer = context.framer
    height = 2 * context.scene.shape * _widest_half_width(context)
    return framer.findable * height / framer.outline.face if framer.findable else 1.0


def _out_of_reach(context: Context, axis: int) -> float:
    """How far right of or above the centre the aim stays when the head has turned as far as it may."""
    error_deg = wrap_deg(context.framer.direction[axis] - context.limits.position(axis))
    if not (axis == TILT and context.settings.pan_only):
        error_deg -= clamp(error_deg, context.limits.room(axis))
    return tan(radians(clamp(error_deg, (-80.0, 80.0)))) * (-1 if context.scene.flipped[axis] else 1)
