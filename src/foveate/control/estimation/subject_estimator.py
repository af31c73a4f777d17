"""The followed subject in room angles: each observation is paired with the head's pose at its exposure."""

from math import degrees, hypot, inf

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from foveate.control.estimation.gait_estimator import GaitEstimator
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.imm_filter import ImmFilter
from foveate.control.estimation.latency_estimator import LatencyEstimator
from foveate.control.framing import Subject
from foveate.control.inputs import Observation
from foveate.geometry.limits import clamp
from foveate.geometry.view import half_width, room_direction, signed_focal_px
from foveate.ptz.kinematics import TILT

KEPT_S = 0.7
"""Observations are kept this long, to be paired again when the delay or the scale turns out different."""
REFIT_DELAY_S = 0.004
REFIT_SCALE = 0.02

SIZE_RANGE = (0.05, 0.25)
"""In views. How a person moves is judged by their size, but a box's size is only a hint of that."""
SIZE_MEMORY = 0.1

NOISE_FLOOR = 0.004
"""In sizes: the least that a tracker is taken to err."""
INITIAL_JITTER = 0.03
JITTER_MEMORY = 0.02
SWEEP_S = 0.035
"""The head's speeds this long before and after an exposure count towards the measurement noise."""

FADING_S = 0.4
"""A face that vanishes is half hidden for about this long first, and its box goes astray."""
CHECKPOINT_EVERY_S = 0.1
"""So checkpoints of the estimate are kept for that long, this far apart."""
UNSEEN_ACCEL_SHARE = 0.25
"""Someone who walks out of sight is likelier than usual to keep going."""
EDGE = 0.8
"""In halves of the picture's width. Beyond it, a subject that vanishes has simply left the picture."""

JUMP = 0.8
"""In sizes. A subject this far from where it should be has not moved there: the estimate starts afresh."""
JUMP_PER_S = 4.0
"""And further by this for each second unseen."""
GAIT_GAP_S = 0.18
"""Frames further apart than this cannot show a gait."""


class Measurement(Struct, frozen=True, array_like=True):
    """An observation in halves of the picture's width from its centre, in the sense of pan and tilt."""

    arrived_s: float
    right: float
    up: float
    scale: float
    gait_deg: tuple[float, float] = (0.0, 0.0)
    """The gait's part in the subject's pan and tilt, once that has been estimated."""

    @classmethod
    def of(cls, frame: Observation, subject: Subject, flipped: tuple[bool, bool]) -> "Measurement":
        across, down = signed_focal_px(90.0, frame.width, frame.pixel_aspect, flipped)
        x, y = subject.aim_px
        right, up = (x - frame.width / 2) / across, (y - frame.height / 2) / down
        return cls(frame.arrived_ns / 1e9, right, up, subject.scale_px / abs(down))

    def offsets_deg(
        self, head: HeadEstimator, delay_s: float, scales: tuple[float, float]
    ) -> tuple[float, float]:
        """How far the head was from pointing at the subject."""
        exposed_s = self.arrived_s - delay_s
        half = half_width(head.view_deg(exposed_s))
        level = head.motors[TILT].position(exposed_s) if head.profile.reports_position else 0.0
        right, up = room_direction(0.0, level, self.right * half / scales[0], self.up * half / scales[1])
        return right, up - level


class Checkpoint(Struct, frozen=True, array_like=True):
    """An earlier estimate."""

    exposed_s: float
    pose: tuple[float, float, float]
    filters: list[ImmFilter]


