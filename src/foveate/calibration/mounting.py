"""The first moves: which way the picture turns, how late, and how wide the lens sees."""

import math

import numpy as np

from foveate.calibration.optical_flow import FEWEST_CORNERS, WIDTH_PX, FlowMatch
from foveate.calibration.positioner import Positioner
from foveate.calibration.rig import LONGEST_LAG_S, STILL_PX, CalibrationRig, MotorRun, view_deg
from foveate.errors import FoveateError
from foveate.geometry.view import focal_px
from foveate.ptz.kinematics import AXIS_NAMES, PAN, TILT

TOO_PLAIN = "the scene is too plain: point the camera at furniture or shelves, in good light, and try again"

_PROBE_S = 0.9, 0.6
_BASELINE_DEG, _LONGEST_PROBE_S = 10, 4.0
_CLEARLY_MOVED_PX = 4
_VIEWS_DEG = 8, 140
_DISTORTIONS = np.linspace(-0.03, 0.12, 7)


def require_detail(rig: CalibrationRig) -> None:
    if len(rig.odometer.corners) < 2 * FEWEST_CORNERS:
        raise FoveateError(TOO_PLAIN)


def _probe(rig: CalibrationRig, positioner: Positioner, axis: int) -> MotorRun:
    """Turn one axis a little, and note the picture's direction and lag."""
    odometer, (low, high) = rig.odometer, positioner.ranges[axis]
    origin, start_deg = odometer.pose, positioner.position(axis)
    towards_middle = 1 if start_deg <= (low + high) / 2 else -1
    scale = odometer.px_per_unit(axis)
    # A head that tells no position may stand at an end stop, and then moves only the other way.
    for way in (towards_middle, -towards_middle):
        run = positioner.run(axis, way * positioner.gentle_codes[axis], _PROBE_S[axis])
        if rig.until(lambda: np.abs(odometer.pose - origin).max() * scale > _CLEARLY_MOVED_PX, LONGEST_LAG_S):
            break
        if not odometer.path(axis, run.start_s)[2]:
            raise FoveateError(TOO_PLAIN)
        if rig.readings and abs(positioner.position(axis) - start_deg) > 1:
            raise FoveateError(
                f"the head reports that it turns, but the picture stays still for {LONGEST_LAG_S:.0f} s:"
                " check that the source and the head are the same camera"
            )
    else:
        reason = rig.last_error or "check that it is the source's camera, and that its menu is closed"
        raise FoveateError(f"the picture stays still when the head is told to {AXIS_NAMES[axis]}: {reason}")
    times_s, poses, _ = odometer.path(axis, run.start_s)
    resting = np.abs(poses - origin[axis]) * scale < STILL_PX
    rig.lag_s = min(rig.lag_s, times_s[resting].max(initial=run.start_s) - run.start_s)
    rig.settle(run.stop_s)
    moved = odometer.pose - origin
    if not odometer.path(axis, run.start_s)[2]:
        raise FoveateError(TOO_PLAIN)
    if abs(moved[axis]) < abs(moved[1 - axis]):
        raise FoveateError(
            f"{AXIS_NAMES[axis]} moves the picture the way that {AXIS_NAMES[1 - axis]} should: turn off the"
            " camera's corridor or portrait mode"
        )
    positioner.signs[axis] = 1 if moved[axis] * run.code > 0 else -1
    positioner.rates[axis] = moved[axis] / math.copysign(run.stop_s - run.start_s, run.code)
    return run


def _rotation_deg(key_matches: list[FlowMatch], focal: float) -> np.ndarray:
    return np.asarray(np.sum([match.rotation(focal)[0] for match in key_matches], 0))


def _focal_by_readings(key_matches: list[FlowMatch], reported_deg: float, focal: float) -> float:
    """The focal length at which the picture turned as far as the head says that it did."""
    for _ in range(12):
        focal *= float(np.linalg.norm(_rotation_deg(key_matches, focal))) / reported_deg
        focal = min(max(focal, focal_px(_VIEWS_DEG[1], WIDTH_PX)), focal_px(_VIEWS_DEG[0], WIDTH_PX))
    return focal


