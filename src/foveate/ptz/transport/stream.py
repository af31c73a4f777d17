"""Serial ports and TCP connections that never block, not even to open."""

import errno
import os
import socket
import termios
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

import serial

from foveate.ptz.link import NEVER

CONNECT_TIMEOUT_S = 2.0
READ_BYTES = 1024
"""At most this is taken in at a time, so that a flood cannot hold the worker up."""
STUCK_BYTES = 32
"""More than any message. With this much unsent the port is stuck, and closing it would wait for 30 s."""

T = TypeVar("T")


class Port(Protocol):
    """Every method may raise OSError, after which the port is closed and opened again."""

    byte_ns: int
    """One byte's time on the wire; 0 on a network."""
    lossy: bool
    """Whether messages are lost in the ordinary course of things."""

    def open(self) -> bool:
        """Begin or go on opening; True once the port is open."""

    def read(self, now_ns: int) -> list[bytes]: ...

    def write(self, data: bytes, now_ns: int) -> None: ...

    def wake_ns(self) -> int:
        """When there will be something to read that no descriptor announces."""

    def filenos(self) -> list[int]: ...

    def close(self) -> None: ...

    def explain(self, error: OSError) -> str:
        """What went wrong and what to do, for the user."""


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


Stream = TypeVar("Stream", serial.Serial, socket.socket)


class _StreamPort(ABC, Generic[Stream]):
    byte_ns = 0
    lossy = False

    def __init__(self) -> None:
        self._opening: BackgroundCall[Stream] = BackgroundCall(self._connect)
        self._stream: Stream | None = None

    @abstractmethod
    def _connect(self) -> Stream: ...

    def open(self) -> bool:
        self._stream = self._opening.result()
        return self._stream is not None

    def read(self, now_ns: int) -> list[bytes]:
        try:
            data = os.read(self.filenos()[0], READ_BYTES)
        except BlockingIOError:
            return []
        if not data:
            raise OSError(errno.EPIPE, "the other end hung up")
        return [data]

    def write(self, data: bytes, now_ns: int) -> None:
        with suppress(BlockingIOError):
            if os.write(self.filenos()[0], data) == len(data):
                return
        raise OSError(errno.ENOBUFS, "it takes no more data")

    def wake_ns(self) -> int:
        return NEVER

    def filenos(self) -> list[int]:
        return [] if self._stream is None else [self._stream.fileno()]

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()
            self._stream = None


class SerialPort(_StreamPort[serial.Serial]):
    def __init__(self, device: str, baud: int, exclusive: bool = True) -> None:
        super().__init__()
        self._device, self._baud, self._exclusive = device, baud, exclusive
        self.byte_ns = byte_ns(baud)

    def _connect(self) -> serial.Serial:
        try:
            # A timeout between bytes makes the kernel tell "nothing yet" (EAGAIN) from "hung up" (no bytes).
            port = serial.Serial(
                self._device, self._baud, inter_byte_timeout=0, exclusive=self._exclusive or None
            )
            port.reset_output_buffer()
        except serial.SerialException as error:
            raise error if error.errno else OSError(errno.ENOTTY, "it is not a serial port") from None
        except termios.error as error:
            raise OSError(*error.args) from None
        with suppress(ValueError):  # Where it is offered, it saves up to 16 ms on each reply.
            port.set_low_latency_mode(True)
        return port

    def close(self) -> None:
        with suppress(OSError, termios.error):
            if self._stream is not None and self._stream.out_waiting > STUCK_BYTES:
                self._stream.reset_output_buffer()
        super().close()

    def explain(self, error: OSError) -> str:
        return explain_device(self._device, error)


class TcpPort(_StreamPort[socket.socket]):
    def __init__(self, host: str, port: int) -> None:
        super().__init__()
        self._host, self._port = host, port

    def _connect(self) -> socket.socket:
        connection = socket.create_connection((self._host, self._port), CONNECT_TIMEOUT_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Without this, motions written during an outage would be delivered minutes later.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(CONNECT_TIMEOUT_S * 1000))
        connection.setblocking(False)
        return connection

    def explain(self, error: OSError) -> str:
        return explain_host(f"{self._host}:{self._port}", error)
