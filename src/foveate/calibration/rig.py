"""The head and its video during calibration. This is the one place where calibration waits."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from foveate.calibration.optical_flow import WIDTH_PX, shrink
from foveate.calibration.visual_odometry import VisualOdometer
from foveate.errors import FoveateError
from foveate.geometry.view import field_of_view_deg, focal_px
from foveate.ptz.kinematics import PAN, TILT, ZOOM
from foveate.ptz.link import Link, LinkError, Reading, Ready, Sent
from foveate.ptz.motion import Drive, Motion, StopAll, Zoom
from foveate.ptz.position_map import PositionMap
from foveate.ptz.profile import HeadProfile
from foveate.video.frame import Frame

Wait = Callable[[int], tuple[int, tuple[int, Frame] | None]]
"""Returns by the given time, or sooner for a frame or the link: the time, and any frame with its arrival."""

LONGEST_LAG_S = 2.0
"""From a command to its effect on the picture. Nobody can be followed through a longer delay."""
STILL_PX = 0.3

_CONNECT_S = 15.0
_FEWEST_FPS = 9
_SEND_S = 2.0
_VIDEO_SILENCE_S = 3.0
_STILL_S = 0.1
_BRAKING_S = 2.5
_INTERRUPTIONS = 4
"""A Stop outlasts this many errors, such as Ctrl-C pressed again and again."""
_TICK_S = 0.05
_GUESSED_SCALE_TOLERANCE, _KNOWN_SCALE_TOLERANCE = 0.025, 0.12
"""A real lens is no pinhole on the head's axis, so only a large difference overrules a data sheet."""


class MotorRun(NamedTuple):
    """One motor ran at a signed speed code between two commands."""

    axis: int
    code: int
    start_s: float
    stop_s: float


def view_deg(focal: float) -> float:
    """The field of view of a shrunken picture with this focal length in pixels."""
    return field_of_view_deg(WIDTH_PX / 2 / focal)


