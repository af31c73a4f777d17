"""The thread that does a live source's blocking I/O: it connects, receives and reconnects with backoff."""

import math
import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

from foveate import logins
from foveate.errors import FoveateError
from foveate.video.live.connection import CONNECT_S, Connection, LoginError, StreamError
from foveate.video.live.packet_queue import PacketQueue, ReceivedPacket
from foveate.video.packet_buffer import CodedStream, PacketBuffer
from foveate.video.settings import VideoSettings
from foveate.video.source import Source

_FIRST_RETRY_S = 0.1
_LAST_RETRY_S = 2.0
# A connection that lasted this long was stable, and the next failure starts the backoff afresh.
_STABLE_S = 5.0


class Receiver:
    def __init__(self, source: Source, settings: VideoSettings, buffer: PacketBuffer) -> None:
        self.packets = PacketQueue()
        """Those that wait to be decoded. `buffer` also gets the ones that this drops."""
        self._buffer = buffer
        self.threads = 1
        """For the next connection's decoder."""
        self.keyframes_wake = False
        """While it is set, only a keyframe makes `fileno` readable."""
        self._source, self._settings = source, settings
        self._gate = source.url and logins.gate_for_stream(source.url)
        self._failures: SimpleQueue[Exception] = SimpleQueue()
        self._wake_r, self._wake_w = socket.socketpair(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        self._closed = threading.Event()
        self._to_drop: Connection | None = None
        self._hang_timeout_s = 3 * max(CONNECT_S, settings.timeout_s)
        self._stuck_at = self._first_at = math.inf
        threading.Thread(target=self._run, name="receiver", daemon=True).start()

    def fileno(self) -> int:
        """Readable when something has happened since `failures` was called."""
        return self._wake_r.fileno()

    def failures(self) -> list[str]:
        """Why connections have ended or failed since the last call."""
        with suppress(BlockingIOError):
            self._wake_r.recv(4096)
        reasons = []
        while not self._failures.empty():
            error = self._failures.get()
            if not isinstance(error, StreamError):
                raise error
            reasons.append(str(error))
        if time.monotonic() > self._stuck_at:
            # A V4L2 read or a name lookup heeds no timeout. Only the end of the process frees the device.
            raise FoveateError(f"no video from {self._source}: it has hung for {self._hang_timeout_s:.0f} s")
        return reasons

    def reconnect(self, connection: Connection) -> None:
        self._to_drop = connection

    def close(self) -> None:
        """The thread ends when its present wait does."""
        self._closed.set()
        self._wake_r.close()

    def _run(self) -> None:
        retry_s = 0.0
        with self._wake_w:
            while not self._closed.wait(retry_s):
                self._first_at = math.inf
                try:
                    self._receive()
                except Exception as error:
                    self.packets.skip_to_keyframe(time.monotonic_ns())
                    self._failures.put(error)
                    self._wake()
                self._stuck_at = math.inf
                stable = time.monotonic() - self._first_at > _STABLE_S
                retry_s = _FIRST_RETRY_S if stable else min(max(2 * retry_s, _FIRST_RETRY_S), _LAST_RETRY_S)

    def _connect(self) -> Connection:
        """A network camera is only asked when the limit on failed logins allows it."""
        gate = self._gate
        while gate and not gate.begin():
            if gate.is_waiting() or self._closed.wait(logins.POLL_S):
                raise LoginError
        self._stuck_at = time.monotonic() + self._hang_timeout_s
        try:
            connection = Connection(self._source, self._settings, self.threads)
        except StreamError as error:
            if gate:
                (gate.refused if isinstance(error, LoginError) else gate.abandoned)()
            raise
        if gate:
            gate.accepted()
        return connection

    def _receive(self) -> None:
        with self._connect() as connection:
            stream = CodedStream.of(connection.decoder, connection.tick_ns)
            for packet in connection.packets():
                if self._closed.is_set() or self._to_drop is connection:
                    return
                now_ns = time.monotonic_ns()
                self.packets.put(ReceivedPacket(connection, packet, now_ns, stream))
                self._first_at = min(self._first_at, now_ns / 1e9)
                self._stuck_at = now_ns / 1e9 + self._hang_timeout_s
                if packet.is_keyframe or not self.keyframes_wake:
                    self._wake()
                self._buffer.add(stream, packet, now_ns)

    def _wake(self) -> None:
        with suppress(OSError):  # A wake-up is pending already, or the reader has closed.
            self._wake_w.send(b"\0", socket.MSG_NOSIGNAL)
