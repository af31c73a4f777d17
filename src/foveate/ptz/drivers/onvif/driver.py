"""ONVIF's two drivers. One steers and one polls the position, so neither waits for the other."""

from typing import Any

from msgspec.structs import replace

from foveate.ptz import special_presets
from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import ActiveSpeeds, Motors, motors_of
from foveate.ptz.driver import MS, Coroutine, Priority, Wait
from foveate.ptz.drivers.onvif import responses
from foveate.ptz.drivers.onvif.idle_axes import IdleAxisMonitor
from foveate.ptz.drivers.onvif.model import OnvifModel
from foveate.ptz.kinematics import HeadKinematics, HeadPose
from foveate.ptz.link import NEVER, Reading
from foveate.ptz.motion import Drive, GoHome, Motion, StopAll, TurnTo, UsePreset, Zoom, ZoomTo
from foveate.ptz.rpc_driver import RpcDriver
from foveate.ptz.transport.rpc import RpcReply

TIMEOUT_NS = 1500 * MS
LOGIN_TIMEOUT_NS = 8000 * MS
"""The first call also asks for the camera's clock and its services."""
STOP_TIMEOUT_NS = (400 * MS, 800 * MS, TIMEOUT_NS)
REFRESH_NS = 400 * MS
"""A continuous move is renewed this often, well within its timeout."""
RETRY_NS = 250 * MS
MAX_DENIALS = 2
"""After these the driver sends no Stop of its own, since Stop passes the limit on failed logins."""
READING_NS = 100 * MS
HEARTBEAT_NS = 1000 * MS
FROZEN_NS = 500 * MS
"""A position that has never changed, though the head was driven for this long, is not measured."""


