"""One webhook's bounded queue. It has a thread of its own, so a dead receiver delays no other."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from math import inf

from foveate.alerts.alert import Alert
from foveate.alerts.webhook import DeliveryError
from foveate.background import BackgroundWriter

MAX_WAITING = 500
FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 60.0

_TRIES_IN_FRONT = 5
"""An alert that the receiver keeps answering with 500 then goes to the back, as it may be the cause."""


class Outbox:
    def __init__(self, name: str, waiting: list[Alert]) -> None:
        """`waiting` is changed in place."""
        self.error: str | None = None
        """Why the last try failed."""
        self.changed = False
        self.counts: Counter[str] = Counter()
        """Alerts that were `delivered`, `refused`, or lost to `overflow`. The caller clears these two."""
        self._waiting = waiting
        self._thread = BackgroundWriter(f"alert {name}", close_s=0)
        self._sending: tuple[Alert, Future[object]] | None = None
        self._due_s: dict[str, float] = {}
        self._retry_s, self._delay_s, self._crashes = -inf, FIRST_RETRY_S, 0

    def add(self, alert: Alert, due_s: float = -inf) -> None:
        self._waiting.append(alert)
        self._due_s[alert.id], self.changed = due_s, True
        if len(self._waiting) > MAX_WAITING:
            self._remove(self._waiting[1 if self._sending and self._sending[0] is self._waiting[0] else 0])
            self.counts["overflow"] += 1

    def retry_now(self) -> None:
        self._retry_s, self._delay_s = -inf, FIRST_RETRY_S

    def next_alert(self, now_s: float) -> Alert | None:
        """Take the outcome of the last try, and return the alert to `send` now, if any."""
        if self._sending and self._sending[1].done():
            (alert, job), self._sending = self._sending, None
            try:
                job.result()
            except DeliveryError as error:
                self._failed(alert, error, now_s)
            else:
                self.error = None
                self._settle(alert, "delivered")
        if self._sending or now_s < self._retry_s:
            return None
        return next((alert for alert in self._waiting if self._due_s.get(alert.id, -inf) <= now_s), None)

    def send(self, alert: Alert, job: Callable[[], object]) -> None:
        self._sending = alert, self._thread.submit(job)

    def close(self) -> None:
        self._thread.close()

    def _failed(self, alert: Alert, error: DeliveryError, now_s: float) -> None:
        if error.permanent:
            self.error = f"{error} Alerts that it refuses are dropped."
            self._settle(alert, "refused")
            return
        self.error = f"{error} Alerts wait, and are tried again."
        self._retry_s = now_s + max(self._delay_s, error.retry_after_s)
        self._delay_s = min(2 * self._delay_s, LONGEST_RETRY_S)
        self._crashes += error.status == 500
        if self._crashes >= _TRIES_IN_FRONT:
            self._remove(alert)
            self.add(alert)
            self._crashes = 0

    def _settle(self, alert: Alert, outcome: str) -> None:
        self._remove(alert)
        self.counts[outcome] += 1
        self._crashes = 0
        self.retry_now()

    def _remove(self, alert: Alert) -> None:
        self._waiting.remove(alert)
        self._due_s.pop(alert.id, None)
        self.changed = True
