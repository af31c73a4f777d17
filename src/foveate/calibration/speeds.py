"""Each speed code's degrees per second and, from the same moves, the acceleration and both delays."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from foveate.calibration.mounting import TOO_PLAIN
from foveate.calibration.optical_flow import Floats
from foveate.calibration.positioner import Positioner, speeds_of
from foveate.calibration.rig import CalibrationRig, MotorRun
from foveate.errors import FoveateError
from foveate.ptz.kinematics import AXIS_NAMES, PAN, TILT
from foveate.ptz.profile import Axis

MOST_CODES = 24
"""Of a longer table, as Pelco-D's, this many are measured and the rest interpolated."""

_CRUISE_S, _SHORTEST_CRUISE_S, _LONGEST_CRUISE_S = 0.45, 0.13, 1.0
_CRUISE_PX = 5
"""A slow code runs until the picture has moved about this far."""
_STRAIGHT_S = 0.012
"""A steady run strays from its line by no more than the frames' times are uncertain."""
_TIMING_DPS = 4
"""Slower runs say little about when they began."""
_GROWTH = 1.2
_REACH_DEG = 60, 26
"""From the middle of the runs. Further up and down lie a plain ceiling and floor."""
_BRIDGED_FRAMES = 2
"""The odometer guesses well across this many unmatched frames."""
_ONE_SPEED = 1.2
"""A head whose fastest code is within this factor of its slowest has one speed."""
_ACCELERATIONS_DPS2 = 10, 5000
_BACKLASHES_DEG = np.linspace(0, 0.3, 16)
"""Play in the gears makes slow runs late, which would pass for a higher acceleration."""
_AGREEMENT = 0.12
"""Two measures of one speed or travel may differ by this share."""
_FEWEST_TRAVELS = 3
"""So many runs show how the picture's degrees relate to the readings'."""


class SpeedRun(NamedTuple):
    code: int
    speed_dps: float
    late_s: float
    """How far the steady motion trails the command: both delays, and half of the time spent speeding up."""


def cruise(rig: CalibrationRig, motor_run: MotorRun, origin: float) -> SpeedRun | None:
    """Fit a line to the part of a run in which the picture moved at a steady speed."""
    odometer, end_s = rig.odometer, motor_run.stop_s + rig.lag_s - 0.01
    from_s = end_s - max(0.2, 4.5 * odometer.period_s)
    for _ in range(2):
        times_s, poses, seen = odometer.path(motor_run.axis, from_s, end_s)
        if not seen or len(times_s) < 4 or end_s - from_s < _SHORTEST_CRUISE_S:
            return None
        (speed, offset), squares, *_ = np.polyfit(times_s - motor_run.start_s, poses - origin, 1, full=True)
        noise = 0.1 / odometer.px_per_unit(motor_run.axis)
        if (
            abs(speed) * (end_s - from_s) < 2 * noise
            or math.sqrt(squares[0] / len(times_s)) > abs(speed) * _STRAIGHT_S + noise
        ):
            return None
        late_s = -offset / speed
        ramp_s = max(2 * (late_s - rig.lag_s), 0) if abs(speed) > _TIMING_DPS else 0.1
        from_s = motor_run.start_s + rig.lag_s + ramp_s + 0.01
    return SpeedRun(abs(motor_run.code), abs(speed), late_s)


def reported_speed_dps(rig: CalibrationRig, motor_run: MotorRun) -> float | None:
    """A run's reported travel over its time, in which speeding up and braking cancel.

    None unless the run's last readings show that speed too, which rules out an end stop or too short a run.
    """
    read_s, reported = rig.reported_path(motor_run.axis, motor_run.start_s)
    seconds = motor_run.stop_s - motor_run.start_s
    late = (read_s > motor_run.stop_s - seconds / 2) & (read_s < motor_run.stop_s)
    if late.sum() < 2:
        return None
    speed = (reported[-1] - reported[0]) / seconds
    slope = np.polyfit(read_s[late] - motor_run.start_s, reported[late], 1)[0]
    return abs(float(speed)) if abs(slope - speed) < _AGREEMENT * abs(speed) else None


