"""The head's pose over time: an estimator for each motor, and a monitor of whether it obeys."""

from math import inf

from msgspec import Struct, field

from foveate.control.estimation.axis_estimator import AxisEstimator
from foveate.control.estimation.axis_monitor import AxisFault, AxisMonitor
from foveate.control.estimation.goto_check import GotoCheck
from foveate.geometry.limits import UNBOUNDED, Range, clamp
from foveate.geometry.view import wrap_deg
from foveate.ptz.kinematics import PAN, TILT, ZOOM, ZOOM_ACCELERATION
from foveate.ptz.link import Reading
from foveate.ptz.motion import Drive, GoHome, Motion, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.profile import HeadProfile

MEASURED_SPEED_SIGMA = 0.02
DATA_SHEET_SPEED_SIGMA = 0.1

ZOOM_RESOLUTION = 0.002

SETTLE_S = 0.6
"""After a move that the head steers itself, it counts as arrived once it has been still for this long."""

BEYOND_TRAVEL_DEG = 1.0
"""A reading this far past a guessed end stop shows that the guess is wrong."""
SPEED_SHARE_STEP = 0.02

MAX_QUEUE_S = 1.0
"""Following reckons with a link this slow at worst."""


class HeadEstimator(Struct):
    profile: HeadProfile
    calibrated: bool
    motors: tuple[AxisEstimator, AxisEstimator, AxisEstimator]
    monitors: tuple[AxisMonitor, AxisMonitor, AxisMonitor]
    self_steered_until_s: float = 0.0
    """Until then the head carries out a move of its own, whose path only readings tell."""
    queue_s: float = 0.01
    """How long a motion typically waits for the link."""
    queued_s: float | None = None
    """Since when a turn has been waiting."""
    forgotten_s: float = 0.0
    interrupted_s: float = 0.0
    """When a Stop last came during a move of the head's own."""
    speed_share: float = 1.0
    """The share of their speeds at the wide end that pan and tilt have now."""
    goto_check: GotoCheck = field(default_factory=GotoCheck)

    @classmethod
    def of(cls, profile: HeadProfile, calibrated: bool) -> "HeadEstimator":
        sigma = MEASURED_SPEED_SIGMA if calibrated else DATA_SHEET_SPEED_SIGMA
        pan, tilt = (
            AxisEstimator(
                list(axis.speeds_dps), axis.acceleration_dps2, axis.step_deg, sigma, measured=calibrated
            )
            for axis in (profile.pan, profile.tilt)
        )
        for motor in (pan, tilt) if profile.scale_guessed and not calibrated else ():
            motor.learnt = [0.0] * len(motor.speeds)
        zoom = AxisEstimator(list(profile.zoom_speeds), ZOOM_ACCELERATION, ZOOM_RESOLUTION, 1.0)
        return cls(profile, calibrated, (pan, tilt, zoom), (AxisMonitor(), AxisMonitor(), AxisMonitor()))

    @property
    def located(self) -> bool:
        """Whether there is a pose to go by, even a reckoned one."""
        return bool(self.motors[PAN].offsets) or not self.profile.reports_position

    @property
    def can_goto(self) -> bool:
        return self.profile.can_goto and self.profile.reports_position

    @property
    def can_step(self) -> bool:
        """Whether following may rely on moves to a position."""
        return self.can_goto and self.goto_check.works is not False

    @property
    def lead_s(self) -> float:
        """From a decision until the motors obey it."""
        return self.profile.command_delay_s + self.queue_s

    def direction(self, t_s: float) -> tuple[float, float]:
        """Pan counts on past ±180°."""
        return self.motors[PAN].position(t_s), self.motors[TILT].position(t_s)

    def zoom_position(self, t_s: float) -> float:
        return clamp(self.motors[ZOOM].position(t_s), (0.0, 1.0))

    def view_deg(self, t_s: float) -> float:
        return self.profile.view_at(self.zoom_position(t_s))

    def magnification(self, t_s: float) -> float:
        return self.profile.magnification_at(self.zoom_position(t_s))

    def travel(self, axis: int) -> Range:
        """Between the end stops, as far as it is known where they are."""
        if axis == ZOOM:
            return 0.0, 1.0
        ends = (self.profile.pan, self.profile.tilt)[axis]
        if ends.endless or not self.profile.reports_position:
            return UNBOUNDED
        if self.profile.scale_guessed and not self.calibrated:
            at_deg = self.monitors[axis].moved_to
            if max(ends.min_deg - at_deg, at_deg - ends.max_deg) > BEYOND_TRAVEL_DEG:
                return UNBOUNDED
        return ends.min_deg, ends.max_deg

    def forget_readings(self, axis: int) -> None:
        """Of pan or tilt, whose next reading will not continue the last."""
        motor, (pan, tilt, zoom) = self.motors[axis], self.monitors
        motor.offsets, motor.variance, motor.residual_sum, motor.speed_change_sum = [], 0.0, 0.0, 0.0
        self.monitors = (AxisMonitor(), tilt, zoom) if axis == PAN else (pan, AxisMonitor(), zoom)

    def restore_speeds(self, axis: int) -> None:
        """Forget what was learnt about the speeds of pan or tilt."""
        listed = (self.profile.pan, self.profile.tilt)[axis].speeds_dps
        self.motors[axis].speeds = [speed * self.speed_share for speed in listed]

    def follow_zoom(self, now_s: float) -> None:
        """Bring the speeds up to date, for a head that turns more slowly as it zooms in."""
        if not self.profile.speed_by_zoom:
            return
        t_s = now_s + self.profile.command_delay_s
        change = self.profile.speed_share_at(self.zoom_position(t_s)) / self.speed_share
        if abs(change - 1) > SPEED_SHARE_STEP:
            self.speed_share *= change
            for motor in self.motors[:ZOOM]:
                motor.speeds = [speed * change for speed in motor.speeds]
                if motor.code:
                    motor.drive(t_s, motor.code)

    @property
    def queued_until_s(self) -> float:
        """Until when a motion may be waiting for the link."""
        return 0.0 if self.queued_s is None else self.queued_s + MAX_QUEUE_S

    def on_queued(self, now_s: float, motion: Motion) -> None:
        if self.queued_s is None and isinstance(motion, Drive | TurnTo):
            self.queued_s = now_s

    def on_sent(self, sent_s: float, motion: Motion) -> None:
        t_s = sent_s + self.profile.command_delay_s
        pan, tilt, zoom = self.motors
        if isinstance(motion, TurnTo) and not self.calibrated:
            for motor in (pan, tilt):
                motor.drive(t_s, 0)
            start = self.direction(max(pan.path.end_s, tilt.path.end_s))
            end = self._unwrapped(motion.pan_deg, t_s), motion.tilt_deg
            self.goto_check.on_goto(t_s, start, end, pan.resolution)
        elif not isinstance(motion, Zoom | ZoomTo):
            self.goto_check.pending = None
        match motion:
            case Drive():
                pan.drive(t_s, motion.pan)
                tilt.drive(t_s, motion.tilt)
                if self.queued_s is not None:
                    self.queue_s += 0.1 * (min(max(sent_s - self.queued_s, 0.0), MAX_QUEUE_S) - self.queue_s)
            case Zoom():
                zoom.drive(t_s, motion.speed)
            case StopAll():
                if t_s < self.self_steered_until_s:
                    self.interrupted_s = t_s
                for motor in self.motors:
                    motor.drive(t_s, 0)
            case TurnTo() | GoHome():
                goto = motion if isinstance(motion, TurnTo) else TurnTo(0.0, 0.0)
                for motor, goal in ((pan, self._unwrapped(goto.pan_deg, t_s)), (tilt, goto.tilt_deg)):
                    motor.goto(t_s, goal, motor.velocity_of(goto.speed or len(motor.speeds)))
            case ZoomTo():
                zoom.goto(t_s, motion.position, zoom.velocity_of(len(zoom.speeds)))
        recalls = isinstance(motion, UsePreset) and not motion.store
        if recalls or isinstance(motion, TurnTo | GoHome | ZoomTo):
            self.self_steered_until_s = t_s + 2 * SETTLE_S
        if not isinstance(motion, Zoom | ZoomTo):
            self.queued_s = None

    def end_own_move(self, now_s: float) -> None:
        """The move that the head steered itself was given up."""
        self.self_steered_until_s = now_s

    def on_reading(self, reading: Reading) -> list[tuple[int, AxisFault]]:
        """Take in a reading, and tell on which axes it shows something amiss."""
        t_s = reading.t_ns / 1e9
        self_steered = t_s < self.self_steered_until_s
        faults = []
        values = (self._unwrapped(reading.pan_deg, t_s), reading.tilt_deg, reading.zoom_position)
        for axis, value in enumerate(values):
            motor, monitor = self.motors[axis], self.monitors[axis]
            if fault := monitor.check(motor, t_s, value, self_steered, axis == ZOOM):
                faults.append((axis, fault))
            motor.correct(t_s, value, learn=not (self_steered or axis == ZOOM) and monitor.moved_s == t_s)
        self.goto_check.on_reading(t_s, (values[PAN], values[TILT]))
        if self_steered:
            self.self_steered_until_s = max(self.self_steered_until_s, self.moved_s + SETTLE_S)
        return faults

    @property
    def moved_s(self) -> float:
        """When a reading last showed any motor turning."""
        pan, tilt, zoom = self.monitors
        return max(pan.moved_s, tilt.moved_s, zoom.moved_s)

    @property
    def read_s(self) -> float:
        """Up to when the path rests on readings."""
        return offsets[-1][0] if (offsets := self.motors[PAN].offsets) else inf

    def remembers(self, t_s: float) -> bool:
        return t_s >= self.forgotten_s

    def forget(self, before_s: float) -> None:
        self.forgotten_s = before_s
        for motor in self.motors:
            motor.forget(before_s)

    def _unwrapped(self, pan_deg: float, t_s: float) -> float:
        if not self.profile.pan.endless:
            return pan_deg
        reckoned = self.motors[PAN].position(t_s)
        return reckoned + wrap_deg(pan_deg - reckoned)
