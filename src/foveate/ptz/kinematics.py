"""How a head's motors move when told to: exact, in closed form, and with no clock."""

import math
from typing import NamedTuple

from foveate.geometry.limits import clamp
from foveate.ptz.motion import Drive, GoHome, Motion, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.profile import Axis, HeadProfile, speed_of
from foveate.ptz.trajectory import Trajectory

PAN, TILT, ZOOM = range(3)
AXIS_NAMES = ("pan", "tilt", "zoom")

HISTORY_S = 30.0
"""How far back a pose can be asked for: well past any video delay."""
ZOOM_ACCELERATION = 20.0
"""In travels per second squared. A zoom motor moves little mass, so it is up to speed within a frame."""
_FAR_DEG = 1e7
"""Where an endless axis heads for when it is driven."""


class HeadPose(NamedTuple):
    pan_deg: float
    tilt_deg: float
    zoom_position: float


class AxisKinematics:
    """One axis with a trapezoidal speed profile. It brakes in time for its end stops."""

    def __init__(self, low: float, high: float, acceleration: float, position: float) -> None:
        self.low, self.high, self._acceleration = low, high, acceleration
        self._path = Trajectory([(0.0, clamp(position, (low, high)), 0.0, 0.0)])
        self.state = self._path.state

    @property
    def rest_s(self) -> float:
        return self._path.rest_s

    def drive(self, t_s: float, speed: float) -> None:
        if speed:
            self.go(t_s, self.high if speed > 0 else self.low, abs(speed))
            return
        position, speed = self._replan(t_s)
        self._path.ramp(0.0, self._acceleration, end=position + self._braking(speed))

    def go(self, t_s: float, goal: float, top_speed: float) -> None:
        """Speed up, cruise and brake, so as to come to rest at `goal`."""
        path, goal = self._path, clamp(goal, (self.low, self.high))
        position, speed = self._replan(t_s)
        way = math.copysign(1.0, goal - position - self._braking(speed))
        reachable = math.sqrt(max(self._acceleration * way * (goal - position) + speed * speed / 2, 0.0))
        cruise = way * min(top_speed, reachable)
        path.ramp(cruise, self._acceleration)
        if cruise:
            brake_at = goal - self._braking(cruise)
            path.cut(path.end_s + max((brake_at - path.state(path.end_s)[0]) / cruise, 0.0), brake_at)
        path.ramp(0.0, self._acceleration, end=goal)

    def _braking(self, speed: float) -> float:
        return speed * abs(speed) / (2 * self._acceleration)

    def _replan(self, t_s: float) -> tuple[float, float]:
        """Forget the plan from `t_s` on, and the distant past. Returns the position and speed then."""
        if len(self._path.spans) > 256:
            self._path.forget(t_s - HISTORY_S)
        self._path.cut(t_s)
        return self.state(t_s)


def _motor(axis: Axis, position_deg: float) -> AxisKinematics:
    low, high = (-_FAR_DEG, _FAR_DEG) if axis.endless else (axis.min_deg, axis.max_deg)
    return AxisKinematics(low, high, axis.acceleration_dps2, position_deg)


class HeadKinematics:
    """Three motors and a preset memory. Motions must be applied in the order of their times."""

    def __init__(
        self, profile: HeadProfile, pan_deg: float = 0.0, tilt_deg: float = 0.0, zoom_position: float = 0.0
    ) -> None:
        self.profile = profile
        self.pan, self.tilt = _motor(profile.pan, pan_deg), _motor(profile.tilt, tilt_deg)
        self.zoom = AxisKinematics(0.0, 1.0, ZOOM_ACCELERATION, zoom_position)
        self.presets: dict[int, HeadPose] = {}

    def pose(self, t_ns: int) -> HeadPose:
        """The pose at any recent time, or at a future one if no further motion comes."""
        t_s = t_ns / 1e9
        pan_deg = self.profile.pan.clamped(self.pan.state(t_s)[0])
        return HeadPose(pan_deg, self.tilt.state(t_s)[0], self.zoom.state(t_s)[0])

    def velocity(self, t_ns: int) -> tuple[float, float, float]:
        """Pan and tilt in degrees a second, and zoom in travels a second."""
        t_s = t_ns / 1e9
        return self.pan.state(t_s)[1], self.tilt.state(t_s)[1], self.zoom.state(t_s)[1]

    def moving(self, t_ns: int) -> bool:
        return t_ns / 1e9 < max(self.pan.rest_s, self.tilt.rest_s, self.zoom.rest_s)

    def apply(self, motion: Motion, t_ns: int) -> None:
        """The motors begin to obey at `t_ns`: any delay is the caller's to add."""
        t_s, profile = t_ns / 1e9, self.profile
        match motion:
            case Drive():
                self.pan.drive(t_s, speed_of(motion.pan, profile.pan.speeds_dps))
                self.tilt.drive(t_s, speed_of(motion.tilt, profile.tilt.speeds_dps))
            case Zoom():
                self.zoom.drive(t_s, speed_of(motion.speed, profile.zoom_speeds))
            case TurnTo():
                self.turn_to(t_ns, motion.pan_deg, motion.tilt_deg, motion.speed, motion.speed)
            case ZoomTo() if profile.zoom_speeds:
                self.zoom.go(t_s, motion.position, profile.zoom_speeds[-1])
            case GoHome():
                self.turn_to(t_ns, 0.0, 0.0)
            case UsePreset(store=True):
                self.presets[motion.number] = self.pose(t_ns)
            case UsePreset() if pose := self.presets.get(motion.number):
                self.turn_to(t_ns, pose.pan_deg, pose.tilt_deg)
                self.apply(ZoomTo(pose.zoom_position), t_ns)
            case StopAll():
                for motor in (self.pan, self.tilt, self.zoom):
                    motor.drive(t_s, 0.0)

    def turn_to(
        self,
        t_ns: int,
        pan_deg: float | None,
        tilt_deg: float | None,
        pan_code: int | None = None,
        tilt_code: int | None = None,
    ) -> None:
        """Start a position move of one axis or both, each at its speed code or else at its top speed."""
        t_s = t_ns / 1e9
        for motor, axis, goal_deg, code in (
            (self.pan, self.profile.pan, pan_deg, pan_code),
            (self.tilt, self.profile.tilt, tilt_deg, tilt_code),
        ):
            if goal_deg is None:
                continue
            if axis.endless:
                here_deg = motor.state(t_s)[0]
                goal_deg = here_deg + math.remainder(goal_deg - here_deg, 360)
            motor.go(t_s, goal_deg, abs(speed_of(code or len(axis.speeds_dps), axis.speeds_dps)))
