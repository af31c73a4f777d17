"""Pan and tilt for a target: a saccade to bring it into the fovea, pursuit to keep it there, and rest."""

from math import copysign, hypot, inf, sqrt
from typing import Literal, NamedTuple

from msgspec import Struct, field

from foveate.control.estimation.axis_estimator import AxisEstimator
from foveate.control.estimation.head_estimator import PAN, TILT, HeadEstimator
from foveate.control.estimation.subject_estimator import SubjectEstimator
from foveate.control.settings import ControlSettings
from foveate.ptz.motion import Drive, TurnTo

PanTiltMode = Literal["rest", "pursuit", "saccade", "step"]

FOVEA = 0.06
"""The fovea's radius, in views: 6° across in a view of 50°. A saccade ends at half of this."""

GAIN_PER_S = 11.0
"""Speed asked per degree of predicted error."""
GAIN_PER_COMMAND = 0.5
"""On a slow link, the most of an error that one command may take away."""
FRAME_S = 1 / 30
FEED_FORWARD_S = 0.12
"""The head takes a while to reach a speed, so it is asked for the one that the target will have by then."""
APPROACH_BRAKING = 0.35
"""The share of the head's acceleration that is counted on to stop at the target, which may move meanwhile."""
SMOOTH_DPS2 = 400.0
"""A head that could start and stop harder than this is eased in and out."""
UNCALIBRATED_GAIN_PER_S, UNCALIBRATED_DPS2 = 7.0, 95.0
"""No data sheet gives a head's acceleration. Until it is measured, the head is taken to be sluggish."""
CODE_HYSTERESIS = 0.2
"""The share of the gap by which another speed code must be better."""

STATIONARY_S = 3.0
"""Once the target stands, the dead zone grows to its full size over this time."""
DEAD_ZONE = (0.003, 0.055)
"""In views, while the target goes and when it has stood for long."""
DEAD_ZONE_SHAPE = (1.0, 0.5)
"""Its share for pan and tilt. People sway sideways, and headroom is the first thing that a viewer notices."""
MOVING_SPEED = (0.07, 0.12)
"""Views per second above which a target counts as going: at first, and when it has stood for long."""
SIZES_PER_VIEW = 11.0
MAX_DEAD_ZONE_SCALE = 2.2
"""A person sways by a share of their own size, so in a close shot the dead zone grows up to this factor."""

STEP_BELOW_S = 3.0
"""If even the slowest speed crosses the picture faster than this, a slow target is followed in steps."""
STEP_DEAD_ZONE = 0.03
STEP_S = 0.3
"""About how long a step takes."""

UNKNOWN_LATENCY_SPEED = 0.6
UNKNOWN_LATENCY_FORECAST_S = 0.7
"""While the video delay is unknown: views per second at most, and how far a path is carried forward."""


class Setpoint(NamedTuple):
    """What the steering needs to know besides the head and the target."""

    view_deg: float
    rise_deg: float
    """How far above the optical axis the target is wanted."""
    latency_unknown: bool


