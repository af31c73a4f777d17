"""The control laws of other trackers, for comparison. They stay out of the daemon."""

from collections import deque
from math import hypot
from typing import NamedTuple, Protocol

from foveate.bus.requests import Pause
from foveate.calibration import Calibration
from foveate.control.controller import Controller
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.inputs import Input, Observation, OperatorRequest
from foveate.control.loop import ControlLoop
from foveate.control.settings import ControlSettings
from foveate.geometry.view import View
from foveate.ptz.kinematics import HeadKinematics
from foveate.ptz.link import Link, Reading, Sent
from foveate.ptz.motion import Drive, Motion, TurnTo
from foveate.ptz.profile import HeadProfile
from foveate.tools.rehearsal.closed_loop import CAMERA
from foveate.tools.rehearsal.predictive import COAST_S

LOOK_EVERY_S = 0.2
VELOCITY_FRAMES = 3


class PidGains(NamedTuple):
    """Degrees per second, per degree of error, of its integral and of its rate."""

    kp: float
    ki: float
    kd: float


class WaitGains(NamedTuple):
    dead_radius_deg: float
    lead: float
    """The share of velocity × (video delay + expected move time) that is added to a move."""


class ControlLaw(Protocol):
    def see(self, now_s: float, error_deg: tuple[float, float] | None) -> Motion | None: ...


def pid(
    gains: tuple[float, float, float], error: float, before: float, integral: float, dt: float, top: float
) -> tuple[float, float]:
    """The speed, and the integral term, which cannot wind up past the top speed."""
    integral = min(max(integral + gains[1] * error * dt, -top), top)
    return gains[0] * error + integral + gains[2] * (error - before) / dt, integral


class Pid:
    """PID on the picture's error, mapped to the nearest speed code."""

    def __init__(self, head: HeadEstimator, gains: PidGains, frame_s: float) -> None:
        self._motors, self._gains, self._frame_s = head.motors, gains, frame_s
        self._integrals = [0.0, 0.0]
        self._before: tuple[float, float] | None = None
        self._seen_s = 0.0

    def see(self, now_s: float, error_deg: tuple[float, float] | None) -> Motion | None:
        before, self._before = self._before or error_deg, error_deg
        codes = [0, 0]
        if error_deg and before:
            self._seen_s = now_s
            for axis, motor in enumerate(self._motors[:2]):
                speed, self._integrals[axis] = pid(
                    self._gains,
                    error_deg[axis],
                    before[axis],
                    self._integrals[axis],
                    self._frame_s,
                    motor.speeds[-1],
                )
                codes[axis] = motor.code_for(speed)
        elif now_s < self._seen_s + COAST_S:
            return None
        else:
            self._integrals = [0.0, 0.0]
        return Drive(*codes)


class MoveAndWait:
    """Look five times a second, move by the error, and look again once the move has ended.

    It is told the video delay and the head's mechanics, so it never waits longer than it must.
    """

    def __init__(self, profile: HeadProfile, gains: WaitGains, video_delay_s: float) -> None:
        self._head, self._gains, self._delay_s = HeadKinematics(profile), gains, video_delay_s
        self._looks: deque[tuple[float, float]] = deque(maxlen=VELOCITY_FRAMES)
        self._clear_s = self._look_s = 0.0

    def see(self, now_s: float, error_deg: tuple[float, float] | None) -> Motion | None:
        if error_deg is None or now_s < self._clear_s:
            self._looks.clear()
            return None
        self._looks.append((now_s, error_deg[0]))
        if now_s < self._look_s or len(self._looks) < VELOCITY_FRAMES:
            return None
        self._look_s = now_s + LOOK_EVERY_S
        if hypot(*error_deg) < self._gains.dead_radius_deg:
            return None
        head, (first_s, first_deg) = self._head, self._looks[0]
        axis, start_s = head.profile.pan, now_s + head.profile.command_delay_s
        move_s = max(
            2 * (abs(error_deg[0]) / axis.acceleration_dps2) ** 0.5, abs(error_deg[0]) / axis.speeds_dps[-1]
        )
        lead_deg = (
            self._gains.lead * (error_deg[0] - first_deg) / (now_s - first_s) * (self._delay_s + move_s)
        )
        pan, tilt, _ = head.pose(round(now_s * 1e9))
        move = TurnTo(
            axis.clamped(pan + error_deg[0] + lead_deg), head.profile.tilt.clamped(tilt + error_deg[1])
        )
        head.apply(move, round(start_s * 1e9))
        self._clear_s = max(head.pan.rest_s, head.tilt.rest_s) + self._delay_s
        return move


class Baseline(ControlLoop):
    """A control law in the controller's place. A paused controller still gives vision the same poses."""

    def __init__(self, link: Link, law: ControlLaw, calibration: Calibration, head: HeadEstimator) -> None:
        """`head` is kept up to date for the law."""
        super().__init__(link, {CAMERA: Controller(ControlSettings(), calibration)})
        self._law, self._calibration, self._head = law, calibration, head
        self._last: Motion = Drive(0, 0)
        self.enqueue(CAMERA, OperatorRequest(Pause()))

    def enqueue(self, camera: str, item: Input) -> None:
        super().enqueue(camera, item)
        match item:
            case Sent():
                self._head.on_sent(item.t_ns / 1e9, item.motion)
            case Reading():
                self._head.on_reading(item)
            # Any sooner a motion would be dropped, and an integral would wind up.
            case Observation() if camera in self.connected and self._head.located:
                self._steer(item)

    def _steer(self, seen: Observation) -> None:
        wide_deg, flipped = self._calibration.profile.view_at(0), self._calibration.flipped
        view = View(0, 0, wide_deg, seen.width, seen.height, seen.pixel_aspect, flipped)
        now_s, error_deg = (
            seen.arrived_ns / 1e9,
            view.direction(*seen.subject.aim_px) if seen.subject else None,
        )
        if (motion := self._law.see(now_s, error_deg)) and motion != self._last:
            self._last = motion
            self._head.on_queued(now_s, motion)
            self._link.send(CAMERA, motion)
