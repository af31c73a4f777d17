"""Removes network jitter from arrival times, by the stream's own timestamps."""

# How fast the estimate may creep later. It covers a camera that stamps 30 frames a second and sends 29.97.
_MAX_DRIFT = 0.005
# A server may open with the frames since its last keyframe. Such a burst is over well within this time.
_MAX_BURST_NS = 1_000_000_000


class ArrivalClock:
    """Follows the least delay between a stream's timestamps and arrivals: jitter only ever adds to it."""

    def __init__(self) -> None:
        self.settled = False
        """False until frames come at their own pace. Before that, nothing tells how old they are."""
        self._first_ns: int | None = None
        self._last: tuple[int, int] | None = None
        self._offset_ns = 0

    def restart(self) -> None:
        """The delays so far do not hold for the frames to come."""
        self._last = None

    def place(self, pts_ns: int | None, arrival_ns: int) -> int:
        """The frame's time on this box's clock, which is never after its arrival."""
        if self._first_ns is None:
            self._first_ns = arrival_ns
        self.settled |= arrival_ns - self._first_ns > _MAX_BURST_NS
        if pts_ns is None:
            return arrival_ns
        delay_ns = arrival_ns - pts_ns
        if self._last is None or pts_ns <= self._last[0]:
            self._offset_ns = delay_ns  # The camera's clock has started, or was set back.
        else:
            step_ns, waited_ns = pts_ns - self._last[0], arrival_ns - self._last[1]
            self._offset_ns = min(delay_ns, self._offset_ns + round(_MAX_DRIFT * min(step_ns, waited_ns)))
            self.settled |= 2 * waited_ns > step_ns
        self._last = pts_ns, arrival_ns
        return pts_ns + self._offset_ns
