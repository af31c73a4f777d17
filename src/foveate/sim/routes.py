"""A person's trajectory, built from steps such as `stand` and `walk_to`."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from foveate.sim.placement import to_point, to_polar

_STEP_S = 0.02
_TURN_DPS = 240
_FULL_STRIDE_MPS = 1.0
_FULL_GAIT_MPS = 0.25
"""From this pace on, the head bobs fully. Below it, in proportion."""
_GAIT_FADE_S = 0.3
_LINE_ACCELERATION_MPS2 = 1.5
_WALKING_YAW_DEG = 20
"""How far the head turns towards the way that it goes. Presenters keep facing their audience."""


class PersonState(NamedTuple):
    """A point of a route, as seen from the room's origin. The gait comes on top."""

    pan_deg: float
    pan_dps: float
    distance_m: float
    yaw_deg: float
    """0 faces the camera, 90 the picture's right and 180 away."""
    nearer_mps: float = 0
    walking: float = 0
    """How much of the gait's bob, surge and sway there is, from 0 to 1."""
    stride: float = 0
    """How far the legs swing, from 0 to 1."""


def _towards(value: float, goal: float, most: float) -> float:
    return value + min(max(goal - value, -most), most)


class Route:
    """Each method adds to the route. Past its end the person stays put or, after `loop`, starts again."""

    def __init__(self, pan_deg: float, distance_m: float, acceleration_dps2: float = 35) -> None:
        self._states = [PersonState(pan_deg, 0, distance_m, 0)]
        self._acceleration_dps2 = acceleration_dps2
        self._loops = False

    @classmethod
    def from_point(cls, x_m: float, z_m: float) -> Self:
        """A route that starts at a place in room coordinates."""
        return cls(*to_polar(x_m, z_m))

    @property
    def seconds(self) -> float:
        return (len(self._states) - 1) * _STEP_S

    @property
    def end(self) -> PersonState:
        return self._states[-1]

    def at(self, t_s: float) -> PersonState:
        steps = (t_s % self.seconds if self._loops else max(t_s, 0)) / _STEP_S
        if (index := int(steps)) >= len(self._states) - 1:
            return self.end._replace(pan_dps=0, nearer_mps=0, walking=0, stride=0)
        before, after = self._states[index : index + 2]
        return PersonState(*(a + (b - a) * (steps - index) for a, b in zip(before, after, strict=True)))

    def _step(
        self, wanted_dps: float, nearer_mps: float = 0, yaw_deg: float | None = None, walks: bool = True
    ) -> None:
        last = self.end
        pan_dps = _towards(last.pan_dps, wanted_dps, self._acceleration_dps2 * _STEP_S)
        self._append(
            last.pan_deg + (last.pan_dps + pan_dps) / 2 * _STEP_S, pan_dps, nearer_mps, yaw_deg, walks
        )

    def _append(
        self, pan_deg: float, pan_dps: float, nearer_mps: float, yaw_deg: float | None, walks: bool = True
    ) -> None:
        last = self.end
        sideways_mps = math.radians(pan_dps) * last.distance_m
        pace_mps = math.hypot(sideways_mps, nearer_mps) if walks else 0
        if yaw_deg is None:
            yaw_deg = _WALKING_YAW_DEG * math.tanh(2 * sideways_mps)
        self._states.append(
            PersonState(
                pan_deg,
                pan_dps,
                last.distance_m - nearer_mps * _STEP_S,
                _towards(last.yaw_deg, yaw_deg, _TURN_DPS * _STEP_S),
                nearer_mps,
                _towards(last.walking, min(pace_mps / _FULL_GAIT_MPS, 1), _STEP_S / _GAIT_FADE_S),
                min(pace_mps / _FULL_STRIDE_MPS, 1),
            )
        )

    def stand(self, seconds: float, yaw_deg: float = 0) -> Self:
        for _ in range(round(seconds / _STEP_S)):
            self._step(0, yaw_deg=yaw_deg)
        return self

    def sway(self, seconds: float, amplitude_deg: float, period_s: float) -> Self:
        rate = math.tau / period_s
        for i in range(round(seconds / _STEP_S)):
            self._step(amplitude_deg * rate * math.cos(rate * i * _STEP_S), yaw_deg=0, walks=False)
        return self

    def walk_for(self, seconds: float, speed_dps: float, turn_back_deg: float) -> Self:
        """Go at a signed speed, turning back beyond an angle to either side."""
        for _ in range(round(seconds / _STEP_S)):
            if abs(self.end.pan_deg) > turn_back_deg:
                speed_dps = -math.copysign(speed_dps, self.end.pan_deg)
            self._step(speed_dps)
        return self

    def walk_to(
        self, pan_deg: float, speed_dps: float, distance_m: float | None = None, yaw_deg: float | None = None
    ) -> Self:
        """Walk to a place and come to rest there."""
        way_deg = abs(pan_deg - self.end.pan_deg)
        nearer_m_per_deg = 0 if distance_m is None else (self.end.distance_m - distance_m) / max(way_deg, 1)
        while abs(left_deg := pan_deg - self.end.pan_deg) > 0.02 or abs(self.end.pan_dps) > 1:
            speed = min(speed_dps, math.sqrt(self._acceleration_dps2 * abs(left_deg)), 8 * abs(left_deg))
            self._step(math.copysign(speed, left_deg), abs(self.end.pan_dps) * nearer_m_per_deg, yaw_deg)
        return self

    def walk_to_point(self, x_m: float, z_m: float, speed_mps: float) -> Self:
        """Walk from rest in a straight line to a place in room coordinates, facing the way, and stop."""
        from_x, from_z = to_point(self.end.pan_deg, self.end.distance_m)
        heading_deg, length_m = to_polar(x_m - from_x, z_m - from_z)
        done_m = pace_mps = 0.0
        while done_m < length_m:
            braking_mps = math.sqrt(2 * _LINE_ACCELERATION_MPS2 * (length_m - done_m))
            pace_mps = min(pace_mps + _LINE_ACCELERATION_MPS2 * _STEP_S, speed_mps, braking_mps)
            done_m = min(done_m + pace_mps * _STEP_S, length_m)
            along_x, along_z = to_point(heading_deg, done_m)
            last, (pan_deg, distance_m) = self.end, to_polar(from_x + along_x, from_z + along_z)
            turn_deg = math.remainder(pan_deg - last.pan_deg, 360)
            yaw_deg = last.yaw_deg + math.remainder(pan_deg + 180 - heading_deg - last.yaw_deg, 360)
            nearer_mps = (last.distance_m - distance_m) / _STEP_S
            self._append(last.pan_deg + turn_deg, turn_deg / _STEP_S, nearer_mps, yaw_deg)
        self._append(self.end.pan_deg, 0, 0, self.end.yaw_deg)
        return self

    def pass_through(self, times_s: Sequence[float], pans_deg: Sequence[float], smoothing_s: float) -> Self:
        """Pass each pan at its time from now, at even speeds, smoothed by a centred moving average."""
        reach = round((smoothing_s / _STEP_S - 1) / 2)
        steps = np.arange(-reach, round(times_s[-1] / _STEP_S) + reach + 1)
        corners = np.interp(steps * _STEP_S, times_s, pans_deg)
        path = np.convolve(corners, np.ones(2 * reach + 1) / (2 * reach + 1), "valid")
        for pan_deg, pan_dps in zip(path[1:].tolist(), np.gradient(path, _STEP_S)[1:].tolist(), strict=True):
            self._append(pan_deg, pan_dps, 0, None)
        return self

    def approach(self, distance_m: float, speed_mps: float) -> Self:
        """Walk straight towards the camera, or backwards from it."""
        way_m = self.end.distance_m - distance_m
        steps = math.ceil(abs(way_m) / speed_mps / _STEP_S)
        for _ in range(steps):
            self._step(0, way_m / steps / _STEP_S)
        return self

    def jump(self, pan_deg: float) -> Self:
        """Be somewhere else at once, as nobody can: a step input."""
        self._states.append(self.end._replace(pan_deg=pan_deg))
        return self

    def loop(self, speed_dps: float) -> Self:
        """Walk back to the start, and do it all again for ever."""
        start = self._states[0]
        self.walk_to(start.pan_deg, speed_dps, start.distance_m).approach(start.distance_m, 0.5).stand(0.5)
        self._loops = True
        return self
