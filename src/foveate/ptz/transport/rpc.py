"""The transport of protocols that are calls and replies rather than bytes, such as ONVIF and UVC.

A port performs each call on a thread of its own. `wire` messages show calls and replies as JSON, which holds
no credentials.
"""

import os
import threading
from abc import abstractmethod
from collections import deque
from contextlib import suppress
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from foveate.ptz.transport.port import Port

MAX_TEXT_LENGTH = 160

Failure = Literal["refused", "lost", "denied"]
"""The head refused this call, is out of reach, or does not accept our login."""
T = TypeVar("T")


class RpcCall(Struct, frozen=True, tag="call", omit_defaults=True):
    name: str
    number: int
    arguments: dict[str, Any] = {}
    lane: int = 1
    """Which of the link's drivers waits for the reply."""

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


def wire_bytes(message: bytes | RpcCall | RpcReply) -> bytes:
    """The data of the `wire` message that shows it."""
    return message if isinstance(message, bytes) else msgspec.json.encode(message)


def decode(data: bytes) -> RpcCall | RpcReply | None:
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        message: RpcCall | RpcReply = msgspec.json.decode(data, type=RpcCall | RpcReply)
        return message
    return None


class ReplyQueue:
    """Replies on their way from a port's thread to the link, with a descriptor that announces them."""

    def __init__(self) -> None:
        self._replies: deque[RpcReply] = deque(maxlen=64)
        self._lock = threading.Lock()
        self._closed = False
        self.fd = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    def post(self, reply: RpcReply) -> None:
        with self._lock:
            if not self._closed:
                self._replies.append(reply)
                os.eventfd_write(self.fd, 1)

    def collect(self) -> list[RpcReply]:
        with self._lock:
            if self._replies:
                os.eventfd_read(self.fd)
            return [self._replies.popleft() for _ in range(len(self._replies))]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            os.close(self.fd)


class RpcPort(Port[RpcCall, RpcReply]):
    """Each opening has a queue of its own, so a late reply never reaches a later opening."""

    _replies: ReplyQueue | None = None

    @abstractmethod
    def _connect(self) -> bool:
        """Begin or go on connecting, without blocking."""

    @abstractmethod
    def _perform(self, call: RpcCall, replies: ReplyQueue) -> None:
        """Start the call, and return at once."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    def open(self) -> bool:
        if self._connect():
            self._replies = ReplyQueue()
        return self._replies is not None

    def read(self, now_ns: int) -> list[RpcReply]:
        return self._replies.collect() if self._replies else []

    def write(self, message: RpcCall, now_ns: int) -> None:
        assert self._replies
        self._perform(message, self._replies)

    def filenos(self) -> list[int]:
        return [self._replies.fd] if self._replies else []

    def close(self) -> None:
        if self._replies:
            self._replies.close()
            self._replies = None
            self._disconnect()
