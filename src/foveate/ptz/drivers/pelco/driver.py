"""The Pelco-D driver. No command is ever confirmed, so those that matter are repeated.

A head that answers queries counts as having got a command if it answered the queries before and after it.
"""

from msgspec.structs import replace

from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import ActiveSpeeds, Motors, motors_of
from foveate.ptz.driver import MS, Coroutine, Driver, Priority, Send, Wait
from foveate.ptz.drivers.pelco import codec, model
from foveate.ptz.drivers.pelco.codec import Body, Op
from foveate.ptz.kinematics import HeadKinematics
from foveate.ptz.link import NEVER, Reading
from foveate.ptz.motion import Drive, Motion, StopAll, Zoom
from foveate.ptz.transport.port import byte_ns

SLOT_NS = 80 * MS
"""From the start of one command to the next frame. Heads drop frames that come closer together."""
EXTRA_WAIT_S = 5 * SLOT_NS / 1e9
"""A change of speed may wait behind both frames of a zoom, and up to three queries."""
TURNAROUND_NS = 25 * MS
"""The wire is kept free for this long, and for the answer's bytes, after a query: RS-485 is half duplex."""
TIMEOUT_NS = 200 * MS
MAX_MISSES = 4
"""A head that has missed this many queries in a row is down."""
BUSY_QUERY_NS = 400 * MS
"""While motions keep coming, queries are this far apart: a late motion costs more than an old reading."""
REFRESH_NS = 1000 * MS
"""A moving head is sent its speeds this often: a frame may be lost, and some heads time out."""
POSITION_MOVE_NS = 8000 * MS
"""The longest that a move to a position or preset is taken to last."""
RESTING_ZOOM_NS = 2000 * MS
RETRY_NS = 3000 * MS
"""Between queries to a resting head that has never answered, and may only have been switched off."""


