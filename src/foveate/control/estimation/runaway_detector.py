"""Noticing that turning the head does not bring the subject any nearer, as when the picture has frozen."""

from math import exp

from msgspec import Struct, field

from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.latency_estimator import LatencyEstimator
from foveate.control.estimation.pace_check import PaceCheck
from foveate.control.estimation.response_check import LONGEST_GAP_S, ResponseCheck
from foveate.control.estimation.subject_estimator import Measurement
from foveate.control.settings import FOVEA
from foveate.geometry.limits import clamp
from foveate.ptz.kinematics import PAN, TILT

FROZEN, FROZEN_TRAVEL = 0.0005, 0.2
"""A subject that moves less than this in the picture while the head turns by that is frozen. In views."""
STEADY_TRAVEL = 1.2
"""At one steady speed it takes this much, as a person may happen to walk at just that speed."""
EDGE_S = 0.1
"""A change of speed this near either end of the time may not have shown yet."""
SUSPECT_S = 1.5
STUCK, STUCK_SPEED_CHANGE = 0.005, 0.7
"""No person can keep as still as this in the picture while the head's speed changes by that, per second."""
CENTRED_SPEED_CHANGE = 1.5
"""But good pursuit comes close, so near the centre it takes this much, or nearly the head's top speed."""
PINNED, PINNED_S, PINNED_SPEED_CHANGE = 0.002, 2.0, 0.2
"""But no pursuit holds anyone as still as this, for this long, through a change of speed of that much."""
GENTLE_TRAVEL = 0.8
"""Smooth pursuit hardly changes speed, but nor does it hold anyone that still for this many views."""
CHASE_DEG = 360.0
"""Travel towards a subject that stays outside the fovea all the while, as a brisk walker may for long."""
FREED, FREED_S = 0.03, 3.0
"""A subject that moves this many views in this time is not stuck to the picture. A stuck box may creep."""
SMOOTHING_S = 0.4
"""The time constant that keeps a box's jitter from passing for such a move."""
HOLD_S, LONGEST_HOLD_S, HOLD_MEMORY_S = 1.5, 6.0, 20.0
"""A late picture goes on moving, so the head stands at least this long. It doubles with each repeat."""


