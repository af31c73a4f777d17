"""The ONVIF driver's two scripts. One steers and one reads the position, so neither waits for the other."""

from typing import Any

from msgspec.structs import replace

from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import ActiveSpeeds, Motors, motors_of
from foveate.ptz.driver import MS, Coroutine, Priority, Wait
from foveate.ptz.drivers.onvif import responses
from foveate.ptz.drivers.onvif.model import OnvifModel
from foveate.ptz.identity import identify
from foveate.ptz.kinematics import HeadKinematics, HeadPose
from foveate.ptz.link import NEVER, Reading
from foveate.ptz.motion import Drive, GoHome, Motion, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.transport.rpc import RpcDriver, RpcReply, decode

PATIENCE_NS = 1500 * MS
LOGIN_PATIENCE_NS = 8000 * MS
"""The first call also asks for the camera's clock and its services."""
STOP_PATIENCE_NS = (400 * MS, 800 * MS, PATIENCE_NS)
REFRESH_NS = 400 * MS
"""A continuous move is renewed this often, well within its timeout."""
RETRY_NS = 250 * MS
MOST_DENIALS = 2
"""After these the driver sends no Stop of its own, since Stop passes the limit on failed logins."""
READING_NS = 100 * MS
HEARTBEAT_NS = 1000 * MS
FROZEN_NS = 500 * MS
"""A position that has never changed, though the head was driven for this long, is a made-up one."""


