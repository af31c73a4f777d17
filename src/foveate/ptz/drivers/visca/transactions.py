"""VISCA transactions: one request at a time, its reply and timeout, and the head's two sockets."""

from collections import deque
from typing import NamedTuple

from foveate.ptz.command_queue import Motors
from foveate.ptz.driver import MS, Coroutine, Driver, Priority, Send, Wait
from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.codec import Ack, Done, Error, ErrorCode, Reply
from foveate.ptz.motion import Motion
from foveate.ptz.transport.port import byte_ns

FIELD_NS = 20 * MS
"""A head handles one message in each video field. This is PAL's; NTSC's is shorter."""
TIMEOUT_NS = 150 * MS
"""The least timeout. It is long where little is lost, since a late reply passes for the next one."""
LOSSY_TIMEOUT_NS = 45 * MS
MAX_TIMEOUT_NS = 1000 * MS
UNKNOWN_SOCKET = -1

_REPLY_TYPES = {
    codec.ASK_POSITION: codec.PanTiltPosition,
    codec.ASK_ZOOM: codec.ZoomPosition,
    codec.ASK_VERSION: codec.Version,
    codec.ASK_FLIP: codec.OnOff,
    codec.ASK_TOP_SPEEDS: codec.TopSpeeds,
    codec.ADDRESS_SET: codec.ChainLength,
}


class Received(NamedTuple):
    packet: bytes
    current: bool
    """False for a packet that is known to belong to an earlier request."""
    asked_ns: int | None = None
    """When its request left, where the framing tells."""


class Framing:
    """How packets travel: here, as they are. `SonyFraming` gives each a header."""

    protocol = "visca"

    def __init__(self, driver: Driver[bytes]) -> None:
        self._driver = driver

    def unwrap(self, data: bytes) -> Received | None:
        """None for a message that only concerns the framing."""
        return Received(data, self._driver.address.replies)

    def transmit(self, send: Send, misses: int) -> Coroutine[Reply | None]:
        """Get a packet to the head and its reply back. The last `misses` requests got none."""
        reply: Reply | None = yield send
        return reply


