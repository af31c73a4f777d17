"""The followed target in room angles: each sight is paired with the head's pose at its exposure."""

from math import degrees, hypot, inf

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.imm_filter import ImmFilter
from foveate.control.estimation.latency_estimator import LatencyEstimator
from foveate.control.inputs import Sight
from foveate.geometry.box import Box
from foveate.geometry.view import View, half_width, room_direction

KEPT_S = 0.7
"""Sights are kept this long, to be paired again when the delay or the scale turns out different."""
REPAIR_DELAY_S = 0.004
REPAIR_SCALE = 0.02

SIZE_RANGE = (0.05, 0.25)
"""In views. How a person moves is judged by their size, but a box's size is only a hint of that."""
SIZE_MEMORY = 0.1

NOISE_FLOOR = 0.004
"""In sizes: the least that a tracker is taken to err."""
FIRST_JITTER = 0.03
JITTER_MEMORY = 0.02
SWEEP_S = 0.035
"""The head's speeds this long before and after an exposure count towards the doubt about it."""

FADING_S = 0.4
"""A face that vanishes is half hidden for about this long first, and its box goes astray."""
MEMO_EVERY_S = 0.1
"""So estimates from that long are kept, this far apart."""
UNSEEN_EFFORT = 0.25
"""Someone who walks out of sight is likelier than usual to keep going."""
EDGE = 0.8
"""In halves of the picture's width. Beyond it, a target that vanishes has simply left the picture."""

JUMP = 0.8
"""In sizes. A target this far from where it should be has not moved there: the estimate starts afresh."""
JUMP_PER_S = 4.0
"""And further by this for each second unseen."""


class Measurement(Struct, frozen=True, array_like=True):
    """A sight in halves of the picture's width from its centre, in the sense of pan and tilt."""

    arrived_s: float
    right: float
    up: float
    height: float

    @classmethod
    def of(cls, sight: Sight, box: Box, flipped: tuple[bool, bool]) -> "Measurement":
        across, down = View(0, 0, 90, sight.width, sight.height, sight.pixel_aspect, flipped).focal_px
        x, y = box.centre
        right, up = (x - sight.width / 2) / across, (y - sight.height / 2) / down
        return cls(sight.arrived_ns / 1e9, right, up, box.h / abs(down))

    def offsets_deg(
        self, head: HeadEstimator, delay_s: float, scales: tuple[float, float]
    ) -> tuple[float, float]:
        """How far the head was from pointing at the target."""
        exposed_s = self.arrived_s - delay_s
        half, tilt = half_width(head.view_deg(exposed_s)), head.direction(exposed_s)[1]
        level = tilt if head.profile.reports_position else 0.0
        right, up = room_direction(0.0, level, self.right * half / scales[0], self.up * half / scales[1])
        return right, up - level


class Checkpoint(Struct, frozen=True, array_like=True):
    """An earlier estimate."""

    exposed_s: float
    pose: tuple[float, float, float]
    estimators: list[ImmFilter]


