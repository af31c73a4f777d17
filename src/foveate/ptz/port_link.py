"""A link over one port: it keeps the port open, and shares the wire among the heads on it."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

from foveate.ptz.driver import MS, Driver
from foveate.ptz.link import Exchange, Report
from foveate.ptz.motion import Motion
from foveate.ptz.transport.port import Port
from foveate.ptz.transport.rpc import RpcReply, wire_bytes

REOPEN_NS = 250 * MS
OPENING_POLL_NS = 2 * MS
SILENCE_NS = 8000 * MS
"""A port on which every head is down and silent is opened afresh: its name may lead elsewhere now."""


Message = TypeVar("Message", bound=bytes | RpcReply)


class Deframer(Protocol[Message]):
    def feed(self, data: Message) -> list[tuple[int | None, Message]]:
        """The messages that `data` completes, each with its sender's unit, or None if it is for all."""


class PortLink(Generic[Message]):
    def __init__(
        self,
        port: Port[Any, Message],
        heads: Sequence[Driver[Message]],
        framer: Callable[[], Deframer[Message]],
        opening: bytes = b"",
    ) -> None:
        """`opening` goes out before anything else, to end whatever the last owner left half sent.

        Where a camera has several drivers, the first takes its motions.
        """
        self._port, self._new_framer, self._opening = port, framer, opening
        self._heads = heads
        self._reports: list[Report] = []
        for head in heads:
            head.reports = self._reports
        self._framer = framer()
        self._open = False
        self._now_ns = self._retry_ns = self._free_ns = self._received_ns = 0

    def send(self, camera: str, motion: Motion, ticket: int | None = None) -> None:
        next(head for head in self._heads if head.camera == camera).send(motion, ticket)

    def poll(self, now_ns: int) -> list[Report]:
        self._now_ns = now_ns
        for head in self._heads:
            head.now_ns = now_ns
        try:
            if not self._open and now_ns >= self._retry_ns:
                self._connect()
            if self._open:
                self._receive()
                self._transmit()
        except OSError as error:
            self._close_port()
            self._retry_ns = now_ns + REOPEN_NS
            for head in self._heads:
                head.on_port_lost(self._port.explain(error))
        reports = self._reports.copy()
        self._reports.clear()
        return reports

    def wake_ns(self) -> int:
        if not self._open:
            return self._retry_ns
        wake_ns = self._port.wake_ns()
        for head in self._heads:
            wake_ns = min(wake_ns, head.deadline_ns(), max(head.due_ns(), self._free_ns))
        return wake_ns

    def filenos(self) -> list[int]:
        return self._port.filenos() if self._open else []

    def stopped(self) -> bool:
        return all(head.stopped() for head in self._heads)

    def close(self) -> None:
        self._close_port()
        for head in self._heads:
            head.close()

    def _close_port(self) -> None:
        self._open = False
        self._port.close()

    def _connect(self) -> None:
        self._retry_ns = self._now_ns + OPENING_POLL_NS
        if not self._port.open():
            return
        self._open, self._framer = True, self._new_framer()
        self._free_ns = self._received_ns = self._now_ns
        if self._opening:
            self._port.write(self._opening, self._now_ns)
        for head in self._heads:
            head.start()

    def _receive(self) -> None:
        for data in self._port.read(self._now_ns):
            for unit, message in self._framer.feed(data):
                self._received_ns = self._now_ns
                for head in self._heads:
                    if unit in (None, head.unit):
                        shown = wire_bytes(message)
                        self._reports.append(Exchange(head.camera, self._now_ns, "rx", shown, head.protocol))
                        head.receive(message)
        for head in self._heads:
            head.expire()

    def _transmit(self) -> None:
        now_ns, heads = self._now_ns, self._heads
        if now_ns - self._received_ns > SILENCE_NS and not any(head.up for head in heads):
            self._close_port()
            self._retry_ns = now_ns
            return
        while now_ns >= self._free_ns and (due := [head for head in heads if head.due_ns() <= now_ns]):
            head = min(due, key=lambda head: (head.priority(), head.sent_ns))
            if send := head.next_send():
                self._port.write(send.message, now_ns)
                data = wire_bytes(send.message)
                self._reports.append(Exchange(head.camera, now_ns, "tx", data, head.protocol))
                # Nothing is handed to the kernel ahead of the wire, where Stop could not overtake it.
                self._free_ns = now_ns + max(len(data) * self._port.byte_ns, send.hold_ns)
