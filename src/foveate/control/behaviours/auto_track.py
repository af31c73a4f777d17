"""Following by itself: steer while the target is seen; on a loss coast, stop, widen, and go home."""

from math import hypot
from typing import Literal

from msgspec import Struct, field

from foveate.control.behaviours.pan_tilt import PanTiltController, Setpoint
from foveate.control.behaviours.position_move import PositionMove
from foveate.control.behaviours.zoom import FIXED_TOLERANCE, ZoomController, rise_deg
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.latency_estimator import LatencyEstimator
from foveate.control.estimation.runaway_detector import RunawayDetector
from foveate.control.estimation.subject_estimator import Measurement, SubjectEstimator
from foveate.control.inputs import Observation
from foveate.control.output import HALT, OutputStage, StepOutput, home_motion
from foveate.control.settings import ControlSettings
from foveate.ptz.motion import StopAll, TurnTo, Zoom

STALE_S = 0.45
"""With no frame newer than this, the head is stopped."""
DROPOUT_S = 0.12
"""A target that is unseen for less than this has only missed a frame or two."""
SILENT_S = 0.3
"""When readings are this much overdue, the commands of that time may not have reached the head either."""
READING_MEMORY_FRAMES = 200
"""Long, so that a silence does not itself pass for the usual."""
TIMING_MEMORY = 0.05
JITTER_SHARE = 0.7
"""A gap between frames has the jitter of two arrivals."""
UNCALIBRATED_SIGMA = 0.05
"""The share of a learnt delay that is added to the doubt about when a frame was exposed. It also covers the
data sheet's errors, which a forecast magnifies the more, the further it must reach."""

Phase = Literal["idle", "follow", "coast", "wait", "widen", "home", "blind", "runaway"]

_REASONS = {
    "rest": "the target stands within the dead zone",
    "pursuit": "the target is in the fovea",
    "saccade": "the target is outside the fovea",
    "step": "the slowest speed is too fast for this view",
}


