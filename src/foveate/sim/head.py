"""The simulator's head: the truth about where the camera points, which the product never sees."""

import copy
import math
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from foveate.ptz.drivers.visca.models import EVI_D30
from foveate.ptz.motion import Drive, GoHome, Motion, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.profile import Axis, HeadProfile
from foveate.sim.motor import VirtualMotor
from foveate.sim.quirks import Quirks
from foveate.sim.tolerances import as_built

__all__ = ["EVI_D30", "VirtualHead"]

_ZOOM_ACCELERATION = 20.0
"""In travels per second squared."""
_ENDLESS_DEG = 1e7
"""The end stops of an axis that has none."""
ONE_SPEED_DPS = 20.0
SPECIAL_PRESETS: dict[int, Motion] = {35: Drive(12, 0), 46: Drive(24, 0), 200: GoHome()}
"""What recalling them does to a head with that quirk."""
_ZOOM_STEP_S = 0.05
"""How often a head that slows with zoom adjusts its speeds while it zooms."""


class EncoderPose(NamedTuple):
    pan_deg: float
    tilt_deg: float
    zoom_position: float


def _speed(code: int, speeds: tuple[float, ...]) -> float:
    """A code past the table gives the top speed."""
    return math.copysign((0.0, *speeds)[min(abs(code), len(speeds))], code)