class RunawayDetector(Struct):
    anchors: list[Measurement] = field(default_factory=list)
    """The observations since which the subject has been frozen, and has been stuck."""
    pinned: Measurement | None = None
    """And the one since which it has been pinned, which lies between those in strictness."""
    stuck_from_deg: tuple[float, float] = (0.0, 0.0)
    """The head's direction when it got stuck. A slow drift outlasts the head's remembered path."""
    checked_s: float = 0.0
    chased_deg: tuple[float, float] | None = None
    """The least and the greatest pan since the subject was last in the fovea, or on its other side."""
    side: float = 0.0
    smoothed: Measurement | None = None
    detected: Measurement | None = None
    """While a runaway lasts: the subject's place when it was noticed, or a later one just like it."""
    endless_chase: bool = False
    response: ResponseCheck = field(default_factory=ResponseCheck)
    pace: PaceCheck = field(default_factory=PaceCheck)
    hold_s: float = 0.0
    held_until_s: float = 0.0

    def suspect(self, measurement: Measurement) -> bool:
        """Whether the picture may have frozen, so that nothing is learnt from it."""
        return bool(self.anchors) and measurement.arrived_s > self.anchors[0].arrived_s + SUSPECT_S

    def check(self, measurement: Measurement, head: HeadEstimator, delay_s: float, gentle: bool) -> None:
        """`delay_s` is the longest that the video delay may be. `gentle` tells of smooth pursuit."""
        smoothed = self.smoothed = _smoothed(self.smoothed or measurement, measurement)
        if self.detected:
            if measurement.arrived_s < self.held_until_s:
                return
            # An endless chase may have reached an end stop, and is over only once the subject changes side.
            crossed = smoothed.right * self.side < 2 * FOVEA
            if crossed if self.endless_chase else _moved(smoothed, self.detected) > FREED:
                self.detected, self.anchors, self.pinned = None, [], None
                if self.endless_chase:
                    self.chased_deg, self.endless_chase = None, False
            elif measurement.arrived_s > self.detected.arrived_s + FREED_S:
                self.detected = smoothed
            return
        exposed_s = measurement.arrived_s - delay_s
        view_deg, direction = head.view_deg(exposed_s), head.direction(exposed_s)
        pan_deg = direction[PAN]
        if self._keeps_too_still(measurement, head, view_deg, direction, delay_s, gentle):
            # So still a box has no jitter, and the smoothed one may not have caught up with it.
            self.detected = self.smoothed = measurement
        if self.pace.fails(measurement.arrived_s, smoothed.right / 2, pan_deg, view_deg, delay_s):
            self.detected = smoothed
        if self.chased_deg is None or measurement.right * self.side < 2 * FOVEA:
            self.chased_deg, self.side = (pan_deg, pan_deg), 1.0 if measurement.right > 0 else -1.0
        self.chased_deg = min(*self.chased_deg, pan_deg), max(*self.chased_deg, pan_deg)
        if self.chased_deg[1] - self.chased_deg[0] > CHASE_DEG:
            self.detected, self.endless_chase = smoothed, True

    def check_response(
        self, measurement: Measurement, head: HeadEstimator, latency: LatencyEstimator, gentle: bool
    ) -> None:
        """If the picture ignores the head, hold it still, and have the video delay learnt again."""
        if self.detected or not self.response.fails(measurement, head, latency, gentle):
            return
        again = measurement.arrived_s < self.held_until_s + HOLD_MEMORY_S
        self.hold_s = clamp(2 * self.hold_s if again else 0.0, (HOLD_S, LONGEST_HOLD_S))
        self.detected = self.smoothed
        self.held_until_s = measurement.arrived_s + self.hold_s
        latency.relearn()

    def _keeps_too_still(
        self,
        measurement: Measurement,
        head: HeadEstimator,
        view_deg: float,
        direction: tuple[float, float],
        delay_s: float,
        gentle: bool,
    ) -> bool:
        """Whether the subject has kept stiller in the picture than a person can while the head turns so."""
        frozen, stuck = self.anchors or (measurement, measurement)
        frozen, stuck = self.anchors = [
            _anchor(frozen, measurement, FROZEN),
            _anchor(stuck, measurement, STUCK),
        ]
        exposed_s = measurement.arrived_s - delay_s
        interrupted, self.checked_s = exposed_s > self.checked_s + LONGEST_GAP_S, exposed_s
        self.pinned = (
            _anchor(self.pinned, measurement, PINNED) if self.pinned and not interrupted else measurement
        )
        if stuck is measurement or interrupted:
            self.stuck_from_deg = direction
        for axis in (PAN, TILT):
            motor, since_s = head.motors[axis], frozen.arrived_s - delay_s
            if since_s + 2 * EDGE_S < exposed_s:
                since_s = max(since_s, exposed_s - 10)
                slowest, fastest = motor.path.velocity_range(since_s + EDGE_S, exposed_s - EDGE_S)
                travel = FROZEN_TRAVEL if fastest - slowest > motor.speeds[0] else STEADY_TRAVEL
                if abs(direction[axis] - motor.position(since_s)) > travel * view_deg:
                    return True
            if self.pinned.arrived_s < measurement.arrived_s - PINNED_S:
                slowest, fastest = motor.path.velocity_range(exposed_s - PINNED_S, exposed_s)
                changed = fastest - slowest > max(PINNED_SPEED_CHANGE * view_deg, 2.5 * motor.speeds[0])
                travel_deg = abs(direction[axis] - motor.position(exposed_s - PINNED_S))
                if changed and travel_deg > FROZEN_TRAVEL * view_deg:
                    return True
            if stuck.arrived_s < exposed_s:
                slowest, fastest = motor.path.velocity_range(stuck.arrived_s, exposed_s)
                enough = max(STUCK_SPEED_CHANGE * view_deg, 5 * motor.speeds[0])
                if max(abs(measurement.right), abs(measurement.up)) < FOVEA:
                    enough = max(enough, min(CENTRED_SPEED_CHANGE * view_deg, 0.9 * motor.speeds[-1]))
                travel_deg = abs(direction[axis] - self.stuck_from_deg[axis])
                if fastest - slowest > enough or (gentle and travel_deg > GENTLE_TRAVEL * view_deg):
                    return True
        return False


def _anchor(anchor: Measurement, measurement: Measurement, still: float) -> Measurement:
    """The observation since which the subject has kept that still."""
    return anchor if _moved(measurement, anchor) < still else measurement


def _smoothed(before: Measurement, new: Measurement) -> Measurement:
    kept = exp(min(before.arrived_s - new.arrived_s, 0.0) / SMOOTHING_S)
    right, up = new.right + kept * (before.right - new.right), new.up + kept * (before.up - new.up)
    return Measurement(new.arrived_s, right, up, new.scale)


def _moved(one: Measurement, other: Measurement) -> float:
    return max(abs(one.right - other.right), abs(one.up - other.up)) / 2
