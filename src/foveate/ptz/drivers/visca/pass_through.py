"""Commands from someone else's controller, which wait to go to one VISCA head as they are."""

from collections import deque
from typing import NamedTuple

from foveate.ptz.driver import MS, Coroutine, Driver
from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.transactions import ViscaTransactions
from foveate.ptz.link import Receipt

MAX_WAITING = 16
STALE_NS = 1000 * MS
"""One that has waited this long is given up."""
OVERTAKEN_NS = 100 * MS
"""Motions go first for this long."""


class _WaitingCommand(NamedTuple):
    body: bytes
    ticket: int
    queued_ns: int


class PassThroughQueue:
    """Each command gets one Receipt, and is sent at most once, since some toggle or step a setting."""

    def __init__(self, driver: Driver[bytes], wire: ViscaTransactions) -> None:
        self._driver, self._wire = driver, wire
        self._waiting: deque[_WaitingCommand] = deque()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def put(self, body: bytes, ticket: int) -> None:
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append(_WaitingCommand(body, ticket, self._driver.now_ns))
        else:
            self._report(ticket, "too many commands wait for the head")

    def has_turn(self, motions_wait: bool) -> bool:
        waited_ns = self._driver.now_ns - self._waiting[0].queued_ns if self._waiting else -1
        return waited_ns >= (OVERTAKEN_NS if motions_wait else 0)

    def expire(self) -> None:
        while self._waiting and self._driver.now_ns - self._waiting[0].queued_ns > STALE_NS:
            self._report(self._waiting.popleft().ticket, "the head was not free to take it")

    def fail(self, reason: str) -> None:
        while self._waiting:
            self._report(self._waiting.popleft().ticket, reason)

    def send_next(self) -> Coroutine[None]:
        if not self._waiting:
            return
        body, ticket, _ = self._waiting.popleft()
        error, reply = "a Stop or an outage cut it short, so it may not have been carried out", b""
        try:
            answer = yield from self._wire.ask(body, verbatim=True)
            error = "" if answer else "the head did not answer"
            reply = codec.reply_body(answer) if answer else b""
        finally:  # A Stop discards the coroutine.
            self._wire.verbatim = False
            self._report(ticket, error, reply)

    def _report(self, ticket: int, error: str, reply: bytes = b"") -> None:
        self._driver.reports.append(Receipt(self._driver.camera, self._driver.now_ns, ticket, error, reply))
