"""Timestamps for a live stream: evenly spaced, in step with the source's clock, and never going back."""

from collections import deque
from itertools import pairwise
from statistics import median

_WINDOW, _ENOUGH = 60, 8
_GAIN = 0.05
"""The share of a frame's jitter that reaches its timestamp."""
_MIN_PERIOD_S, _MAX_PERIOD_S = 1 / 240, 1.0
_USUAL_RATES = (5, 10, 12.5, 15, 20, 24, 25, 30, 50, 60)
_RATE_TOLERANCE = 0.02


class FrameClock:
    """A first-order phase-locked loop. Missing frames leave gaps of whole periods."""

    def __init__(self) -> None:
        self._frames: deque[tuple[int, float]] = deque(maxlen=_WINDOW)
        self._stamp_s: float | None = None

    def on_frame(self, number: int, time_s: float) -> None:
        """`number` counts the source's frames, so that those lost on the way do not lower the rate."""
        self._frames.append((number, time_s))

    @property
    def knows_rate(self) -> bool:
        return len(self._frames) >= _ENOUGH

    @property
    def fps(self) -> float:
        """The mean rate without the stalls, or a usual rate that is close to it."""
        steps_s = [(t1 - t0) / max(n1 - n0, 1) for (n0, t0), (n1, t1) in pairwise(self._frames)]
        longest_s = 1.75 * median(steps_s)
        usual_s = [step_s for step_s in steps_s if step_s <= longest_s] or [_MIN_PERIOD_S]
        fps = 1 / min(max(sum(usual_s) / len(usual_s), _MIN_PERIOD_S), _MAX_PERIOD_S)
        return next((rate for rate in _USUAL_RATES if abs(fps / rate - 1) < _RATE_TOLERANCE), fps)

    def stamp(self, time_s: float) -> float:
        """The timestamp of the next picture to be sent, on the same clock as its time."""
        if self._stamp_s is None:
            self._stamp_s = time_s
            return time_s
        period_s = 1 / self.fps
        # Jitter of up to three quarters of a period is no missing frame.
        due_s = self._stamp_s + period_s * max(int((time_s - self._stamp_s) / period_s + 0.25), 1)
        self._stamp_s = due_s + max(_GAIN * (time_s - due_s), -period_s / 2)
        return self._stamp_s
