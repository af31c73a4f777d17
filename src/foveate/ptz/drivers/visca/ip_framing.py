"""Sony's framing of VISCA over UDP: a header with a sequence number, a reset, and retransmission."""

import struct
from collections import deque
from typing import NamedTuple

from foveate.ptz.driver import Coroutine, Driver, Send
from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.codec import Reply
from foveate.ptz.drivers.visca.transactions import LOSSY_TIMEOUT_NS, Framing, Received
from foveate.ptz.transport.rpc import wire_bytes

COMMAND, INQUIRY, REPLY, CONTROL, CONTROL_REPLY = 0x0100, 0x0110, 0x0111, 0x0200, 0x0201
SETTING = 0x0120
RESET = b"\x01"
BAD_SEQUENCE = b"\x0f\x01"
BAD_MESSAGE = b"\x0f\x02"
MAX_REJECTIONS = 3
"""One wrong number is a message that was overtaken. This many in a row call for a reset."""
STUCK_REQUESTS = 4
"""A camera whose replies to this many requests in a row bear one number does not number them."""
_HEADER = struct.Struct(">HHI")


class Datagram(NamedTuple):
    kind: int
    sequence: int
    payload: bytes

    def encode(self) -> bytes:
        return _HEADER.pack(self.kind, len(self.payload), self.sequence) + self.payload

    @classmethod
    def decode(cls, data: bytes) -> "Datagram | None":
        if len(data) <= _HEADER.size:
            return None
        kind, length, sequence = _HEADER.unpack_from(data)
        return cls(kind, sequence, data[_HEADER.size : _HEADER.size + length])


class DatagramFramer:
    """Each datagram is one message, from the only camera at that address."""

    def feed(self, data: bytes) -> list[tuple[int | None, bytes]]:
        return [(None, data)]


class SonyFraming(Framing):
    protocol = "visca-ip"

    def __init__(self, driver: Driver[bytes]) -> None:
        super().__init__(driver)
        self._numbered = bool(driver.address.options["sequence"])
        self._sequence = self._last_reply = 0
        self._requests_at_last_reply: set[int] = set()
        self._stuck = False
        self._unanswered = b""
        self._needs_reset = True
        self._resetting = False
        self._rejections = 0
        self._sent: deque[tuple[int, int]] = deque(maxlen=64)
        """The latest sequence numbers, each with when it left."""

    def unwrap(self, data: bytes) -> Received | None:
        if not (datagram := Datagram.decode(data)):
            return None
        is_reply = datagram.kind not in (CONTROL, CONTROL_REPLY)
        if is_reply and not self._resetting:
            self._check_numbering(datagram.sequence)
        numbered = self._numbered and not self._stuck
        current = not self._resetting and (datagram.sequence == self._sequence or not numbered)
        if is_reply:
            self._rejections = 0
            asked_ns = dict(self._sent).get(datagram.sequence) if numbered else None
            return Received(datagram.payload, current, asked_ns)
        if datagram.payload == RESET and self._resetting:
            self._driver.on_reply(RESET)
        elif datagram.payload == BAD_MESSAGE:
            self._driver.warn("the camera does not understand Sony's framing; try ?framing=raw")
        elif datagram.payload == BAD_SEQUENCE and not self._resetting:
            self._rejections += 1
            self._needs_reset = self._rejections >= MAX_REJECTIONS
            if current:
                self._driver.on_reply(BAD_SEQUENCE)
        return None

    def _check_numbering(self, sequence: int) -> None:
        if sequence != self._last_reply:
            self._last_reply, self._requests_at_last_reply = sequence, set()
            self._stuck = self._stuck and sequence != self._sequence
        if not self._stuck:
            self._requests_at_last_reply.add(self._sequence)
            self._stuck = len(self._requests_at_last_reply) >= STUCK_REQUESTS

    def transmit(self, send: Send, misses: int) -> Coroutine[Reply | None]:
        packet = wire_bytes(send.message)
        if self._needs_reset or misses % 8 == 7:  # A camera may meet a wrong number with silence.
            self._resetting = True
            yield Send(Datagram(CONTROL, 1, RESET).encode(), LOSSY_TIMEOUT_NS, send.priority)
            self._needs_reset, self._sequence, self._unanswered = False, 0, b""
            self._rejections = 0
            self._sent.clear()
        self._resetting = False
        # A command that is repeated keeps its number, so that the camera runs it once. An inquiry does not,
        # so that its reply shows when the position was sampled.
        kind = INQUIRY if packet[1] == codec.INQUIRY else COMMAND
        repeated = kind == COMMAND and packet == self._unanswered
        if not repeated and self._numbered:
            self._sequence = (self._sequence + 1) % 2**32
        self._unanswered = packet if send.timeout_ns else b""
        reply: Reply | bytes | None = yield send._replace(
            message=Datagram(kind, self._sequence, packet).encode()
        )
        self._sent.append((self._sequence, self._driver.sent_ns))
        if reply is not None:
            self._unanswered = b""
        # BAD_SEQUENCE counts as no reply. For a repeat it should mean "already run". All our commands are
        # safe to run twice, so the caller sends it again under a new number and need not take that on trust.
        return None if isinstance(reply, bytes) else reply