class ViscaTransactions:
    def __init__(self, driver: Driver[bytes], framing: Framing) -> None:
        self._driver, self._address, self._framing = driver, driver.address, framing
        self._byte_ns = byte_ns(driver.address.baud)
        self.lossy = self._address.driver.transport == "udp"
        self.request = b""
        """The body that awaits its reply, or did last."""
        self.verbatim = False
        """Whether that is someone else's, so that the layout of its answer is unknown."""
        self.sockets = {UNKNOWN_SOCKET: Motors.ALL}
        """Commands that have not completed, each with the motors that it holds until then."""
        self.abort_error: Error | None = None
        """How the head last ended a command that it had accepted, other than by completing it."""
        self.chain_changed = False
        self.chain_length: int | None = None
        self.round_trips_ns: deque[int] = deque(maxlen=32)
        """How long recent replies took, without the time of their bytes on the wire."""
        self.misses = 0
        self.cancel_pause_ns = 0
        """How long the model needs between a move and its cancel, and again before the next move."""
        self.turn_from_ns = 0
        """When the pause after the last cancel ends."""
        self._cancel_from_ns = self._reply_bytes = 0

    def handle(self, received: Received) -> None:
        """Keep track of the sockets, and resume the driver if this is the reply that it awaits."""
        reply, current = codec.parse(received.packet), received.current
        self._reply_bytes = len(received.packet)
        match reply:
            case codec.NetworkChange():
                self.chain_changed = True
            case codec.ChainLength(cameras):
                self.chain_length = cameras
            case Done(socket) if socket in self.sockets and (socket or self.request != codec.IF_CLEAR):
                del self.sockets[socket]
                return
            case Error(socket, ErrorCode.CANCELLED | ErrorCode.NO_SOCKET):
                if self.sockets.pop(socket, None) is not None:
                    self.abort_error = reply
                current = current and self.request in (codec.cancel(1), codec.cancel(2))
            case Error(socket, ErrorCode.NOT_NOW) if socket and socket in self.sockets:
                del self.sockets[socket]
                self.abort_error = reply
                self._driver.warn(f"the head gave up a command that it had accepted: {reply}")
                return
        if self.verbatim and self.request[0] == codec.INQUIRY and not isinstance(reply, Error):
            if current and (answer := codec.raw_answer(received.packet)):
                self._driver.on_reply(answer)
        elif current and isinstance(reply, (_REPLY_TYPES.get(self.request, Ack | Done), Error)):
            self._driver.on_reply(reply)

    def ask(
        self,
        body: bytes,
        motion: Motion | None = None,
        *,
        holds: Motors = Motors.NONE,
        priority: Priority = Priority.ROUTINE,
        timeout_ns: int | None = None,
        verbatim: bool = False,
    ) -> Coroutine[Reply | None]:
        """Send a body and return its first reply, if one comes. `holds` marks a move that takes a while."""
        packet = codec.packet(codec.BROADCAST if body == codec.ADDRESS_SET else self._address.unit, body)
        wire_ns = len(packet) * self._byte_ns
        if holds:  # Until an ACK names it, or if none does.
            self.sockets[UNKNOWN_SOCKET] = holds
        self.request, self.verbatim = body, verbatim
        timeout_ns = (timeout_ns or self.timeout_ns()) if self._address.replies else FIELD_NS
        reply = yield from self._framing.transmit(
            Send(packet, wire_ns + timeout_ns, priority, motion), self.misses
        )
        if Motors.TURN in holds:
            self._cancel_from_ns = self._driver.now_ns + self.cancel_pause_ns
        if not self._address.replies:
            return Ack(0)
        if reply is None:
            self.misses += 1
            return None
        if not self.misses or body in _REPLY_TYPES:
            wire_ns += self._reply_bytes * self._byte_ns
            self.round_trips_ns.append(max(self._driver.now_ns - self._driver.sent_ns - wire_ns, 0))
        self.misses = 0
        if holds:
            self.sockets.pop(UNKNOWN_SOCKET, None)
        if isinstance(reply, Ack):
            self.sockets[reply.socket] = holds
        return reply

    def post(self, body: bytes, motion: Motion | None, hold_ns: int) -> Coroutine[None]:
        """Send a body, and wait for no reply."""
        self.request, self.verbatim = b"", False
        send = Send(codec.packet(self._address.unit, body), 0, motion=motion, hold_ns=hold_ns)
        yield from self._framing.transmit(send, self.misses)

    def timeout_ns(self) -> int:
        least_ns = LOSSY_TIMEOUT_NS if self.lossy else TIMEOUT_NS
        usual_ns = max(least_ns, max(self.round_trips_ns, default=0) * 5 // 4 + FIELD_NS // 2)
        return min(usual_ns << min(self.misses // 3, 4), MAX_TIMEOUT_NS)

    def sampled_ns(self) -> int:
        """When the head took the reading that has just come.

        It replies as soon as it has sampled, so the time counts back from the reply: by its bytes, and by
        half the quickest round trip. If we were slow to notice the reply, the request's time sets a bound.
        """
        one_way_ns = min(self.round_trips_ns) // 2
        asked_ns = self._driver.sent_ns + (len(self.request) + 2) * self._byte_ns + one_way_ns
        answered_ns = self._driver.now_ns - self._reply_bytes * self._byte_ns - one_way_ns
        return max(min(answered_ns, asked_ns + FIELD_NS), self._driver.sent_ns)

    def release(self, motors: Motors, priority: Priority = Priority.ROUTINE) -> Coroutine[None]:
        """End the position moves of these motors, since a head may let nothing else interrupt them."""
        for socket in [socket for socket, held in self.sockets.items() if held & motors]:
            if socket not in (1, 2):
                yield from self.clear(priority)
                return
            if socket in self.sockets and not (yield from self._cancel(socket, priority)):
                self.sockets[UNKNOWN_SOCKET] = motors
            self.sockets.pop(socket, None)

    def clear(self, priority: Priority = Priority.ROUTINE) -> Coroutine[None]:
        """Free both sockets. Over IP, Sony's cameras have no IF_Clear, and it resets the flip of others."""
        if self._address.device:
            yield from self.ask(codec.IF_CLEAR, priority=priority)
        else:
            for socket in 1, 2:
                for _ in range(3 if self.lossy else 1):
                    if (yield from self._cancel(socket, priority)):
                        break
        self.sockets.clear()

    def _cancel(self, socket: int, priority: Priority) -> Coroutine[Reply | None]:
        turning = Motors.TURN in self.sockets.get(socket, self.sockets.get(UNKNOWN_SOCKET, Motors.NONE))
        if turning and self._driver.now_ns < self._cancel_from_ns:
            yield Wait(self._cancel_from_ns)
        reply = yield from self.ask(codec.cancel(socket), priority=priority)
        if turning and (reply is None or reply == Error(socket, ErrorCode.CANCELLED)):
            self.turn_from_ns = self._driver.now_ns + self.cancel_pause_ns
        return reply
