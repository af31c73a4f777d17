"""Pan and tilt: which law has the head. Pursuit near the fovea, a saccade far outside it, or steps.

The styles differ in their pursuit of pan, and in how fast a saccade is. Tilt always has the smooth law, since
nobody goes up and down fast but by their gait.
"""

from math import copysign, hypot, inf

from msgspec import Struct, field
from msgspec.structs import replace

from foveate.control.behaviours.context import Context
from foveate.control.behaviours.saccade import Saccade
from foveate.control.behaviours.setpoint import FRAME_S, Setpoint, speed_code
from foveate.control.behaviours.smooth_pursuit import (
    SMOOTH_PAN,
    SMOOTH_TILT,
    TIGHT_PAN,
    TIGHT_TILT,
    SmoothPursuit,
)
from foveate.control.behaviours.tight_pursuit import UNCALIBRATED_DPS2, TightPursuit
from foveate.control.decision import PanTiltMode
from foveate.control.estimation.axis_estimator import AxisEstimator
from foveate.control.estimation.subject_estimator import SubjectEstimator
from foveate.control.settings import FOVEA
from foveate.geometry.limits import clamp
from foveate.ptz.kinematics import PAN, TILT
from foveate.ptz.motion import Drive, TurnTo

GAINS_BY_STYLE = {"smooth": (SMOOTH_PAN, SMOOTH_TILT), "tight": (TIGHT_PAN, TIGHT_TILT)}
"""Of pan and tilt. In the tight style, that of pan serves only until the delay is known."""
CODE_HYSTERESIS = {"smooth": 0.45, "tight": 0.2}
"""The share of the gap by which another speed code must be better."""
LONGEST_GAP_S = 0.6
"""After this long without a decision, the head has been stopped or had another owner."""

FEED_FORWARD_S = 0.18
"""The head takes a while to reach a speed, so it is asked for the one that the subject will have by then."""
FEED_FORWARD_PER_QUEUE = 3.0
"""That lead shrinks by this many times a command's wait for the link. A slow link has a low gain, which is
late in taking away the error that the lead makes."""
TRUSTED_PACE_S = 0.5
"""Beyond this, the smooth law's forecast counts on only half the pace."""
SIZES_PER_VIEW = 11.0
MAX_UNIT = 2.2
"""A person sways by a share of their own size, so in a close shot dead zones grow up to this many views."""
LEAST_SLACK = 0.1
"""In views. A subject that fills the picture must still be free to sway."""

FAR = 2 * FOVEA
"""In views. A subject that appears this far from where the last one was is reached by a saccade."""
SMOOTH_SACCADE = 0.7
"""In views per second²."""
TIGHT_SACCADE = 0.6
"""The share of the head's acceleration."""

STEP_BELOW_S = 3.0
"""If even the slowest speed crosses the picture faster than this, a slow subject is followed in steps."""
PULSE_ABOVE_S = 0.7
"""In the tight style, a head with one speed is pulsed instead, unless it crosses the picture in this time."""
STEP_S = 0.5
"""About how long a step takes."""
STEP_LEAD_S, MOST_STEP_LEAD = 0.6, 0.15
"""A step starts when a walker is this far ahead, in time but at most in views, and ends beyond them."""

PROBE_SPEED = {"smooth": 0.21, "tight": 0.38}
"""In views per second. The first moves of an uncalibrated head start at this speed."""
UNKNOWN_LATENCY_SPEED = 1.0
UNKNOWN_LATENCY_FORECAST_S = 0.7
"""While the video delay is unknown: views per second at most, and how far a path is carried forward."""
RELEARNING_SPEED = 0.35
"""In views per second: the most after a picture that ignored the head, as it may be seconds late."""


