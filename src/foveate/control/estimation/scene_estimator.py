"""All that is estimated from the video: frame timing, the latency, the subject, and whether it is stuck."""

from math import hypot

from msgspec import Struct, field

from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.latency_estimator import GAP_S, LatencyEstimator
from foveate.control.estimation.runaway_detector import RunawayDetector
from foveate.control.estimation.subject_estimator import Measurement, SubjectEstimator
from foveate.control.inputs import Observation

STALE_S = 0.45
"""With no frame newer than this, the head is stopped."""
DROPOUT_S = 0.12
"""A subject that is unseen for less than this has only missed a frame or two."""
SILENT_S = 0.3
"""When readings are this much overdue, the commands of that time may not have reached the head either."""
READING_MEMORY_FRAMES = 200
"""Long, so that a silence does not itself pass for the usual."""
TIMING_MEMORY = 0.05
JITTER_SHARE = 0.7
"""A gap between frames has the jitter of two arrivals."""
UNCALIBRATED_SIGMA = 0.05
"""The share of a learnt delay that is added to the uncertainty of a frame's exposure time. It also covers the
data sheet's errors, which a forecast magnifies the more, the further it must reach."""


class SceneEstimator(Struct):
    latency: LatencyEstimator
    flipped: tuple[bool, bool]
    subject: SubjectEstimator | None = None
    """The one last seen."""
    seen_s: float = 0.0
    frame_s: float = 0.0
    """When the newest frame with a subject arrived, and the newest of all."""
    period_s: float = 0.0
    jitter_s: float = 0.0
    """The mean time between frames, and how much it varies."""
    shape: float = 0.75
    """The picture's height over its width."""
    reading_age_s: float = 0.0
    reading_ages: int = 0
    """How old the newest reading of the head usually is, and at how many frames that was noted."""
    learn_from_s: float = 0.0
    """Frames that arrive before this may show a stretch of the head's path that we do not know."""
    runaway: RunawayDetector = field(default_factory=RunawayDetector)
    idle_s: float = 0.0
    """How much longer the next frame may take, as only keyframes are decoded. 0 with a subject in view."""

    @property
    def track(self) -> int | None:
        """The id by which events name the subject."""
        return self.subject.members[0] if self.subject else None

    def update(self, observation: Observation, head: HeadEstimator, following: bool, abrupt_s: float) -> None:
        """`following` is false while the operator has the head, whose moves are then not learnt from.

        Since `abrupt_s`, following has moved the head only gently.
        """
        arrived_s, seen, latency = observation.arrived_ns / 1e9, observation.subject, self.latency
        if arrived_s <= self.frame_s:
            return
        if self.frame_s:
            self._time_frame(arrived_s - self.frame_s)
        self.frame_s, self.idle_s = arrived_s, 0.0 if seen else observation.idle_s
        self.shape = observation.height / observation.width / observation.pixel_aspect
        if head.profile.reports_position:
            self._time_reading(max(arrived_s - head.read_s, 0.0), arrived_s)
        latency.learn(head, arrived_s)
        if not (seen and seen.plausible):
            if arrived_s > self.seen_s + GAP_S:
                latency.on_unseen(arrived_s, head.view_deg(arrived_s))
            return
        self.seen_s = arrived_s
        if self.subject is None or self.subject.members != seen.members:
            self.subject, self.runaway = SubjectEstimator(seen.members), RunawayDetector()
            latency.interrupt()
        measurement = Measurement.of(observation, seen, self.flipped)
        gentle = following and arrived_s - latency.longest_s > abrupt_s
        if following and arrived_s >= self.learn_from_s:
            self.runaway.check(measurement, head, latency.longest_s, gentle)
            if not latency.doubted_s:  # A mirrored picture has a verdict of its own.
                self.runaway.check_response(measurement, head, latency, gentle)
            if not (self.runaway.detected or self.runaway.suspect(measurement)):
                latency.observe(arrived_s, measurement.offsets_deg(head, latency.delay_s, (1.0, 1.0)))
        unmeasured_s = 0.0 if head.calibrated else UNCALIBRATED_SIGMA * latency.delay_s
        self.subject.update(
            measurement, head, latency, hypot(JITTER_SHARE * self.jitter_s, unmeasured_s), gentle
        )

    def reconnect(self, now_s: float, engaged: bool) -> None:
        """The head is back, and may have turned meanwhile. If it was following, its subject is lost."""
        if engaged or self.frame_s:
            self.lose_path(now_s)
        if engaged:
            self.frame_s = now_s
            self.seen_s = min(self.seen_s if self.subject else now_s, now_s - 2 * DROPOUT_S)
        self.subject = None

    def drop_subject(self) -> None:
        """It is not to be followed, even for the moment for which a missed frame is forgiven."""
        self.subject, self.seen_s = None, min(self.seen_s, self.frame_s - 2 * DROPOUT_S)

    def forget_angles(self) -> None:
        """The head's past angles no longer hold, nor the subject's that were made from them."""
        self.latency.interrupt()
        self.subject = None

    def _time_frame(self, gap_s: float) -> None:
        if gap_s >= STALE_S:
            return
        if self.period_s:
            self.jitter_s += TIMING_MEMORY * (abs(gap_s - self.period_s) - self.jitter_s)
        self.period_s += (TIMING_MEMORY if self.period_s else 1.0) * (gap_s - self.period_s)

    def _time_reading(self, age_s: float, now_s: float) -> None:
        if age_s > SILENT_S + 2 * self.reading_age_s:
            self.lose_path(now_s)
        self.reading_ages += 1
        self.reading_age_s += (age_s - self.reading_age_s) / min(self.reading_ages, READING_MEMORY_FRAMES)

    def lose_path(self, now_s: float) -> None:
        """Learn nothing from frames that may show the head's path up to now."""
        self.latency.interrupt()
        self.learn_from_s = now_s + self.latency.horizon_s
