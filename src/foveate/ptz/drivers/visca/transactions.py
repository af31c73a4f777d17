"""The lower half of the VISCA driver: one question at a time, its answer, and the head's two sockets."""

from collections import deque

from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import Motors
from foveate.ptz.driver import MS, Coroutine, Driver, Priority, Send
from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.codec import Ack, Done, Error, ErrorCode, Reply
from foveate.ptz.motion import Motion
from foveate.ptz.transport.stream import Port

FIELD_NS = 20 * MS
"""A head handles one message in each video field. This is PAL's; NTSC's is shorter."""
TIMEOUT_NS = 150 * MS
"""The least wait for an answer. It is generous where messages are seldom lost, as a late one confuses."""
LOSSY_TIMEOUT_NS = 45 * MS
MAX_TIMEOUT_NS = 1000 * MS
UNKNOWN_SOCKET = -1

_ANSWERS = {
    codec.ASK_POSITION: codec.PanTiltPosition,
    codec.ASK_ZOOM: codec.ZoomPosition,
    codec.ASK_VERSION: codec.Version,
    codec.ADDRESS_SET: codec.ChainLength,
}


class ViscaTransactions(Driver):
    protocol = "visca"

    def __init__(self, camera: str, address: PtzAddress, port: Port) -> None:
        super().__init__(camera, address.unit)
        self._address, self._port = address, port
        self._request = b""
        self._sockets = {UNKNOWN_SOCKET: Motors.ALL}
        """Commands that have not completed, each with the motors that it holds until then."""
        self._abort_error: Error | None = None
        """How the head last ended a command that it had accepted, other than by completing it."""
        self._chain_changed = False
        self._chain_length: int | None = None
        self._round_trips_ns: deque[int] = deque(maxlen=32)
        """How long recent answers took, without the time of their bytes on the wire."""
        self._misses = 0
        self._answer_bytes = 0

    def receive(self, packet: bytes) -> None:
        self._take(packet, fresh=self._address.replies)

    def _take(self, packet: bytes, fresh: bool) -> None:
        """`fresh` is False for a packet that is known to belong to an earlier question."""
        reply = codec.parse(packet)
        self._answer_bytes = len(packet)
        match reply:
            case codec.NetworkChange():
                self._chain_changed = True
            case codec.ChainLength(cameras):
                self._chain_length = cameras
            case Done(socket) if socket in self._sockets and (socket or self._request != codec.IF_CLEAR):
                del self._sockets[socket]
                return
            case Error(socket, ErrorCode.CANCELLED | ErrorCode.NO_SOCKET):
                if self._sockets.pop(socket, None) is not None:
                    self._abort_error = reply
                fresh = fresh and self._request in (codec.cancel(1), codec.cancel(2))
            case Error(socket, ErrorCode.NOT_NOW) if socket and socket in self._sockets:
                del self._sockets[socket]
                self._abort_error = reply
                self.warn(f"the head gave up a command that it had accepted: {reply}")
                return
        if fresh and isinstance(reply, (_ANSWERS.get(self._request, Ack | Done), Error)):
            self.on_reply(reply)

    def _ask(
        self,
        body: bytes,
        motion: Motion | None = None,
        *,
        holds: Motors = Motors.NONE,
        priority: Priority = Priority.ROUTINE,
        timeout_ns: int | None = None,
    ) -> Coroutine[Reply | None]:
        """Send a body and return its first answer, if one comes. `holds` marks a move that takes a while."""
        packet = codec.packet(codec.BROADCAST if body == codec.ADDRESS_SET else self.address, body)
        wire_ns = len(packet) * self._port.byte_ns
        if holds:  # Until an ACK names it, or if none does.
            self._sockets[UNKNOWN_SOCKET] = holds
        self._request = body
        if not self._address.replies:
            yield from self._transmit(Send(packet, wire_ns + FIELD_NS, priority, motion))
            return Ack(0)
        reply = yield from self._transmit(
            Send(packet, wire_ns + (timeout_ns or self._timeout_ns()), priority, motion)
        )
        if reply is None:
            self._misses += 1
            return None
        if not self._misses or body in _ANSWERS:
            wire_ns += self._answer_bytes * self._port.byte_ns
            self._round_trips_ns.append(max(self.now_ns - self.sent_ns - wire_ns, 0))
        self._misses = 0
        if holds:
            self._sockets.pop(UNKNOWN_SOCKET, None)
        if isinstance(reply, Ack):
            self._sockets[reply.socket] = holds
        return reply

    def _transmit(self, send: Send) -> Coroutine[Reply | None]:
        """Get a packet to the head and its answer back."""
        reply: Reply | None = yield send
        return reply

    def _timeout_ns(self) -> int:
        least_ns = LOSSY_TIMEOUT_NS if self._port.lossy else TIMEOUT_NS
        usual_ns = max(least_ns, max(self._round_trips_ns, default=0) * 5 // 4 + FIELD_NS // 2)
        return min(usual_ns << min(self._misses // 3, 4), MAX_TIMEOUT_NS)

    def _sampled_ns(self) -> int:
        """When the head took the reading that has just come.

        It answers as soon as it has looked, so the time counts back from the answer: by its bytes, and by
        half the quickest round trip. If we were slow to notice the answer, the question's time sets a bound.
        """
        one_way_ns = min(self._round_trips_ns) // 2
        asked_ns = self.sent_ns + (len(self._request) + 2) * self._port.byte_ns + one_way_ns
        answered_ns = self.now_ns - self._answer_bytes * self._port.byte_ns - one_way_ns
        return max(min(answered_ns, asked_ns + FIELD_NS), self.sent_ns)

    def _release(self, motors: Motors, priority: Priority = Priority.ROUTINE) -> Coroutine[None]:
        """End the position moves of these motors, since a head may let nothing else interrupt them."""
        for socket in [socket for socket, held in self._sockets.items() if held & motors]:
            if socket not in (1, 2):
                yield from self._clear(priority)
                return
            if socket in self._sockets and not (
                yield from self._ask(codec.cancel(socket), priority=priority)
            ):
                self._sockets[UNKNOWN_SOCKET] = motors
            self._sockets.pop(socket, None)

    def _clear(self, priority: Priority = Priority.ROUTINE) -> Coroutine[None]:
        for _ in range(3 if self._port.lossy else 1):
            if (yield from self._ask(codec.IF_CLEAR, priority=priority)):
                break
        self._sockets.clear()
