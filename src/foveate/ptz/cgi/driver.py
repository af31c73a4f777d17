"""The base of CGI drivers: one request at a time, at the protocol's pace, shared by motions and readings."""

from abc import abstractmethod

from foveate.ptz.address import PtzAddress
from foveate.ptz.cgi.dialect import CgiAnswer, CgiDialect, CgiError, garbled
from foveate.ptz.command_queue import ActiveSpeeds, Motors, motors_of
from foveate.ptz.driver import MS, Coroutine, Priority, Send, Wait
from foveate.ptz.kinematics import HeadPose
from foveate.ptz.link import NEVER, Reading
from foveate.ptz.motion import Drive, Motion, StopAll, Zoom
from foveate.ptz.profile import HeadProfile
from foveate.ptz.rpc_driver import RpcDriver
from foveate.ptz.transport.rpc import RpcCall, RpcReply

TIMEOUTS_NS = (400 * MS, 800 * MS, 1500 * MS)
"""For a request that may be repeated: at its first, second and third try."""
IN_FLIGHT_NS = 3000 * MS
"""The client gives a request up after this, so until then an unanswered move may still arrive."""
BUSY_NS = 1500 * MS
"""A camera that is busy for this long counts as out of reach."""
RETRY_NS, RESTING_RETRY_NS = 250 * MS, 1000 * MS
MAX_DENIALS = 2
"""After these our own Stops wait for the limit on failed logins, which they otherwise pass."""