class TargetEstimator(Struct):
    id: int
    glimpses: list[Measurement] = field(default_factory=list)
    estimators: list[ImmFilter] = field(default_factory=list)
    """Of pan and tilt."""
    paired: tuple[float, float, float] = (0.0, 1.0, 1.0)
    """The delay and scales that the estimate rests on."""
    exposed_s: float = 0.0
    pose: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The time, pan and tilt of the head that the last sight was paired with."""
    size_deg: float = 0.0
    jitter: float = FIRST_JITTER
    """In sizes."""
    trail: list[tuple[float, float]] = field(default_factory=list)
    """The last few directions."""
    memos: list[Checkpoint] = field(default_factory=list)

    @property
    def seen_s(self) -> float:
        return self.glimpses[-1].arrived_s

    def predict(self, axis: int, t_s: float) -> tuple[float, float]:
        """The expected angle and its rate."""
        return self.estimators[axis].predict(t_s - self.exposed_s)

    def see(
        self, glimpse: Measurement, head: HeadEstimator, alignment: LatencyEstimator, doubt_s: float
    ) -> None:
        """`doubt_s` is how far off the time of exposure may be."""
        self.glimpses = [
            *(kept for kept in self.glimpses if kept.arrived_s > glimpse.arrived_s - KEPT_S),
            glimpse,
        ]
        self._revise(head)
        if self.estimators and not alignment.can_pair(head, glimpse.arrived_s):
            return
        delay_s, *scales = self.paired
        rescaled = any(
            abs(new / old - 1) > REPAIR_SCALE for new, old in zip(alignment.scales, scales, strict=True)
        )
        if rescaled or abs(alignment.delay_s - delay_s) > REPAIR_DELAY_S:
            habits, self.estimators, self.memos = self.estimators, [], []
            self.paired = (alignment.delay_s, *alignment.scales)
            for kept in self.glimpses[:-1]:
                self._pair(kept, head, alignment.delay_s, doubt_s)
            self.estimators = [
                replace(new, pace=old.pace, effort=old.effort)
                for new, old in zip(self.estimators, habits, strict=False)
            ]
        pose_delay_s = alignment.plausible_s[1] if alignment.plausible_s else self.paired[0]
        self._measure_jitter(self._pair(glimpse, head, pose_delay_s, doubt_s))
        if not self.memos or self.exposed_s > self.memos[-1].exposed_s + MEMO_EVERY_S:
            recent = (
                memo for memo in self.memos if memo.exposed_s > self.exposed_s - FADING_S - MEMO_EVERY_S
            )
            self.memos = [*recent, Checkpoint(self.exposed_s, self.pose, self.estimators.copy())]

    def vanish(self) -> None:
        """Go back to the estimate from before the target began to fade."""
        oldest, self.memos = self.memos[:1], []
        if oldest and abs(self.glimpses[-1].right) < EDGE:
            self.exposed_s, self.pose, estimators = astuple(oldest[0])
            self.estimators = [replace(each, effort=UNSEEN_EFFORT * each.effort) for each in estimators]

    def _revise(self, head: HeadEstimator) -> None:
        """A reading that shows that the head was elsewhere moves the target with it: that is no motion."""
        if not self.estimators or not head.remembers(self.pose[0]):
            return
        if (now := head.direction(self.pose[0])) != self.pose[1:]:
            for axis, then_deg in enumerate(self.pose[1:]):
                self.estimators[axis] = self.estimators[axis].shifted(now[axis] - then_deg)
            self.pose = (self.pose[0], *now)

    def _pair(
        self, glimpse: Measurement, head: HeadEstimator, delay_s: float, doubt_s: float
    ) -> tuple[float, float]:
        scales, exposed_s = self.paired[1:], glimpse.arrived_s - delay_s
        view_deg = head.view_deg(exposed_s) / scales[0]
        size_deg = degrees(glimpse.height * half_width(view_deg))
        self.size_deg += (SIZE_MEMORY if self.size_deg else 1.0) * (size_deg - self.size_deg)
        size = min(max(self.size_deg, SIZE_RANGE[0] * view_deg), SIZE_RANGE[1] * view_deg)
        noise = size**2 * (NOISE_FLOOR**2 + self.jitter**2)
        dt = glimpse.arrived_s - self.paired[0] - self.exposed_s
        self.exposed_s = glimpse.arrived_s - self.paired[0]

        seen, estimators = [], []
        self.pose = (exposed_s, *head.direction(exposed_s))
        for axis, offset_deg in enumerate(glimpse.offsets_deg(head, delay_s, scales)):
            angle_deg = self.pose[1 + axis] + offset_deg
            seen.append(angle_deg)
            expected_deg, target_dps = self.estimators[axis].predict(dt) if self.estimators else (inf, 0.0)
            # While the picture sweeps past the target, a wrong time is a wrong place.
            slowest, fastest = head.motors[axis].velocity_range(exposed_s - SWEEP_S, exposed_s + SWEEP_S)
            blur_deg = hypot(doubt_s, head.motors[axis].timing_doubt_s) * max(
                fastest - target_dps, target_dps - slowest
            )
            if abs(angle_deg - expected_deg) > size * (JUMP + JUMP_PER_S * dt) + 3 * blur_deg:
                estimators.append(ImmFilter.start(angle_deg, size, max(noise, blur_deg**2)))
            else:
                estimators.append(self.estimators[axis].updated(dt, angle_deg, size, max(noise, blur_deg**2)))
        self.estimators = estimators
        return seen[0], seen[1]

    def _measure_jitter(self, direction: tuple[float, float]) -> None:
        """A person's path is smooth, so its third differences are the tracker's noise, √20 times over."""
        self.trail = [*self.trail[-3:], direction]
        if len(self.trail) == 4:
            pan, tilt = (abs(a - 3 * b + 3 * c - d) for a, b, c, d in zip(*self.trail, strict=True))
            jitter = (pan + tilt) / 2 / self.size_deg / (0.8 * 20**0.5)
            self.jitter += JITTER_MEMORY * (min(jitter, 4 * self.jitter + NOISE_FLOOR) - self.jitter)
