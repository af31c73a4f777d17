"""Whether the position of a head that calibration has not checked can be believed.

A driver may be wrong about its scale or its sign, and a camera may make it up. Such readings disagree with
our commands in a steady way: they move only while we drive, and in proportion. Another operator's moves do
not. The commands give the sign and a first scale. The picture then corrects that, since the data sheet's
speeds may be the ones that are wrong. Rescaled readings still serve following and the axis monitors, but no
longer limits, zones or moves to a position.
"""

from math import copysign, inf, log

from msgspec import Struct, field
from msgspec.structs import replace

from foveate.control.estimation.axis_evidence import AxisEvidence
from foveate.control.estimation.axis_monitor import AxisFault
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.scene_estimator import SceneEstimator
from foveate.geometry.view import wrap_deg
from foveate.ptz.kinematics import AXIS_NAMES, PAN, TILT
from foveate.ptz.link import Reading
from foveate.ptz.profile import HeadProfile

COMMAND_SLACK = 2.5
"""Readings of a guessed scale may move this many times as fast as the data sheet says."""
FINEST_STEP_DEG = 0.001
"""No head counts in smaller units."""
PICTURE_SLACK = 1.5
"""Readings may be off the picture by this factor, if the commands say the same of them."""
LENS_SLACK = 0.35, 2.2
"""And otherwise by as much as a wrong lens would explain."""
CONFIRM_S = 8.0
"""A joystick that is held against us looks like a wrong sign. A verdict stands once the picture has been
heard and the readings have stopped with the head, or after this long."""
IMPOSSIBLE_DEG = 360, 100

MEND = "Run `foveate calibrate`: until then there are no limits, zones or `goto`"
FROZEN = (
    "the position never changes although the head is driven, so it is steered without one. Either the camera"
    " makes it up: run `foveate calibrate`. Or it ignores commands: close its menu, and turn it once"
)


