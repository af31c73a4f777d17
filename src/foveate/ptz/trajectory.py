"""One axis' motion as spans of constant acceleration, for a modelled head and for dead reckoning alike."""

from bisect import bisect_right
from math import copysign, inf
from operator import itemgetter

from msgspec import Struct, field

_start = itemgetter(0)


class Trajectory(Struct):
    spans: list[tuple[float, float, float, float]] = field(default_factory=lambda: [(0.0, 0.0, 0.0, 0.0)])
    """Each span's start time, and its position, velocity and acceleration then. The last never ends."""

    def state(self, t_s: float) -> tuple[float, float]:
        """Position and velocity."""
        span = self.spans[-1]
        if t_s < span[0]:
            for span in reversed(self.spans):  # Nearly every time that is asked for is a recent one.
                if span[0] <= t_s:
                    break
        start_s, position, velocity, acceleration = span
        elapsed_s = t_s - start_s if t_s > start_s else 0.0
        gained = acceleration * elapsed_s
        return position + (velocity + gained / 2) * elapsed_s, velocity + gained

    def velocity_range(self, start_s: float, end_s: float) -> tuple[float, float]:
        """The lowest and highest velocity between two times."""
        spans = self.spans
        if start_s >= spans[-1][0]:
            return spans[-1][2], spans[-1][2]
        lowest, highest = self.state(start_s)[1], self.state(end_s)[1]
        if lowest > highest:
            lowest, highest = highest, lowest
        for t_s, _, velocity, _ in reversed(spans):
            if t_s <= start_s:
                break
            if t_s <= end_s:
                if velocity < lowest:
                    lowest = velocity
                elif velocity > highest:
                    highest = velocity
        return lowest, highest

    @property
    def end_s(self) -> float:
        """When the last planned change of velocity is complete."""
        return self.spans[-1][0]

    @property
    def rest_s(self) -> float:
        """When the axis comes, or came, to rest."""
        return inf if self.spans[-1][2] else self.spans[-1][0]

    def cut(self, t_s: float, position: float | None = None) -> None:
        """Drop what was planned after `t_s`. A known `position` replaces the integrated one."""
        integrated, velocity = self.state(t_s)
        span = (t_s, integrated if position is None else position, velocity, 0.0)
        self.spans[bisect_right(self.spans, t_s, key=_start) :] = [span]

    def ramp(self, wanted: float, acceleration: float, end: float | None = None) -> None:
        """From `end_s` on, change to a velocity. A known `end` position replaces the integrated one."""
        start_s, position, velocity, _ = self.spans[-1]
        ramp_s = abs(wanted - velocity) / acceleration
        end = position + (velocity + wanted) / 2 * ramp_s if end is None else end
        self.spans[-1] = (start_s, position, velocity, copysign(acceleration, wanted - velocity))
        self.spans.append((start_s + ramp_s, end, wanted, 0.0))

    def forget(self, before_s: float) -> None:
        del self.spans[: max(bisect_right(self.spans, before_s, key=_start) - 1, 0)]