class PelcoDriver(Driver[bytes]):
    protocol = "pelco-d"

    def __init__(self, camera: str, address: PtzAddress) -> None:
        super().__init__(camera, address)
        self._model = model.PelcoModel(address)
        self._frame_ns = codec.FRAME_BYTES * byte_ns(address.baud)
        self._speeds, self._zoom_speed = ActiveSpeeds(), 0
        self._position_moves: dict[Motors, tuple[list[Body], int]] = {}
        """Moves that the head steers itself, and when they expire. A steering frame interrupts them."""
        self._refresh_ns = NEVER
        self._awaited: int | None = None
        self._answered = False
        """Whether the last query got its answer."""
        self._unconfirmed: list[Motion] = []
        """What has left since the last query: Stop, and the motions for which a receipt is owed."""
        self._reads_position = self._reads_zoom = False
        self._misses = self._zoom_due_ns = self._asked_ns = 0
        self._pan: tuple[int, float] | None = None
        self._tilt_deg = self._zoom = 0.0
        profile = self._model.profile
        self._dead_reckoning = HeadKinematics(
            replace(profile, tilt=replace(profile.tilt, min_deg=-180, max_deg=180))
        )
        """Bridges the time between queries, and stands in for the zoom of a head that does not tell it."""

    def receive(self, message: bytes) -> None:
        if (body := codec.parse(message)) and body.command == self._awaited:
            self.on_reply(body.data)

    def _run(self) -> Coroutine[None]:
        while True:
            yield from self._stop_head()
            if not self.up:
                yield from self._handshake()
            while self.up:
                yield from self._serve_once()

    def _stop_head(self) -> Coroutine[None]:
        self._stop_confirmed, self._speeds, self._position_moves = False, ActiveSpeeds(), {}
        self._dead_reckoning.apply(StopAll(), self.now_ns + self._frame_ns)
        # Only a head that was up can be moving at our command. One that is down must not take over the wire.
        priority = Priority.ROUTINE if self._outage else Priority.STOP
        yield from self._command(codec.STOP, StopAll(), priority)
        yield from self._command(codec.STOP, None, priority)
        self._refresh_ns = self.now_ns + 2 * SLOT_NS
        if not self._reads_position:
            self._confirm_stop()
        else:
            self._unconfirmed.append(StopAll())

    def _handshake(self) -> Coroutine[None]:
        self._unconfirmed.clear()
        stop_arrived = self._answered or not self._reads_position
        answers = self.address.replies and (yield from self._replies_to(Op.ASK_PAN))
        answers = answers and (yield from self._replies_to(Op.ASK_TILT))
        if not answers and self._reads_position:
            self._set_down(self._timeout_reason())
            yield Wait(self.now_ns + TIMEOUT_NS)
            return
        if not stop_arrived:  # The line may have come back only after the Stop.
            return
        if not answers and self.address.replies:
            self.warn(
                f"the head at {self.address} answers no query, so it is steered without its position. "
                "If it is wired one way, say so with ?replies=no"
            )
        self._reads_zoom = answers and (yield from self._replies_to(Op.ASK_ZOOM))
        self._reads_position = answers
        self._pan = None
        self._zoom_speed = self._misses = self._zoom_due_ns = 0
        profile = self._model.profile
        self._set_ready(profile, reports_position=answers, can_goto=self._can_goto, extra_wait_s=EXTRA_WAIT_S)

    @property
    def _can_goto(self) -> bool:
        return self._reads_position and self._model.profile.can_goto

    def _timeout_reason(self) -> str:
        return f"the head at {self.address} does not answer; check its power, cable, baud rate and address"

    def _serve_once(self) -> Coroutine[None]:
        retries = self.address.replies and not self._speeds.motors
        query_ns = 0 if self._reads_position else self.sent_ns + RETRY_NS if retries else NEVER
        yield Wait(min(self._refresh_ns, query_ns), or_motion=True)
        if motion := self._queue.take():
            yield from self._execute(motion)
        elif self.now_ns >= self._refresh_ns:
            yield from self._steer(None)
        elif not self._reads_position and (yield from self._query(Op.ASK_PAN)):
            self.up = not (yield from self._replies_to(Op.ASK_TILT))  # The handshake is repeated.
            return
        if self._reads_position and (
            not motion
            or self._pan
            or motion in self._tickets
            or self.now_ns >= self._asked_ns + BUSY_QUERY_NS
        ):
            self._asked_ns = self.now_ns
            yield from self._read()

    def _execute(self, motion: Motion) -> Coroutine[None]:
        if isinstance(motion, StopAll):
            yield from self._stop_head()
            return
        try:
            bodies = self._model.bodies(motion, self._can_goto)
        except ValueError as error:
            self._refuse(motion, str(error))
            return
        motors, before, self._speeds = motors_of(motion), self._speeds, self._speeds.after(motion)
        self._moved = True
        self._position_moves = {
            held: move for held, move in self._position_moves.items() if not held & motors
        }
        if isinstance(motion, Zoom) and (speed := min(abs(motion.speed), model.ZOOM_CODES)):
            if speed != self._zoom_speed:
                yield from self._command(Body(Op.ZOOM_SPEED, speed - 1))
            self._zoom_speed = speed
        self._dead_reckoning.apply(motion, self.now_ns + self._frame_ns)
        if Motors.ZOOM in motors:
            self._zoom_due_ns = 0
        steers = isinstance(motion, Drive | Zoom)
        if steers or before != self._speeds:  # A head that lacks position moves must not drive on instead.
            yield from self._steer(motion if steers else None)
            if any(old and not new for old, new in zip(before, self._speeds, strict=True)):
                self._refresh_ns = self.now_ns + SLOT_NS
        if bodies and motors:  # A move that the head steers itself leaves dead reckoning nothing to go by.
            self._pan = None
        for index, body in enumerate(bodies):
            yield from self._command(body, None if index else motion)
        if bodies and motors:
            self._position_moves[motors] = bodies, self.now_ns + POSITION_MOVE_NS
            if not self._speeds.motors:
                self._refresh_ns = NEVER
        if not self._reads_position:
            self._issue_receipt(motion)
        elif motion in self._tickets:
            self._unconfirmed.append(motion)

    def _steer(self, motion: Motion | None) -> Coroutine[None]:
        yield from self._command(codec.steer(*self._speeds), motion)
        self._refresh_ns = self.now_ns + REFRESH_NS if self._speeds.motors else NEVER
        for bodies, until_ns in self._position_moves.values():
            for body in bodies if self.now_ns < until_ns else ():
                yield from self._command(body)

    def _read(self) -> Coroutine[None]:
        """One query, so that a motion never waits for more."""
        if self._reads_zoom and self._answered and not self._pan and self.now_ns >= self._zoom_due_ns:
            self._zoom_due_ns = self.now_ns + RESTING_ZOOM_NS
            if zoom := (yield from self._query(Op.ASK_ZOOM)):
                before, self._zoom = self._zoom, model.zoom_position(zoom[1])
                if before != self._zoom or self._speeds.zoom:
                    self._zoom_due_ns = self.now_ns + 2 * SLOT_NS
            return
        answer = yield from self._query(Op.ASK_TILT if self._pan else Op.ASK_PAN)
        self._misses = 0 if answer else self._misses + 1
        if self._misses >= MAX_MISSES:
            self._set_down(self._timeout_reason())
        elif answer and self._pan:
            self._report(self._pan, (answer[0], self._model.to_degrees(1, answer[1])))
        elif answer:
            self._pan = answer[0], self._model.to_degrees(0, answer[1])

    def _report(self, pan: tuple[int, float], tilt: tuple[int, float]) -> None:
        """Tilt was asked after pan, so dead reckoning takes it back to that time."""
        (t_ns, pan_deg), (after_ns, tilt_deg) = pan, tilt
        then, after = self._dead_reckoning.pose(t_ns), self._dead_reckoning.pose(after_ns)
        if tilt_deg != self._tilt_deg:  # Otherwise it rests, or stands at its end stop.
            self._tilt_deg, tilt_deg = tilt_deg, tilt_deg + then.tilt_deg - after.tilt_deg
        zoom = self._zoom if self._reads_zoom else then.zoom_position
        self._pan = None
        self.reports.append(Reading(self.camera, t_ns, pan_deg, tilt_deg, zoom))

    def _replies_to(self, op: Op) -> Coroutine[bool]:
        return bool((yield from self._query(op)) or (yield from self._query(op)))

    def _query(self, op: Op) -> Coroutine[tuple[int, int] | None]:
        """When the head sampled the position, and its value."""
        self._awaited = codec.ANSWERS[op]
        wire_ns = 2 * self._frame_ns
        hold_ns = wire_ns + TURNAROUND_NS if wire_ns else SLOT_NS
        units = yield Send(codec.frame(self.unit, Body(op)), wire_ns + TIMEOUT_NS, hold_ns=hold_ns)
        self._confirm(units is not None)
        return None if units is None else ((self.sent_ns + self.now_ns) // 2, units)

    def _confirm(self, answered: bool) -> None:
        """Confirm what left between the last two queries or, if either went unanswered, send it again."""
        arrived, self._answered = self._answered and answered, answered
        motions, self._unconfirmed = self._unconfirmed, []
        if arrived:
            for motion in motions:
                self._issue_receipt(motion)
            if StopAll() in motions:
                self._confirm_stop()
        elif motions and self.up:
            self._retry(motions[-1])

    def _command(
        self, body: Body, motion: Motion | None = None, priority: Priority = Priority.ROUTINE
    ) -> Coroutine[None]:
        self._awaited = None
        hold_ns = max(SLOT_NS, self._frame_ns + TURNAROUND_NS)
        yield Send(codec.frame(self.unit, body), self._frame_ns, priority, motion, hold_ns)
