"""Calibration from start to finish. It knows no clock and no protocol, so it also runs in virtual time."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from foveate.calibration.findings import findings
from foveate.calibration.lens import measure_lens
from foveate.calibration.mounting import measure_mounting, require_detail
from foveate.calibration.optical_flow import follow
from foveate.calibration.positioner import LimitPair, Positioner
from foveate.calibration.rig import CalibrationRig, Wait
from foveate.calibration.slowdown import measure_slowdown
from foveate.calibration.speeds import measure_turning
from foveate.calibration.store import Calibration
from foveate.errors import FoveateError
from foveate.ptz.kinematics import PAN, TILT, ZOOM
from foveate.ptz.link import Link

Progress = Callable[[str, float], None]
"""Told what is being done, and the share of the whole that is over."""

_ZOOMED_IN = 0.02
"""A log of magnification that is more than noise."""


class CalibrationResult(NamedTuple):
    calibration: Calibration
    notes: list[str]
    """What could not be measured, and what else the user should know."""
    seconds: float


class _Session:
    def __init__(self, rig: CalibrationRig, limits: LimitPair, progress: Progress) -> None:
        self._rig, self._positioner, self._progress = rig, Positioner(rig, limits), progress
        self._start_zoom = rig.reported(ZOOM) if self._positioner.by_position else 0.0
        self._wide: float | None = None
        """The odometer's zoom at the wide end. It was 0 at the start."""
        self._home = rig.odometer.picture, rig.odometer.corners
        self.moved = False
        self.notes: list[str] = []

    def _stage(self, name: str, begin: float, end: float, share: float) -> None:
        self._progress(name, begin + (end - begin) * share)

    def _zoom_out(self) -> float:
        odometer = self._rig.odometer
        self._positioner.widen()
        if self._wide is None:
            odometer.restart()
            self._wide, self._home = float(odometer.pose[ZOOM]), (odometer.picture, odometer.corners)
        odometer.restart(odometer.pose * (1, 1, 0) + (0, 0, self._wide))
        return self._wide

    def measure(self) -> Calibration:
        rig, positioner = self._rig, self._positioner
        self._progress("Zooming out", 0.02)
        rig.odometer.restart(positioner.start.copy(), zooming=True)
        if not self._start_zoom:
            require_detail(rig)  # Without it there would be no way back to this zoom.
        self.moved = True
        wide = self._zoom_out()
        require_detail(rig)
        self._progress("Finding directions and the field of view", 0.05)
        measure_mounting(rig, positioner, self.notes)
        timing = partial(self._stage, "Timing each speed", 0.12, 0.72)
        turning = measure_turning(rig, positioner, timing, self.notes)
        positioner.use_profile(replace(rig.profile, pan=turning.pan, tilt=turning.tilt))
        zooming = partial(self._stage, "Measuring the zoom", 0.72, 0.9)
        zooming(0)
        view_deg, zoom_speeds, seen_to = measure_lens(
            rig, positioner, turning.video_delay_s, zooming, self.notes
        )
        rig.profile = replace(
            rig.profile,
            view_deg=view_deg,
            zoom_speeds=zoom_speeds,
            command_delay_s=turning.command_delay_s,
        )
        flipped = positioner.signs[PAN] < 0, positioner.signs[TILT] < 0
        self._progress("Timing turns while zoomed in", 0.9)
        zoom_position = rig.profile.zoom_position_for(math.exp(rig.odometer.pose[ZOOM] - wide))
        calibration = Calibration(
            profile=replace(
                rig.profile, speed_by_zoom=measure_slowdown(rig, positioner, zoom_position, seen_to)
            ),
            video_delay_s=turning.video_delay_s,
            flipped=flipped,
            position_scale=rig.position_map.scale,
            position_is_real=rig.position_is_real,
            goto_works=positioner.goto_works is not False,
        )
        self.notes += findings(calibration)
        return calibration

    def go_back(self) -> None:
        rig, positioner, odometer = self._rig, self._positioner, self._rig.odometer
        self._progress("Returning the head", 0.94)
        rig.stop()
        if positioner.within_limits(*positioner.first_pose()) != positioner.first_pose():
            self.notes.append("The head began outside the limits, so it was returned only as far as those.")
        if by_position := positioner.by_position:
            rig.read_at_rest()
            positioner.go(*positioner.first_pose())
            # A zoom of 0 may mean that the head does not report it at all.
            if self._start_zoom > 0 and positioner.by_position:
                positioner.zoom_to(self._start_zoom)
                return
        else:
            rig.needs_video = True
            rig.settle(rig.now_s)
        wide = self._zoom_out() if odometer.zooming or self._wide is None else self._wide
        if not rig.readings:
            self._turn_back_by_picture(wide)
        elif not by_position:
            for _ in range(2):
                positioner.go(*positioner.first_pose())
        if rig.profile.zoom_speeds and wide < -_ZOOMED_IN:
            rig.needs_video = True
            odometer.restart(zooming=True)
            positioner.nudge(ZOOM, 0)

    def _turn_back_by_picture(self, wide: float) -> None:
        positioner, odometer = self._positioner, self._rig.odometer
        for _ in range(2):
            for axis in (PAN, TILT):
                positioner.nudge(axis, positioner.start[axis])
            # The odometer has drifted by now, and the first picture says how far.
            picture, corners = self._home
            if not (match := follow(picture, corners, odometer.picture, corners)):
                raise FoveateError("the first picture was not found again")
            odometer.restart(positioner.start + odometer.step_of(match) + (0, 0, wide))


def calibrate(
    link: Link,
    camera: str,
    wait: Wait,
    limits: LimitPair = (None, None),
    progress: Progress = lambda *_: None,
) -> CalibrationResult:
    """Measure a camera. However this ends, the head is taken back to where it was and stopped.

    To break off, have `wait` raise FoveateError. Raised again, it gives up the way back too.
    """
    rig = CalibrationRig(link, camera, wait)
    try:
        progress("Waiting for the head and the picture", 0)
        rig.connect()
        session, began_s = _Session(rig, limits, progress), rig.now_s
        try:
            calibration = session.measure()
        except Exception as error:
            failure = session.moved and _failure_to_return(session)
            if failure and isinstance(error, FoveateError):
                raise FoveateError(f"{error}. {failure}") from None
            raise
        if failure := _failure_to_return(session):
            session.notes.append(failure)
    finally:
        stopped = rig.stop()
    if not stopped:
        session.notes.append("The head did not confirm the last Stop: see that it stands still.")
    progress("Done", 1)
    return CalibrationResult(calibration, session.notes, rig.now_s - began_s)


def _failure_to_return(session: _Session) -> str:
    try:
        session.go_back()
    except FoveateError as error:
        return f"The head could not be returned to where it was ({error})."
    return ""
