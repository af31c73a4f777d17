"""The field of view along the zoom's travel, and the zoom's speeds, from how the picture grows."""

import math
from collections.abc import Callable

import numpy as np

from foveate.calibration.optical_flow import Floats, richest_spots
from foveate.calibration.positioner import Positioner
from foveate.calibration.rig import STILL_PX, CalibrationRig, view_deg
from foveate.calibration.speeds import fill_table
from foveate.ptz.kinematics import PAN, TILT, ZOOM

_POSITIONS = np.linspace(0, 1, 21)
_LONGEST_SWEEP_S = 20.0
_RUN_S = 0.7
_SPIN_UP_S = 0.12
_WHOLE = 0.97
"""This much of the travel counts as all of it."""
_FIXED_GROWTH = 0.03
_IN_STEP_S = 0.6


def _poses_with_detail(rig: CalibrationRig, positioner: Positioner) -> list[tuple[float, float]]:
    """They lie in the view that the user chose."""
    positioner.go(*positioner.within_range(*positioner.first_pose()))
    here = np.array([positioner.position(PAN), positioner.position(TILT)])
    turns_deg = np.degrees(np.arctan(np.array(richest_spots(rig.odometer.picture)) / rig.odometer.focal_px))
    return [positioner.within_range(*pose) for pose in here + turns_deg * positioner.signs]


def _sweep(rig: CalibrationRig, positioner: Positioner, video_delay_s: float) -> tuple[Floats, Floats]:
    """Zoom right in. Returns rising positions and the log of their magnification, as far as it was seen."""
    odometer, shows_s = rig.odometer, rig.now_s + rig.lag_s + 1
    wide = odometer.pose[ZOOM]

    def at_the_end() -> bool:
        if odometer.seen[-1]:
            return rig.now_s > shows_s and rig.still(0.5)
        return rig.reported(ZOOM) > 0.999 if rig.readings else not any(odometer.seen[-30:])

    run = rig.run(ZOOM, positioner.gentle_codes[ZOOM], _LONGEST_SWEEP_S, at_the_end)
    rig.settle(run.stop_s)
    times_s, poses, _ = odometer.path(ZOOM, run.start_s)
    growth = np.maximum.accumulate(poses - wide).clip(0)
    seen = np.cumprod(odometer.seen[-len(times_s) :]).astype(bool)
    end_s = times_s[np.argmax((growth[-1] - growth) * odometer.px_per_unit(ZOOM) < STILL_PX)]
    if rig.readings and rig.reported(ZOOM) > 0.5:
        read_s, reported = rig.reported_path(ZOOM, run.start_s)
        shown_s = read_s + video_delay_s
        # Zoom is asked for less often than pan and tilt, and a reading repeats the last answer.
        fresh = reported > np.maximum.accumulate([-1, *reported[:-1]])
        # Readings that end well before the picture does, or after, are only the driver's reckoning.
        if not seen.all() or abs(shown_s[np.argmax(reported > reported[-1] - 0.005)] - end_s) < _IN_STEP_S:
            fresh &= shown_s <= times_s[seen].max(initial=0)
            return reported[fresh], np.interp(shown_s[fresh], times_s, growth)
    if not seen.all():
        return np.zeros(1), np.zeros(1)
    # With no position to read, it is the share of the time that the whole travel took.
    start_s = run.start_s + rig.lag_s
    return _POSITIONS, np.interp(start_s + _POSITIONS * max(end_s - start_s, 0), times_s, growth)


def _zoom_out(rig: CalibrationRig, positioner: Positioner, wide: float) -> None:
    positioner.widen()
    rig.odometer.restart(rig.odometer.pose * (1, 1, 0) + (0, 0, wide), zooming=True)


