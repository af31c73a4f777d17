"""From a file's timestamps to times that start at zero and never run backwards."""

from math import inf

JOINT_S = 0.5
"""A clock that steps back by more than this, or to where it began, starts another recording."""
_LEAST_STEP_S = 0.001


class Timeline:
    def __init__(self, period_s: float) -> None:
        self.origins_s: list[float] = []
        """For each recording that the file joins together, the timestamp that stands for time zero."""
        self._period_s, self._time_s = period_s, -period_s
        self._first_s = self._latest_s = inf

    def place(self, stamp_s: float | None, skipped: int = 0) -> float:
        """The time of the next frame. Without a timestamp it takes a period, as did each `skipped` one."""
        if stamp_s is None:
            self._time_s += (1 + skipped) * self._period_s
        elif stamp_s <= self._first_s or stamp_s < self._latest_s - JOINT_S:
            self._time_s += (1 + skipped) * self._period_s
            self._first_s = self._latest_s = stamp_s
            self.origins_s.append(stamp_s - self._time_s)
        else:
            # Recorders repeat and swap timestamps. That must not shift later frames against the sound.
            self._latest_s, stamped_s = max(self._latest_s, stamp_s), stamp_s - self.origins_s[-1]
            self._time_s = stamped_s if stamped_s > self._time_s else self._time_s + _LEAST_STEP_S
        return self._time_s
