"""Protocols that are calls and answers rather than bytes: ONVIF and UVC.

Their drivers are scripts like any other. A call travels as JSON, which holds no credentials and is what
`wire` messages show, to a port that performs it on a thread of its own.
"""

import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from foveate.ptz.driver import Coroutine, Driver, Priority, Send
from foveate.ptz.link import NEVER
from foveate.ptz.motion import Motion

MAX_TEXT_LENGTH = 160

Failure = Literal["refused", "lost", "denied"]
"""The head refused this call, is out of reach, or does not accept our login."""
T = TypeVar("T")


class RpcCall(Struct, frozen=True, tag="call", omit_defaults=True):
    name: str
    number: int
    arguments: dict[str, Any] = {}
    lane: int = 1
    """Which script waits for the answer."""

    def __str__(self) -> str:
        return f"{self.name} {_brief(self.arguments)}".strip()


class RpcReply(Struct, frozen=True, tag="answer", omit_defaults=True):
    name: str
    number: int
    result: Any = None
    lane: int = 1
    error: str = ""
    failure: Failure | None = None

    @classmethod
    def to(cls, call: RpcCall, result: Any = None) -> "RpcReply":
        return cls(call.name, call.number, result, call.lane)

    @classmethod
    def failed(cls, call: RpcCall, failure: Failure, error: str) -> "RpcReply":
        return cls(call.name, call.number, None, call.lane, error, failure)

    @property
    def fatal(self) -> bool:
        """Whether any other call would have failed too."""
        return self.failure in ("lost", "denied")

    def read(self, schema: type[T]) -> T | None:
        """The result, unless the call failed or the result is of another shape."""
        with suppress(msgspec.ValidationError):
            return None if self.failure else msgspec.convert(self.result, schema, strict=False)
        return None

    def __str__(self) -> str:
        if self.failure:
            return f"{self.name} failed: {self.error}"
        return f"{self.name}: {_brief(self.result) or 'done'}"


def _brief(value: object) -> str:
    text = msgspec.json.encode(value).decode().replace('"', "") if value else ""
    return text if len(text) <= MAX_TEXT_LENGTH else f"{text[:MAX_TEXT_LENGTH]}…"


def decode(data: bytes) -> RpcCall | RpcReply | None:
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        message: RpcCall | RpcReply = msgspec.json.decode(data, type=RpcCall | RpcReply)
        return message
    return None


def describe(data: bytes) -> str | None:
    """A call or a reply from a `wire` message, as one printable line."""
    message = decode(data)
    return message and "".join(c if c.isprintable() else " " for c in str(message))


class ReplyRouter:
    """Hands each answer to the script that asked."""

    def feed(self, data: bytes) -> list[tuple[int | None, bytes]]:
        return [(reply.lane, data)] if isinstance(reply := decode(data), RpcReply) else []


class RpcDriver(Driver):
    """A script whose `address` is its lane."""

    _number = 0

    def receive(self, packet: bytes) -> None:
        if isinstance(reply := decode(packet), RpcReply) and reply.number == self._number:
            self.on_reply(reply)

    def _call(
        self,
        name: str,
        arguments: dict[str, Any],
        timeout_ns: int,
        motion: Motion | None = None,
        priority: Priority = Priority.ROUTINE,
    ) -> Coroutine[RpcReply]:
        self._number += 1
        call = RpcCall(name, self._number, arguments, self.address)
        reply: RpcReply | None = yield Send(msgspec.json.encode(call), timeout_ns, priority, motion)
        return reply or RpcReply.failed(call, "lost", f"no answer came in {timeout_ns / 1e9:g} s")


class ReplyQueue:
    """Answers on their way from one thread to the link, with a descriptor that announces them."""

    def __init__(self) -> None:
        self._replies_to: deque[bytes] = deque(maxlen=64)
        self._lock = threading.Lock()
        self.bell: int | None = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    def post(self, reply: RpcReply) -> None:
        with self._lock:
            if self.bell is not None:
                self._replies_to.append(msgspec.json.encode(reply))
                os.eventfd_write(self.bell, 1)

    def collect(self) -> list[bytes]:
        with self._lock:
            if self._replies_to and self.bell is not None:
                os.eventfd_read(self.bell)
            return [self._replies_to.popleft() for _ in range(len(self._replies_to))]

    def close(self) -> None:
        with self._lock:
            if self.bell is not None:
                os.close(self.bell)
            self.bell = None


class RpcPort(ABC):
    """Each opening has a mailbox of its own, so an answer never reaches a later one."""

    byte_ns = 0
    lossy = False

    def __init__(self) -> None:
        self._mailbox: ReplyQueue | None = None

    @abstractmethod
    def _connect(self) -> bool:
        """Begin or go on connecting, without blocking."""

    @abstractmethod
    def _perform(self, call: RpcCall, post: Callable[[RpcReply], None]) -> None:
        """Start the call, and return at once."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    def open(self) -> bool:
        if self._connect():
            self._mailbox = ReplyQueue()
        return self._mailbox is not None

    def read(self, now_ns: int) -> list[bytes]:
        return self._mailbox.collect() if self._mailbox else []

    def write(self, data: bytes, now_ns: int) -> None:
        assert self._mailbox
        self._perform(msgspec.json.decode(data, type=RpcCall), self._mailbox.post)

    def wake_ns(self) -> int:
        return NEVER

    def filenos(self) -> list[int]:
        return [self._mailbox.bell] if self._mailbox and self._mailbox.bell is not None else []

    def close(self) -> None:
        if self._mailbox:
            self._mailbox.close()
            self._mailbox = None
            self._disconnect()
