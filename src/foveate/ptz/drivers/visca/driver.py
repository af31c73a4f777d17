"""The VISCA driver: stop the head, identify it, then steer it and read its position."""

from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import Motors, motors_of
from foveate.ptz.driver import MS, Coroutine, Driver, Priority, Wait
from foveate.ptz.drivers.visca import codec, models, units
from foveate.ptz.drivers.visca.codec import Ack, Done, Error, ErrorCode, PanTiltPosition, Reply, ZoomPosition
from foveate.ptz.drivers.visca.identify import identify
from foveate.ptz.drivers.visca.pass_through import PassThroughQueue
from foveate.ptz.drivers.visca.readings import READING_NS, RESTING_ZOOM_NS, ViscaReadings
from foveate.ptz.drivers.visca.transactions import (
    FIELD_NS,
    MAX_TIMEOUT_NS,
    UNKNOWN_SOCKET,
    Framing,
    Received,
    ViscaTransactions,
)
from foveate.ptz.link import NEVER
from foveate.ptz.motion import Drive, GoHome, Motion, StopAll, TurnTo, UsePreset, Verbatim, Zoom, ZoomTo

STOP_TIMEOUT_NS = 60 * MS
"""Just over the slowest answer of a sound head, so that a lost Stop is soon repeated."""
SILENCE_NS = 1000 * MS
"""A head that has not answered for this long is down."""
DOWN_PAUSE_NS = 200 * MS
HANDSHAKE_TIMEOUT_NS = 3000 * MS
"""The first inquiry waits this long, so that a very late answer is never taken for that of a later one."""
EXTRA_WAIT_S = 0.08
"""A change of speed may wait behind a zoom command and two inquiries."""
STORING_NS = 600 * MS
"""A preset is stored again if its completion has not come by then."""

_NETWORK_HINT = (
    "its power, address and port, and that VISCA over IP is on in its menu. "
    "`foveate doctor` tries its other transports"
)
_STOPS = (codec.drive(0, 0), codec.zoom(0))
AT_REST: dict[Motors, Motion] = {Motors.TURN: Drive(0, 0), Motors.ZOOM: Zoom(0)}


