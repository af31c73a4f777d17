"""Pan and tilt for a subject: a saccade to bring it into the fovea, pursuit to keep it there, and rest."""

from math import copysign, hypot, inf, sqrt

from msgspec import Struct, field

from foveate.control.behaviours.context import Context
from foveate.control.decision import PanTiltMode
from foveate.control.estimation.axis_estimator import AxisEstimator
from foveate.control.estimation.subject_estimator import SubjectEstimator
from foveate.control.framing import rise_deg
from foveate.control.settings import FOVEA
from foveate.geometry.limits import clamp
from foveate.ptz.kinematics import PAN, TILT
from foveate.ptz.motion import Drive, TurnTo

GAIN_PER_S = 11.0
"""Speed asked per degree of predicted error."""
GAIN_PER_COMMAND = 0.5
"""On a slow link, the most of an error that one command may take away."""
FRAME_S = 1 / 30
FEED_FORWARD_S = 0.12
"""The head takes a while to reach a speed, so it is asked for the one that the subject will have by then."""
APPROACH_BRAKING = 0.35
"""The share of the head's acceleration that is counted on to stop at the subject, which may yet move."""
SMOOTH_DPS2 = 400.0
"""A head that could start and stop harder than this is eased in and out."""
UNCALIBRATED_GAIN_PER_S, UNCALIBRATED_DPS2 = 7.0, 95.0
"""No data sheet gives a head's acceleration. Until it is measured, the head is taken to be sluggish."""
CODE_HYSTERESIS = 0.2
"""The share of the gap by which another speed code must be better."""

STATIONARY_S = 3.0
"""Once the subject stands, the dead zone grows to its full size over this time."""
DEAD_ZONE = (0.003, 0.055)
"""In views, while the subject goes and when it has stood for long."""
DEAD_ZONE_SHAPE = (1.0, 0.5)
"""Its share for pan and tilt. People sway sideways, and headroom is the first thing that a viewer notices."""
MOVING_SPEED = (0.07, 0.12)
"""Views per second above which a subject counts as going: at first, and when it has stood for long."""
SIZES_PER_VIEW = 11.0
MAX_DEAD_ZONE_SCALE = 2.2
"""A person sways by a share of their own size, so in a close shot the dead zone grows up to this factor."""

STEP_BELOW_S = 3.0
"""If even the slowest speed crosses the picture faster than this, a slow subject is followed in steps."""
STEP_DEAD_ZONE = 0.03
STEP_S = 0.3
"""About how long a step takes."""

UNKNOWN_LATENCY_SPEED = 0.6
UNKNOWN_LATENCY_FORECAST_S = 0.7
"""While the video delay is unknown: views per second at most, and how far a path is carried forward."""


