"""One motor of the virtual head, with trapezoidal speed ramps, end stops and backlash.

This shares no code with `foveate.ptz.kinematics`, so that a mistake there shows in the simulator.
"""

import math
from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

HISTORY_S = 30.0
"""How far back a position can be asked for: well past any video delay."""

_START = attrgetter("t_s")


class _Phase(NamedTuple):
    """A time of constant acceleration in which the motor does not reverse, by its values at the start."""

    t_s: float
    position: float
    load: float
    """The position behind the gears."""
    speed: float = 0.0
    acceleration: float = 0.0


class VirtualMotor:
    """Commands must come in the order of their times. Positions are in degrees, or in zoom travels."""

    def __init__(
        self, low: float, high: float, acceleration: float, position: float, backlash: float = 0.0
    ) -> None:
        """`backlash` is how far the motor turns after a reversal before the load follows."""
        self.low, self.high = low, high
        self._acceleration, self._half_play = acceleration, backlash / 2
        position = min(max(position, low), high)
        self._phases = [_Phase(-math.inf, position, position)]

    @property
    def rest_s(self) -> float:
        """When the motor comes, or came, to rest."""
        return self._phases[-1].t_s

    def state(self, t_s: float) -> tuple[float, float]:
        """The position and speed of the motor, which is what an encoder on it reads."""
        now = self._at(t_s)
        return now.position, now.speed

    def load_state(self, t_s: float) -> tuple[float, float]:
        """The position and speed behind the gears. The load rests while the motor crosses the play."""
        now = self._at(t_s)
        engaged = (now.position - now.load) * math.copysign(1, now.speed) >= self._half_play - 1e-9
        return now.load, now.speed if engaged else 0.0

    def drive(self, t_s: float, speed: float) -> None:
        """Run at a signed speed as far as the end stop. 0 stops."""
        if speed:
            self.go(t_s, math.copysign(math.inf, speed), abs(speed))
        else:
            self._interrupt(t_s)
            self._ramp_to(0.0)

    def go(self, t_s: float, goal: float, top_speed: float) -> None:
        """Come to rest at `goal`. A motor that runs the other way, or too fast to stop there, stops first."""
        goal = min(max(goal, self.low), self.high)
        now = self._interrupt(t_s)
        if (goal - now.position) * math.copysign(1, now.speed) < self._stopping_distance(now.speed) - 1e-9:
            now = self._ramp_to(0.0)
        distance = abs(goal - now.position)
        if peak := min(math.sqrt(self._acceleration * distance + now.speed**2 / 2), top_speed):
            now = self._ramp_to(math.copysign(peak, goal - now.position))
            self._append(max(abs(goal - now.position) - self._stopping_distance(peak), 0.0) / peak, 0.0)
            now = self._ramp_to(0.0)
        self._phases[-1] = now._replace(position=goal, load=self._load(now.load, goal))

    def _stopping_distance(self, speed: float) -> float:
        return speed**2 / self._acceleration / 2

    def _load(self, before: float, position: float) -> float:
        """The play operator: the load stays where it was until the motor drags it."""
        return min(max(before, position - self._half_play), position + self._half_play)

    def _at(self, t_s: float) -> _Phase:
        return self._advanced(self._phases[bisect_right(self._phases, t_s, key=_START) - 1], t_s)

    def _advanced(self, phase: _Phase, t_s: float) -> _Phase:
        if not (phase.speed or phase.acceleration):
            return _Phase(t_s, phase.position, phase.load)
        seconds = t_s - phase.t_s
        speed = phase.speed + phase.acceleration * seconds
        position = phase.position + (phase.speed + speed) / 2 * seconds
        return _Phase(t_s, position, self._load(phase.load, position), speed)

    def _interrupt(self, t_s: float) -> _Phase:
        """Drop what was planned from `t_s` on, and the distant past."""
        now = self._at(t_s)
        self._phases[bisect_right(self._phases, t_s, key=_START) :] = [now]
        if (oldest := bisect_right(self._phases, t_s - HISTORY_S, key=_START) - 1) > 0:
            first = self._phases[oldest]
            self._phases[:oldest] = [_Phase(-math.inf, first.position, first.load)]
        return now

    def _append(self, seconds: float, acceleration: float) -> None:
        last = self._phases[-1] = self._phases[-1]._replace(acceleration=acceleration)
        self._phases.append(self._advanced(last, last.t_s + seconds))

    def _ramp_to(self, speed: float) -> _Phase:
        if change := speed - self._phases[-1].speed:
            self._append(abs(change) / self._acceleration, math.copysign(self._acceleration, change))
            self._phases[-1] = self._phases[-1]._replace(speed=speed)
        return self._phases[-1]
