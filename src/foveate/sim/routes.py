"""A person's trajectory, built from steps such as `stand` and `walk_to`."""

import math
from typing import NamedTuple, Self

_STEP_S = 0.02
_TURN_DPS = 240
_STRIDE_M = 1.3
"""Of a left and a right step together."""
_FULL_STRIDE_MPS = 1.0
_WALKING_YAW_DEG = 20
"""How far the head turns towards the way that it goes. Presenters keep facing their audience."""


class PersonState(NamedTuple):
    pan_deg: float
    pan_dps: float
    distance_m: float
    yaw_deg: float
    """0 faces the camera, 90 the picture's right and 180 away."""
    swing: float
    """Of the legs, from -1 to 1."""


class Route:
    """Each method adds to the route. Past its end the person stays put or, after `loop`, starts again."""

    def __init__(self, pan_deg: float, distance_m: float, acceleration_dps2: float = 35) -> None:
        self._states = [PersonState(pan_deg, 0, distance_m, 0, 0)]
        self._acceleration_dps2 = acceleration_dps2
        self._gait_phase = 0.0
        self._loops = False

    @property
    def seconds(self) -> float:
        return (len(self._states) - 1) * _STEP_S

    @property
    def end(self) -> PersonState:
        return self._states[-1]

    def at(self, t_s: float) -> PersonState:
        steps = (t_s % self.seconds if self._loops else max(t_s, 0)) / _STEP_S
        if (index := int(steps)) >= len(self._states) - 1:
            return self.end._replace(pan_dps=0)
        before, after = self._states[index : index + 2]
        return PersonState(*(a + (b - a) * (steps - index) for a, b in zip(before, after, strict=True)))

    def _step(self, wanted_dps: float, nearer_mps: float = 0, yaw_deg: float | None = None) -> None:
        last, most = self.end, self._acceleration_dps2 * _STEP_S
        pan_dps = last.pan_dps + min(max(wanted_dps - last.pan_dps, -most), most)
        sideways_mps = math.radians(pan_dps) * last.distance_m
        pace_mps = math.hypot(sideways_mps, nearer_mps)
        self._gait_phase += pace_mps * _STEP_S / _STRIDE_M * math.tau
        if yaw_deg is None:
            yaw_deg = _WALKING_YAW_DEG * math.tanh(2 * sideways_mps)
        self._states.append(
            PersonState(
                last.pan_deg + (last.pan_dps + pan_dps) / 2 * _STEP_S,
                pan_dps,
                last.distance_m - nearer_mps * _STEP_S,
                last.yaw_deg + min(max(yaw_deg - last.yaw_deg, -_TURN_DPS * _STEP_S), _TURN_DPS * _STEP_S),
                math.sin(self._gait_phase) * min(pace_mps / _FULL_STRIDE_MPS, 1),
            )
        )

    def stand(self, seconds: float, yaw_deg: float = 0) -> Self:
        for _ in range(round(seconds / _STEP_S)):
            self._step(0, yaw_deg=yaw_deg)
        return self

    def sway(self, seconds: float, amplitude_deg: float, period_s: float) -> Self:
        rate = math.tau / period_s
        for i in range(round(seconds / _STEP_S)):
            self._step(amplitude_deg * rate * math.cos(rate * i * _STEP_S), yaw_deg=0)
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