class PanTiltController(Struct):
    mode: PanTiltMode = "rest"
    smooth: tuple[SmoothPursuit, SmoothPursuit] = field(
        default_factory=lambda: (SmoothPursuit(), SmoothPursuit())
    )
    tight: TightPursuit = field(default_factory=TightPursuit)
    saccade: Saccade | None = None
    seen_deg: list[float] = field(default_factory=list)
    """The last goal of each axis."""
    error_deg: float = 0.0
    speed_dps: float = 0.0
    """The subject's, without its gait."""
    decided_s: float = -LONGEST_GAP_S
    abrupt_s: float = 0.0
    """When the head was last told to move so abruptly that only a known delay can pair frames with poses."""

    def decide(
        self, context: Context, subject: SubjectEstimator, last: Drive | None
    ) -> Drive | TurnTo | None:
        """What the head should do. None lets a step run its course."""
        dt, self.decided_s = context.now_s - self.decided_s, context.now_s
        if dt >= LONGEST_GAP_S:
            dt, self.smooth, self.saccade, self.seen_deg = 0.0, (SmoothPursuit(), SmoothPursuit()), None, []
        points = self._setpoints(context, subject, last or Drive(0, 0), dt)
        tilts = len(points) > TILT
        self.error_deg = hypot(points[PAN].error_deg, points[TILT].error_deg if tilts else 0.0)
        self.speed_dps = hypot(self.smooth[PAN].pace_dps, self.smooth[TILT].pace_dps if tilts else 0.0)
        jumped = self._jumped(points)

        slowest = context.head.motors[PAN].velocity_of(1)
        slow_subject = self.speed_dps < (0.8 if self.mode == "step" else 0.5) * slowest
        pulses = context.head.motors[PAN].one_speed and context.settings.style == "tight"
        crossing_s = PULSE_ABOVE_S if pulses else STEP_BELOW_S
        if slow_subject and slowest * crossing_s > points[PAN].view_deg and context.head.can_step:
            return self._step(context, points, last)
        if jumped:
            self.saccade = self._plan(context, points)
        elif self.saccade and self.saccade.over(context.now_s):
            self.saccade = None
        tightly = _pursues_tightly(context)
        if self.saccade or tightly:
            self.abrupt_s = context.now_s

        codes, hysteresis = [0, 0], CODE_HYSTERESIS[context.settings.style]
        for axis, point in enumerate(points):
            if velocity := self._velocity(axis, context, point, dt):
                motor = context.head.motors[axis]
                top = _top_speed(motor, context, point.view_deg)
                codes[axis] = speed_code(motor, clamp(velocity, (-top, top)), point.head_dps, hysteresis)
        lingers = tightly and self.tight.settled < 1 and self.mode != "rest"
        self.mode = "saccade" if self.saccade else "pursuit" if any(codes) or lingers else "rest"
        return Drive(*codes)

    def take_over(self, now_s: float, subject: SubjectEstimator, head_dps: float) -> None:
        """The head is on the subject already, and keeps pace: pursuit goes on from there, with no saccade."""
        (pan_deg, pace_dps), (tilt_deg, _) = (
            subject.predict(axis, subject.exposed_s) for axis in (PAN, TILT)
        )
        pan = SmoothPursuit(
            pace_dps, head_dps, bool(head_dps), 0.0, copysign(bool(head_dps), head_dps), pan_deg
        )
        self.smooth, self.seen_deg, self.decided_s = (pan, SmoothPursuit()), [pan_deg, tilt_deg], now_s

    def interrupt(self) -> None:
        """There is a new subject, which has not been seen to stand."""
        self.tight.stationary_s = 0.0
        for pursuit in self.smooth:
            pursuit.direction *= pursuit.moving

    def _setpoints(
        self, context: Context, subject: SubjectEstimator, last: Drive, dt: float
    ) -> list[Setpoint]:
        head, scene, t_s, limits = context.head, context.scene, context.effect_s, context.limits
        view_deg = head.view_deg(context.now_s) / scene.latency.scales[0]
        unit_deg = clamp(SIZES_PER_VIEW * subject.size_deg, (view_deg, MAX_UNIT * view_deg))
        command_s = max(FRAME_S, scene.period_s) + head.queue_s
        placement = context.placement(view_deg)
        offsets_deg = 0.0, placement.rise_deg if scene.flipped[1] else -placement.rise_deg
        ahead_s = t_s - subject.exposed_s
        stale = scene.latency.plausible_s is not None and ahead_s > UNKNOWN_LATENCY_FORECAST_S
        ahead_s = UNKNOWN_LATENCY_FORECAST_S if stale else ahead_s
        points = []
        for axis in (PAN,) if context.settings.pan_only else (PAN, TILT):
            motor, pursuit = head.motors[axis], self.smooth[axis]
            seen_deg, subject_dps = subject.predict(axis, subject.exposed_s)
            seen_deg, head_deg = seen_deg + offsets_deg[axis], motor.position(t_s)
            pursuit.observe(dt, seen_deg, subject_dps, unit_deg)
            if scene.latency.plausible_s and motor.path.rest_s > context.now_s - scene.latency.longest_s:
                pursuit.furthest_deg = seen_deg  # With a wrong delay, the head's stop looks like a step back.
            if axis == PAN and _pursues_tightly(context):
                self.tight.observe(dt, abs(subject_dps), unit_deg)
                # Someone who has stood for a while is swaying, and predicting that would only exaggerate it.
                lead = 1 - self.tight.settled
                goal_deg = subject.predict(axis, subject.exposed_s + lead * ahead_s)[0]
                forward_s = max(FEED_FORWARD_S - FEED_FORWARD_PER_QUEUE * head.queue_s, 0.0)
                velocity_dps = lead * subject.predict(axis, t_s + forward_s)[1]
            else:
                velocity_dps = pursuit.going_dps(GAINS_BY_STYLE[context.settings.style][axis], unit_deg)
                goal_deg = seen_deg + velocity_dps * min(ahead_s, (ahead_s + TRUSTED_PACE_S) / 2)
            if axis == PAN:
                goal_deg += scene.runaway.pace.lead * view_deg
            room_deg = limits.room(axis)
            error_deg = clamp(goal_deg - head_deg, room_deg)
            points.append(
                Setpoint(
                    head_deg=head_deg,
                    head_dps=motor.velocity_of((last.pan, last.tilt)[axis]),
                    seen_deg=seen_deg,
                    ahead_s=ahead_s,
                    error_deg=error_deg,
                    velocity_dps=0.0 if stale or error_deg != goal_deg - head_deg else velocity_dps,
                    room_deg=room_deg,
                    slack_deg=max(placement.slack_deg[axis], LEAST_SLACK * view_deg),
                    view_deg=view_deg,
                    unit_deg=unit_deg,
                    near_deg=1.2 * motor.velocity_of(1) * command_s,
                    command_s=command_s,
                )
            )
        return points

    def _jumped(self, points: list[Setpoint]) -> bool:
        """Whether the subject is far outside the fovea, and did not go there under pursuit."""
        before_deg = self.seen_deg or [point.head_deg for point in points]
        self.seen_deg = [point.seen_deg for point in points]
        if self.error_deg <= FAR * points[PAN].view_deg:
            return False
        jump_deg = hypot(*(now - then for now, then in zip(self.seen_deg, before_deg, strict=False)))
        walked_deg = self.speed_dps * points[PAN].ahead_s
        return jump_deg - walked_deg > FAR * points[PAN].view_deg

    def _plan(self, context: Context, points: list[Setpoint]) -> Saccade:
        head, view_deg = context.head, points[PAN].view_deg
        motor = head.motors[PAN]
        most_dps2 = TIGHT_SACCADE * motor.acceleration if head.calibrated else UNCALIBRATED_DPS2
        if context.settings.style == "smooth":
            most_dps2 = min(most_dps2, SMOOTH_SACCADE * view_deg)
        for pursuit, point in zip(self.smooth, points, strict=False):
            if pursuit.moving or abs(point.error_deg) > FOVEA * view_deg / 4:
                pursuit.begin(point, point.error_deg)
        return Saccade.plan(context.now_s, points, most_dps2, _top_speed(motor, context, view_deg))

    def _velocity(self, axis: int, context: Context, point: Setpoint, dt: float) -> float:
        pursuit, style, latency = self.smooth[axis], context.settings.style, context.scene.latency
        if latency.doubts_sign(context.now_s):
            pursuit.end()
            return 0.0
        if self.saccade and axis < len(self.saccade.errors_deg):
            pursuit.velocity_dps = self.saccade.velocity(axis, context.now_s, point)
            return pursuit.velocity_dps
        if axis == PAN and _pursues_tightly(context):
            pursuit.end()
            return self.tight.velocity(context, point)
        rested = not pursuit.moving
        velocity_dps = pursuit.velocity(
            GAINS_BY_STYLE[style][axis], point, dt, context.head.motors[axis].velocity_of(1)
        )
        if axis == PAN and rested and pursuit.moving and latency.needs_probe:
            velocity_dps = pursuit.velocity_dps = pursuit.direction * PROBE_SPEED[style] * point.view_deg
        return velocity_dps

    def _step(self, context: Context, points: list[Setpoint], last: Drive | None) -> Drive | TurnTo | None:
        """Both styles step alike: closer steps would be more of them, and some would go backwards."""
        head, t_s, settings = context.head, context.effect_s, context.settings
        pan, tilt = head.motors[:2]
        self.saccade = None
        if last is None and t_s < max(pan.path.rest_s, tilt.path.rest_s, head.queued_until_s):
            return None
        ways_deg = [0.0, 0.0]
        for axis, point in enumerate(points):
            pursuit, gains, motor = self.smooth[axis], GAINS_BY_STYLE["smooth"][axis], head.motors[axis]
            pace_dps = pursuit.going_dps(gains, point.unit_deg)
            error_deg = clamp(point.seen_deg + pace_dps * point.ahead_s - point.head_deg, point.room_deg)
            lead_deg = min(
                max(pace_dps * copysign(STEP_LEAD_S, error_deg), 0), MOST_STEP_LEAD * point.view_deg
            )
            at_least = replace(point, near_deg=max(lead_deg, 2 * motor.resolution))
            if pursuit.may_start(gains, at_least, error_deg):
                pursuit.begin(point, error_deg)
                ways_deg[axis] = clamp(error_deg + copysign(1.5 * lead_deg, error_deg), point.room_deg)
            pursuit.end()
        if not any(ways_deg):
            self.mode = (
                "step" if self.speed_dps > 0.1 * pan.velocity_of(1) and self.mode != "rest" else "rest"
            )
            return None if last is None else Drive(0, 0)
        self.mode = "step"
        speed = pan.code_for(min(max(map(abs, ways_deg)) / STEP_S, settings.max_speed_dps or inf))
        pan_deg = head.profile.pan.clamped(pan.position(t_s) + ways_deg[PAN])
        return TurnTo(pan_deg, tilt.position(t_s) + ways_deg[TILT], None if pan.one_speed else max(speed, 1))


def _pursues_tightly(context: Context) -> bool:
    """Its gain would hunt with a wrong delay, so the smooth law serves until the delay is known."""
    return context.settings.style == "tight" and context.scene.latency.plausible_s is None


def _top_speed(motor: AxisEstimator, context: Context, view_deg: float) -> float:
    """The motor's fastest speed that following may use."""
    top = context.settings.max_speed_dps or inf
    if context.scene.latency.plausible_s:
        views_per_s = RELEARNING_SPEED if context.scene.latency.relearning else UNKNOWN_LATENCY_SPEED
        top = min(top, views_per_s * view_deg)
    fastest = motor.speeds[0]
    for speed in motor.speeds:
        if fastest < speed <= top:
            fastest = speed
    return fastest