class PanTiltController(Struct):
    mode: PanTiltMode = "rest"
    stationary_s: float = 0.0
    """For how long the subject has stood."""
    correcting: list[bool] = field(default_factory=lambda: [False, False])
    error_deg: float = 0.0
    speed_dps: float = 0.0
    """The subject's."""
    decided_s: float = 0.0

    def decide(
        self, context: Context, subject: SubjectEstimator, last: Drive | None
    ) -> Drive | TurnTo | None:
        """What the head should do. None lets a step run its course."""
        head, latency = context.head, context.scene.latency
        view_deg = head.view_deg(context.now_s) / latency.scales[0]
        axes = (PAN,) if context.settings.pan_only else (PAN, TILT)
        unit_deg = clamp(SIZES_PER_VIEW * subject.size_deg, (view_deg, MAX_DEAD_ZONE_SCALE * view_deg))
        self.speed_dps = hypot(*(subject.predict(axis, subject.exposed_s)[1] for axis in axes))
        self._update_stationary_time(context.now_s, unit_deg)
        settled = 1.0 if latency.plausible_s else (self.stationary_s / STATIONARY_S) ** 2
        dead_deg = unit_deg * (DEAD_ZONE[0] + settled * (DEAD_ZONE[1] - DEAD_ZONE[0]))

        errors, velocities = [0.0, 0.0], [0.0, 0.0]
        for axis in axes:
            errors[axis], velocities[axis] = self._setpoint(axis, context, subject, view_deg)
        self.error_deg = hypot(*errors)
        if max(map(abs, errors)) > DEAD_ZONE[1] * unit_deg:
            self.stationary_s = 0.0

        slowest = head.motors[PAN].velocity_of(1)
        slow_subject = self.speed_dps < (0.8 if self.mode == "step" else 0.5) * slowest
        if head.can_goto and slowest * STEP_BELOW_S > view_deg and slow_subject:
            return self._step(context, errors, max(dead_deg, STEP_DEAD_ZONE * view_deg), last)

        codes, engaged = [0, 0], False
        for axis in axes:
            motor, error = head.motors[axis], errors[axis]
            near_deg = motor.velocity_of(1) * (FRAME_S + head.queue_s) * 1.2
            self.correcting[axis] = abs(error) > (
                near_deg if self.correcting[axis] else max(DEAD_ZONE_SHAPE[axis] * dead_deg, near_deg)
            )
            keeps_pace = self.stationary_s == 0 and abs(velocities[axis]) > MOVING_SPEED[0] * unit_deg / 2
            if self.correcting[axis] or keeps_pace:
                engaged = True
                code = 0 if last is None else (last.pan, last.tilt)[axis]
                velocity = _velocity(motor, context, error, velocities[axis], code)
                top = _top_speed(motor, context, view_deg)
                codes[axis] = motor.code_for(clamp(velocity, (-top, top)))
        outside = self.error_deg > FOVEA * view_deg * (0.5 if self.mode == "saccade" else 1.0)
        self.mode = "saccade" if engaged and outside else "pursuit" if engaged or self._moving else "rest"
        return Drive(*codes)

    def interrupt(self) -> None:
        """There is a new subject, which has not been seen to stand."""
        self.stationary_s = 0.0

    @property
    def _moving(self) -> bool:
        return self.stationary_s < STATIONARY_S and self.mode != "rest"

    def _update_stationary_time(self, now_s: float, unit_deg: float) -> None:
        elapsed_s, self.decided_s = min(now_s - self.decided_s, 0.2), now_s
        moving = MOVING_SPEED[0] + self.stationary_s / STATIONARY_S * (MOVING_SPEED[1] - MOVING_SPEED[0])
        stationary_s = min(self.stationary_s + elapsed_s, STATIONARY_S)
        self.stationary_s = 0.0 if self.speed_dps > unit_deg * moving else stationary_s

    def _setpoint(
        self, axis: int, context: Context, subject: SubjectEstimator, view_deg: float
    ) -> tuple[float, float]:
        """The error when a command could take effect, and the feed-forward velocity."""
        scene, t_s = context.scene, context.effect_s
        # Someone who has stood for a while is swaying, and predicting that would only exaggerate it.
        lead = 1 - (self.stationary_s / STATIONARY_S) ** 2
        ahead_s = lead * (t_s - subject.exposed_s)
        velocity = lead * subject.predict(axis, t_s + FEED_FORWARD_S)[1]
        if scene.latency.plausible_s and ahead_s > UNKNOWN_LATENCY_FORECAST_S:
            ahead_s, velocity = UNKNOWN_LATENCY_FORECAST_S, 0.0
        goal = subject.predict(axis, subject.exposed_s + ahead_s)[0]
        if axis == TILT:
            goal -= rise_deg(context.settings, view_deg, scene.shape) * (-1 if scene.flipped[1] else 1)
        return context.limits.reachable(axis, goal - context.head.motors[axis].position(t_s), velocity)

    def _step(
        self, context: Context, errors: list[float], dead_deg: float, last: Drive | None
    ) -> Drive | TurnTo | None:
        head, t_s = context.head, context.effect_s
        pan, tilt = head.motors[:2]
        if last is None and t_s < max(pan.path.rest_s, tilt.path.rest_s, head.queued_until_s):
            return None
        distance_deg = max(map(abs, errors))
        if distance_deg < max(dead_deg, pan.resolution, tilt.resolution):
            self.mode = "step" if self._moving else "rest"
            return None if last is None else Drive(0, 0)
        self.mode = "step"
        speed = pan.code_for(min(distance_deg / STEP_S, context.settings.max_speed_dps or inf))
        pan_deg = head.profile.pan.clamped(pan.position(t_s) + errors[PAN])
        return TurnTo(pan_deg, tilt.position(t_s) + errors[TILT], max(speed, 1))


def _velocity(motor: AxisEstimator, context: Context, error: float, feed_forward: float, code: int) -> float:
    """Near the subject, speed is proportional to the error. Far from it, it is what braking allows."""
    head = context.head
    command_s = FRAME_S + head.queue_s
    gain, most_dps2 = (
        (GAIN_PER_S, SMOOTH_DPS2) if head.calibrated else (UNCALIBRATED_GAIN_PER_S, UNCALIBRATED_DPS2)
    )
    gain = min(gain, GAIN_PER_COMMAND / command_s)
    stoppable = sqrt(2 * APPROACH_BRAKING * min(motor.acceleration, most_dps2) * abs(error))
    present = motor.velocity_of(code)
    change = feed_forward + copysign(min(gain * abs(error), stoppable), error) - present
    # While the delay is sought, a crisp start is what shows it.
    crisp = head.calibrated or context.scene.latency.plausible_s
    ease = max((2 * SMOOTH_DPS2 if crisp else most_dps2) * command_s, _widest_gap(motor))
    wanted = present + clamp(change, (-ease, ease))
    nearest = motor.velocity_of(motor.code_for(wanted))
    stays = abs(wanted - present) < abs(wanted - nearest) + CODE_HYSTERESIS * abs(present - nearest)
    return present if stays else wanted


def _top_speed(motor: AxisEstimator, context: Context, view_deg: float) -> float:
    """The motor's fastest speed that following may use."""
    top = context.settings.max_speed_dps or inf
    if context.scene.latency.plausible_s:
        top = min(top, UNKNOWN_LATENCY_SPEED * view_deg)
    return max([motor.speeds[0], *(speed for speed in motor.speeds if speed <= top)])


def _widest_gap(motor: AxisEstimator) -> float:
    return max(faster - slower for slower, faster in zip((0.0, *motor.speeds), motor.speeds, strict=False))