def fit_timing(speeds: Floats, lates_s: Floats, listed_dps2: float) -> tuple[float, float]:
    """The acceleration and the lag in `late = lag + speed / (2 acceleration) + backlash / speed`.

    For each backlash the line is Theil and Sen's, which a few late commands cannot bend.
    """
    across = speeds[:, None] - speeds
    apart = across > 2 * _TIMING_DPS
    if not apart.any():  # Runs at one speed show only the sum, so the profile's acceleration stays.
        return listed_dps2, float(np.median(lates_s - speeds / (2 * listed_dps2)))
    fits = []
    for backlash_deg in _BACKLASHES_DEG:
        rest_s = lates_s - backlash_deg / speeds
        slope = float(np.median((rest_s[:, None] - rest_s)[apart] / across[apart]))
        acceleration = float(np.clip(0.5 / max(slope, 1e-9), *_ACCELERATIONS_DPS2))
        lags_s = rest_s - speeds / (2 * acceleration)
        lag_s = float(np.median(lags_s))
        fits.append((np.abs(lags_s - lag_s).sum(), acceleration, lag_s))
    return min(fits)[1:]


class _Sweep:
    """The runs of one axis, from slow to fast, to and fro about the middle of its range."""

    def __init__(self, rig: CalibrationRig, positioner: Positioner, axis: int, middle_deg: float) -> None:
        self._rig, self._positioner, self.axis, self._middle_deg = rig, positioner, axis, middle_deg
        low, high = positioner.ranges[axis]
        self._range_deg = max(low, middle_deg - _REACH_DEG[axis]), min(high, middle_deg + _REACH_DEG[axis])
        self._listed = speeds_of(rig.profile, axis)
        count = len(self._listed)
        self.waiting: list[int] = np.linspace(1, count, min(count, MOST_CODES)).round().astype(int).tolist()
        self.runs: list[SpeedRun] = []
        """Those that the picture showed."""
        self._speeds: dict[int, float] = {}
        """By code, in the picture's degrees. They include those that only the readings showed."""
        self._last_dps = 0.0
        self._picture_failed = False
        """Whether it did so in the last run."""
        self.travels_deg: list[tuple[float, float]] = []
        """Of each run, as reported and as seen."""
        self.video_delays_s: list[float] = []
        self._failures, self._origin = 0, 0.0
        self._acceleration = (rig.profile.pan, rig.profile.tilt)[axis].acceleration_dps2

    def run(self) -> MotorRun:
        positioner, odometer = self._positioner, self._rig.odometer
        speed = self._last_dps * _GROWTH or self._listed[0]
        cruise_s = min(_CRUISE_PX / odometer.px_per_unit(self.axis) / speed, _LONGEST_CRUISE_S)
        seconds = speed / self._acceleration + max(cruise_s, _CRUISE_S, 9 * odometer.period_s)
        here_deg = positioner.position(self.axis)
        way = 1 if here_deg < self._middle_deg else -1
        room_deg = abs(self._range_deg[way > 0] - here_deg)
        self._origin = odometer.pose[self.axis]
        if not (self.runs or self._rig.readings):  # The slowest code may be as fast as any other.
            speed = max(speed, abs(positioner.rates[self.axis]))
        return positioner.run(
            self.axis,
            way * self.waiting[0],
            min(seconds * (1.5 if self._picture_failed else 1), room_deg / speed),
            self._range_deg,
        )

    def evaluate(self, motor_run: MotorRun) -> None:
        """Once the picture has shown the whole run."""
        run, least_dps = cruise(self._rig, motor_run, self._origin), 0.8 * self._last_dps
        failed_before, self._picture_failed = self._picture_failed, True
        if run and run.speed_dps > least_dps and self._agrees_with_readings(motor_run):
            self.runs.append(run)
            self._picture_failed = False
            self._accept(run.speed_dps)
            if run.speed_dps > 4 * _TIMING_DPS:
                self._acceleration = run.speed_dps / max(2 * (run.late_s - self._rig.lag_s), 0.02)
            if self._rig.readings and run.speed_dps > _TIMING_DPS:
                self._compare_with_readings(motor_run)
            return
        if failed_before and (ratio := self._reported_per_seen()):
            speed_dps = (reported_speed_dps(self._rig, motor_run) or 0) / ratio
            if speed_dps > least_dps:
                self._accept(speed_dps)
                return
        # Most often the run met an end stop or a blank wall, so the next ones keep away from there.
        self._middle_deg = self._positioner.position(self.axis) - math.copysign(15, motor_run.code)
        self._middle_deg = float(np.clip(self._middle_deg, *self._range_deg))
        self._failures += 1
        if self._failures % 2 == 0:
            # After two codes in a row, the rest are too fast for the head's travel or for optical flow.
            del self.waiting[: None if self._failures == 4 and self.runs else 1]

    def _accept(self, speed_dps: float) -> None:
        self._speeds[self.waiting.pop(0)] = self._last_dps = speed_dps
        self._failures = 0

    def _reported_per_seen(self) -> float | None:
        ratios = [reported / seen for reported, seen in self.travels_deg]
        return float(np.median(ratios)) if self._rig.readings and len(ratios) >= _FEWEST_TRAVELS else None

    def _agrees_with_readings(self, motor_run: MotorRun) -> bool:
        """Optical flow can slip on a repeating pattern, and still give a steady speed."""
        if not (ratio := self._reported_per_seen()):
            return True
        rig = self._rig
        reported = rig.reported_path(self.axis, motor_run.start_s)[1]
        reported_deg, seen_deg = (
            abs(reported[-1] - reported[0]),
            abs(rig.odometer.pose[self.axis] - self._origin),
        )
        step_deg = (rig.profile.pan, rig.profile.tilt)[self.axis].step_deg
        return bool(abs(seen_deg * ratio - reported_deg) < _AGREEMENT * reported_deg + 2 * step_deg)

    def _compare_with_readings(self, motor_run: MotorRun) -> None:
        """A reading from part of the way says when the head was there, and the picture when that showed."""
        read_s, reported = self._rig.reported_path(self.axis, motor_run.start_s)
        seen_s, poses, seen = self._rig.odometer.path(self.axis, motor_run.start_s)
        reported_deg, seen_deg = reported[-1] - reported[0], poses[-1] - self._origin
        if not seen or abs(reported_deg) < 1:
            return
        self.travels_deg.append((abs(reported_deg), abs(seen_deg)))
        shares = (reported - reported[0]) / reported_deg
        midway = (shares > 0.15) & (shares < 0.85)
        seen_shares = np.maximum.accumulate((poses - self._origin) / seen_deg)
        self.video_delays_s += (np.interp(shares[midway], seen_shares, seen_s) - read_s[midway]).tolist()

    def timing(self) -> tuple[float, float]:
        """The acceleration, and the time from a command until the picture begins to move."""
        runs = np.array([run for run in self.runs if run.speed_dps > _TIMING_DPS] or self.runs)
        listed = (self._rig.profile.pan, self._rig.profile.tilt)[self.axis]
        return fit_timing(runs[:, 1], runs[:, 2], listed.acceleration_dps2)

    def settle_scale(self) -> float:
        """Refine the scale by the longer runs. Returns the head's degrees to one of the picture."""
        rig = self._rig
        longer = sorted(self.travels_deg)[len(self.travels_deg) // 2 :]
        if not (rig.readings and longer):
            return 1.0
        ratio = float(np.median([reported / seen for reported, seen in longer]))
        factor = rig.position_map.scale[self.axis] / ratio
        keep = rig.is_drivers_scale(factor)
        rig.set_scale(self.axis, math.copysign(1, factor) if keep else float(f"{factor:.4g}"))
        return 1 / abs(factor) if keep else 1.0

    def result(self, listed: Axis, ratio: float, notes: list[str]) -> Axis:
        count, name = len(self._listed), AXIS_NAMES[self.axis]
        measured = {code: speed_dps * ratio for code, speed_dps in self._speeds.items()}
        if len(measured) < min(count, MOST_CODES) / 3:
            raise FoveateError(f"only {len(measured)} {name} speeds could be seen; {TOO_PLAIN}")
        speeds = fill_table(measured, self._listed)
        if max(measured.values()) < _ONE_SPEED * min(measured.values()):
            speeds = (float(f"{np.median(list(measured.values())):.4g}"),) * count
        elif (last := max(measured)) < count:
            usable = _has_shape(measured, self._listed)
            speeds = speeds if usable else speeds[:last]
            notes.append(
                f"The {name} codes above {last} {'are estimated' if usable else 'will not be used'}:"
                " no steady speed could be seen at them."
            )
        return replace(listed, speeds_dps=speeds, acceleration_dps2=round(self.timing()[0]))


def _has_shape(measured: dict[int, float], listed: tuple[float, ...]) -> bool:
    """Whether the faster half of the measured speeds is in proportion to the listed ones."""
    shares = [measured[code] / listed[code - 1] for code in sorted(measured)[len(measured) // 2 :]]
    return max(shares) < (1 + _AGREEMENT) * min(shares)


def fill_table(measured: dict[int, float], listed: tuple[float, ...]) -> tuple[float, ...]:
    """A rising speed for each code: between measured codes a line, and beyond them the shape of `listed`."""
    known, codes = sorted(measured), np.arange(1, len(listed) + 1)
    inside = codes.clip(known[0], known[-1])
    shape: Floats = np.array(listed) / np.array(listed)[inside - 1]
    speeds = np.interp(codes, known, [measured[code] for code in known]) * shape
    return tuple(float(f"{speed:.4g}") for speed in np.maximum.accumulate(speeds))


def _undo(rig: CalibrationRig, motor_runs: list[MotorRun], origin: Floats) -> None:
    """A head without a position that has lost the picture finds its way back only by the same runs."""
    for axis, code, start_s, stop_s in motor_runs[::-1]:
        rig.run(axis, -code, stop_s - start_s)
    rig.settle(rig.now_s)
    rig.odometer.restart(origin)


class Turning(NamedTuple):
    pan: Axis
    tilt: Axis
    video_delay_s: float
    command_delay_s: float


def measure_turning(
    rig: CalibrationRig, positioner: Positioner, progress: Callable[[float], None], notes: list[str]
) -> Turning:
    middles_deg = []
    # The way back to the first pan shows whether moves to a position work.
    pan_deg = positioner.first_pose()[PAN] if positioner.by_position else positioner.position(PAN)
    for wanted_deg, most_deg, (low, high) in zip((pan_deg, 0), (45, 22), positioner.ranges, strict=True):
        reach_deg = min(most_deg, (high - low) / 2)
        middles_deg.append(min(max(wanted_deg, low + reach_deg), high - reach_deg))
    level_deg = rig.odometer.pose[TILT] - positioner.signs[TILT] * positioner.position(TILT)
    positioner.go(*middles_deg)
    pan, tilt = sweeps = [_Sweep(rig, positioner, axis, middles_deg[axis]) for axis in (PAN, TILT)]
    most = max(len(sweep.waiting) for sweep in sweeps)
    while active := [sweep for sweep in sweeps if sweep.waiting]:
        progress(1 - max(len(sweep.waiting) for sweep in sweeps) / most)
        if rig.readings:
            # The odometer needs its tilt to tell a pan, and loses count of it whenever a fast run blurs.
            tilt_deg = level_deg + positioner.signs[TILT] * positioner.position(TILT)
            rig.odometer.restart(rig.odometer.pose * (1, 0, 1) + (0, tilt_deg, 0))
        # The tilt runs while the pan's pictures are still on their way.
        origin, first = rig.odometer.pose, len(rig.odometer.seen)
        motor_runs = [sweep.run() for sweep in active]
        rig.settle(motor_runs[-1].stop_s)
        for sweep, motor_run in zip(active, motor_runs, strict=True):
            sweep.evaluate(motor_run)
        if not rig.readings and rig.odometer.seen[first:].count(False) > _BRIDGED_FRAMES:
            _undo(rig, motor_runs, origin)
    pan_ratio, tilt_ratio = (sweep.settle_scale() for sweep in sweeps)
    profile = rig.profile
    axes = pan.result(profile.pan, pan_ratio, notes), tilt.result(profile.tilt, tilt_ratio, notes)
    rig.lag_s = max((pan.timing()[1] + tilt.timing()[1]) / 2, 0)
    if delays_s := pan.video_delays_s + tilt.video_delays_s:
        video_delay_s = float(np.clip(np.median(delays_s), 0, rig.lag_s))
    else:
        video_delay_s = max(rig.lag_s - profile.command_delay_s, 0)
        notes.append("With no position to compare, only the sum of the two delays is measured.")
    return Turning(*axes, round(video_delay_s, 4), round(max(rig.lag_s - video_delay_s, 0), 4))
