"""Whether the head turns more slowly as it zooms in, and by how much."""

import math

import numpy as np

from foveate.calibration.positioner import Positioner, code_for
from foveate.calibration.rig import CalibrationRig
from foveate.calibration.speeds import cruise
from foveate.ptz.kinematics import PAN, ZOOM

_FIRST_POSITION, _FIRST_SLACK = 0.55, 0.15
_FURTHER_POSITIONS = 1.0, 0.75, 0.25
_SLOWER = 0.8
"""A share of the speed above this is within what a late command can make of a short run."""
_RUN_S = 0.7
_READ_DPS = 12.0
_SEEN_VIEWS_PER_S = 0.4
"""The speeds that readings, and the picture, show well."""
_LEAST_SHARE = 0.005
_ROWS = np.linspace(0, 1, 21)


def _zoom_to(rig: CalibrationRig, here: float, goal: float) -> float:
    """By time, since neither a move to a position nor the picture may serve. Returns where it came to."""
    speeds = rig.profile.zoom_speeds
    run = rig.run(ZOOM, int(math.copysign(len(speeds), goal - here)), abs(goal - here) / speeds[-1])
    rig.settle(run.stop_s)
    return _zoom_position(rig, goal)


def _zoom_position(rig: CalibrationRig, reckoned: float) -> float:
    return (rig.reported(ZOOM) if rig.readings else 0) or reckoned


def _share_by_readings(rig: CalibrationRig, positioner: Positioner, expected: float) -> float | None:
    speeds, first = rig.profile.pan.speeds_dps, len(rig.readings) - 1
    code = code_for(_READ_DPS / expected, speeds)
    way = 1 if positioner.position(PAN) < sum(positioner.ranges[PAN]) / 2 else -1
    run = positioner.run(PAN, way * code, _RUN_S)
    rig.read_at_rest()
    turn_deg, seconds = rig.reported_turn(PAN, first) * rig.position_map.scale[PAN], run.stop_s - run.start_s
    return abs(turn_deg) / seconds / speeds[code - 1] if seconds > _RUN_S / 2 else None


def _share_by_picture(rig: CalibrationRig, position: float, expected: float) -> float | None:
    """There and back, so that the head ends where it began even if the picture is lost."""
    odometer, speeds, shares = rig.odometer, rig.profile.pan.speeds_dps, []
    code = code_for(_SEEN_VIEWS_PER_S * rig.profile.view_at(position) / expected, speeds)
    for way in (1, -1):
        origin = odometer.pose[PAN]
        run = rig.run(PAN, way * code, max(_RUN_S, 10 * odometer.period_s))
        rig.settle(run.stop_s)
        if steady := cruise(rig, run, origin):
            shares.append(steady.speed_dps / speeds[code - 1])
    return max(shares, default=None)


def _share(rig: CalibrationRig, positioner: Positioner, position: float, expected: float) -> float | None:
    with rig.odometer.turning_at(rig.profile.magnification_at(position)):
        if rig.readings:
            return _share_by_readings(rig, positioner, expected)
        return _share_by_picture(rig, position, expected)


def measure_slowdown(
    rig: CalibrationRig, positioner: Positioner, position: float, seen_to: float
) -> tuple[tuple[float, float], ...]:
    """The profile's `speed_by_zoom`. The rig's profile must be measured, and the zoom be at `position`.

    The picture shows a speed only where the view is known, which is up to the zoom position `seen_to`.
    """
    profile = rig.profile
    if not profile.zoom_speeds or (not rig.readings and seen_to < _FIRST_POSITION + _FIRST_SLACK):
        return ()
    position = _zoom_position(rig, position)
    if abs(position - _FIRST_POSITION) > _FIRST_SLACK:
        position = _zoom_to(rig, position, _FIRST_POSITION)
    measured = {0.0: 0.0}
    """The log of the share, by the log of the magnification."""

    def share_at(zoom_position: float) -> float:
        """A power of the magnification between measurements, and beyond the last."""
        growth, known = math.log(profile.magnification_at(zoom_position)), sorted(measured)
        logs = np.minimum.accumulate([measured[each] for each in known])
        beyond = growth / known[-1] if growth > known[-1] > 0 else 1
        return max(math.exp(np.interp(growth, known, logs) * beyond), _LEAST_SHARE)

    for goal in (None, *_FURTHER_POSITIONS):
        position = position if goal is None else _zoom_to(rig, position, goal)
        share = _share(rig, positioner, position, share_at(position))
        if goal is None and share and share < _SLOWER:  # Once more, at a speed that shows better.
            share = _share(rig, positioner, position, share)
        if goal is None and not (share and share < _SLOWER):
            return ()
        if share:
            measured[math.log(profile.magnification_at(position))] = math.log(share)
    return tuple((round(float(at), 2), float(f"{share_at(at):.3g}")) for at in _ROWS)
