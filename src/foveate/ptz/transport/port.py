"""What every transport looks like to a link, and the helpers that they share."""

import errno
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from foveate.ptz.link import NEVER

READ_BYTES = 1024
"""At most this is read at a time, so that a flood cannot hold the worker up."""

T = TypeVar("T")
Outgoing = TypeVar("Outgoing")
Incoming = TypeVar("Incoming")


class Port(ABC, Generic[Outgoing, Incoming]):
    """It carries bytes, or calls and their replies, and never blocks.

    Every method may raise OSError, after which the port is closed and opened again.
    """

    byte_ns = 0
    """One byte's time on a serial line."""

    @abstractmethod
    def open(self) -> bool:
        """Begin or go on opening; True once the port is open."""

    @abstractmethod
    def read(self, now_ns: int) -> list[Incoming]: ...

    @abstractmethod
    def write(self, message: Outgoing, now_ns: int) -> None: ...

    @abstractmethod
    def filenos(self) -> list[int]: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def explain(self, error: OSError) -> str:
        """What went wrong and what to do, for the user."""

    def wake_ns(self) -> int:
        """When there will be something to read that no descriptor announces."""
        return NEVER


def byte_ns(baud: int) -> int:
    """A start bit, eight data bits and a stop bit."""
    return 10 * 10**9 // baud if baud else 0


def explain_device(device: str, error: OSError, group: str = "dialout") -> str:
    match error.errno:
        case errno.ENOENT:
            return f"{device} does not exist; check that it is plugged in, and its name"
        case errno.EACCES | errno.EPERM:
            return f"no permission to open {device}; add this user to its group, usually {group}"
        case errno.EBUSY | errno.EWOULDBLOCK:
            return f"{device} is in use by another program"
        case errno.EIO | errno.ENXIO | errno.ENODEV | errno.EPIPE:
            return f"{device} has gone; check that it is plugged in"
    return f"cannot use {device}: {error.strerror or error}"


def explain_host(endpoint: str, error: OSError) -> str:
    return f"cannot reach {endpoint}: {error.strerror or error}"


class BackgroundCall(Generic[T]):
    """A call that may block, such as a name look-up, run on a thread of its own."""

    def __init__(self, call: Callable[[], T]) -> None:
        self._call = call
        self._future: Future[T] | None = None

    def result(self) -> T | None:
        """Start the call unless it is running. Once it has ended, return or raise what it did."""
        if self._future is None:
            self._future = Future()
            threading.Thread(target=self._run, args=(self._future,), daemon=True).start()
        if not self._future.done():
            return None
        future, self._future = self._future, None
        return future.result()

    def _run(self, future: Future[T]) -> None:
        try:
            future.set_result(self._call())
        except Exception as error:
            future.set_exception(error)