class OnvifDriver(RpcDriver):
    protocol = "onvif"

    def __init__(self, camera: str, address: PtzAddress) -> None:
        super().__init__(camera, address)
        self.media: responses.MediaProfile | None = None
        self.model = OnvifModel(address)
        self.speeds = ActiveSpeeds()
        self.dead_reckoning = HeadKinematics(self.model.profile)
        """Stands in for the zoom of a camera that does not tell it."""
        self.reads_position = self.frozen = False
        self._takes_timeout = True
        self._idle_axes = IdleAxisMonitor()
        self._special_presets = frozenset[int]()
        self._in_flight: tuple[int, int, Motion | None] | None = None
        """The number of an unanswered move, until when it may still arrive, and its motion."""
        self._move_reply: RpcReply | None = None
        self._refresh_ns = NEVER
        self._retry_ns = self._denials = 0

    def receive(self, message: RpcReply) -> None:
        if self._in_flight and message.number == self._in_flight[0]:
            if not message.failure:  # Here, since a Stop may have discarded the coroutine that asked.
                self._issue_receipt(self._in_flight[2])
            self._in_flight, self._move_reply = None, message
        super().receive(message)

    def send(self, motion: Motion, ticket: int | None = None) -> None:
        super().send(motion, ticket)
        if isinstance(motion, StopAll) and ticket is not None and self.media and self._denials >= MAX_DENIALS:
            self._retry_ns, self._denials = 0, MAX_DENIALS - 1  # Somebody waits for this one.
            self.start()

    def repeat_handshake(self, failure: RpcReply | None = None) -> None:
        self.up = False
        if failure:
            self._fail(failure)
        self.start()

    def _run(self) -> Coroutine[None]:
        while True:
            if not self.up:
                yield Wait(self._retry_ns)
            if self._denials >= MAX_DENIALS:  # The port holds this call back until a login may be tried.
                reply = yield from self._call("GetProfiles", {}, LOGIN_TIMEOUT_NS)
                if reply.fatal:
                    self._fail(reply)
                    continue
            if not (self.media or (yield from self._find_media())) or not (yield from self._stop_head()):
                continue
            if not self.up:
                yield from self._handshake()
            while self.up:
                yield Wait(self._refresh_ns, or_motion=True)
                if motion := self._queue.take():
                    yield from self._execute(motion)
                else:
                    self._check_reply((yield from self._drive(self.speeds.motors)))

    def _fail(self, reply: RpcReply) -> None:
        self._denials = self._denials + 1 if reply.failure == "denied" else 0
        # The first failure is followed at once by a Stop: the head may be moving.
        pause_ns = HEARTBEAT_NS if self._denials >= MAX_DENIALS else RETRY_NS
        self._retry_ns = self.now_ns + (pause_ns if self._outage else 0)
        self._set_down(f"the camera at {self.address}: {reply.error}")

    def _find_media(self) -> Coroutine[bool]:
        reply = yield from self._call("GetProfiles", {}, LOGIN_TIMEOUT_NS)
        try:
            profiles = reply.read(list[responses.MediaProfile])
            self.media = responses.choose_profile(profiles or [], str(self.address.options["profile"]))
        except ValueError as error:
            self._fail(reply if reply.failure else replace(reply, error=str(error)))
            self._retry_ns += 0 if reply.fatal else HEARTBEAT_NS
        return self.media is not None

    def _stop_head(self) -> Coroutine[bool]:
        """Stop goes out at once. If a move is on its way it may arrive later, so Stop follows that too."""
        self._stop_confirmed, self.speeds, self._refresh_ns = False, ActiveSpeeds(), NEVER
        self.dead_reckoning.apply(StopAll(), self.now_ns)
        overtakes = self._in_flight is not None
        reply = yield from self._stop(Motors.ALL, StopAll())
        yield from self._await_move()
        if overtakes:
            reply = yield from self._stop(Motors.ALL, None)
        if reply.failure:
            self._fail(reply)
            self.media = self.media if reply.fatal else None  # Its token may have changed.
        else:
            self._confirm_stop()
        return self._stop_confirmed

    def _await_move(self) -> Coroutine[RpcReply | None]:
        """Wait while a move may still arrive. Returns its reply, if that came."""
        while self._in_flight and self.now_ns < self._in_flight[1]:
            yield Wait(self.now_ns + 5 * MS)
        unanswered, self._in_flight = self._in_flight, None
        return None if unanswered else self._move_reply

    def _stop(self, motors: Motors, motion: Motion | None, at_once: bool = False) -> Coroutine[RpcReply]:
        """Stop and a zero velocity, since some cameras answer both and obey only one.

        `at_once` sends them side by side, so that the next move waits for one round trip and not two.
        """
        velocity = self.with_token({"Velocity": self.model.velocity(ActiveSpeeds(), motors)})
        if at_once:
            self._in_flight = self._number + 1, self.now_ns + STOP_TIMEOUT_NS[0], None
            yield from self._call("ContinuousMove", velocity, 0, priority=Priority.STOP)
        reply = yield from self._call_stop(motors, motion)
        if reply.fatal:
            return reply
        zero = (yield from self._await_move()) if at_once else None
        if not zero or zero.fatal:
            zero = yield from self._call_urgently("ContinuousMove", velocity, None)
        return zero if reply.failure or zero.fatal else reply

    def _call_stop(self, motors: Motors, motion: Motion | None) -> Coroutine[RpcReply]:
        if Motors.TURN in motors:
            self._idle_axes.on_turn_stopped()
        flags = {"PanTilt": Motors.TURN in motors, "Zoom": Motors.ZOOM in motors and self.model.zooms}
        return (yield from self._call_urgently("Stop", self.with_token(flags), motion))

    def _call_urgently(
        self, name: str, arguments: dict[str, Any], motion: Motion | None
    ) -> Coroutine[RpcReply]:
        for timeout_ns in STOP_TIMEOUT_NS:
            reply = yield from self._call(name, arguments, timeout_ns, motion, Priority.STOP)
            motion = None
            if reply.failure != "lost":
                break
        return reply

    def with_token(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {"ProfileToken": self.media.token if self.media else ""} | arguments

    def _handshake(self) -> Coroutine[None]:
        reply = yield from self._call("GetDeviceInformation", {}, TIMEOUT_NS)
        description = str(reply.read(responses.DeviceInformation) or "")
        self._special_presets = (
            special_presets.HIKVISION if "hikvision" in description.lower() else frozenset()
        )
        token = self.media.ptz.token if self.media and self.media.ptz else ""
        reply = yield from self._call("GetConfigurationOptions", {"ConfigurationToken": token}, TIMEOUT_NS)
        options = reply.read(responses.Options)
        if not (options or reply.fatal):
            reply = yield from self._call("GetNodes", {}, TIMEOUT_NS)
            options = next(
                (responses.Options(node.spaces) for node in reply.read(list[responses.Node]) or ()), None
            )
        if not reply.fatal:
            reply = yield from self._call("GetStatus", self.with_token({}), TIMEOUT_NS)
        if reply.fatal:
            self._fail(reply)
            return
        self.model = OnvifModel(self.address, options)
        self.reads_position = bool(reply.read(responses.PtzStatus)) and not self.frozen
        self._denials = 0
        self._set_ready(
            self.model.profile,
            description,
            command_delay_s=self.model.profile.command_delay_s + (self.now_ns - self.sent_ns) / 2e9,
            reports_position=self.reads_position,
            can_goto=self.model.profile.can_goto and self.reads_position,
            home_at_zero=False,
        )

    def _execute(self, motion: Motion) -> Coroutine[None]:
        if isinstance(motion, StopAll):
            yield from self._stop_head()
            return
        if isinstance(motion, Zoom | ZoomTo) and not self.model.zooms:
            self._refuse(motion, "the camera has no zoom")
            return
        motors, before, self.speeds = motors_of(motion), self.speeds, self.speeds.after(motion)
        self._moved = True
        self.dead_reckoning.apply(motion, self.now_ns)
        steers = isinstance(motion, Drive | Zoom)
        if steers and motors & self.speeds.motors:
            self._check_reply((yield from self._drive(self.speeds.motors, motion)), motion)
            return
        # A camera that ignores a position move must not drive on instead.
        if steers or before != self.speeds:
            reply = yield from self._stop(motors, motion if steers else None, at_once=True)
            if reply.failure:
                self._fail(reply)
                return
        # Many cameras stop every axis when told to stop one.
        self._refresh_ns = self.now_ns if self.speeds.motors else NEVER
        match motion:
            case Drive() | Zoom():
                self._issue_receipt(motion)
            case TurnTo(pan_deg, tilt_deg, speed):
                target = self.model.target(pan_deg, tilt_deg, speed)
                self._check_reply((yield from self._move("AbsoluteMove", target, motion)), motion)
            case ZoomTo(position):
                target = self.model.zoom_target(position)
                self._check_reply((yield from self._move("AbsoluteMove", target, motion)), motion)
            case GoHome():
                reply = yield from self._move("GotoHomePosition", {}, motion)
                if reply.failure == "refused" and self.model.profile.can_goto:
                    reply = yield from self._move("AbsoluteMove", self.model.target(0, 0))
                self._check_reply(reply, motion)
            case UsePreset():
                yield from self._preset(motion)

    def _preset(self, motion: UsePreset) -> Coroutine[None]:
        reply = yield from self._call("GetPresets", self.with_token({}), TIMEOUT_NS)
        presets = reply.read(list[responses.StoredPreset]) or []
        token = responses.preset_token(presets, motion.number, self._special_presets)
        if reply.failure:
            self._check_reply(reply, motion)
        elif motion.store:
            # A preset that exists keeps the name that its owner gave it.
            which = {"PresetToken": token} if token else {"PresetName": str(motion.number)}
            self._check_reply((yield from self._move("SetPreset", which, motion)), motion)
        elif token:
            self._check_reply((yield from self._move("GotoPreset", {"PresetToken": token}, motion)), motion)
        else:
            self._refuse(motion, f"the camera has no preset {motion.number}")

    def _drive(self, motors: Motors, motion: Motion | None = None) -> Coroutine[RpcReply]:
        if self._idle_axes.needs_stop(self.speeds):
            yield from self._call_stop(Motors.TURN, None)
        move: dict[str, Any] = {"Velocity": self.model.velocity(self.speeds, motors)}
        timeout = {"Timeout": f"PT{self.model.timeout_s}S"} if self._takes_timeout else {}
        self._refresh_ns = self.now_ns + REFRESH_NS
        reply = yield from self._move("ContinuousMove", move | timeout, motion)
        if reply.failure == "refused" and timeout:
            reply = yield from self._move("ContinuousMove", move)
            if not reply.failure:
                self._takes_timeout = False
                self.warn("the camera takes no timeout with a move, so it drives on if the network fails")
        if reply.failure == "refused":  # It may still be at its last speed.
            self._queue.put(StopAll())
        self._idle_axes.on_move(self.speeds, self.now_ns)
        return reply

    def _move(
        self, name: str, arguments: dict[str, Any], motion: Motion | None = None
    ) -> Coroutine[RpcReply]:
        self._in_flight = self._number + 1, self.now_ns + TIMEOUT_NS, motion
        return (yield from self._call(name, self.with_token(arguments), TIMEOUT_NS, motion))

    def _check_reply(self, reply: RpcReply, motion: Motion | None = None) -> None:
        if reply.fatal:
            self._fail(reply)
        elif reply.failure:
            self._refuse(motion, f"the camera refused {reply.name}: {reply.error}")
        else:
            self._issue_receipt(motion)

    def check_idle_axes(self, t_ns: int, pose: HeadPose) -> None:
        if self._idle_axes.on_reading(t_ns, pose):
            self.warn(
                "the camera keeps turning an axis that is given zero velocity, so it is sent Stop first"
            )

    def ignore_position(self) -> None:
        self.frozen = True
        self.warn("the camera's position never changes, so it is steered without one")
        self.repeat_handshake()


class OnvifStatusPoller(RpcDriver):
    """Polls GetStatus, for the position and to notice an outage while nothing moves."""

    protocol = "onvif"

    def __init__(self, driver: OnvifDriver) -> None:
        super().__init__(driver.camera, driver.address)
        self._driver, self.unit = driver, 2
        self._first: HeadPose | None = None
        self._has_changed = False
        self._driven_ns = 0

    def stopped(self) -> bool:
        return True

    def on_port_lost(self, reason: str) -> None:
        self._outage = reason  # The driver reports it.
        super().on_port_lost(reason)

    def _run(self) -> Coroutine[None]:
        driver, misses = self._driver, 0
        while True:
            yield Wait(self.sent_ns + (READING_NS if driver.reads_position else HEARTBEAT_NS))
            while not driver.up:
                yield Wait(self.now_ns + READING_NS)
            before_ns, was_turning = self.sent_ns, Motors.TURN in driver.speeds.motors
            reply = yield from self._call("GetStatus", driver.with_token({}), TIMEOUT_NS)
            t_ns, status = (self.sent_ns + self.now_ns) // 2, reply.read(responses.PtzStatus)
            pose = status and driver.model.pose(
                status.position, driver.dead_reckoning.pose(t_ns).zoom_position
            )
            misses = misses + 1 if reply.fatal or (driver.reads_position and not pose) else 0
            if not driver.up:
                continue
            if misses > 1:
                misses = 0
                driver.repeat_handshake(reply if reply.fatal else None)
            elif pose:
                turned = was_turning and Motors.TURN in driver.speeds.motors
                self._take(t_ns, pose, min(self.sent_ns - before_ns, FROZEN_NS // 2) if turned else 0)

    def _take(self, t_ns: int, pose: HeadPose, driven_ns: int) -> None:
        driver = self._driver
        self._first = self._first or pose
        self._has_changed = self._has_changed or pose[:2] != self._first[:2]
        self._driven_ns += driven_ns
        if not driver.reads_position:
            if self._has_changed:
                driver.frozen = False
                driver.repeat_handshake()
        elif not self._has_changed and self._driven_ns >= FROZEN_NS:
            driver.ignore_position()
        else:
            driver.check_idle_axes(t_ns, pose)
            self.reports.append(Reading(self.camera, t_ns, *pose))