class VirtualHead:
    """Pan, tilt and zoom motors, and a preset memory. Motions must come in the order of their times."""

    def __init__(
        self,
        profile: HeadProfile = EVI_D30,
        pan_deg: float = 0.0,
        tilt_deg: float = 0.0,
        zoom_position: float = 0.0,
        *,
        seed: int = 0,
        exact: bool = False,
        backlash_deg: float | None = None,
        quirks: Quirks | None = None,
    ) -> None:
        """`seed` picks how the head differs from `profile`. An `exact` one does not, and has no backlash.

        `backlash_deg` sets the backlash of either.
        """
        self.quirks = copy.copy(quirks) or Quirks()
        """Its server reads them too."""
        if self.quirks.image_flip:
            tilt = replace(profile.tilt, min_deg=-profile.tilt.max_deg, max_deg=-profile.tilt.min_deg)
            profile = replace(profile, tilt=tilt)
        truth, usual_backlash_deg = (profile, 0.0) if exact else as_built(profile, seed)
        self.data_sheet = profile
        self.profile = truth
        """How the head truly moves."""
        self.backlash_deg = usual_backlash_deg if backlash_deg is None else backlash_deg
        self.pan, self.tilt = self._motor(truth.pan, pan_deg), self._motor(truth.tilt, tilt_deg)
        self.zoom = VirtualMotor(0.0, 1.0, _ZOOM_ACCELERATION, zoom_position)
        self.presets: dict[int, EncoderPose] = {}
        self.backwards = False
        """Whether it drives the other way than it is asked to."""
        self._driven_dps: dict[VirtualMotor, float] = {}
        """The speed asked of each axis that is being driven."""

    def _motor(self, axis: Axis, position_deg: float) -> VirtualMotor:
        low, high = (-_ENDLESS_DEG, _ENDLESS_DEG) if axis.endless else (axis.min_deg, axis.max_deg)
        return VirtualMotor(low, high, axis.acceleration_dps2, position_deg, self.backlash_deg)

    def _wrapped(self, pan_deg: float) -> float:
        return math.remainder(pan_deg, 360) if self.profile.pan.endless else pan_deg

    def pose(self, t_ns: int) -> EncoderPose:
        """The motors' true positions, at a recent time or as planned for a future one."""
        pan_deg, tilt_deg, zoom = (motor.state(t_ns / 1e9)[0] for motor in (self.pan, self.tilt, self.zoom))
        return EncoderPose(self._wrapped(pan_deg), tilt_deg, zoom)

    def reported_pose(self, t_ns: int) -> EncoderPose:
        """What the head tells its client."""
        if self.quirks.frozen_position:
            return EncoderPose(0.0, 0.0, 0.0)
        pan_deg, tilt_deg, zoom = self.pose(t_ns)
        pan_sign, tilt_sign = self._position_signs()
        return EncoderPose(pan_sign * pan_deg, tilt_sign * tilt_deg, zoom)

    def _position_signs(self) -> tuple[int, int]:
        return -1 if self.quirks.reversed_pan else 1, -1 if self.quirks.reversed_tilt else 1

    def velocity(self, t_ns: int) -> tuple[float, float, float]:
        """Of the motors: pan and tilt in degrees a second, and zoom in travels a second."""
        t_s = t_ns / 1e9
        return self.pan.state(t_s)[1], self.tilt.state(t_s)[1], self.zoom.state(t_s)[1]

    def optical_axis(self, t_ns: int) -> tuple[float, float, float, float]:
        """The lens's pan and tilt, which trail the motors by up to half the backlash, and their speeds."""
        pan_deg, pan_dps = self.pan.load_state(t_ns / 1e9)
        tilt_deg, tilt_dps = self.tilt.load_state(t_ns / 1e9)
        return self._wrapped(pan_deg), tilt_deg, pan_dps, tilt_dps

    def view_deg(self, t_ns: int) -> float:
        """The true horizontal field of view. The focal length's logarithm is linear between table rows."""
        position, rows = self.zoom.state(t_ns / 1e9)[0], self.profile.view_deg
        for (start, wide_deg), (end, narrow_deg) in pairwise(rows):
            if start < position < end:
                wide, narrow = (math.tan(math.radians(view_deg / 2)) for view_deg in (wide_deg, narrow_deg))
                half_width = wide * (narrow / wide) ** ((position - start) / (end - start))
                return 2 * math.degrees(math.atan(half_width))
        return min(rows, key=lambda row: abs(row[0] - position))[1]

    def moving(self, t_ns: int) -> bool:
        return any(t_ns / 1e9 < motor.rest_s for motor in (self.pan, self.tilt, self.zoom))

    def apply(self, motion: Motion, t_ns: int) -> None:
        """The motors start at `t_ns`: any delay is the caller's to add."""
        t_s, profile = t_ns / 1e9, self.profile
        match motion:
            case Drive(pan, tilt):
                self.drive(t_ns, self.pan, _speed(pan, profile.pan.speeds_dps))
                self.drive(t_ns, self.tilt, _speed(tilt, profile.tilt.speeds_dps))
            case Zoom(code):
                self.drive(t_ns, self.zoom, _speed(code, profile.zoom_speeds))
            case StopAll():
                self.apply(Drive(0, 0), t_ns)
                self.apply(Zoom(0), t_ns)
            case TurnTo(pan_deg, tilt_deg, code):
                self.turn_to(t_ns, pan_deg, tilt_deg, code, code)
            case ZoomTo(position) if profile.zoom_speeds:
                self.zoom.go(t_s, position, profile.zoom_speeds[-1])
                self._slow_with_zoom(t_ns)
            case GoHome():
                self.turn_to(t_ns, 0.0, 0.0)
            case UsePreset(number, store=True):
                self.presets[number] = self.pose(t_ns)
            case UsePreset(number) if stored := self.presets.get(number):
                self.turn_to(t_ns, stored.pan_deg, stored.tilt_deg)
                self.apply(ZoomTo(stored.zoom_position), t_ns)

    def drive(self, t_ns: int, motor: VirtualMotor, speed: float) -> None:
        """Run one of its motors at the signed speed that a client asks for. 0 stops it."""
        if motor is not self.zoom:
            if speed and self.quirks.one_speed:
                speed = math.copysign(ONE_SPEED_DPS, speed)
            speed = self._driven_dps[motor] = -speed if self.backwards else speed
        motor.drive(t_ns / 1e9, speed)
        self._slow_with_zoom(t_ns)

    def _slow_with_zoom(self, t_ns: int) -> None:
        """Plan the driven axes' speeds for as long as the zoom is planned to move."""
        if not self.quirks.slows_with_zoom:
            return
        steps = math.ceil(max(self.zoom.rest_s - t_ns / 1e9, 0) / _ZOOM_STEP_S)
        widest = math.tan(math.radians(self.profile.view_deg[0][1] / 2))
        for step in range(steps + 1):
            t_s = t_ns / 1e9 + step * _ZOOM_STEP_S
            share = math.tan(math.radians(self.view_deg(round(t_s * 1e9)) / 2)) / widest
            for motor, speed_dps in self._driven_dps.items():
                if speed_dps:
                    motor.drive(t_s, speed_dps * share)

    def go_to(
        self,
        t_ns: int,
        pan_deg: float | None,
        tilt_deg: float | None,
        pan_code: int | None = None,
        tilt_code: int | None = None,
    ) -> None:
        """`turn_to` for a client, whose angles are like those of `reported_pose`."""
        if not self.quirks.ignores_goto:
            pan_sign, tilt_sign = self._position_signs()
            self.turn_to(
                t_ns, pan_deg and pan_sign * pan_deg, tilt_deg and tilt_sign * tilt_deg, pan_code, tilt_code
            )

    def turn_to(
        self,
        t_ns: int,
        pan_deg: float | None,
        tilt_deg: float | None,
        pan_code: int | None = None,
        tilt_code: int | None = None,
    ) -> None:
        """Start a position move of one axis or both, each at its speed code or else at its top speed."""
        if pan_deg is not None:
            self._driven_dps.pop(self.pan, None)
            _turn(self.pan, self.profile.pan, t_ns / 1e9, pan_deg, pan_code)
        if tilt_deg is not None:
            self._driven_dps.pop(self.tilt, None)
            _turn(self.tilt, self.profile.tilt, t_ns / 1e9, tilt_deg, tilt_code)


def _turn(motor: VirtualMotor, axis: Axis, t_s: float, goal_deg: float, code: int | None) -> None:
    if axis.endless:
        goal_deg += 360 * round((motor.state(t_s)[0] - goal_deg) / 360)
    motor.go(t_s, goal_deg, _speed(abs(code), axis.speeds_dps) if code else axis.speeds_dps[-1])
