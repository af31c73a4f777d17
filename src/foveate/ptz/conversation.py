"""One head's side of a link, written as a script that knows no port and no clock.

A driver's script is a generator. It yields `Say` to send a message and is resumed with the answer, or with
None when its patience runs out; it yields `Idle` to wait. Stop throws the script away and starts it afresh,
and every script starts by stopping the head.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

from foveate.ptz.link import NEVER, Ready, Report, Sent, Trouble
from foveate.ptz.motion import Motion, Stop
from foveate.ptz.orders import Orders, is_finite
from foveate.ptz.profile import HeadProfile

MS = 1_000_000
REPEAT_WARNING_NS = 5000 * MS
"""A head that refuses thirty commands a second is reported this seldom."""


class Rank(IntEnum):
    """Who goes first when several heads share a wire. Equals take turns."""

    STOP = 0
    ROUTINE = 1


class Say(NamedTuple):
    data: bytes
    patience_ns: int
    """How long to wait for the answer, from when the message is on its way."""
    rank: Rank = Rank.ROUTINE
    motion: Motion | None = None
    """To be reported as sent."""
    hold_ns: int = 0
    """How long the whole wire must stay quiet, from when the message starts."""


class Idle(NamedTuple):
    until_ns: int
    or_orders: bool = False
    """Whether a waiting motion ends the wait."""


T = TypeVar("T")
Script = Generator[Say | Idle, Any, T]


class Conversation(ABC):
    protocol: str

    def __init__(self, camera: str, address: int) -> None:
        self.camera, self.address = camera, address
        self.reports: list[Report] = []
        self.up = False
        self.now_ns = self.said_ns = 0
        self._orders = Orders()
        self._halted = False
        """Whether the head has confirmed the last Stop."""
        self._moved = False
        """Whether a motion has left since the last Stop began."""
        self._script: Script[None] | None = None
        self._step: Say | Idle = Idle(NEVER)
        self._deadline_ns: int | None = None
        self._outage = ""
        self._warned_ns: dict[str, int] = {}

    @abstractmethod
    def _run(self) -> Script[None]:
        """Stop the head, make its acquaintance unless it is `up`, then serve it for ever."""

    @abstractmethod
    def hear(self, packet: bytes) -> None:
        """Take in a packet, and call `_answer` if the script is waiting for it."""

    def start(self) -> None:
        self._script = self._run()
        self._halted = self._moved = False
        self._resume(None)

    def abandon(self, reason: str) -> None:
        """The port is gone."""
        self._script, self._step, self._deadline_ns = None, Idle(NEVER), None
        self._go_down(reason)

    def send(self, motion: Motion) -> None:
        if not self.up:
            return  # The head is being stopped as it is, and any other motion would be stale by the end.
        if not is_finite(motion):
            self._warn(f"{motion} is not a position")
        elif isinstance(motion, Stop) and self._moved:
            self._orders.clear()
            self.start()
        else:  # A further Stop waits its turn, so that a stream of them leaves room for readings.
            self._orders.put(motion)

    def stopped(self) -> bool:
        return self._halted and Stop() not in self._orders

    def expire(self) -> None:
        """Give up on an answer that is overdue."""
        if self._deadline_ns is not None and self.now_ns >= self._deadline_ns:
            self._resume(None)

    def deadline_ns(self) -> int:
        return NEVER if self._deadline_ns is None else self._deadline_ns

    def due_ns(self) -> int:
        """When this head wants the wire."""
        if isinstance(self._step, Say):
            return 0 if self._deadline_ns is None else NEVER
        return 0 if self._step.or_orders and self._orders else self._step.until_ns

    def rank(self) -> Rank:
        return self._step.rank if isinstance(self._step, Say) else Rank.ROUTINE

    def speak(self) -> Say | None:
        """The wire is free, and `due_ns` has come. The script chooses only now, so it sends the newest."""
        if isinstance(self._step, Idle):
            self._resume(None)
        if isinstance(self._step, Idle):
            return None
        self.said_ns, self._deadline_ns = self.now_ns, self.now_ns + self._step.patience_ns
        if motion := self._step.motion:
            self._moved = not isinstance(motion, Stop)
            self.reports.append(Sent(self.camera, self.now_ns, motion))
        return self._step

    def _answer(self, answer: object) -> None:
        if self._deadline_ns is not None:
            self._resume(answer)

    def _resume(self, answer: object) -> None:
        assert self._script is not None
        self._deadline_ns = None
        self._step = self._script.send(answer)

    def _go_up(self, profile: HeadProfile) -> None:
        self.up, self._outage = True, ""
        self.reports.append(Ready(self.camera, self.now_ns, profile))

    def _go_down(self, reason: str) -> None:
        self.up = self._halted = False
        self._orders.clear()
        if reason != self._outage:
            self._outage = reason
            self.reports.append(Trouble(self.camera, self.now_ns, reason, down=True))

    def _warn(self, reason: str) -> None:
        recent = self._warned_ns.items()
        self._warned_ns = {text: t_ns for text, t_ns in recent if self.now_ns - t_ns < REPEAT_WARNING_NS}
        if reason not in self._warned_ns:
            self._warned_ns[reason] = self.now_ns
            self.reports.append(Trouble(self.camera, self.now_ns, reason, down=False))