class ViscaDriver(Driver[bytes]):
    def __init__(
        self, camera: str, address: PtzAddress, framing: type[Framing], heads_on_line: int = 1
    ) -> None:
        super().__init__(camera, address)
        self.protocol, self._framing = framing.protocol, framing(self)
        self._wire = ViscaTransactions(self, self._framing)
        self._passing = PassThroughQueue(self, self._wire)
        self._readings = ViscaReadings(camera, heads_on_line)
        self._named_model = str(address.options["profile"])
        self._model = models.MODELS[self._named_model or "generic"]
        self._reads_position = self._reads_zoom = False
        self._out_of_step = False
        self._failing_since_ns: dict[str, int] = {}
        self._to_repeat = Motors.NONE
        """Motors whose stop goes out once more, after the next reading: a late or doubled packet can hide
        the loss of the first."""

    def send(self, motion: Motion, ticket: int | None = None) -> None:
        if not isinstance(motion, Verbatim):
            self._readings.moved_ns = self.now_ns
            super().send(motion, ticket)
        elif ticket is not None:
            self._passing.put(motion.body, ticket)
            if self._coroutine is None:
                self._passing.fail(self._outage or "the head is not connected")

    def on_port_lost(self, reason: str) -> None:
        super().on_port_lost(reason)
        self._passing.fail(reason)

    def expire(self) -> None:
        super().expire()
        self._passing.expire()

    def due_ns(self) -> int:
        idle = isinstance(self._step, Wait) and self._step.or_motion
        return 0 if idle and self._passing else super().due_ns()

    def receive(self, message: bytes) -> None:
        if received := self._framing.unwrap(message):
            self._handle(received)

    def _handle(self, received: Received) -> None:
        self._wire.handle(received)

    def _run(self) -> Coroutine[None]:
        while True:
            if not self.up:
                self._wire.sockets = {UNKNOWN_SOCKET: Motors.ALL}
            yield from self._stop_head()
            if not self.up:
                yield from self._handshake()
            while self.up:
                yield from self._serve_once()

    def _stop_head(self) -> Coroutine[None]:
        """Stop twice over: the first may meet a position move, or be credited with another's ACK."""
        self._stop_confirmed = False
        self._readings.expect_zoom()
        yield from self._stop_all(StopAll())
        yield from self._wire.release(Motors.ALL, Priority.STOP)
        yield from self._stop_all(None)
        self._to_repeat = Motors.ALL if self._wire.lossy else Motors.NONE
        self._confirm_stop()

    def _stop_all(self, motion: StopAll | None) -> Coroutine[None]:
        waiting, began_ns, tries = list(_STOPS), self.now_ns, 0
        while waiting:
            tries += 1
            refusal = None
            # The timeout grows, or a head at the end of a slow network would always be too late.
            timeout_ns = max(
                STOP_TIMEOUT_NS << min((tries - 1) // 2, 3), min(self._wire.round_trips_ns, default=0) * 2
            )
            # A dead head must not take over the wire.
            priority = Priority.STOP if tries <= 3 else Priority.ROUTINE
            for body in waiting.copy():
                reply = yield from self._wire.ask(body, motion, priority=priority, timeout_ns=timeout_ns)
                motion = None
                if isinstance(reply, Error):
                    refusal = reply
                    if body == _STOPS[1] and reply.code == ErrorCode.SYNTAX and tries > 1:
                        waiting.remove(body)  # It has no zoom.
                    elif reply.code != ErrorCode.SYNTAX:
                        yield from self._wire.clear(priority)
                elif reply:
                    waiting.remove(body)
            if waiting and not refusal and tries % 4 == 2:
                yield from self._number_chain()
            if waiting and self.now_ns - began_ns > SILENCE_NS:
                self._set_down(f"the head refuses to stop: {refusal}" if refusal else self._timeout_reason())
                yield Wait(self.now_ns + DOWN_PAUSE_NS)
            if waiting and not self.up:  # It may be in standby, and this its command to wake.
                yield from self._passing.send_next()

    def _timeout_reason(self) -> str:
        device, length = self.address.device, self._wire.chain_length
        if length is not None and length < self.unit:
            return f"{device} has {length} camera(s) on it, so none has address {self.unit}"
        hint = "its power, cable and baud rate" if device else _NETWORK_HINT
        return f"the head at {self.address} does not answer; check {hint}"

    def _number_chain(self) -> Coroutine[None]:
        """Cameras on a serial line have no address after power-up until they are given one."""
        self._wire.chain_changed = False
        if self.address.device:
            yield from self._wire.ask(codec.ADDRESS_SET, timeout_ns=STOP_TIMEOUT_NS)

    def _handshake(self) -> Coroutine[None]:
        if self.unit == 1:  # Any other may have been set by hand, and numbering would undo that.
            yield from self._number_chain()
        self._wire.chain_changed = False
        position = zoom = None
        description = ""
        if self.address.replies:
            if self._wire.lossy:  # A Stop that was repeated may have been credited with an earlier one's ACK.
                self._wire.round_trips_ns.clear()
            position = yield from self._inquire(codec.ASK_POSITION, HANDSHAKE_TIMEOUT_NS)
            if position and self._wire.round_trips_ns[-1] > MAX_TIMEOUT_NS:
                self._wire.round_trips_ns.clear()
                self._set_down(f"the head at {self.address} takes over a second to answer: too slow to steer")
                return
            if not position and not (yield from self._inquire(_STOPS[0])):
                self._set_down(self._timeout_reason())
                return
            self._model, description = yield from identify(self._inquire, self._named_model, position)
            if self._model.profile.scale_guessed and not self._named_model:
                self.warn(
                    f"the head's model is unknown, so it is steered as {self._model.profile.name}; "
                    "name it with ?profile=, or run `foveate calibrate`"
                )
            zoom = yield from self._inquire(codec.ASK_ZOOM)
        elif not self._named_model:
            self.warn("a head that is wired one way cannot tell its model; name it with ?profile=")
        if self._model.tracking_off and not self.address.keeps_settings:
            yield from self._inquire(self._model.tracking_off)
        self._wire.cancel_pause_ns = round(self._model.cancel_pause_s * 1e9)
        self._reads_position = isinstance(position, PanTiltPosition)
        self._reads_zoom = isinstance(zoom, ZoomPosition)
        self._readings.restart(self._model, zoom if isinstance(zoom, ZoomPosition) else None, self.now_ns)
        self._failing_since_ns = {}
        self._set_ready(
            self._model.profile, description, reports_position=self._reads_position, extra_wait_s=EXTRA_WAIT_S
        )

    def _inquire(self, body: bytes, timeout_ns: int | None = None) -> Coroutine[Reply | None]:
        """Ask until there is an answer, or until it is clear that this head has none."""
        tries = 8 if self._wire.lossy else 2
        if timeout_ns and self._wire.lossy:
            timeout_ns //= tries
        reply, errors = None, 0
        for _ in range(tries):
            reply = yield from self._wire.ask(body, timeout_ns=timeout_ns)
            errors += isinstance(reply, Error)  # The first may be a late one, for another request.
            if reply and (errors > 1 or not isinstance(reply, Error)):
                break
        return reply

    def _serve_once(self) -> Coroutine[None]:
        readings = self._readings
        yield Wait(readings.due_ns if self._reads_position else self._heartbeat_ns(), True)
        if self._wire.chain_changed and self.address.device:
            self._set_down("the head has restarted, or its chain has changed")
            yield from self._number_chain()
            return
        if self._passing.has_turn(bool(self._queue)):
            yield from self._drain_replies()
            yield from self._passing.send_next()
            if self._wire.misses:  # A late answer must not pass for a zoom reading.
                yield from self._drain_replies()
            if not self._queue and self.now_ns - readings.read_ns < readings.period_ns:
                return
        if motion := self._queue.take():
            yield from self._execute(motion)
            since_ns = self.now_ns - readings.read_ns
            if since_ns < readings.early_ns or (self._queue and since_ns < readings.period_ns):
                return
        if self.up and self._reads_position:
            yield from self._read()
        elif self.up and not motion and not self._to_repeat:  # Any answer shows that it is still there.
            self._check_reply(
                "inquiry", (yield from self._wire.ask(codec.ASK_VERSION)) if self.address.replies else Ack(0)
            )
        for motors in self._to_repeat if self.up and not self._queue else ():
            yield from self._wire.ask(units.body_of(self._model, AT_REST[motors]))
            self._to_repeat &= ~motors

    def _heartbeat_ns(self) -> int:
        if self._to_repeat:
            return self.sent_ns + READING_NS
        return self.sent_ns + RESTING_ZOOM_NS if self.address.replies else NEVER

    def _execute(self, motion: Motion) -> Coroutine[None]:
        if isinstance(motion, StopAll):
            yield from self._stop_head()
            return
        try:
            body = units.body_of(self._model, motion)
        except ValueError as error:
            self._refuse(motion, str(error))
            return
        motors = motors_of(motion)
        self._moved = True
        if not (yield from self._free_motors(motion)):
            return
        if motion in self._tickets:
            yield from self._drain_replies()
        self._to_repeat &= ~motors
        if motion in AT_REST.values():
            self._to_repeat |= motors
        if Motors.ZOOM in motors:
            self._readings.expect_zoom()
        holds = motors if isinstance(motion, TurnTo | ZoomTo | GoHome | UsePreset) else Motors.NONE
        reply = yield from self._wire.ask(body, motion, holds=holds) if motors else self._store(body, motion)
        if isinstance(reply, Error):
            refusal = f"the head refused {str(motion.__struct_config__.tag).title()}: {reply}"
            self.warn(refusal)
            if reply.code == ErrorCode.BUFFER_FULL:
                if "command" in self._failing_since_ns:
                    yield from self._wire.clear()
                yield Wait(self.now_ns + FIELD_NS)
            elif motion not in AT_REST.values() or motors is Motors.ZOOM:
                self._issue_receipt(motion, refusal)
                reply = Done(0)  # It would only be refused again.
        if isinstance(reply, Ack | Done):
            self._issue_receipt(motion)
        else:
            self._retry(motion)
        self._check_reply("command", reply if isinstance(reply, Ack | Done) else None)

    def _free_motors(self, motion: Motion) -> Coroutine[bool]:
        """End any position move in its way. False after the pause that follows a cancel: it may be stale."""
        yield from self._wire.release(motors_of(motion))
        if (
            self.now_ns >= self._wire.turn_from_ns
            or Motors.TURN not in motors_of(motion)
            or motion == Drive(0, 0)
        ):
            return True
        yield Wait(self._wire.turn_from_ns)
        self._retry(motion)
        return False

    def _drain_replies(self) -> Coroutine[None]:
        """An ACK does not name its command, so once Stop has interrupted one, each is credited to the next.

        Where replies keep their order, the answer to an inquiry shows that no ACK is still to come.
        """
        inquiry = codec.ASK_POSITION if self._reads_position else codec.ASK_VERSION
        if self.address.replies and not self._wire.lossy and self._wire.request != inquiry:
            yield from self._wire.ask(inquiry)

    def _store(self, body: bytes, motion: Motion) -> Coroutine[Reply | None]:
        """Store a preset. An ACK only says that the command has come, so this waits for its completion."""
        for _ in range(2):
            reply = yield from self._wire.ask(body, motion)
            if not (isinstance(reply, Ack) and self.address.replies):
                return reply
            self._wire.abort_error, until_ns = None, self.now_ns + STORING_NS
            while reply.socket in self._wire.sockets and self.now_ns < until_ns:
                yield Wait(self.now_ns + FIELD_NS // 2)
            if reply.socket not in self._wire.sockets:
                return self._wire.abort_error or reply
        self._refuse(motion, "the head accepted the preset, but never said that it had stored it")
        return reply

    def _read(self) -> Coroutine[None]:
        readings = self._readings
        # After an inquiry that went unanswered, a zoom reading shows that no late position is still to come.
        if self._reads_zoom and (self._out_of_step or self.now_ns >= readings.zoom_due_ns):
            yield from self._read_zoom()
            if self._out_of_step or (self._queue and self.now_ns - readings.read_ns < 2 * readings.period_ns):
                if self._out_of_step:
                    self._check_reply("inquiry", None)
                return
        reply = yield from self._wire.ask(codec.ASK_POSITION)
        position = (
            reply if isinstance(reply, PanTiltPosition) and reply.nibbles == self._model.nibbles else None
        )
        self._out_of_step = reply is None and self._reads_zoom
        if isinstance(reply, Error):
            self.warn(f"the head refused to tell its position: {reply}")
        if position:
            self._report(position, self._wire.sampled_ns())
        if reply:
            readings.read_ns = self.now_ns
        self._check_reply("inquiry", position)

    def _read_zoom(self) -> Coroutine[None]:
        reply = yield from self._wire.ask(codec.ASK_ZOOM)
        self._out_of_step = self._out_of_step and reply is None
        if isinstance(reply, ZoomPosition):
            self._readings.on_zoom(self._model, reply, self._wire.sampled_ns(), self.now_ns)

    def _report(self, position: PanTiltPosition, t_ns: int) -> None:
        if reading := self._readings.on_position(self._model, position, t_ns):
            self.reports.append(reading)

    def _check_reply(self, kind: str, answer: Reply | None) -> None:
        """Declare the head down once one kind of exchange has failed for too long."""
        if answer:
            self._failing_since_ns.pop(kind, None)
        elif self.now_ns - self._failing_since_ns.setdefault(kind, self.sent_ns) > SILENCE_NS:
            self._set_down(
                self._timeout_reason()
                if self._wire.misses
                else f"the head at {self.address} refuses every {kind}"
            )