class PanTiltController(Struct):
    mode: PanTiltMode = "rest"
    stationary_s: float = 0.0
    """For how long the target has stood."""
    correcting: list[bool] = field(default_factory=lambda: [False, False])
    error_deg: float = 0.0
    speed_dps: float = 0.0
    """The target's."""
    decided_s: float = 0.0

    def decide(
        self,
        now_s: float,
        head: HeadEstimator,
        target: SubjectEstimator,
        aim: Setpoint,
        last: Drive | None,
        settings: ControlSettings,
    ) -> Drive | TurnTo | None:
        """What the head should do. None lets a step run its course."""
        t_s = now_s + head.lead_s
        axes = (PAN,) if settings.pan_only else (PAN, TILT)
        unit_deg = min(
            max(SIZES_PER_VIEW * target.size_deg, aim.view_deg), MAX_DEAD_ZONE_SCALE * aim.view_deg
        )
        self._update_stationary_time(now_s, target, axes, unit_deg)
        settled = 1.0 if aim.latency_unknown else (self.stationary_s / STATIONARY_S) ** 2
        dead_deg = unit_deg * (DEAD_ZONE[0] + settled * (DEAD_ZONE[1] - DEAD_ZONE[0]))

        errors, velocities = [0.0, 0.0], [0.0, 0.0]
        for axis in axes:
            errors[axis], velocities[axis] = self._wanted(axis, t_s, head, target, aim, settings)
        self.error_deg = hypot(*errors)
        if max(map(abs, errors)) > DEAD_ZONE[1] * unit_deg:
            self.stationary_s = 0.0

        slowest = head.motors[PAN].velocity_of(1)
        slow_target = self.speed_dps < (0.8 if self.mode == "step" else 0.5) * slowest
        if head.can_goto and slowest * STEP_BELOW_S > aim.view_deg and slow_target:
            return self._step(t_s, head, errors, max(dead_deg, STEP_DEAD_ZONE * aim.view_deg), last, settings)

        codes, engaged = [0, 0], False
        for axis in axes:
            motor, error = head.motors[axis], errors[axis]
            near_deg = motor.velocity_of(1) * (FRAME_S + head.queue_s) * 1.2
            self.correcting[axis] = abs(error) > (
                near_deg if self.correcting[axis] else max(DEAD_ZONE_SHAPE[axis] * dead_deg, near_deg)
            )
            if self.correcting[axis] or (
                self.stationary_s == 0 and abs(velocities[axis]) > MOVING_SPEED[0] * unit_deg / 2
            ):
                engaged = True
                code = 0 if last is None else (last.pan, last.tilt)[axis]
                velocity = _velocity(motor, head, error, velocities[axis], code, aim.latency_unknown)
                top = min(
                    settings.max_speed_dps or inf,
                    UNKNOWN_LATENCY_SPEED * aim.view_deg if aim.latency_unknown else inf,
                )
                top = max([motor.speeds[0], *(speed for speed in motor.speeds if speed <= top)])
                codes[axis] = motor.code_for(min(max(velocity, -top), top))
        outside = self.error_deg > FOVEA * aim.view_deg * (0.5 if self.mode == "saccade" else 1.0)
        moving = self.stationary_s < STATIONARY_S and self.mode != "rest"
        self.mode = "saccade" if engaged and outside else "pursuit" if engaged or moving else "rest"
        return Drive(*codes)

    def _update_stationary_time(
        self, now_s: float, target: SubjectEstimator, axes: tuple[int, ...], unit_deg: float
    ) -> None:
        self.speed_dps = hypot(*(target.predict(axis, target.exposed_s)[1] for axis in axes))
        moving_dps = unit_deg * (
            MOVING_SPEED[0] + self.stationary_s / STATIONARY_S * (MOVING_SPEED[1] - MOVING_SPEED[0])
        )
        self.stationary_s = (
            0.0
            if self.speed_dps > moving_dps
            else min(self.stationary_s + min(now_s - self.decided_s, 0.2), STATIONARY_S)
        )
        self.decided_s = now_s

    def _wanted(
        self,
        axis: int,
        t_s: float,
        head: HeadEstimator,
        target: SubjectEstimator,
        aim: Setpoint,
        settings: ControlSettings,
    ) -> tuple[float, float]:
        """The error when a command could take effect, and the velocity to keep up, within the limits."""
        # Someone who has stood for a while is swaying, and predicting that would only exaggerate it.
        lead = 1 - (self.stationary_s / STATIONARY_S) ** 2
        ahead_s = lead * (t_s - target.exposed_s)
        beyond_reach = aim.latency_unknown and ahead_s > UNKNOWN_LATENCY_FORECAST_S
        goal = target.predict(
            axis, target.exposed_s + (UNKNOWN_LATENCY_FORECAST_S if beyond_reach else ahead_s)
        )[0]
        velocity = 0.0 if beyond_reach else lead * target.predict(axis, t_s + FEED_FORWARD_S)[1]
        error = goal - (aim.rise_deg if axis == TILT else 0.0) - head.motors[axis].position(t_s)
        low, high = head.room(axis, t_s, settings)
        return (error, velocity) if low <= error <= high else (min(max(error, low), high), 0.0)

    def _step(
        self,
        t_s: float,
        head: HeadEstimator,
        errors: list[float],
        dead_deg: float,
        last: Drive | None,
        settings: ControlSettings,
    ) -> Drive | TurnTo | None:
        pan, tilt = head.motors[:2]
        if last is None and t_s < max(pan.still_from_s, tilt.still_from_s, head.queued_until_s):
            return None
        distance_deg = max(map(abs, errors))
        if distance_deg < max(dead_deg, pan.resolution, tilt.resolution):
            self.mode = "step" if self.stationary_s < STATIONARY_S and self.mode != "rest" else "rest"
            return None if last is None else Drive(0, 0)
        self.mode = "step"
        speed = pan.code_for(min(distance_deg / STEP_S, settings.max_speed_dps or inf))
        pan_deg = head.profile.pan.clamped(pan.position(t_s) + errors[PAN])
        return TurnTo(pan_deg, tilt.position(t_s) + errors[TILT], max(speed, 1))


def _velocity(
    motor: AxisEstimator,
    head: HeadEstimator,
    error: float,
    target_dps: float,
    code: int,
    latency_unknown: bool,
) -> float:
    """Near the target, speed is proportional to the error. Far from it, it is what braking allows."""
    command_s = FRAME_S + head.queue_s
    gain, most_dps2 = (
        (GAIN_PER_S, SMOOTH_DPS2) if head.calibrated else (UNCALIBRATED_GAIN_PER_S, UNCALIBRATED_DPS2)
    )
    gain = min(gain, GAIN_PER_COMMAND / command_s)
    closing = min(
        gain * abs(error), sqrt(2 * APPROACH_BRAKING * min(motor.acceleration, most_dps2) * abs(error))
    )
    present = motor.velocity_of(code)
    change = target_dps + copysign(closing, error) - present
    # While the delay is sought, a crisp start is what shows it.
    ease = max(
        (2 * SMOOTH_DPS2 if head.calibrated or latency_unknown else most_dps2) * command_s, _widest_gap(motor)
    )
    wanted = present + min(max(change, -ease), ease)
    nearest = motor.velocity_of(motor.code_for(wanted))
    return (
        present
        if abs(wanted - present) < abs(wanted - nearest) + CODE_HYSTERESIS * abs(present - nearest)
        else wanted
    )


def _widest_gap(motor: AxisEstimator) -> float:
    return max(faster - slower for slower, faster in zip((0.0, *motor.speeds), motor.speeds, strict=False))
