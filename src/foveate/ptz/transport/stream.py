"""Serial ports and TCP connections that never block, not even to open."""

import errno
import os
import socket
import termios
from abc import abstractmethod
from contextlib import suppress
from typing import Generic, TypeVar

import serial

from foveate.ptz.transport.port import READ_BYTES, BackgroundCall, Port, byte_ns, explain_device, explain_host

CONNECT_TIMEOUT_S = 2.0
STUCK_BYTES = 32
"""More than any message. With this much unsent the port is stuck, and closing it would wait for 30 s."""


Stream = TypeVar("Stream", serial.Serial, socket.socket)


class _StreamPort(Port[bytes, bytes], Generic[Stream]):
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

    def write(self, message: bytes, now_ns: int) -> None:
        with suppress(BlockingIOError):
            if os.write(self.filenos()[0], message) == len(message):
                return
        raise OSError(errno.ENOBUFS, "it takes no more data")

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
