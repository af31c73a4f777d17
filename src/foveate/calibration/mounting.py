"""The first moves: which way the picture turns, how late, how wide the lens is, and the position's scale."""

import math
from typing import NamedTuple

import numpy as np

from foveate.calibration.optical_flow import FEWEST_CORNERS, FlowMatch, follow_far
from foveate.calibration.perspective import VIEWS_DEG, LensFit, chained, fit_lens
from foveate.calibration.positioner import Positioner
from foveate.calibration.rig import LONGEST_LAG_S, STILL_PX, CalibrationRig, MotorRun, view_deg
from foveate.errors import FoveateError
from foveate.ptz.kinematics import AXIS_NAMES, PAN, TILT

TOO_PLAIN = "the scene is too plain: zoom out, aim at furniture or shelves in good light, and try again"

_FIRST_MOVES = (1, 0.3), (-1, 0.9), (1, 1.8)
"""Ways and seconds. The head may be much faster or slower than its profile, or stand at an end stop."""
_CLEARLY_MOVED_PX = 3
_BASELINES_PX = 80, 45
"""How far a pan and a tilt should move the picture to show its perspective."""
_BASELINE_RUNS, _LONGEST_RUN_S = 4, 4.0
_TRIAL_S = 0.3
"""For a code whose speed is only a guess."""
_ROOM_DEG, _LEVEL_DEG = 20, 10
_ROUGH_FACTOR = 2
"""Until the lens is measured, angles in the picture may be wrong by this."""
_LARGEST_SIGMA = 0.04


class _LongTurn(NamedTuple):
    """One turn of one axis, from rest to rest."""

    matches: list[FlowMatch]
    """From its first picture to its last, in one step or in several."""
    odometer_deg: float
    reported_deg: float
    """In the driver's degrees. 0 without a position."""

    def rotation_deg(self, lens: LensFit) -> np.ndarray:
        turns = [match.undistorted(lens.distortion).rotation(lens.focal_px)[0] for match in self.matches]
        return np.asarray(np.sum(turns, 0))

    def turn_deg(self, lens: LensFit) -> float:
        return math.copysign(float(np.linalg.norm(self.rotation_deg(lens))), self.odometer_deg)


def require_detail(rig: CalibrationRig) -> None:
    if len(rig.odometer.corners) < 2 * FEWEST_CORNERS:
        raise FoveateError(TOO_PLAIN)


def _note_lag(rig: CalibrationRig, run: MotorRun, origin: float) -> None:
    """Once the picture has shown a run. The faster the run, the sooner it shows."""
    times_s, poses, _ = rig.odometer.path(run.axis, run.start_s)
    resting = np.abs(poses - origin) * rig.odometer.px_per_unit(run.axis) < STILL_PX
    rig.lag_s = min(rig.lag_s, times_s[resting].max(initial=run.start_s) - run.start_s)


def _probe(rig: CalibrationRig, positioner: Positioner, axis: int) -> int:
    """Turn one axis a little, and note the picture's direction and lag. Returns the way that it turned."""
    odometer, (low, high) = rig.odometer, positioner.ranges[axis]
    origin, first = odometer.pose, len(rig.readings) - 1
    # Floors and ceilings are often plain, so a tilt goes towards level.
    middle_deg = (low + high) / 2 if axis == PAN or positioner.limits[axis] else 0
    towards_middle = 1 if positioner.position(axis) <= middle_deg else -1
    scale = odometer.px_per_unit(axis)
    for way, seconds in _FIRST_MOVES:
        before = odometer.pose[axis]
        code = way * towards_middle * positioner.gentle_codes[axis]
        # The position means nothing yet, so it is heeded only for the user's limits.
        run = (positioner if positioner.limits[axis] else rig).run(axis, code, seconds)
        if rig.until(lambda: np.abs(odometer.pose - origin).max() * scale > _CLEARLY_MOVED_PX, LONGEST_LAG_S):
            break
        if not odometer.path(axis, run.start_s)[2]:
            raise FoveateError(TOO_PLAIN)
    else:
        if abs(rig.reported_turn(axis, first)) > 1:
            raise FoveateError(
                f"the head reports that it turns, but the picture stays still for {LONGEST_LAG_S:.0f} s:"
                " check that the source and the head are the same camera"
            )
        reason = rig.last_error or "check that it is the source's camera, and that its menu is closed"
        raise FoveateError(f"the picture stays still when the head is told to {AXIS_NAMES[axis]}: {reason}")
    _note_lag(rig, run, before)
    rig.settle(run.stop_s)
    moved = odometer.pose - origin
    if not odometer.path(axis, run.start_s)[2]:
        raise FoveateError(TOO_PLAIN)
    if abs(moved[axis]) < abs(moved[1 - axis]):
        raise FoveateError(
            f"{AXIS_NAMES[axis]} moves the picture the way that {AXIS_NAMES[1 - axis]} should: turn off the"
            " camera's corridor or portrait mode, and check `video.rotate`"
        )
    positioner.signs[axis] = 1 if (odometer.pose[axis] - before) * run.code > 0 else -1
    positioner.rates[axis] = (odometer.pose[axis] - before) / math.copysign(
        run.stop_s - run.start_s, run.code
    )
    if reported_deg := rig.reported_turn(axis, first):
        factor = positioner.signs[axis] * moved[axis] / reported_deg
        near_one = 1 / _ROUGH_FACTOR < abs(factor) < _ROUGH_FACTOR
        rig.set_scale(axis, math.copysign(1, factor) if near_one else factor)
    return 1 if run.code > 0 else -1


