"""Taking the head to a pose: by position where it can do that, and otherwise by watching the picture."""

import math

import numpy as np

from foveate.calibration.rig import CalibrationRig, MotorRun
from foveate.errors import FoveateError, UsageError
from foveate.geometry.limits import UNBOUNDED, Range, clamp, narrowed, next_waypoint_deg
from foveate.ptz.kinematics import PAN, TILT, ZOOM
from foveate.ptz.motion import Drive, TurnTo, ZoomTo
from foveate.ptz.profile import HeadProfile

LimitPair = tuple[Range | None, Range | None]
"""The user's bounds on pan and tilt."""

_GENTLE_DPS = 16.0
_SPEED_POWER = 1.5
"""Speeds rise with about this power of the code: tables lie between a line and a geometric series."""
_GENTLE_ZOOM_PER_S = 0.17
_BLIND_REACH_DEG = 45.0
"""How far to either side of its start a head may pan when nobody knows where its end stops are."""
_LEAST_TRAVEL_DEG = 15
_LIMIT_BRAKING_FACTOR = 1.6
"""A head stops at its own ends. Before a user's limit it gets this many times the room to brake."""
_MARGIN_DEG = 1.5
_CLOSE_PX = 2.0
_NUDGES = 6
_START_S, _MOVE_S = 3.0, 12.0
"""A move to a position must have begun, and have ended, by then."""
_ZOOM_TRAVELS = 4
"""A zoom may be this many times slower than its profile says."""


def speeds_of(profile: HeadProfile, axis: int) -> tuple[float, ...]:
    return (profile.pan.speeds_dps, profile.tilt.speeds_dps, profile.zoom_speeds)[axis]


def code_for(wanted: float, speeds: tuple[float, ...]) -> int:
    return int(np.abs(np.array(speeds or (0,)) - wanted).argmin()) + 1