def _pinhole_fit(key_matches: list[FlowMatch]) -> tuple[float, float]:
    """The focal length that explains the matches best, and the misfit that remains."""
    views_deg = np.linspace(*_VIEWS_DEG, 12)
    for _ in range(3):
        residuals = [
            sum(match.rotation(focal_px(view, WIDTH_PX))[1] for match in key_matches) for view in views_deg
        ]
        best = int(np.argmin(residuals))
        views_deg = np.linspace(views_deg[max(best - 1, 0)], views_deg[min(best + 1, 11)], 12)
    return focal_px(float(views_deg.mean()), WIDTH_PX), residuals[best]


def _focal_by_perspective(key_matches: list[FlowMatch]) -> float:
    """A turn moves a picture's edges faster than its middle, and the wider the lens, the more so.

    Barrel distortion slows the sides, and would pass for a narrower lens. It slows the top and bottom too,
    which tells the two apart. The misfit is noisy, so its least is that of a parabola through its squares.
    """

    def fit(strength: float) -> tuple[float, float]:
        return _pinhole_fit([match.undistorted(strength) for match in key_matches])

    squares = [fit(strength)[1] ** 2 for strength in _DISTORTIONS]
    parabola = np.polyfit(_DISTORTIONS, squares, 2)
    strengths = np.linspace(0, _DISTORTIONS[-1], 100)
    return fit(float(strengths[np.polyval(parabola, strengths).argmin()]))[0]


def _plausible(focal: float) -> bool:
    return _VIEWS_DEG[0] + 1 < view_deg(focal) < _VIEWS_DEG[1] - 1


def measure_mounting(rig: CalibrationRig, positioner: Positioner, notes: list[str]) -> None:
    """Leaves the signs with `positioner`, the lag with `rig`, and the focal length with its odometer."""
    odometer = rig.odometer
    odometer.restart()
    odometer.key_matches.clear()
    origin, pan_deg = odometer.pose, positioner.position(PAN)
    run = _probe(rig, positioner, PAN)
    if (short_deg := _BASELINE_DEG - abs(odometer.pose - origin)[PAN]) > 2:
        # The head is slower than its profile, and so small a turn would say little about the lens.
        seconds = min(short_deg / abs(positioner.rates[PAN]), _LONGEST_PROBE_S)
        rig.settle(positioner.run(PAN, run.code, seconds).stop_s)
    key_matches = [*odometer.key_matches, *odometer.latest_match()]
    if rig.readings:
        reported_deg = abs(math.remainder(positioner.position(PAN) - pan_deg, 360))
        if reported_deg < 0.5:
            raise FoveateError("the picture turns, but the position that the head reports stays the same")
        focal = _focal_by_readings(key_matches, reported_deg, odometer.focal_px)
    else:
        focal = _focal_by_perspective(key_matches)
        if not _plausible(focal):
            focal = odometer.focal_px
            notes.append(
                f"The perspective does not show how wide the lens is, so {view_deg(focal):.0f}° is assumed."
            )
    if not _plausible(focal):
        raise FoveateError(
            f"the picture moves as through a lens of {view_deg(focal):.0f}°, which cannot be right:"
            " if the head's model is not recognised, name it with ?profile= in its address"
        )
    # Unless the camera is level, a pan also rolls its picture. That tells the tilt of any head.
    right, _, roll = _rotation_deg(key_matches, focal)
    rescale = math.copysign(math.hypot(right, roll), right) / (odometer.pose - origin)[PAN]
    positioner.rates[PAN] *= rescale
    odometer.focal_px = focal
    pan = origin[PAN] + (odometer.pose - origin)[PAN] * rescale
    odometer.restart(np.array([pan, math.degrees(math.atan(roll / right)), origin[2]]))
    positioner.start[TILT] = odometer.pose[TILT]
    _probe(rig, positioner, TILT)
