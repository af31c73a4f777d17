"""The field of view along the zoom's travel, and the zoom's speeds, from how the picture grows."""

import math
from collections.abc import Callable

import numpy as np

from foveate.control.calibration.bench import STILL_PX, Bench, view_deg
from foveate.control.calibration.flow import Floats, richest_spot
from foveate.control.calibration.odometer import PAN, TILT, ZOOM
from foveate.control.calibration.speeds import fill_table
from foveate.control.calibration.steering import Steering

_POSITIONS = np.linspace(0, 1, 21)
_LONGEST_SWEEP_S = 20.0
_LEG_S = 0.6
_SPIN_UP_S = 0.12
_WHOLE = 0.97
"""This much of the travel counts as all of it."""
_FIXED_GROWTH = 0.03
_IN_STEP_S = 0.6


def _aim_at_detail(bench: Bench, steering: Steering) -> None:
    turn_deg = np.degrees(np.arctan(richest_spot(bench.odometer.picture) / bench.odometer.focal_px))
    goal = [steering.position(axis) + steering.signs[axis] * turn_deg[axis] for axis in (PAN, TILT)]
    steering.go(*(float(np.clip(goal[axis], *steering.ranges[axis])) for axis in (PAN, TILT)))


def _sweep(bench: Bench, steering: Steering, video_delay_s: float) -> tuple[Floats, Floats]:
    """Zoom right in. Returns rising positions and the log of their magnification, as far as it was seen."""
    odometer, shows_s = bench.odometer, bench.now_s + bench.lag_s + 1
    wide = odometer.place[ZOOM]

    def at_the_end() -> bool:
        if odometer.seen[-1]:
            return bench.now_s > shows_s and bench.still(0.5)
        return bool(bench.readings) and bench.reported(ZOOM) > 0.999

    leg = bench.run(ZOOM, steering.gentle[ZOOM], _LONGEST_SWEEP_S, at_the_end)
    bench.settle(leg.stop_s)
    times_s, places, _ = odometer.path(ZOOM, leg.start_s)
    growth = np.maximum.accumulate(places - wide).clip(0)
    seen = np.cumprod(odometer.seen[-len(times_s) :]).astype(bool)
    end_s = times_s[np.argmax((growth[-1] - growth) * odometer.px_per_unit(ZOOM) < STILL_PX)]
    if bench.readings and bench.reported(ZOOM) > 0.5:
        read_s, reported = bench.reported_path(ZOOM, leg.start_s)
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
    start_s = leg.start_s + bench.lag_s
    return _POSITIONS, np.interp(start_s + _POSITIONS * max(end_s - start_s, 0), times_s, growth)


def _zoom_out(bench: Bench, steering: Steering, wide: float) -> None:
    steering.widen()
    bench.odometer.restart(bench.odometer.place * (1, 1, 0) + (0, 0, wide), zooming=True)


def _best_sweep(bench: Bench, steering: Steering, video_delay_s: float) -> tuple[Floats, Floats]:
    """A second try follows if someone walked through the first, or if the head ignored its speed code."""
    wide = bench.odometer.place[ZOOM]
    first = positions, growth = _sweep(bench, steering, video_delay_s)
    if positions.max(initial=0) > _WHOLE:
        if growth[-1] > _FIXED_GROWTH:
            return first
        steering.gentle[ZOOM] = len(bench.profile.zoom_speeds) // 2 + 1
    _zoom_out(bench, steering, wide)
    return max(_sweep(bench, steering, video_delay_s), first, key=lambda sweep: sweep[1].max(initial=0))


def _zoom_speeds(
    bench: Bench, growth: Floats, wide: float, reached: float, progress: Callable[[float], None]
) -> tuple[float, ...]:
    """Each code runs for a moment, towards the middle of the travel that could be seen."""
    odometer, listed, measured = bench.odometer, bench.profile.zoom_speeds, {}
    for code in range(1, len(listed) + 1):
        progress(0.5 + code / len(listed) / 2)
        position = np.interp(odometer.place[ZOOM] - wide, growth, _POSITIONS)
        leg = bench.run(ZOOM, code if position < reached / 2 else -code, max(_LEG_S, 7 * odometer.period_s))
        bench.settle(leg.stop_s)
        times_s, places, seen = odometer.path(
            ZOOM, leg.start_s + bench.lag_s + _SPIN_UP_S, leg.stop_s + bench.lag_s
        )
        positions = np.interp(places - wide, growth, _POSITIONS)
        free = (positions > 0.01) & (positions < reached - 0.01)
        if (
            seen
            and free.sum() > 3
            and (speed := abs(np.polyfit(times_s[free] - leg.start_s, positions[free], 1)[0])) > 1e-3
        ):
            measured[code] = float(speed)
    return fill_table(measured, listed) if measured else listed


def measure_lens(
    bench: Bench,
    steering: Steering,
    video_delay_s: float,
    progress: Callable[[float], None],
    notes: list[str],
) -> tuple[tuple[tuple[float, float], ...], tuple[float, ...]]:
    """The profile's `view_deg` and `zoom_speeds`."""
    odometer, profile = bench.odometer, bench.profile
    positions, growth, speeds = np.zeros(1), np.zeros(1), profile.zoom_speeds
    if speeds:
        _aim_at_detail(bench, steering)
        odometer.restart(zooming=True)
        wide = odometer.place[ZOOM]
        progress(0.1)
        positions, growth = _best_sweep(bench, steering, video_delay_s)
    reached = float(positions.max(initial=0))
    if reached > _WHOLE and growth[-1] <= _FIXED_GROWTH:
        notes.append("The picture does not change with the zoom, so the lens is taken to be fixed.")
        fixed_deg = round(view_deg(odometer.focal_px), 3)
        return ((0.0, fixed_deg), (1.0, fixed_deg)), ()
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
        _zoom_out(bench, steering, wide)
    if reached > 0.4:
        speeds = _zoom_speeds(bench, table, wide, reached, progress)
    views_deg = (round(view_deg(odometer.focal_px * math.exp(value)), 3) for value in table)
    return tuple(zip(_POSITIONS.round(2).tolist(), views_deg, strict=True)), speeds
