"""Turns a push's failures and lost frames into one fault, and then one recovery."""

from foveate.bus.messages import Event

WINDOW_S = 3.0
"""Lost frames are counted over this long. A server that accepts a stream only to drop it is no recovery."""
_SLOW_SHARE, _WELL_SHARE = 0.25, 0.05
_SLOW_WINDOWS = 2
_SLOW = (
    "frames are left out, as the receiver, the network or this machine is too slow: "
    "lower `program.bit_rate_kbps` or `program.size`"
)


class PushHealth:
    def __init__(self, shown_url: str) -> None:
        self.events: list[Event] = []
        """For the caller to empty."""
        self._url = shown_url
        self._faulty = False
        self._since_s: float | None = None
        self._sent = self._lost = self._slow_windows = 0

    def on_failure(self, reason: str) -> None:
        self._since_s, self._sent, self._lost, self._slow_windows = None, 0, 0, 0
        if not self._faulty:
            self._faulty = True
            reason = f"the program does not reach {self._url}: {reason}"
            self.events.append(Event(event="fault", reason=reason, cause="program"))

    def on_sent(self, now_s: float, lost: int) -> None:
        """A picture has gone out, and `lost` frames before it have not."""
        if self._since_s is None:
            self._since_s = now_s
            return
        self._sent, self._lost = self._sent + 1, self._lost + lost
        if now_s - self._since_s < WINDOW_S:
            return
        share = self._lost / (self._sent + self._lost)
        self._since_s, self._sent, self._lost = now_s, 0, 0
        self._slow_windows = self._slow_windows + 1 if share > _SLOW_SHARE else 0
        if self._slow_windows >= _SLOW_WINDOWS:
            self.on_failure(_SLOW)
        elif self._faulty and share <= _WELL_SHARE:
            self._faulty = False
            reason = f"the program reaches {self._url} again"
            self.events.append(Event(event="recovered", reason=reason, cause="program"))
