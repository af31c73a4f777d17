"""The base of every driver: one head's side of a link, as a coroutine that does no I/O and reads no clock.

The coroutine is a generator. It yields `Send` to send a message, and is resumed with the reply, or with None
at the timeout. It yields `Wait` to sleep. A Stop discards the coroutine and starts a new one, and every
coroutine begins by stopping the head.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator
from enum import IntEnum
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import CommandQueue, is_finite
from foveate.ptz.identity import identify
from foveate.ptz.link import NEVER, LinkError, Ready, Receipt, Report, Sent
from foveate.ptz.motion import Motion, StopAll
from foveate.ptz.profile import HeadProfile
from foveate.ptz.tickets import REPLACED, Tickets
from foveate.ptz.transport.port import Incoming
from foveate.ptz.transport.rpc import RpcCall

MS = 1_000_000
REPEAT_WARNING_NS = 5000 * MS
"""A head that refuses thirty commands a second is reported this seldom."""


class Priority(IntEnum):
    """Who goes first when several heads share a wire. Equals take turns."""

    STOP = 0
    ROUTINE = 1


class Send(NamedTuple):
    message: bytes | RpcCall
    timeout_ns: int
    """How long to wait for the reply, from when the message is on its way."""
    priority: Priority = Priority.ROUTINE
    motion: Motion | None = None
    """To be reported as sent."""
    hold_ns: int = 0
    """How long the whole wire must stay quiet, from when the message starts."""


class Wait(NamedTuple):
    until_ns: int
    or_motion: bool = False
    """Whether a waiting motion ends the wait."""


T = TypeVar("T")
Coroutine = Generator[Send | Wait, Any, T]


class Driver(ABC, Generic[Incoming]):
    protocol: str
    """Its name in `wire` messages."""

    def __init__(self, camera: str, address: PtzAddress) -> None:
        self.camera, self.address = camera, address
        self.unit = address.unit
        """Which of the messages on a shared port are for this driver."""
        self.reports: list[Report] = []
        self.up = False
        self.now_ns = self.sent_ns = 0
        self._queue = CommandQueue()
        self._tickets = Tickets()
        self._stop_confirmed = False
        """Whether the head has confirmed the last Stop."""
        self._moved = False
        """Whether a motion has left since the last Stop began."""
        self._coroutine: Coroutine[None] | None = None
        self._step: Send | Wait = Wait(NEVER)
        self._deadline_ns: int | None = None
        self._outage = ""
        self._warned_ns: dict[str, int] = {}

    @abstractmethod
    def _run(self) -> Coroutine[None]:
        """Stop the head, identify it unless it is `up`, then serve it for ever."""

    @abstractmethod
    def receive(self, message: Incoming) -> None:
        """Handle a message from the head, and call `on_reply` if the coroutine is waiting for it."""

    def start(self) -> None:
        self._coroutine = self._run()
        self._stop_confirmed = self._moved = False
        self._resume(None)

    def on_port_lost(self, reason: str) -> None:
        self._coroutine, self._step, self._deadline_ns = None, Wait(NEVER), None
        self._set_down(reason)

    def send(self, motion: Motion, ticket: int | None = None) -> None:
        self._tickets.add(motion, ticket)
        if not self.up:  # The head is being stopped as it is, and any other motion would be stale by the end.
            self._fail_unsent(self._outage or "the head is not connected")
            return
        if not is_finite(motion):
            self._refuse(motion, f"{motion} is not a position")
            return
        for replaced in self._queue.put(motion):
            if not isinstance(replaced, StopAll):
                self._issue_receipt(replaced, REPLACED)
        # A further Stop waits its turn, so that a stream of them leaves room for readings.
        if isinstance(motion, StopAll) and self._moved:
            self._queue.clear()
            self.start()

    def close(self) -> None:
        """The link is closed for good."""

    def stopped(self) -> bool:
        return self._stop_confirmed and StopAll() not in self._queue

    def expire(self) -> None:
        """Give up on a reply that is overdue."""
        if self._deadline_ns is not None and self.now_ns >= self._deadline_ns:
            self._resume(None)

    def deadline_ns(self) -> int:
        return NEVER if self._deadline_ns is None else self._deadline_ns

    def due_ns(self) -> int:
        """When this head wants the wire."""
        if isinstance(self._step, Send):
            return 0 if self._deadline_ns is None else NEVER
        return 0 if self._step.or_motion and self._queue else self._step.until_ns

    def priority(self) -> Priority:
        return self._step.priority if isinstance(self._step, Send) else Priority.ROUTINE

    def next_send(self) -> Send | None:
        """The wire is free, and `due_ns` has come. The coroutine chooses only now, so it sends the newest."""
        if isinstance(self._step, Wait):
            self._resume(None)
        if isinstance(self._step, Wait):
            return None
        self.sent_ns, self._deadline_ns = self.now_ns, self.now_ns + self._step.timeout_ns
        if motion := self._step.motion:
            self._moved = not isinstance(motion, StopAll)
            self.reports.append(Sent(self.camera, self.now_ns, motion))
        return self._step

    def on_reply(self, reply: object) -> None:
        if self._deadline_ns is not None:
            self._resume(reply)

    def _resume(self, reply: object) -> None:
        assert self._coroutine is not None
        self._deadline_ns = None
        self._step = self._coroutine.send(reply)

    def _issue_receipt(self, motion: Motion | None, error: str = "") -> None:
        """Report the receipt of a motion, if one is owed."""
        if motion and (ticket := self._tickets.pop(motion)) is not None:
            self.reports.append(Receipt(self.camera, self.now_ns, ticket, error))

    def _refuse(self, motion: Motion | None, reason: str) -> None:
        self.warn(reason)
        self._issue_receipt(motion, reason)

    def _retry(self, motion: Motion) -> None:
        if not self._queue.put_back(motion) and not isinstance(motion, StopAll):
            self._issue_receipt(motion, REPLACED)

    def _confirm_stop(self) -> None:
        """The head has confirmed Stop. Whatever that interrupted will never be accepted now."""
        self._stop_confirmed = True
        self._fail_unsent("a stop came before the head had accepted it")
        for motion in self._tickets:
            if not self._queue.holds(motion):
                self._issue_receipt(motion)

    def _fail_unsent(self, reason: str) -> None:
        """Fail each motion but Stop that no longer waits to be sent."""
        for motion in self._tickets:
            if not (isinstance(motion, StopAll) or self._queue.holds(motion)):
                self._issue_receipt(motion, reason)

    def _set_ready(self, profile: HeadProfile, description: str = "", **found: float) -> None:
        """`description` is what the head says of itself, and `found` corrects fields of its profile."""
        profile = replace(profile, identity=identify(self.address, description), **found)
        self._confirm_stop()
        self.up, self._outage = True, ""
        self.reports.append(Ready(self.camera, self.now_ns, profile))

    def _set_down(self, reason: str) -> None:
        self.up = self._stop_confirmed = False
        self._queue.clear()
        self._fail_unsent(reason)
        if reason != self._outage:
            self._outage = reason
            self.reports.append(LinkError(self.camera, self.now_ns, reason, down=True))

    def warn(self, reason: str) -> None:
        recent = self._warned_ns.items()
        self._warned_ns = {text: t_ns for text, t_ns in recent if self.now_ns - t_ns < REPEAT_WARNING_NS}
        if reason not in self._warned_ns:
            self._warned_ns[reason] = self.now_ns
            self.reports.append(LinkError(self.camera, self.now_ns, reason, down=False))