class CalibrationRig:
    profile: HeadProfile
    """The driver's idea of the head, with what has been measured so far."""
    driver_profile: HeadProfile

    def __init__(self, link: Link, camera: str, wait: Wait) -> None:
        self._link, self._camera, self._wait = link, camera, wait
        self.odometer = VisualOdometer(WIDTH_PX)
        self.readings: list[Reading] = []
        """In the driver's degrees. Empty for a head without a real position."""
        self.position_map = PositionMap()
        self.position_is_real = True
        self.now_s = self._frame_s = 0.0
        self.lag_s = LONGEST_LAG_S
        """From a command to its first trace in the picture, as well as it is known so far."""
        self.last_error = ""
        """What the link last reported."""
        self.needs_video = False
        self._ready = False
        self._handshakes = 0
        self._sent: Sent | None = None

    def _tick(self, until_s: float) -> None:
        # A microsecond more, or rounding could leave virtual time just short of the goal for ever.
        now_ns, seen = self._wait(round(min(until_s + 1e-6, self.now_s + _TICK_S) * 1e9))
        self.now_s = now_ns / 1e9
        for report in self._link.poll(now_ns):
            match report:
                case _ if report.camera != self._camera:
                    pass
                case Ready():
                    self._on_ready(report.profile)
                case Reading() if self.position_is_real:
                    self.readings.append(report)
                case Sent() if not isinstance(report.motion, StopAll):
                    self._sent = report
                case LinkError():
                    self.last_error = report.reason
                    if report.down and self._ready:
                        self._ready = False
                        raise FoveateError(f"lost the head: {report.reason}")
        if seen:
            self._frame_s = self.now_s
            self.odometer.see(seen[0] / 1e9, shrink(seen[1]))
        elif self.needs_video and self.now_s - self._frame_s > _VIDEO_SILENCE_S:
            raise FoveateError(f"no frame has come for {_VIDEO_SILENCE_S:.0f} s: check the video source")

    def _on_ready(self, profile: HeadProfile) -> None:
        """A driver may shake hands again, as when it finds the position made up. What is measured stays."""
        self._ready, self._handshakes = True, self._handshakes + 1
        if self._handshakes == 1:
            self.profile = self.driver_profile = profile
        elif self.readings and not profile.reports_position:
            self.ignore_position()

    def ignore_position(self) -> None:
        self.position_is_real = False
        self.readings.clear()
        for axis in (PAN, TILT):
            self.set_scale(axis, 1.0)

    def set_scale(self, axis: int, factor: float) -> None:
        """True degrees to one of the driver's. The profile becomes the driver's again, in that scale."""
        pan, tilt = self.position_map.scale
        self.position_map = PositionMap((float(factor), tilt) if axis == PAN else (pan, float(factor)))
        self.profile = self.position_map.profile(self.driver_profile)

    def is_drivers_scale(self, factor: float) -> bool:
        """Whether a measured factor is too near ±1 to overrule the driver."""
        tolerance = _GUESSED_SCALE_TOLERANCE if self.profile.scale_guessed else _KNOWN_SCALE_TOLERANCE
        return abs(abs(factor) - 1) < tolerance

    def until(self, done: Callable[[], object], timeout_s: float) -> bool:
        end_s = self.now_s + timeout_s
        while not done():
            if self.now_s >= end_s:
                return False
            self._tick(end_s)
        return True

    def pause(self, seconds: float) -> None:
        self.until(lambda: False, seconds)

    def connect(self) -> None:
        self._tick(0)
        if not self.until(
            lambda: self._ready and (self.readings or not self.profile.reports_position), _CONNECT_S
        ):
            raise FoveateError(
                f"the head does not answer: {self.last_error or 'check its cable and address'}"
            )
        if not self.until(lambda: len(self.odometer.times_s) > 10, _CONNECT_S):
            raise FoveateError(f"no video has come in {_CONNECT_S:.0f} s: check the video source")
        if self.odometer.period_s > 1 / _FEWEST_FPS:
            raise FoveateError(
                f"only {1 / self.odometer.period_s:.1f} frames come each second, and timing the head takes"
                f" {_FEWEST_FPS + 1}: raise the camera's frame rate, or choose a smaller picture"
            )
        self.odometer.focal_px = focal_px(self.profile.view_at(0), WIDTH_PX)
        self.needs_video = True

    def send(self, motion: Motion) -> float:
        """Returns when the motion left."""
        motion = self.position_map.to_driver(motion)
        # A driver drops what it is given while it shakes hands again.
        if not (sent := self._send_once(motion) or self._send_once(motion)):
            raise FoveateError(f"the head takes no commands: {self.last_error or 'it has stopped answering'}")
        return sent.t_ns / 1e9

    def _send_once(self, motion: Motion) -> Sent | None:
        self._sent, handshakes = None, self._handshakes
        self._link.send(self._camera, motion)
        self._tick(self.now_s)
        self.until(lambda: self._sent or self._handshakes > handshakes, _SEND_S)
        return self._sent

    def stop(self) -> bool:
        """Whether the Stop has reached the head. It does not wait for video."""
        self.needs_video = False
        self._link.send(self._camera, StopAll())
        for _ in range(_INTERRUPTIONS):
            with suppress(FoveateError):
                self._tick(self.now_s)
                return self.until(self._link.stopped, _SEND_S)
        return False

    def run(self, axis: int, code: int, seconds: float, enough: Callable[[], object] = bool) -> MotorRun:
        """Run one motor for a time, or until it is `enough`."""
        start_s = self.send(_motion(axis, code))
        self.until(enough, start_s + seconds - self.now_s)
        return MotorRun(axis, code, start_s, self.send(_motion(axis, 0)))

    def settle(self, since_s: float) -> None:
        """Wait until the picture and the readings show the rest that follows a command sent at `since_s`."""
        times_s = self.odometer.times_s
        self.until(lambda: times_s[-1] > since_s + self.lag_s + _STILL_S, LONGEST_LAG_S + _VIDEO_SILENCE_S)
        self.until(self.still, _BRAKING_S)
        if self.readings:
            rest_ns = max(since_s + _STILL_S, times_s[-1] - self.lag_s) * 1e9
            self.until(lambda: not self.readings or self.readings[-1].t_ns > rest_ns, _SEND_S)

    def read_at_rest(self) -> None:
        """After a Stop, wait until the readings show where the head has halted. It needs no video."""
        readings, now_ns = self.readings, self.now_s * 1e9

        def agreed() -> bool:
            fresh = len(readings) > 1 and readings[-2].t_ns > now_ns
            return fresh and all(self.reported(axis) == self.reported(axis, -2) for axis in (PAN, TILT, ZOOM))

        if not self.until(agreed, _BRAKING_S) and readings and readings[-1].t_ns < now_ns:
            raise FoveateError(f"it tells its position no more: {self.last_error or 'check its cable'}")

    def still(self, seconds: float = _STILL_S) -> bool:
        odometer = self.odometer
        from_s = min(odometer.times_s[-1] - seconds, odometer.times_s[-3])
        axes = (ZOOM,) if odometer.zooming else (PAN, TILT)
        return all(
            np.ptp(odometer.path(axis, from_s)[1]) * odometer.px_per_unit(axis) < STILL_PX for axis in axes
        )

    def reported(self, axis: int, index: int = -1) -> float:
        """In true degrees, as far as the scale is known."""
        return self.position_map.reading(self.readings[index]).pose[axis]

    def reported_turn(self, axis: int, first: int) -> float:
        """Since the reading of that index, in the driver's degrees. 0 if there is no more than jitter."""
        if not self.readings:
            return 0.0
        listed = (self.driver_profile.pan, self.driver_profile.tilt)[axis]
        turn_deg = self.readings[-1].pose[axis] - self.readings[first].pose[axis]
        turn_deg = math.remainder(turn_deg, 360) if listed.endless else turn_deg
        return turn_deg if abs(turn_deg) > 1.5 * listed.step_deg else 0.0

    def reported_path(self, axis: int, from_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Times and positions from the last reading before `from_s` on, with no jump at ±180°."""
        times_s = np.array([reading.t_ns for reading in self.readings]) / 1e9
        first = max(int(np.searchsorted(times_s, from_s)) - 1, 0)
        positions = [self.reported(axis, index) for index in range(first, len(times_s))]
        return times_s[first:], np.unwrap(positions, period=360)


def _motion(axis: int, code: int) -> Motion:
    return Zoom(code) if axis == ZOOM else Drive(code * (axis == PAN), code * (axis == TILT))