class CgiDriver(RpcDriver):
    dialect: CgiDialect
    gap_ns: int
    """From the start of one request to the start of the next."""
    reading_ns: int
    """Between readings, unless motions take their turn."""
    overdue_reading_ns: int
    """A reading that is this late goes before any motion."""

    def __init__(self, camera: str, address: PtzAddress) -> None:
        super().__init__(camera, address)
        self._speeds = ActiveSpeeds()
        """As the camera has accepted them."""
        self._in_flight: tuple[int, int] | None = None
        """The number of an unanswered move, and until when it may still arrive."""
        self._retry_ns = self._read_ns = self._denials = self._misses = 0
        self._busy_since_ns = NEVER

    @abstractmethod
    def _stop_motors(self) -> Coroutine[None]:
        """Send the protocol's Stops through `_send_stop`."""

    @abstractmethod
    def _handshake(self) -> Coroutine[tuple[HeadProfile, str]]:
        """The head's profile, and what it says of itself."""

    @abstractmethod
    def _path(self, motion: Motion) -> str:
        """The request for any motion but Stop. Raises ValueError with the reason."""

    @abstractmethod
    def _read(self) -> Coroutine[HeadPose | None]:
        """Make one request through `_ask`. None if it only brought a part of the pose."""

    @abstractmethod
    def _check(self, path: str, answer: CgiAnswer) -> None:
        """Raise CgiError unless the camera has carried the request out."""

    def _diagnose(self, error: CgiError) -> Coroutine[CgiError]:
        """The true cause of an outage, where another request can tell it."""
        yield from ()
        return error

    def receive(self, message: RpcReply) -> None:
        if self._in_flight and message.number == self._in_flight[0]:
            self._in_flight = None
        super().receive(message)

    def send(self, motion: Motion, ticket: int | None = None) -> None:
        super().send(motion, ticket)
        if isinstance(motion, StopAll) and ticket is not None and self._denials >= MAX_DENIALS:
            self._retry_ns, self._denials = 0, MAX_DENIALS - 1  # Somebody waits for this one.

    def _run(self) -> Coroutine[None]:
        while True:
            try:
                if not self.up:
                    yield Wait(self._retry_ns)
                yield from self._stop_head()
                if not self.up:
                    profile, description = yield from self._handshake()
                    delay_s = profile.command_delay_s + (self.now_ns - self.sent_ns) / 2e9
                    self._misses, self._read_ns, self._busy_since_ns = 0, 0, NEVER
                    self._set_ready(
                        profile, description, command_delay_s=delay_s, extra_wait_s=2 * self.gap_ns / 1e9
                    )
                while True:
                    yield from self._serve_once()
            except CgiError as error:
                cause = yield from self._diagnose(error)
                self._denials = self._denials + 1 if cause.kind == "denied" else 0
                resting = cause.kind == "asleep" or self._denials >= MAX_DENIALS
                # The first failure is followed at once by a Stop: the head may be moving.
                pause_ns = (RESTING_RETRY_NS if resting else RETRY_NS) if self._outage else 0
                self._retry_ns = self.now_ns + pause_ns
                self._set_down(f"the camera at {self.address}: {cause.reason}")

    def _stop_head(self) -> Coroutine[None]:
        """Stop goes out at once. If a move is on its way it may arrive later, so Stop follows that too."""
        self._stop_confirmed, overtakes = False, self._in_flight is not None
        yield from self._stop_motors()
        while self._in_flight and self.now_ns < self._in_flight[1]:
            yield Wait(self.now_ns + 10 * MS)
        self._in_flight = None
        if overtakes:
            yield from self._stop_motors()
        self._speeds, self._denials = ActiveSpeeds(), 0
        self._confirm_stop()

    def _send_stop(self, path: str, first: bool = False) -> Coroutine[None]:
        name = "Stop" if self._denials < MAX_DENIALS else "Set"
        yield from self._insist(path, name, StopAll() if first else None)

    def _serve_once(self) -> Coroutine[None]:
        yield Wait(self._read_ns + self.reading_ns, or_motion=True)
        overdue = self._read_ns and self.now_ns >= self._read_ns + self.overdue_reading_ns
        if not (overdue and StopAll() not in self._queue) and (motion := self._queue.take()):
            self._read_ns = self._read_ns or self.now_ns
            yield from self._stop_head() if isinstance(motion, StopAll) else self._execute(motion)
            return
        self._read_ns = self.now_ns
        try:
            pose = yield from self._read()
        except CgiError as error:
            self._misses += 1
            allowed = BUSY_NS // self.reading_ns if error.kind == "busy" else len(TIMEOUTS_NS) - 1
            if self._misses > allowed or error.kind in ("denied", "asleep"):
                raise
            return
        self._misses = 0
        if pose:
            self.reports.append(Reading(self.camera, (self.sent_ns + self.now_ns) // 2, *pose))

    def _execute(self, motion: Motion) -> Coroutine[None]:
        try:
            self._path(motion)
        except ValueError as error:
            self._refuse(motion, str(error))
            return
        steers = isinstance(motion, Drive | Zoom)
        try:
            for motors, halt in ((Motors.TURN, Drive(0, 0)), (Motors.ZOOM, Zoom(0))):
                # A camera that ignores a position move, or lacks the preset, must not drive on instead.
                if not steers and motors in motors_of(motion) & self._speeds.motors:
                    yield from self._move(halt, None)
            yield from self._move(motion, motion)
        except CgiError as error:
            self._busy_since_ns = min(self._busy_since_ns, self.now_ns) if error.kind == "busy" else NEVER
            if error.kind == "busy" and self.now_ns < self._busy_since_ns + BUSY_NS:
                self._retry(motion)
            elif error.kind == "refused":
                self._refuse(motion, f"the camera refused {motion}: {error.reason}")
                if steers or self._speeds.motors & motors_of(motion):  # It may still be at its last speed.
                    yield from self._stop_head()
            else:
                raise
        else:
            self._busy_since_ns = NEVER
            self._issue_receipt(motion)

    def _move(self, motion: Motion, reported: Motion | None) -> Coroutine[None]:
        self._moved, self._in_flight = True, (self._number + 1, self.now_ns + self.gap_ns + IN_FLIGHT_NS)
        yield from self._request(self._path(motion), "Set", TIMEOUTS_NS[-1], reported)
        self._speeds = self._speeds.after(motion)

    def _ask(self, path: str) -> Coroutine[str]:
        """The first try of a reading is short, since motions wait for it."""
        return (yield from self._request(path, "Get", TIMEOUTS_NS[min(self._misses, len(TIMEOUTS_NS) - 1)]))

    def _insist(self, path: str, name: str = "Get", motion: Motion | None = None) -> Coroutine[str]:
        """Repeat a request while it is lost or the camera is busy, up to their limits."""
        lost, end_ns = 0, self.now_ns + BUSY_NS
        while True:
            try:
                return (yield from self._request(path, name, TIMEOUTS_NS[lost], motion))
            except CgiError as error:
                lost, motion = lost + (error.kind == "lost"), None
                busy = error.kind == "busy" and self.now_ns < end_ns
                if not (busy or (error.kind == "lost" and lost < len(TIMEOUTS_NS))):
                    raise

    def _request(self, path: str, name: str, timeout_ns: int, motion: Motion | None = None) -> Coroutine[str]:
        self._number += 1
        priority = Priority.STOP if name == "Stop" else Priority.ROUTINE
        call = RpcCall(name, self._number, {"path": path}, self.unit)
        reply: RpcReply | None = yield Send(call, timeout_ns, priority, motion, self.gap_ns)
        if reply is None:
            raise CgiError("lost", "it does not answer; check its power, address and port")
        if reply.failure:
            raise CgiError("garbled" if reply.failure == "refused" else reply.failure, reply.error)
        if (answer := reply.read(CgiAnswer)) is None:
            raise garbled(self.dialect, CgiAnswer())
        if answer.status == 503:
            raise CgiError("busy", "it is too busy to answer (HTTP 503); close other programs that use it")
        self._check(path, answer)
        return answer.text