class OnvifDriver(RpcDriver):
    protocol = "onvif"

    def __init__(self, camera: str, address: PtzAddress) -> None:
        super().__init__(camera, 1)
        self._where = address
        self.media: responses.MediaProfile | None = None
        self.model = OnvifModel(address)
        self.course = ActiveSpeeds()
        self.reckoning = HeadKinematics(self.model.profile)
        """Stands in for the zoom of a camera that does not tell it."""
        self.reads_position = self.frozen = False
        self._takes_timeout = True
        self._in_flight: tuple[int, int, Motion | None] | None = None
        """The number of an unanswered move, until when it may still arrive, and its motion."""
        self._refresh_ns = NEVER
        self._retry_ns = self._denials = 0

    def hear(self, packet: bytes) -> None:
        answer = decode(packet)
        if isinstance(answer, RpcReply) and self._in_flight and answer.number == self._in_flight[0]:
            if not answer.failure:  # Here, since Stop may have thrown away the script that asked.
                self._settle(self._in_flight[2])
            self._in_flight = None
        super().hear(packet)

    def send(self, motion: Motion, ticket: int | None = None) -> None:
        super().send(motion, ticket)
        if (
            isinstance(motion, StopAll)
            and ticket is not None
            and self.media
            and self._denials >= MOST_DENIALS
        ):
            self._retry_ns, self._denials = 0, MOST_DENIALS - 1  # Somebody waits for this one.
            self.start()

    def greet_afresh(self, failure: RpcReply | None = None) -> None:
        self.up = False
        if failure:
            self._fail(failure)
        self.start()

    def _run(self) -> Coroutine[None]:
        while True:
            if not self.up:
                yield Wait(self._retry_ns)
            if self._denials >= MOST_DENIALS:  # The port holds this call back until a login may be tried.
                answer = yield from self._call("GetProfiles", {}, LOGIN_PATIENCE_NS)
                if answer.fatal:
                    self._fail(answer)
                    continue
            if not (self.media or (yield from self._find_media())) or not (yield from self._halt()):
                continue
            if not self.up:
                yield from self._greet()
            while self.up:
                yield Wait(self._refresh_ns, or_orders=True)
                if motion := self._orders.take():
                    yield from self._obey(motion)
                else:
                    self._judge((yield from self._drive(self.course.motors)))

    def _fail(self, answer: RpcReply) -> None:
        self._denials = self._denials + 1 if answer.failure == "denied" else 0
        # The first failure is followed at once by a Stop: the head may be moving.
        pause_ns = HEARTBEAT_NS if self._denials >= MOST_DENIALS else RETRY_NS
        self._retry_ns = self.now_ns + (pause_ns if self._outage else 0)
        self._go_down(f"the camera at {self._where}: {answer.error}")

    def _find_media(self) -> Coroutine[bool]:
        answer = yield from self._call("GetProfiles", {}, LOGIN_PATIENCE_NS)
        try:
            profiles = answer.read(list[responses.MediaProfile])
            self.media = responses.choose_profile(profiles or [], self._where.profile)
        except ValueError as error:
            self._fail(answer if answer.failure else replace(answer, error=str(error)))
            self._retry_ns += 0 if answer.fatal else HEARTBEAT_NS
        return self.media is not None

    def _halt(self) -> Coroutine[bool]:
        """Stop goes out at once. If a move is on its way it may arrive later, so Stop follows that too."""
        self._halted, self.course, self._refresh_ns = False, ActiveSpeeds(), NEVER
        self.reckoning.apply(StopAll(), self.now_ns)
        overtakes = self._in_flight is not None
        answer = yield from self._stop(Motors.ALL, StopAll())
        while self._in_flight and self.now_ns < self._in_flight[1]:
            yield Wait(self.now_ns + 10 * MS)
        self._in_flight = None
        if overtakes:
            answer = yield from self._stop(Motors.ALL, None)
        if answer.failure:
            self._fail(answer)
            self.media = self.media if answer.fatal else None  # Its token may have changed.
        else:
            self._confirm_stop()
        return self._halted

    def _stop(self, motors: Motors, motion: Motion | None) -> Coroutine[RpcReply]:
        flags = {"PanTilt": Motors.TURN in motors, "Zoom": Motors.ZOOM in motors and self.model.zooms}
        for patience_ns in STOP_PATIENCE_NS:
            answer = yield from self._call("Stop", self.addressed(flags), patience_ns, motion, Priority.STOP)
            motion = None
            if answer.failure != "lost":
                break
        if answer.failure == "refused":
            answer = yield from self._move(
                "ContinuousMove", {"Velocity": self.model.velocity(ActiveSpeeds(), motors)}
            )
        return answer

    def addressed(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {"ProfileToken": self.media.token if self.media else ""} | arguments

    def _greet(self) -> Coroutine[None]:
        answer = yield from self._call("GetDeviceInformation", {}, PATIENCE_NS)
        identity = identify(self._where, str(answer.read(responses.DeviceInformation) or ""))
        token = self.media.ptz.token if self.media and self.media.ptz else ""
        answer = yield from self._call("GetConfigurationOptions", {"ConfigurationToken": token}, PATIENCE_NS)
        options = answer.read(responses.Options)
        if not (options or answer.fatal):
            answer = yield from self._call("GetNodes", {}, PATIENCE_NS)
            options = next(
                (responses.Options(node.spaces) for node in answer.read(list[responses.Node]) or ()), None
            )
        if not answer.fatal:
            answer = yield from self._call("GetStatus", self.addressed({}), PATIENCE_NS)
        if answer.fatal:
            self._fail(answer)
            return
        self.model = OnvifModel(self._where, options)
        self.reads_position = bool(answer.read(responses.PtzStatus)) and not self.frozen
        self._denials = 0
        profile = replace(self.model.profile, identity=identity)
        delay_s = profile.command_delay_s + (self.now_ns - self.said_ns) / 2e9
        can_goto = profile.can_goto and self.reads_position
        self._go_up(
            replace(
                profile,
                command_delay_s=delay_s,
                reports_position=self.reads_position,
                can_goto=can_goto,
                home_at_zero=False,
            )
        )

    def _obey(self, motion: Motion) -> Coroutine[None]:
        if isinstance(motion, StopAll):
            yield from self._halt()
            return
        if isinstance(motion, Zoom | ZoomTo) and not self.model.zooms:
            self._refuse(motion, "the camera has no zoom")
            return
        motors, before, self.course = motors_of(motion), self.course, self.course.after(motion)
        self._moved = True
        self.reckoning.apply(motion, self.now_ns)
        steers = isinstance(motion, Drive | Zoom)
        if steers and motors & self.course.motors:
            self._judge((yield from self._drive(self.course.motors, motion)), motion)
            return
        if (
            steers or before != self.course
        ):  # A camera that ignores a position move must not drive on instead.
            answer = yield from self._stop(motors, motion if steers else None)
            if answer.failure:
                self._fail(answer)
                return
        # Many cameras stop every axis when told to stop one.
        self._refresh_ns = self.now_ns if self.course.motors else NEVER
        match motion:
            case Drive() | Zoom():
                self._settle(motion)
            case TurnTo(pan_deg, tilt_deg, speed):
                place = self.model.place(pan_deg, tilt_deg, speed)
                self._judge((yield from self._move("AbsoluteMove", place, motion)), motion)
            case ZoomTo(position):
                place = self.model.zoom_place(position)
                self._judge((yield from self._move("AbsoluteMove", place, motion)), motion)
            case GoHome():
                answer = yield from self._move("GotoHomePosition", {}, motion)
                if answer.failure == "refused" and self.model.profile.can_goto:
                    answer = yield from self._move("AbsoluteMove", self.model.place(0, 0))
                self._judge(answer, motion)
            case UsePreset():
                yield from self._preset(motion)

    def _preset(self, motion: UsePreset) -> Coroutine[None]:
        answer = yield from self._call("GetPresets", self.addressed({}), PATIENCE_NS)
        token = responses.preset_token(answer.read(list[responses.StoredPreset]) or [], motion.number)
        if answer.failure:
            self._judge(answer, motion)
        elif motion.store:
            # A preset that exists keeps the name that its owner gave it.
            which = {"PresetToken": token} if token else {"PresetName": str(motion.number)}
            self._judge((yield from self._move("SetPreset", which, motion)), motion)
        elif token:
            self._judge((yield from self._move("GotoPreset", {"PresetToken": token}, motion)), motion)
        else:
            self._refuse(motion, f"the camera has no preset {motion.number}")

    def _drive(self, motors: Motors, motion: Motion | None = None) -> Coroutine[RpcReply]:
        move: dict[str, Any] = {"Velocity": self.model.velocity(self.course, motors)}
        timeout = {"Timeout": f"PT{self.model.timeout_s}S"} if self._takes_timeout else {}
        self._refresh_ns = self.now_ns + REFRESH_NS
        answer = yield from self._move("ContinuousMove", move | timeout, motion)
        if answer.failure == "refused" and timeout:
            answer = yield from self._move("ContinuousMove", move)
            if not answer.failure:
                self._takes_timeout = False
                self._warn("the camera takes no timeout with a move, so it drives on if the network fails")
        if answer.failure == "refused":  # It may still be on its last course.
            self._orders.put(StopAll())
        return answer

    def _move(
        self, name: str, arguments: dict[str, Any], motion: Motion | None = None
    ) -> Coroutine[RpcReply]:
        self._in_flight = self._number + 1, self.now_ns + PATIENCE_NS, motion
        return (yield from self._call(name, self.addressed(arguments), PATIENCE_NS, motion))

    def _judge(self, answer: RpcReply, motion: Motion | None = None) -> None:
        if answer.fatal:
            self._fail(answer)
        elif answer.failure:
            self._refuse(motion, f"the camera refused {answer.name}: {answer.error}")
        else:
            self._settle(motion)

    def doubt_position(self) -> None:
        self.frozen = True
        self._warn("the camera's position never changes, so it is steered without one")
        self.greet_afresh()


class OnvifStatusPoller(RpcDriver):
    """It also shows that a camera is still there while nothing moves."""

    protocol = "onvif"

    def __init__(self, driver: OnvifDriver) -> None:
        super().__init__(driver.camera, 2)
        self._driver = driver
        self._first: HeadPose | None = None
        self._proven = False
        self._driven_ns = 0

    def stopped(self) -> bool:
        return True

    def abandon(self, reason: str) -> None:
        self._outage = reason  # The driver reports it.
        super().abandon(reason)

    def _run(self) -> Coroutine[None]:
        driver, misses = self._driver, 0
        while True:
            yield Wait(self.said_ns + (READING_NS if driver.reads_position else HEARTBEAT_NS))
            while not driver.up:
                yield Wait(self.now_ns + READING_NS)
            before_ns, was_turning = self.said_ns, Motors.TURN in driver.course.motors
            answer = yield from self._call("GetStatus", driver.addressed({}), PATIENCE_NS)
            t_ns, status = (self.said_ns + self.now_ns) // 2, answer.read(responses.PtzStatus)
            pose = status and driver.model.pose(status.position, driver.reckoning.pose(t_ns).zoom_position)
            misses = misses + 1 if answer.fatal or (driver.reads_position and not pose) else 0
            if not driver.up:
                continue
            if misses > 1:
                misses = 0
                driver.greet_afresh(answer if answer.fatal else None)
            elif pose:
                turned = was_turning and Motors.TURN in driver.course.motors
                self._take(t_ns, pose, min(self.said_ns - before_ns, FROZEN_NS // 2) if turned else 0)

    def _take(self, t_ns: int, pose: HeadPose, driven_ns: int) -> None:
        driver = self._driver
        self._first = self._first or pose
        self._proven = self._proven or pose[:2] != self._first[:2]
        self._driven_ns += driven_ns
        if not driver.reads_position:
            if self._proven:
                driver.frozen = False
                driver.greet_afresh()
        elif not self._proven and self._driven_ns >= FROZEN_NS:
            driver.doubt_position()
        else:
            self.reports.append(Reading(self.camera, t_ns, *pose))
