"""Calibration from start to finish. It knows no clock and no protocol, so it also runs in virtual time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from foveate.calibration.lens import measure_lens
from foveate.calibration.mounting import measure_mounting, require_detail
from foveate.calibration.optical_flow import follow
from foveate.calibration.positioner import Limits, Positioner
from foveate.calibration.rig import CalibrationRig, Wait
from foveate.calibration.speeds import measure_turning
from foveate.calibration.store import Calibration
from foveate.calibration.visual_odometry import PAN, TILT, ZOOM
from foveate.errors import FoveateError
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
    def __init__(self, bench: CalibrationRig, limits: Limits, progress: Progress) -> None:
        self._bench, self._steering, self._progress = bench, Positioner(bench, limits), progress
        self._start = bench.readings[-1] if self._steering.by_position else None
        self._wide: float | None = None
        """The odometer's zoom at the wide end. It was 0 at the start."""
        self._home = bench.odometer.picture, bench.odometer.corners
        self.moved = False
        self.notes: list[str] = []

    def _stage(self, name: str, begin: float, end: float, share: float) -> None:
        self._progress(name, begin + (end - begin) * share)

    def _zoom_out(self) -> float:
        odometer = self._bench.odometer
        self._steering.widen()
        if self._wide is None:
            odometer.restart()
            self._wide, self._home = float(odometer.place[ZOOM]), (odometer.picture, odometer.corners)
        odometer.restart(odometer.place * (1, 1, 0) + (0, 0, self._wide))
        return self._wide

    def measure(self) -> Calibration:
        bench, steering = self._bench, self._steering
        self._progress("Zooming out", 0.02)
        bench.odometer.restart(steering.start.copy(), zooming=True)
        if not (self._start and self._start.zoom_position):
            require_detail(bench)  # Without it there would be no way back to this zoom.
        self.moved = True
        self._zoom_out()
        require_detail(bench)
        self._progress("Finding directions and the field of view", 0.05)
        measure_mounting(bench, steering, self.notes)
        timing = partial(self._stage, "Timing each speed", 0.12, 0.72)
        turning = measure_turning(bench, steering, timing, self.notes)
        steering.adopt(replace(bench.profile, pan=turning.pan, tilt=turning.tilt))
        zooming = partial(self._stage, "Measuring the zoom", 0.72, 0.94)
        zooming(0)
        view_deg, zoom_speeds = measure_lens(bench, steering, turning.video_delay_s, zooming, self.notes)
        profile = replace(
            bench.profile,
            view_deg=view_deg,
            zoom_speeds=zoom_speeds,
            command_delay_s=turning.command_delay_s,
        )
        flipped = steering.signs[PAN] < 0, steering.signs[TILT] < 0
        return Calibration(profile=profile, video_delay_s=turning.video_delay_s, flipped=flipped)

    def go_back(self) -> None:
        bench, steering, odometer = self._bench, self._steering, self._bench.odometer
        self._progress("Returning the head", 0.94)
        bench.stop()
        if not steering.allows(*steering.first_pose()):
            self.notes.append("The head began outside the limits, so it was returned only as far as those.")
        if start := self._start:
            bench.read_at_rest()
            steering.go(start.pan_deg, start.tilt_deg)
            if start.zoom_position > 0:  # Otherwise the head may not report its zoom at all.
                steering.zoom_to(start.zoom_position)
                return
        else:
            bench.needs_video = True
            bench.settle(bench.now_s)
        wide = self._zoom_out() if odometer.zooming or self._wide is None else self._wide
        if not start:
            self._turn_back_by_sight(wide)
        if bench.profile.zoom_speeds and wide < -_ZOOMED_IN:
            bench.needs_video = True
            odometer.restart(zooming=True)
            steering.nudge(ZOOM, 0)

    def _turn_back_by_sight(self, wide: float) -> None:
        steering, odometer = self._steering, self._bench.odometer
        for _ in range(2):
            for axis in (PAN, TILT):
                steering.nudge(axis, steering.start[axis])
            # The odometer has drifted by now, and the first picture says how far.
            picture, corners = self._home
            if not (match := follow(picture, corners, odometer.picture, corners)):
                raise FoveateError("the first picture was not found again")
            odometer.restart(steering.start + odometer.step_of(match) + (0, 0, wide))


def calibrate(
    link: Link, camera: str, wait: Wait, limits: Limits = (None, None), progress: Progress = lambda *_: None
) -> CalibrationResult:
    """Measure a camera. However this ends, the head is taken back to where it was and stopped.

    To break off, have `wait` raise FoveateError. Raised again, it gives up the way back too.
    """
    bench = CalibrationRig(link, camera, wait)
    try:
        progress("Waiting for the head and the picture", 0)
        bench.connect()
        session, began_s = _Session(bench, limits, progress), bench.now_s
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
        stopped = bench.stop()
    if not stopped:
        session.notes.append("The head did not confirm the last Stop: see that it stands still.")
    progress("Done", 1)
    return CalibrationResult(calibration, session.notes, bench.now_s - began_s)


def _failure_to_return(session: _Session) -> str:
    try:
        session.go_back()
    except FoveateError as error:
        return f"The head could not be returned to where it was ({error})."
    return ""