class Positioner:
    def __init__(self, rig: CalibrationRig, limits: LimitPair) -> None:
        self._rig, profile = rig, rig.profile
        self.goto_works: bool | None = None
        """None until a move to a position has shown it."""
        self.signs = [1, 1]
        """How the picture's right and top relate to the head's pan and tilt."""
        self.start = np.zeros(3)
        """The odometer's pose when calibration began."""
        self.limits = limits
        self.check_limits()
        self._braking_factors = [_LIMIT_BRAKING_FACTOR if limit else 1.0 for limit in limits]
        self._first_reading = len(rig.readings) - 1
        self._has_slow_codes = True
        self.gentle_codes = [
            code_for(wanted, speeds_of(profile, axis))
            for axis, wanted in enumerate((_GENTLE_DPS, _GENTLE_DPS, _GENTLE_ZOOM_PER_S))
        ]
        """For each axis, a speed code that is quick and still easy to see."""
        self.rates = [
            _GENTLE_DPS,
            _GENTLE_DPS,
            _GENTLE_ZOOM_PER_S * math.log(max(profile.magnification_at(1), 2)),
        ]
        """How fast that code changes the odometer's pose."""

    @property
    def by_position(self) -> bool:
        return bool(self._rig.readings) and self._rig.profile.can_goto and self.goto_works is not False

    @property
    def ranges(self) -> list[Range]:
        """Where pan and tilt may go."""
        pan, tilt = ((low + _MARGIN_DEG, high - _MARGIN_DEG) for low, high in self._travels())
        return [pan if self._rig.readings else (-_BLIND_REACH_DEG, _BLIND_REACH_DEG), tilt]

    def _travels(self) -> list[Range]:
        axes = zip((self._rig.profile.pan, self._rig.profile.tilt), self.limits, strict=True)
        return [narrowed((axis.min_deg, axis.max_deg), limit) for axis, limit in axes]

    def check_limits(self) -> None:
        for limit, (low, high) in zip(self.limits, self._travels(), strict=True):
            if limit and not self._rig.readings:
                what = "no position" if self._rig.position_is_real else "a position that never changes"
                raise UsageError(
                    f"this head reports {what}, so its travel limits cannot be kept: remove them"
                )
            if limit and high - low < _LEAST_TRAVEL_DEG:
                raise UsageError(
                    f"the limits {list(limit)} are too narrow: allow {_LEAST_TRAVEL_DEG}° while calibrating"
                )

    def use_profile(self, profile: HeadProfile) -> None:
        """Go by the measured speeds of pan and tilt from now on."""
        self._rig.profile = profile
        for axis in (PAN, TILT):
            speeds = speeds_of(profile, axis)
            self.gentle_codes[axis] = code_for(_GENTLE_DPS, speeds)
            self.rates[axis] = self.signs[axis] * speeds[self.gentle_codes[axis] - 1]

    def adapt_gentle_code(self, axis: int) -> bool:
        """Take another code, at a guessed rate, if the gentle one is fast or slow. Returns whether it did."""
        code, times = self.gentle_codes[axis], _GENTLE_DPS / abs(self.rates[axis])
        if not 1 / 2 < times < 2:
            most = max(len(speeds_of(self._rig.profile, axis)) * 3 // 5, code)
            self.gentle_codes[axis] = min(max(round(code * times ** (1 / _SPEED_POWER)), 1), most)
            self.rates[axis] *= (self.gentle_codes[axis] / code) ** _SPEED_POWER
        return self.gentle_codes[axis] != code

    def first_pose(self) -> tuple[float, float]:
        if (rig := self._rig).readings:
            return rig.reported(PAN, self._first_reading), rig.reported(TILT, self._first_reading)
        return self.signs[PAN] * self.start[PAN], self.signs[TILT] * self.start[TILT]

    def within_limits(self, *pose_deg: float) -> tuple[float, ...]:
        """The nearest pan and tilt that the user's limits allow."""
        pairs = zip(pose_deg, self.limits, strict=True)
        return tuple(float(clamp(angle_deg, limit or UNBOUNDED)) for angle_deg, limit in pairs)

    def within_range(self, pan_deg: float, tilt_deg: float) -> tuple[float, float]:
        return float(clamp(pan_deg, self.ranges[PAN])), float(clamp(tilt_deg, self.ranges[TILT]))

    def position(self, axis: int) -> float:
        """Of pan or tilt, in the head's degrees."""
        rig = self._rig
        return rig.reported(axis) if rig.readings else self.signs[axis] * float(rig.odometer.pose[axis])

    def run(self, axis: int, code: int, seconds: float, within: Range | None = None) -> MotorRun:
        """Pan or tilt for a time, or until the readings say that the head must brake to stay in its range."""
        rig, edge = self._rig, (within or self.ranges[axis])[code > 0]
        acceleration = (rig.profile.pan, rig.profile.tilt)[axis].acceleration_dps2

        def near_edge() -> bool:
            if len(rig.readings) < 3:
                return False
            step_deg = math.remainder(rig.reported(axis) - rig.reported(axis, -3), 360)
            speed = step_deg / max((rig.readings[-1].t_ns - rig.readings[-3].t_ns) / 1e9, 1e-3)
            ahead_s = rig.now_s - rig.readings[-1].t_ns / 1e9 + 0.08 + abs(speed) / (2 * acceleration)
            return (rig.reported(axis) + speed * ahead_s * self._braking_factors[axis] - edge) * code > 0

        return rig.run(axis, code, seconds, near_edge)

    def go(self, pan_deg: float, tilt_deg: float) -> None:
        """To a pose in the head's degrees, or as near to it as the user's limits allow."""
        rig = self._rig
        pan_deg, tilt_deg = self.within_limits(pan_deg, tilt_deg)
        if rig.profile.pan.endless and self.limits[PAN] and self.by_position:
            while (waypoint_deg := next_waypoint_deg(self.position(PAN), pan_deg)) != pan_deg:
                self._go_directly(waypoint_deg, tilt_deg)
        self._go_directly(pan_deg, tilt_deg)

    def _go_directly(self, pan_deg: float, tilt_deg: float) -> None:
        if self.by_position:
            self._turn_to(pan_deg, tilt_deg)
        if not self.by_position:
            for axis, goal_deg in ((PAN, pan_deg), (TILT, tilt_deg)):
                way_deg = self.signs[axis] * (goal_deg - self.position(axis))
                self.nudge(axis, self._level(axis) + way_deg)

    def _turn_to(self, pan_deg: float, tilt_deg: float) -> None:
        """The first such move that is long enough shows whether they work."""
        rig = self._rig

        def way_deg() -> float:
            return math.hypot(
                math.remainder(pan_deg - self.position(PAN), 360), tilt_deg - self.position(TILT)
            )

        close_deg = 0.2 + 2 * rig.profile.pan.step_deg
        whole_deg, arrived_deg = way_deg(), _MARGIN_DEG + close_deg
        if whole_deg > close_deg / 4:
            rig.send(TurnTo(pan_deg, tilt_deg))
            if rig.until(lambda: way_deg() < max(whole_deg - close_deg, close_deg), _START_S):
                rig.until(lambda: way_deg() < close_deg, _MOVE_S)
            self._rest()
        if self.goto_works is None and whole_deg > arrived_deg:
            # One that ends short, but has come most of the way, has met an end stop.
            self.goto_works = way_deg() < max(arrived_deg, whole_deg / 2)
            if not self.goto_works:
                rig.send(Drive(0, 0))
                self._rest()
        if self.goto_works and way_deg() > arrived_deg:
            raise FoveateError(
                f"the head stays {way_deg():.0f}° short of pan {pan_deg:.0f}°, tilt {tilt_deg:.0f}°:"
                f" {rig.last_error or 'see that nothing blocks or steers it'}"
            )

    def zoom_to(self, position: float) -> None:
        """For a head that goes by position."""
        rig = self._rig
        if rig.profile.zoom_speeds and abs(rig.reported(ZOOM) - position) > 1e-3:
            rig.send(ZoomTo(position))
            rig.until(lambda: abs(rig.reported(ZOOM) - position) < 2e-3, _MOVE_S)
            self._rest()

    def _rest(self) -> None:
        if self._rig.needs_video:
            self._rig.settle(self._rig.now_s)
        else:
            self._rig.pause(0.3)

    def widen(self) -> None:
        """Zoom right out, by the picture: not every head that reports its pan reports its zoom."""
        rig, speeds = self._rig, self._rig.profile.zoom_speeds
        if speeds:
            shows_s = rig.now_s + rig.lag_s + 0.6
            run = rig.run(
                ZOOM,
                -len(speeds),
                _ZOOM_TRAVELS / speeds[-1] + rig.lag_s,
                lambda: rig.now_s > shows_s and rig.still(0.4) and rig.odometer.seen[-1],
            )
            rig.settle(run.stop_s - rig.lag_s)

    def _level(self, axis: int) -> float:
        """As one axis of the odometer's pose, but from the readings where there are some."""
        rig = self._rig
        by_readings = rig.readings and axis != ZOOM
        return self.signs[axis] * rig.reported(axis) if by_readings else float(rig.odometer.pose[axis])

    def nudge(self, axis: int, goal: float) -> None:
        """Bring the level of one axis to a goal, learning the rate from each try."""
        rig, odometer = self._rig, self._rig.odometer
        for _ in range(_NUDGES):
            before = self._level(axis)
            if axis == PAN and rig.readings and rig.profile.pan.endless and not self.limits[PAN]:
                goal = before + math.remainder(goal - before, 360)
            if abs(goal - before) * odometer.px_per_unit(axis) < _CLOSE_PX:
                return
            seconds = (goal - before) / self.rates[axis]
            code = int(math.copysign(self.gentle_codes[axis], seconds))
            if slow := abs(seconds) < 0.1 and self._has_slow_codes:
                # Commands cannot follow each other that closely, so go slower for longer.
                speeds = speeds_of(rig.profile, axis)
                seconds, code = seconds * speeds[abs(code) - 1] / speeds[0], int(math.copysign(1, code))
            first = len(odometer.seen)
            run = rig.run(axis, code, min(abs(seconds), _MOVE_S))
            rig.settle(run.stop_s)
            unseen = 2 * sum(odometer.seen[first:]) < len(odometer.seen) - first
            if unseen and (axis == ZOOM or not rig.readings):
                raise FoveateError("the picture is too plain to steer by")
            moved = self._level(axis) - before
            if slow and abs(moved) > 3 * abs(goal - before):
                self._has_slow_codes = False
            gentle = abs(code) == self.gentle_codes[axis]
            if gentle and abs(seconds) > 0.3 and abs(moved) > abs(goal - before) / 5:
                self.rates[axis] = moved / math.copysign(run.stop_s - run.start_s, code)