class AutoTracker(Struct):
    latency: LatencyEstimator
    flipped: tuple[bool, bool]
    phase: Phase = "idle"
    target: SubjectEstimator | None = None
    """The one last seen."""
    missed_s: float = 0.0
    """When the target was last seen that was forgotten while the head was out of reach."""
    frame_s: float = 0.0
    """When the newest frame arrived."""
    period_s: float = 0.0
    jitter_s: float = 0.0
    """The mean time between frames, and how much it varies."""
    shape: float = 0.75
    """The picture's height over its width."""
    reading_age_s: float = 0.0
    ages: int = 0
    """How old the newest reading of the head usually is, and at how many frames that was noted."""
    learn_from_s: float = 0.0
    """Frames that arrive before this may show a stretch of the head's path that we do not know."""
    steering: PanTiltController = field(default_factory=PanTiltController)
    framing: ZoomController = field(default_factory=ZoomController)
    runaway: RunawayDetector = field(default_factory=RunawayDetector)

    @property
    def mode(self) -> str:
        return self.steering.mode if self.phase == "follow" else self.phase

    def see(self, observation: Observation, head: HeadEstimator, steering: bool) -> None:
        arrived_s = observation.arrived_ns / 1e9
        if arrived_s <= self.frame_s:
            return
        self._time_frame(arrived_s - self.frame_s)
        self.frame_s, self.shape = (
            arrived_s,
            observation.height / observation.width / observation.pixel_aspect,
        )
        if head.profile.reports_position:
            self._time_reading(max(arrived_s - head.read_s, 0.0), arrived_s)
        self.latency.learn(head, arrived_s)
        if (
            observation.target is None
            or observation.box is None
            or not (observation.box.h > 0 and all(abs(n) < 1e6 for n in observation.box))
        ):
            return
        latency = self.latency
        if self.target is None or self.target.id != observation.target:
            self.target, self.runaway = SubjectEstimator(observation.target), RunawayDetector()
            self.steering.stationary_s = 0.0
            self.framing.interrupt()
            latency.interrupt()
        measurement = Measurement.of(observation, observation.box, self.flipped)
        steering &= arrived_s >= self.learn_from_s
        if steering:
            self.runaway.check(
                measurement, head, latency.plausible_s[1] if latency.plausible_s else latency.delay_s
            )
        # Only the head's commanded moves are timed well enough to learn from.
        if steering and not (self.runaway.detected or self.runaway.suspect(measurement)):
            offsets_deg = measurement.offsets_deg(head, latency.delay_s, (1.0, 1.0))
            latency.observe(arrived_s, offsets_deg)
        sigma_s = hypot(
            JITTER_SHARE * self.jitter_s, 0.0 if head.calibrated else UNCALIBRATED_SIGMA * latency.delay_s
        )
        self.target.update(measurement, head, latency, sigma_s)

    def _time_frame(self, gap_s: float) -> None:
        if gap_s < STALE_S:
            self.jitter_s += (
                TIMING_MEMORY * (abs(gap_s - self.period_s) - self.jitter_s) if self.period_s else 0
            )
            self.period_s += (TIMING_MEMORY if self.period_s else 1.0) * (gap_s - self.period_s)

    def _time_reading(self, age_s: float, now_s: float) -> None:
        if age_s > SILENT_S + 2 * self.reading_age_s:
            self._lose_path(now_s)
        self.ages += 1
        self.reading_age_s += (age_s - self.reading_age_s) / min(self.ages, READING_MEMORY_FRAMES)

    def _lose_path(self, now_s: float) -> None:
        self.latency.interrupt()
        self.learn_from_s = now_s + self.latency.horizon_s

    def let_go(self) -> None:
        """Someone else has the camera. What they leave is not a loss to search after."""
        self.phase, self.steering, self.framing = "idle", PanTiltController(), ZoomController()

    def reconnect(self, now_s: float) -> None:
        """The head is back. It may have turned on meanwhile and lost its target, so the loss timers run."""
        engaged, seen_s = self.phase != "idle", self.target.seen_s if self.target else now_s
        self.let_go()
        self.target = None
        if engaged or self.frame_s:
            self._lose_path(now_s)
        if engaged:
            self.phase, self.frame_s = "wait", now_s
            self.missed_s = min(seen_s, now_s - 2 * DROPOUT_S)

    def steer(self, output: OutputStage) -> PositionMove | None:
        """Decide on this step's motions. Returns the way home, if that begins now."""
        now_s, head, settings = output.now_s, output.head, output.settings
        before, self.phase = self.phase, self._phase(now_s, settings)
        target, changed = self.target, self.phase != before
        if changed:
            self._announce(before, head, settings, output.out)
            if self.phase != "follow":
                self.framing.interrupt()
            if target and self.phase == "coast":
                target.rewind()
        if target and self.phase in ("follow", "coast"):
            self._pursue(target, output)
        elif changed and self.phase != "idle":
            output.send(StopAll(), self.phase, self.why(settings))

        if self.phase in ("idle", "wait", "widen", "home") and settings.fixed_zoom is not None:
            code = self.framing.toward(now_s, head, settings.fixed_zoom, FIXED_TOLERANCE)
            output.send(Zoom(code), self.phase, "the zoom is fixed")
        elif self.phase in ("widen", "home") and settings.widen_after_s:
            output.send(Zoom(self.framing.widen(now_s, head)), self.phase, self.why(settings))
        elif self.phase == "idle":
            output.send(StopAll(), "idle", self.why(settings))
        if self.phase == "home" and changed and (way := home_motion(head, settings)):
            if settings.pan_only and head.can_goto:
                way = TurnTo(way.pan_deg if isinstance(way, TurnTo) else 0.0, head.direction(now_s)[1])
            output.send(way, "home", self.why(settings))
            direction = (way.pan_deg, way.tilt_deg) if isinstance(way, TurnTo) else None
            return PositionMove.begin(now_s, head, settings, "", direction)
        return None

    def _phase(self, now_s: float, settings: ControlSettings) -> Phase:
        unseen_s = self.frame_s - (self.target.seen_s if self.target else self.missed_s)
        if self.phase == "idle" and self.target is None:
            return "idle"
        if self.phase == "idle" and (unseen_s > DROPOUT_S or now_s - self.frame_s > STALE_S):
            return "idle"
        if now_s - self.frame_s > STALE_S:
            return "home" if self.phase == "home" else "blind"
        if unseen_s <= DROPOUT_S:
            return "runaway" if self.runaway.detected else "follow"
        if 0 < settings.home_after_s < unseen_s:
            return "home"
        if 0 < settings.widen_after_s < unseen_s and settings.fixed_zoom is None:
            return "widen"
        return "coast" if unseen_s < settings.coast_s and self.phase in ("follow", "coast") else "wait"

    def why(self, settings: ControlSettings) -> str:
        match self.phase:
            case "idle":
                return "there is nobody to follow"
            case "follow":
                return _REASONS[self.steering.mode]
            case "blind":
                return f"no track message has come for {STALE_S:g} s"
            case "runaway":
                return "turning the head brings the target no nearer: the picture is frozen, or not its own"
            case "widen":
                return f"the target has been unseen for {settings.widen_after_s:g} s"
            case "home":
                return f"the target has been unseen for {settings.home_after_s:g} s"
        return "the target is unseen"

    def _announce(
        self, before: Phase, head: HeadEstimator, settings: ControlSettings, out: StepOutput
    ) -> None:
        track = self.target.id if self.target else None
        if self.phase == "follow" and before in ("wait", "widen", "home", "blind"):
            out.emit(
                "following",
                "track messages come again" if before == "blind" else "a target is in sight",
                track,
            )
        elif self.phase != "widen" or head.zoom_position(self.frame_s) > 0.02:
            events = {
                "wait": "waiting",
                "widen": "widening",
                "home": "homing",
                "blind": "stopped",
                "runaway": "fault",
            }
            if event := events.get(self.phase):
                out.emit(event, self.why(settings), track, cause="runaway" if event == "fault" else "")

    def _pursue(self, target: SubjectEstimator, output: OutputStage) -> None:
        now_s, head, settings = output.now_s, output.head, output.settings
        view_deg = head.view_deg(now_s) / self.latency.scales[0]
        rise = rise_deg(settings, view_deg, self.shape)
        aim = Setpoint(view_deg, -rise if self.flipped[1] else rise, self.latency.plausible_s is not None)
        motion = self.steering.decide(now_s, head, target, aim, output.commanded.drive, settings)
        zoom = (
            self.framing.follow(now_s, head, target, self.steering, self.shape, settings)
            if self.phase == "follow"
            else 0
        )
        reason = self.why(settings)
        if self.steering.mode == "rest" and motion == HALT and not zoom:
            output.rest(reason)
        elif motion:
            output.send(motion, self.mode, reason)
        output.send(Zoom(zoom), self.mode, "framing the face" if self.phase == "follow" else reason)
