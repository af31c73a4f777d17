"""The packets between the thread that receives them and the one that decodes."""

import threading
from collections import deque
from typing import NamedTuple

from foveate.video.live.connection import Connection, Packet
from foveate.video.packet_buffer import CodedStream

_MAX_PACKETS = 600
_MAX_BYTES = 64 << 20
# A few packets waiting are jitter. With more, a keyframe is the short cut to the present.
_JITTER_PACKETS = 5
# Some cameras never mark a keyframe, and renew the picture a stripe at a time.
_MAX_KEY_WAIT_NS = 10_000_000_000


class ReceivedPacket(NamedTuple):
    connection: Connection
    packet: Packet
    arrival_ns: int
    stream: CodedStream


class PacketQueue:
    """A bounded queue that drops packets only where decoding can go on without them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queue: deque[ReceivedPacket] = deque()
        self._bytes = self._dropped = 0
        self._connection: Connection | None = None
        self._broken_ns: int | None = None
        """Since when packets have been useless for want of a keyframe."""
        self._joining = False

    def __len__(self) -> int:
        return len(self._queue)

    def put(self, received: ReceivedPacket) -> None:
        connection, packet, arrival_ns, _ = received
        independent = connection.decoder.codec.intra_only
        with self._lock:
            if connection is not self._connection:
                self._connection, self._joining = connection, True
                self._flush(arrival_ns)
            elif len(self._queue) >= _MAX_PACKETS or self._bytes > _MAX_BYTES:
                self._flush(arrival_ns)
            if independent or (packet.is_keyframe and len(self._queue) > _JITTER_PACKETS):
                self._flush(arrival_ns)
            if self._broken_ns is not None:
                if not (independent or packet.is_keyframe or arrival_ns - self._broken_ns > _MAX_KEY_WAIT_NS):
                    self._dropped += not self._joining
                    return
                self._broken_ns, self._joining = None, False
            self._queue.append(received)
            self._bytes += packet.size

    def take(self) -> tuple[ReceivedPacket | None, int]:
        """The oldest packet if there is one, and how many were dropped since the last call."""
        with self._lock:
            received = self._queue.popleft() if self._queue else None
            self._bytes -= received.packet.size if received else 0
            dropped, self._dropped = self._dropped, 0
        return received, dropped

    def skip_to_keyframe(self, now_ns: int) -> None:
        with self._lock:
            self._flush(now_ns)

    def _flush(self, now_ns: int) -> None:
        self._dropped += len(self._queue)
        self._queue.clear()
        self._bytes, self._broken_ns = 0, now_ns
