"""Turns a stream's failures into fault and recovery events, rate-limited for a stream that flaps."""

import math

from foveate.video.feed import SourceEvent

# A stream that fails again this soon is flapping, and must then stay up for a while to count as recovered.
_FLAPPING_S = 60.0
_STEADY_S = 10.0
_REMINDER_S = 3600.0


class OutageReporter:
    def __init__(self, name: str, events: list[SourceEvent]) -> None:
        self._name, self._events = name, events
        self._reported: dict[str, float] = {}
        """The reasons given for the present outage, and when."""
        self._began_s = 0.0
        self._recovered_s = -math.inf
        self._flowing_since_s: float | None = None
        self._recent = 0

    def failed(self, reason: str, now_s: float) -> None:
        self._flowing_since_s = None
        if not self._reported:
            self._began_s = now_s
            self._recent = self._recent + 1 if now_s - self._recovered_s < _FLAPPING_S else 0
        if now_s - self._reported.get(reason, -math.inf) >= _REMINDER_S:
            self._reported[reason] = now_s
            self._events.append(SourceEvent("fault", f"no video from {self._name}: {reason}"))

    def flowing(self, now_s: float) -> None:
        if not self._reported:
            return
        if self._flowing_since_s is None:
            self._flowing_since_s = now_s
        # Each relapse asks for longer, up to the point where the next would no longer count as one.
        if now_s - self._flowing_since_s >= min(max(0, self._recent - 1) * _STEADY_S, _FLAPPING_S):
            lasted_s = self._flowing_since_s - self._began_s
            self._events.append(
                SourceEvent("recovered", f"video from {self._name} is back after {lasted_s:.1f} s")
            )
            self._reported.clear()
            self._recovered_s = now_s
