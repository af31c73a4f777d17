"""VISCA over UDP, where waiting for each answer would stall the head at every lost packet.

Speeds and position inquiries go out at a steady pace, and answers are taken as they come. Everything else,
and any speed after an error, is sent and confirmed as on a serial line.
"""

from collections import deque

from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import Motors, motors_of
from foveate.ptz.driver import MS, Coroutine, Wait
from foveate.ptz.drivers.visca import codec, units
from foveate.ptz.drivers.visca.codec import Ack, Done, Error, ErrorCode, PanTiltPosition, ZoomPosition
from foveate.ptz.drivers.visca.driver import AT_REST, SILENCE_NS, ViscaDriver
from foveate.ptz.drivers.visca.readings import READING_NS, RESTING_ZOOM_NS
from foveate.ptz.drivers.visca.transactions import Framing, Received
from foveate.ptz.motion import Drive, Motion, Zoom

PACE_NS = 25 * MS
"""Between messages. A head handles one in each video field."""
COPIES = 3
"""A speed goes out this often, unless a newer one comes: with a tenth lost, one in a thousand fails."""
NO_POSITION_NS = 3000 * MS
"""A head that replies, but tells no position for this long, is down. One second of that happens by chance."""


class ViscaUdpDriver(ViscaDriver):
    def __init__(self, camera: str, address: PtzAddress, framing: type[Framing]) -> None:
        super().__init__(camera, address, framing)
        self._copies: dict[Motors, tuple[Motion, int]] = {}
        """The latest speed of each set of motors, and how many more times it is to be sent."""
        self._asked_ns: deque[int] = deque(maxlen=16)
        self._position_ns = self._replied_ns = self._foreign_until_ns = 0
        self._streaming = self._refused = False

    def _handle(self, received: Received) -> None:
        reply, asked_ns = codec.parse(received.packet), received.asked_ns
        if reply is not None:
            self._replied_ns = self.now_ns
        if self._streaming and isinstance(reply, Ack | Done):
            self._failing_since_ns.pop("command", None)
        # The answer to someone else's inquiry, such as the focus position, may look like one of our readings.
        foreign = self._wire.verbatim or (
            isinstance(reply, ZoomPosition) and self.now_ns < self._foreign_until_ns
        )
        if foreign or not (
            self.up and self._reads_position and isinstance(reply, PanTiltPosition | ZoomPosition)
        ):
            if self._streaming and isinstance(reply, Error) and reply.code != ErrorCode.CANCELLED:
                self._refused = True
            super()._handle(received)
            return
        if asked_ns is None:  # The reply does not name its inquiry: take the one a round trip ago.
            likely_ns = self.now_ns - min(self._wire.round_trips_ns, default=0)
            asked_ns = min(self._asked_ns, key=lambda t_ns: abs(t_ns - likely_ns), default=self.sent_ns)
        else:
            self._wire.round_trips_ns.append(self.now_ns - asked_ns)
        # Of a round trip, the wait for the next video field comes before the head samples its position.
        sampled_ns = min((asked_ns + self.now_ns) // 2 + 4 * MS, self.now_ns)
        last = self._readings.last
        if isinstance(reply, ZoomPosition):
            self._readings.on_zoom(self._model, reply, sampled_ns, self.now_ns)
        elif reply.nibbles == self._model.nibbles and not (last and sampled_ns <= last.t_ns):
            self._position_ns = self.now_ns
            self._report(reply, sampled_ns)

    def _stop_head(self) -> Coroutine[None]:
        self._copies.clear()
        self._streaming = False
        yield from super()._stop_head()
        self._copies = {motors: (motion, 1) for motors, motion in AT_REST.items()}
        self._position_ns = self.now_ns

    def _handshake(self) -> Coroutine[None]:
        yield from super()._handshake()
        self._position_ns = self.now_ns

    def _serve_once(self) -> Coroutine[None]:
        if not self._reads_position:
            yield from super()._serve_once()
            return
        copies_left = any(left for _, left in self._copies.values())
        yield Wait(0 if copies_left or self._refused else self._readings.read_ns + READING_NS, or_motion=True)
        if self.now_ns - max(self._replied_ns, self._position_ns) > SILENCE_NS:
            self._set_down(self._timeout_reason())
        elif self.now_ns - self._position_ns > NO_POSITION_NS:
            self._set_down(f"the head at {self.address} answers, but no longer tells its position")
        elif self.now_ns >= self._readings.read_ns + READING_NS * (3 if self._queue else 2) // 2:
            yield from self._poll_position()
        elif self._passing.has_turn(bool(self._queue) or copies_left):
            yield from self._pass_through()
        elif motion := self._queue.take():
            yield from self._steer(motion)
        elif self._refused:
            self._refused = bool(self._copies)
            for motion, _ in self._copies.values():
                self._queue.put_back(motion)
            self._copies.clear()
        else:
            motors = max(self._copies, key=lambda motors: self._copies[motors][1], default=None)
            if motors and (copy := self._copies[motors])[1]:
                self._copies[motors] = copy[0], copy[1] - 1
                yield from self._post(units.body_of(self._model, copy[0]))

    def _steer(self, motion: Motion) -> Coroutine[None]:
        motors = motors_of(motion)
        self._copies = {others: copy for others, copy in self._copies.items() if not others & motors}
        if self._refused or motion in self._tickets or not isinstance(motion, Drive | Zoom):
            self._streaming, began_ns = False, self.now_ns
            if motion in self._tickets:  # A late reply to an earlier message must not pass for its own.
                self._moved = True
                yield Wait(self.sent_ns + self._wire.timeout_ns())
            yield from self._execute(motion)
            self._position_ns = min(self._position_ns + self.now_ns - began_ns, self.now_ns)
            self._refused = self._refused and bool(self._queue or self._copies)
            return
        self._moved = True
        if not (yield from self._free_motors(motion)):
            return
        if isinstance(motion, Zoom):
            self._readings.expect_zoom()
        self._copies[motors] = motion, COPIES - 1 + (2 if motion in AT_REST.values() else 0)
        yield from self._post(units.body_of(self._model, motion), motion)

    def _pass_through(self) -> Coroutine[None]:
        self._streaming = False
        yield Wait(self.sent_ns + self._wire.timeout_ns())  # For the replies to what went before.
        self._foreign_until_ns = self.now_ns + SILENCE_NS
        yield from self._passing.send_next()
        if not self._wire.misses:
            self._foreign_until_ns = 0
        if motion := self._queue.take():
            yield from self._steer(motion)

    def _poll_position(self) -> Coroutine[None]:
        self._readings.read_ns = self.now_ns
        yield from self._post(codec.ASK_POSITION)
        if self._reads_zoom and self.now_ns >= self._readings.zoom_due_ns:
            self._readings.zoom_due_ns = self.now_ns + (
                READING_NS if self._readings.zooming else RESTING_ZOOM_NS // 2
            )
            yield from self._post(codec.ASK_ZOOM)

    def _post(self, body: bytes, motion: Motion | None = None) -> Coroutine[None]:
        """Send, and wait for no answer."""
        self._streaming = True
        yield from self._wire.post(body, motion, PACE_NS)
        if body == codec.ASK_POSITION:
            self._asked_ns.append(self.sent_ns)