class PositionCheck(Struct):
    found: HeadProfile
    """The profile before any distrust."""
    axes: tuple[AxisEvidence, AxisEvidence] = field(default_factory=lambda: (AxisEvidence(), AxisEvidence()))
    """Their factors differ only in sign: nearly all heads have about one unit for both."""
    seen: bool = False
    """The picture has shown the scale."""
    doubted_s: float | None = None
    """Since when the readings have been rescaled."""
    fault: str = ""
    """Why the position is distrusted, and the mend."""

    @classmethod
    def resumed(cls, before: "PositionCheck | None", head: HeadEstimator) -> "PositionCheck":
        """For a head that has just connected. A verdict on the same head outlasts an outage."""
        if not (before and before.fault and before.found.identity == head.profile.identity):
            return cls(head.profile)
        before.found = head.profile
        for axis, evidence in enumerate(before.axes):
            head.motors[axis].resolution *= abs(evidence.factor)
            evidence.last = evidence.last if before.fault == FROZEN else None
        before._restrict(head)
        return before

    @property
    def _scale(self) -> float:
        return abs(self.axes[PAN].factor)

    def on_reading(
        self, reading: Reading, head: HeadEstimator, scene: SceneEstimator, limited: bool
    ) -> list[tuple[int, AxisFault]]:
        """Pass the reading on to `head`, as far as it is believed. `limited` is for travel limits."""
        t_s, (pan, tilt) = reading.t_ns / 1e9, self.axes
        for axis in (PAN, TILT):
            self._compare_with_commands(axis, reading, head, scene)
        if not head.calibrated:
            self._compare_with_picture(t_s, head, scene)
        frozen = not (pan.changed or tilt.changed)
        if self.fault == FROZEN:
            if frozen:
                return []
            self._trust(t_s, head, scene)
        for monitor in head.monitors[: TILT + 1]:
            monitor.any_speed = not head.calibrated
        faults = head.on_reading(replace(reading, pan_deg=pan.position_deg, tilt_deg=tilt.position_deg))
        kinds = [fault for axis, fault in faults if axis in (PAN, TILT)]
        # With limits, a head without a position is not driven, so nothing would ever undo that verdict.
        surely_real = head.calibrated or (limited and not self.found.scale_guessed)
        if "stalled" in kinds and frozen and not surely_real:
            self._trust(t_s, head, scene)
            self.fault, faults = FROZEN, []
        elif "external" in kinds and not self.fault and (self.doubted_s or pan.shift_deg or tilt.shift_deg):
            self._trust(t_s, head, scene)
        elif self.doubted_s and not self.fault:
            heard = self.seen or head.calibrated or not self.found.scale_guessed
            if (heard and pan.at_rest and tilt.at_rest) or t_s > self.doubted_s + CONFIRM_S:
                self.fault = self._reason()
        self._restrict(head)
        return faults

    def _compare_with_commands(
        self, axis: int, reading: Reading, head: HeadEstimator, scene: SceneEstimator
    ) -> None:
        evidence, listed = self.axes[axis], (self.found.pan, self.found.tilt)[axis]
        t_s, value = reading.t_ns / 1e9, reading.pose[axis]
        if evidence.last and listed.endless:
            value = evidence.last[1] + wrap_deg(value - evidence.last[1])
        if evidence.last is None and abs(evidence.factor * value) > IMPOSSIBLE_DEG[axis]:
            evidence.shift_deg, self.doubted_s = -evidence.factor * value, t_s
        evidence.deaf_until_s = max(evidence.deaf_until_s, head.self_steered_until_s)
        # A scale that spans the head's travel, or that is very fine already, cannot be so far off.
        open_ended = self.found.scale_guessed and not (self.found.travel_in_positions or head.calibrated)
        least = FINEST_STEP_DEG / listed.step_deg
        unbounded = open_ended and not self.seen and least * COMMAND_SLACK < self._scale
        evidence.add(head.motors[axis], listed.speeds_dps, t_s, value, COMMAND_SLACK if unbounded else inf)
        if evidence.backwards:
            evidence.agreed, too_far = True, evidence.too_far
            self._rescale(axis, -evidence.factor, t_s, head, scene)
            evidence.too_far = too_far
            scene.latency.forget(axis)
        if not (ratio := evidence.ratio):
            return
        if evidence.too_far:
            scale = max(self._scale / abs(ratio), least)
            for each, other in enumerate(self.axes):
                head.restore_speeds(each)
                scene.latency.forget(each)
                self._rescale(each, copysign(scale, other.factor), t_s, head, scene)
        elif evidence.shift_deg and not self.doubted_s:  # It was only the first readings that were ahead.
            evidence.shift_deg = 0.0
            head.forget_readings(axis)

    def _compare_with_picture(self, t_s: float, head: HeadEstimator, scene: SceneEstimator) -> None:
        if not (times := scene.latency.evident_scale(head.view_deg(t_s))):
            return
        self.seen, ratio = True, self.axes[PAN].ratio
        borne_out = ratio and (ratio * PICTURE_SLACK < 1 if times > 1 else ratio > PICTURE_SLACK)
        beyond_lens = self.found.scale_guessed and not LENS_SLACK[0] < times < LENS_SLACK[1]
        if abs(log(times)) < log(PICTURE_SLACK) or not (borne_out or beyond_lens or self._scale != 1):
            return
        if abs(log(self._scale * times)) < log(PICTURE_SLACK):
            times = 1 / self._scale  # The readings were right after all.
        scale = round(self._scale * times, 9)
        scene.latency.rescale(times)
        for axis, evidence in enumerate(self.axes):
            head.motors[axis].rescale(times)
            self._rescale(axis, copysign(scale, evidence.factor), t_s, head, scene)

    def _rescale(
        self, axis: int, factor: float, t_s: float, head: HeadEstimator, scene: SceneEstimator
    ) -> None:
        head.motors[axis].resolution *= abs(factor / self.axes[axis].factor)
        self.axes[axis].rescale(factor, IMPOSSIBLE_DEG[axis])
        head.forget_readings(axis)
        scene.forget_angles()
        believed = all(each.factor == 1 and not each.shift_deg for each in self.axes)
        self.doubted_s = None if believed else self.doubted_s or t_s
        if believed and self.fault != FROZEN:
            self.fault = ""

    def _trust(self, t_s: float, head: HeadEstimator, scene: SceneEstimator) -> None:
        for axis, evidence in enumerate(self.axes):
            head.restore_speeds(axis)
            self._rescale(axis, 1.0, t_s, head, scene)
            evidence.agreed, evidence.commanded_deg, evidence.reported_deg = False, 0.0, 0.0
        self.fault, self.seen = "", False

    def _reason(self) -> str:
        names = [name for name, each in zip(AXIS_NAMES, self.axes, strict=False) if each.factor < 0]
        ways = [f"counts its {' and '.join(names)} backwards"] if names else []
        if self._scale != 1:
            ways.append(f"reports about {1 / self._scale:.2g} times the turn that it makes")
        what = " and ".join(ways) or "reports angles that cannot be degrees"
        return f"the head {what}, so its position is distrusted. {MEND}"

    def _restrict(self, head: HeadEstimator) -> None:
        """Take from the head's profile what needs a true position."""
        reports = self.found.reports_position and not self.fault
        can_goto = self.found.can_goto and not self.doubted_s
        if (head.profile.reports_position, head.profile.can_goto) != (reports, can_goto):
            head.profile = replace(head.profile, reports_position=reports, can_goto=can_goto)