def _baseline(rig: CalibrationRig, positioner: Positioner, axis: int) -> _LongTurn:
    way, odometer = _probe(rig, positioner, axis), rig.odometer
    rooms_deg = [abs(end - positioner.position(axis)) for end in positioner.ranges[axis][::way]]
    if rig.readings and rooms_deg[1] < min(rooms_deg[0], _ROOM_DEG):
        way = -way
    elif axis == TILT and rig.readings and way * positioner.position(axis) > _LEVEL_DEG:
        way = -way if rooms_deg[0] > _ROOM_DEG else way
    longest_s = _TRIAL_S if positioner.adapt_gentle_code(axis) else _LONGEST_RUN_S
    odometer.restart()
    odometer.key_matches.clear()
    picture, origin, first = odometer.picture, odometer.pose[axis], len(rig.readings) - 1
    wanted_deg, began_s = _BASELINES_PX[axis] / odometer.px_per_unit(axis), rig.now_s
    for _ in range(_BASELINE_RUNS):
        before = odometer.pose[axis]
        if abs(before - origin) > 0.6 * wanted_deg:
            break
        short_deg = wanted_deg - way * positioner.signs[axis] * (before - origin)
        seconds = min(short_deg / abs(positioner.rates[axis]), longest_s)
        longest_s = _LONGEST_RUN_S
        run = positioner.run(axis, way * positioner.gentle_codes[axis], seconds)
        rig.settle(run.stop_s)
        _note_lag(rig, run, before)
        rate = (odometer.pose[axis] - before) / (way * seconds)
        if abs(rate) < 0.2 * abs(positioner.rates[axis]):
            way = -way  # It has met an end stop or a limit.
        elif run.stop_s - run.start_s >= seconds:
            positioner.rates[axis] = rate
    steps = [*odometer.key_matches, *odometer.latest_match()]
    whole = follow_far(picture, odometer.picture, chained(steps))
    if not (whole or odometer.path(axis, began_s)[2]):
        raise FoveateError(TOO_PLAIN)
    moved_deg = odometer.pose[axis] - origin
    if abs(moved_deg) * odometer.px_per_unit(axis) < _CLEARLY_MOVED_PX:
        raise FoveateError(
            f"the head began to {AXIS_NAMES[axis]}, and then stayed still: see that it is free"
        )
    return _LongTurn([whole] if whole else steps, moved_deg, rig.reported_turn(axis, first))


def _lens_by_readings(pan: _LongTurn, lens: LensFit) -> LensFit | None:
    """The lens with which the picture turned as far as the head says that it did, if there can be one."""
    for _ in range(12):
        lens = lens._replace(focal_px=lens.focal_px * abs(pan.turn_deg(lens) / pan.reported_deg))
        if not VIEWS_DEG[0] < view_deg(lens.focal_px) < VIEWS_DEG[1]:
            return None
    return lens


def _lens(rig: CalibrationRig, pan: _LongTurn, tilt: _LongTurn, notes: list[str]) -> LensFit:
    """Readings are more exact than perspective, so they decide wherever it bears them out or says nothing."""
    lens = fit_lens(pan.matches + tilt.matches, rig.odometer.focal_px)
    if lens.sigma < _LARGEST_SIGMA:
        known = rig.readings and not rig.profile.scale_guessed
        if known and rig.is_drivers_scale(pan.turn_deg(lens) / pan.reported_deg):
            return _lens_by_readings(pan, lens) or lens
        return lens
    assumed = LensFit(rig.odometer.focal_px, 0, math.inf)
    if by_readings := rig.readings and _lens_by_readings(pan, assumed):
        if rig.profile.scale_guessed:
            notes.append("The perspective does not show true degrees, so the head's own are believed.")
        return by_readings
    notes.append(f"The perspective does not show the view, so {view_deg(assumed.focal_px):.0f}° is assumed.")
    return assumed


def measure_mounting(rig: CalibrationRig, positioner: Positioner, notes: list[str]) -> None:
    """Leaves the signs with `positioner`, the lag and the scale with `rig`, the lens with its odometer."""
    odometer = rig.odometer
    odometer.restart()
    origin = odometer.pose
    pan, tilt = baselines = [_baseline(rig, positioner, axis) for axis in (PAN, TILT)]
    if rig.readings and not (pan.reported_deg and tilt.reported_deg):
        rig.ignore_position()
    positioner.check_limits()
    lens, pose = _lens(rig, pan, tilt, notes), origin.copy()
    # Unless the camera is level, a pan also rolls its picture. That tells the tilt of any head.
    right, _, roll = pan.rotation_deg(lens)
    positioner.start[TILT] = pose[TILT] = math.degrees(math.atan(roll / right))
    for axis, baseline in enumerate(baselines):
        turn_deg = baseline.turn_deg(lens)
        positioner.rates[axis] *= turn_deg / baseline.odometer_deg
        pose[axis] += (odometer.pose - origin)[axis] * turn_deg / baseline.odometer_deg
        if rig.readings:
            factor = positioner.signs[axis] * turn_deg / baseline.reported_deg
            rig.set_scale(axis, math.copysign(1, factor) if rig.is_drivers_scale(factor) else factor)
    odometer.focal_px, odometer.distortion = lens.focal_px, lens.distortion
    odometer.restart(pose)