class SubjectEstimator(Struct):
    members: tuple[int, ...]
    measurements: list[Measurement] = field(default_factory=list)
    filters: list[ImmFilter] = field(default_factory=list)
    """Of pan and tilt."""
    paired: tuple[float, float, float] = (0.0, 1.0, 1.0)
    """The delay and scales that the estimate rests on."""
    exposed_s: float = 0.0
    pose: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The time, pan and tilt of the head that the last observation was paired with."""
    size_deg: float = 0.0
    jitter: float = INITIAL_JITTER
    """In sizes."""
    trail: list[tuple[float, float]] = field(default_factory=list)
    """The last few directions."""
    checkpoints: list[Checkpoint] = field(default_factory=list)
    gait: GaitEstimator = field(default_factory=GaitEstimator)

    def predict(self, axis: int, t_s: float) -> tuple[float, float]:
        """The expected angle and its rate."""
        return self.filters[axis].predict(t_s - self.exposed_s)

    def update(
        self,
        measurement: Measurement,
        head: HeadEstimator,
        latency: LatencyEstimator,
        sigma_s: float,
        gentle: bool,
    ) -> None:
        """`sigma_s` is how far off the time of exposure may be. A guess will do for a `gentle` head."""
        self.measurements.append(measurement)
        while self.measurements[0].arrived_s <= measurement.arrived_s - KEPT_S:
            del self.measurements[0]
        self._apply_head_correction(head)
        if self.filters and not (gentle or latency.can_pair(head, measurement.arrived_s)):
            return
        paired_s, pan_scale, tilt_scale = self.paired
        delay_s = latency.delay_s
        if latency.plausible_s and self.filters:
            delay_s = latency.likely_s if gentle else paired_s
        rescaled = max(abs(latency.scales[0] / pan_scale - 1), abs(latency.scales[1] / tilt_scale - 1))
        if rescaled > REFIT_SCALE or abs(delay_s - paired_s) > REFIT_DELAY_S:
            previous, self.filters, self.checkpoints = self.filters, [], []
            self.paired = (delay_s, *latency.scales)
            for kept in self.measurements[:-1]:
                self._pair(kept, head, delay_s, sigma_s)
                self._checkpoint()
            self.filters = [
                replace(new, peak_speed=old.peak_speed, mean_abs_accel=old.mean_abs_accel)
                for new, old in zip(self.filters, previous, strict=False)
            ]
        pose_delay_s = latency.longest_s if latency.plausible_s and not gentle else self.paired[0]
        self._measure_jitter(self._pair(measurement, head, pose_delay_s, sigma_s))
        self._checkpoint()

    def _checkpoint(self) -> None:
        if not self.checkpoints or self.exposed_s > self.checkpoints[-1].exposed_s + CHECKPOINT_EVERY_S:
            oldest_s = self.exposed_s - FADING_S - CHECKPOINT_EVERY_S
            recent = (kept for kept in self.checkpoints if kept.exposed_s > oldest_s)
            self.checkpoints = [*recent, Checkpoint(self.exposed_s, self.pose, self.filters.copy())]

    def rewind(self) -> None:
        """Go back to the estimate from before the subject began to fade."""
        oldest, self.checkpoints = self.checkpoints[:1], []
        if oldest and abs(self.measurements[-1].right) < EDGE:
            self.exposed_s, self.pose, filters = astuple(oldest[0])
            self.filters = [each.coasting(UNSEEN_ACCEL_SHARE) for each in filters]

    def _apply_head_correction(self, head: HeadEstimator) -> None:
        """A reading that shows that the head was elsewhere moves the subject with it: that is no motion."""
        if not self.filters or not head.remembers(self.pose[0]):
            return
        if (now := head.direction(self.pose[0])) != self.pose[1:]:
            for axis, then_deg in enumerate(self.pose[1:]):
                self.filters[axis] = self.filters[axis].shifted(now[axis] - then_deg)
            moved = now[0] - self.pose[1], now[1] - self.pose[2]
            self.trail = [(pan + moved[0], tilt + moved[1]) for pan, tilt in self.trail]
            self.pose = (self.pose[0], *now)

    def _pair(
        self, measurement: Measurement, head: HeadEstimator, delay_s: float, sigma_s: float
    ) -> tuple[float, float]:
        scales, exposed_s = self.paired[1:], measurement.arrived_s - delay_s
        view_deg = head.view_deg(exposed_s) / scales[0]
        size_deg = degrees(measurement.scale * half_width(view_deg))
        self.size_deg += (SIZE_MEMORY if self.size_deg else 1.0) * (size_deg - self.size_deg)
        size = clamp(self.size_deg, (SIZE_RANGE[0] * view_deg, SIZE_RANGE[1] * view_deg))
        noise = size**2 * (NOISE_FLOOR**2 + self.jitter**2)
        dt = measurement.arrived_s - self.paired[0] - self.exposed_s
        self.exposed_s = measurement.arrived_s - self.paired[0]

        self.pose = (exposed_s, *head.direction(exposed_s))
        right_deg, up_deg = measurement.offsets_deg(head, delay_s, scales)
        direction = self.pose[1] + right_deg, self.pose[2] + up_deg
        if measurement is self.measurements[-1]:
            measurement = self.measurements[-1] = replace(
                measurement, gait_deg=self._gait(dt, direction, size)
            )
        filters = []
        for axis, gait_deg in enumerate(measurement.gait_deg):
            angle_deg = direction[axis] - gait_deg
            expected_deg, subject_dps = self.filters[axis].predict(dt) if self.filters else (inf, 0.0)
            # While the picture sweeps past the subject, a wrong time is a wrong place.
            slowest, fastest = head.motors[axis].path.velocity_range(exposed_s - SWEEP_S, exposed_s + SWEEP_S)
            sweep_dps = max(fastest - subject_dps, subject_dps - slowest)
            blur_deg = hypot(sigma_s, head.motors[axis].timing_sigma_s) * sweep_dps
            if abs(angle_deg - expected_deg) > size * (JUMP + JUMP_PER_S * dt) + 3 * blur_deg:
                filters.append(ImmFilter.start(angle_deg, size, max(noise, blur_deg**2)))
            else:
                filters.append(self.filters[axis].updated(dt, angle_deg, size, max(noise, blur_deg**2)))
        self.filters = filters
        return direction

    def _gait(self, dt: float, direction: tuple[float, float], size_deg: float) -> tuple[float, float]:
        if self.filters and 0 < dt < GAIT_GAP_S:
            pan_dps = self.filters[0].predict(0.0)[1]
            change = direction[0] - self.trail[-1][0], direction[1] - self.trail[-1][1]
            if hypot(change[0] - pan_dps * dt, change[1]) < JUMP * size_deg:
                return self.gait.update(dt, change, pan_dps, size_deg)
        self.gait.restart()
        return 0.0, 0.0

    def _measure_jitter(self, direction: tuple[float, float]) -> None:
        """A person's path is smooth, so its third differences are the tracker's noise, √20 times over."""
        self.trail = [*self.trail[-3:], direction]
        if len(self.trail) == 4:
            a, b, c, d = self.trail
            pan, tilt = abs(a[0] - 3 * b[0] + 3 * c[0] - d[0]), abs(a[1] - 3 * b[1] + 3 * c[1] - d[1])
            jitter = (pan + tilt) / 2 / self.size_deg / (0.8 * 20**0.5)
            self.jitter += JITTER_MEMORY * (min(jitter, 4 * self.jitter + NOISE_FLOOR) - self.jitter)