def _best_sweep(rig: CalibrationRig, positioner: Positioner, video_delay_s: float) -> tuple[Floats, Floats]:
    """A second try follows if optical flow failed in the first, or if the head ignored its speed code."""
    odometer, sweeps = rig.odometer, []
    wide = odometer.pose[ZOOM]
    for pose in _poses_with_detail(rig, positioner):
        if odometer.zooming:
            _zoom_out(rig, positioner, wide)
            odometer.restart()
        positioner.go(*pose)
        odometer.restart(zooming=True)
        positions, growth = sweep = _sweep(rig, positioner, video_delay_s)
        if positions.max(initial=0) <= _WHOLE:
            sweeps.append(sweep)
        elif growth[-1] > _FIXED_GROWTH:
            return sweep
        else:
            positioner.gentle_codes[ZOOM] = min(
                max(positioner.gentle_codes[ZOOM] + 1, 3), len(rig.profile.zoom_speeds)
            )
    return max(sweeps or [sweep], key=lambda each: each[0].max(initial=0))


def _zoom_speeds(
    rig: CalibrationRig, growth: Floats, wide: float, reached: float, progress: Callable[[float], None]
) -> tuple[float, ...]:
    """Each code runs for a moment, towards the middle of the travel that could be seen."""
    odometer, listed, measured = rig.odometer, rig.profile.zoom_speeds, {}
    # The fast codes come first, to get away from the end, where the table of views is least sure.
    for code in range(len(listed), 0, -1):
        progress(1 - code / len(listed) / 2)
        position = np.interp(odometer.pose[ZOOM] - wide, growth, _POSITIONS)
        run = rig.run(ZOOM, code if position < reached / 2 else -code, max(_RUN_S, 7 * odometer.period_s))
        rig.settle(run.stop_s)
        times_s, poses, seen = odometer.path(
            ZOOM, run.start_s + rig.lag_s + _SPIN_UP_S, run.stop_s + rig.lag_s
        )
        positions = np.interp(poses - wide, growth, _POSITIONS)
        free = (positions > 0.01) & (positions < reached - _POSITIONS[1])
        if (
            seen
            and free.sum() > 3
            and (speed := abs(np.polyfit(times_s[free] - run.start_s, positions[free], 1)[0])) > 1e-3
        ):
            measured[code] = float(speed)
    return fill_table(measured, listed) if measured else listed


def measure_lens(
    rig: CalibrationRig,
    positioner: Positioner,
    video_delay_s: float,
    progress: Callable[[float], None],
    notes: list[str],
) -> tuple[tuple[tuple[float, float], ...], tuple[float, ...], float]:
    """The profile's `view_deg` and `zoom_speeds`, and the zoom position up to which views were seen."""
    odometer, profile = rig.odometer, rig.profile
    positions, growth, speeds = np.zeros(1), np.zeros(1), profile.zoom_speeds
    wide = odometer.pose[ZOOM]
    if speeds:
        progress(0.1)
        positions, growth = _best_sweep(rig, positioner, video_delay_s)
    reached = float(positions.max(initial=0))
    if reached > _WHOLE and growth[-1] <= _FIXED_GROWTH:
        notes.append("The picture does not change with the zoom, so the lens is taken to be fixed.")
        fixed_deg = round(view_deg(odometer.focal_px), 3)
        return ((0.0, fixed_deg), (1.0, fixed_deg)), (), reached
    beyond = np.log(
        [profile.magnification_at(max(at, reached)) / profile.magnification_at(reached) for at in _POSITIONS]
    )
    table = np.interp(_POSITIONS, [0, *positions], [0, *growth]) + beyond
    table[0] = 0
    if speeds and reached <= _WHOLE:
        notes.append(
            f"Beyond {reached:.0%} of the zoom's travel nothing could be seen, so views there are estimated."
            " Aim at something with fine detail that keeps still, and calibrate again."
        )
        _zoom_out(rig, positioner, wide)
    if reached > 0.4:
        speeds = _zoom_speeds(rig, table, wide, reached, progress)
    views_deg = (round(view_deg(odometer.focal_px * math.exp(value)), 3) for value in table)
    return tuple(zip(_POSITIONS.round(2).tolist(), views_deg, strict=True)), speeds, reached
