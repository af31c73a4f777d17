"""Matches an operator's requests to the receipts of the motions that they cause. It knows no clock."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from foveate.bus import requests
from foveate.ptz.command_queue import Motors, motors_of
from foveate.ptz.link import NEVER, Receipt
from foveate.ptz.motion import Motion, StopAll

ANSWER_NS = 1_500_000_000
"""How long the head has to confirm. It leaves room within the 2 s in which every request is answered."""


class RequestResult(NamedTuple):
    number: int
    """The number with which the request was submitted."""
    error: str | None


@dataclass
class _PendingRequest:
    number: int
    request: requests.ControlRequest
    deadline_ns: int
    tickets: dict[int, Motors] = field(default_factory=dict)
    """The request is done when, for each set of motors here, the head has accepted one of its motions."""
    inherited: set[int] = field(default_factory=set)
    """Tickets of the move that this one renews. A repeated speed is not sent again, so they stand for it."""
    error: str | None = None

    @property
    def stops(self) -> bool:
        return isinstance(self.request, requests.Stop | requests.Pause)


class PendingAnswers:
    """The requests of one camera that wait for its head."""

    def __init__(self) -> None:
        self.outage = ""
        """Why the head is out of reach, while it is."""
        self._tickets: Iterator[int] = itertools.count()
        self._waiting: list[_PendingRequest] = []
        self._newest: _PendingRequest | None = None
        self._issuing = False
        """Whether the controller's motions are still those of the newest request."""

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def open(self, now_ns: int, number: int, request: requests.ControlRequest) -> None:
        """The controller has taken a request. Show each of its next motions to `ticket_for`."""
        before, waiting = self._newest, _PendingRequest(number, request, now_ns + ANSWER_NS)
        self._waiting.append(waiting)
        if isinstance(request, requests.Resume):  # It asks nothing of the head.
            self._newest, self._issuing = None, False
            return
        if self._issuing and before and type(before.request) is type(request) is requests.Move:
            waiting.tickets, waiting.inherited = dict(before.tickets), set(before.tickets)
        self._newest, self._issuing = waiting, True

    def ticket_for(self, motion: Motion) -> int | None:
        """The ticket with which to send a motion, if a request depends on it."""
        waiting = self._newest
        if not (waiting and self._issuing):
            return None
        if isinstance(motion, StopAll) != waiting.stops:
            self._issuing = not waiting.tickets  # A Stop comes before a request's motions, and ends them.
            return None
        self._issuing = not waiting.stops
        ticket, motors = next(self._tickets), motors_of(motion)
        waiting.tickets = {
            old: held
            for old, held in waiting.tickets.items()
            if held != motors or old not in waiting.inherited
        } | {ticket: motors}
        return ticket

    def receive(self, receipt: Receipt) -> None:
        for waiting in self._waiting:
            if (motors := waiting.tickets.pop(receipt.ticket, None)) is None:
                continue
            if not receipt.error:
                waiting.tickets = {old: held for old, held in waiting.tickets.items() if held != motors}
            elif motors not in waiting.tickets.values():
                waiting.error = waiting.error or receipt.error

    def deadline_ns(self) -> int:
        return self._waiting[0].deadline_ns if self._waiting else NEVER

    def collect(self, now_ns: int) -> tuple[list[RequestResult], str | None]:
        """The answers that are due, and why the newest request failed if the controller must now undo it."""
        answers, failure = [], None
        for waiting in self._waiting.copy():
            if waiting.tickets and not waiting.error:
                if now_ns < waiting.deadline_ns:
                    continue
                waiting.error = self._unconfirmed(waiting.request)
            self._waiting.remove(waiting)
            answers.append(RequestResult(waiting.number, waiting.error and f"{waiting.error.rstrip('.')}."))
            if waiting is self._newest:
                self._newest, failure = None, None if waiting.stops else waiting.error
        return answers, failure

    def _unconfirmed(self, request: requests.ControlRequest) -> str:
        why = self.outage or f"no reply came in {ANSWER_NS / 1e9:g} s"
        if isinstance(request, requests.Pause):
            return f"following is paused, but {requests.STOP_UNCONFIRMED}: {why}"
        if isinstance(request, requests.Stop):
            return f"{requests.STOP_UNCONFIRMED}: {why}"
        if isinstance(request, requests.Preset) and request.store:
            return f"preset {request.number} may not have been stored: {why}"
        return f"the head has not accepted the move: {why}"
