"""The UVC driver.

A camera that takes positions is sent the points of a path that we compute, so its speeds are known, and it
stops if we die. Some cameras report the last target as their position, so it is read only at rest.
"""

from pathlib import Path

from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import ActiveSpeeds
from foveate.ptz.driver import MS, Coroutine, Priority, Wait
from foveate.ptz.drivers.uvc.model import DELAY_S, LOPSIDED, Ranges, UvcModel
from foveate.ptz.kinematics import HeadPose
from foveate.ptz.link import Reading, Sent
from foveate.ptz.motion import GoHome, Motion, StopAll, TurnTo, UsePreset
from foveate.ptz.rpc_driver import RpcDriver
from foveate.ptz.software_head import SoftwareHead
from foveate.ptz.transport.rpc import RpcReply

TICK_NS = 33 * MS
RESTING_NS = 250 * MS
SETTLED_NS = 1000 * MS
"""After its last target, a camera has this long to get there."""
TIMEOUT_NS = 1000 * MS
RETRY_NS = 250 * MS
TRIES = 3
"""Cameras stall a transfer now and then while they are busy."""
_DELAY_NS = round(DELAY_S * 1e9)


class UvcDriver(RpcDriver):
    protocol = "uvc"

    def __init__(self, camera: str, address: PtzAddress, presets: Path | None = None) -> None:
        super().__init__(camera, address)
        self._model = UvcModel({"pan_speed": (-1, 1, 1)})
        self._head = SoftwareHead(self._model.profile, HeadPose(0.0, 0.0, 0.0), presets)
        self._speeds = ActiveSpeeds()
        self._unconfirmed: list[Motion] = []
        """Motions that count as accepted once the camera has answered another call."""
        self._written: dict[str, int] = {}
        self._written_ns = self._ticked_ns = 0

    def close(self) -> None:
        self._head.close()

    def _run(self) -> Coroutine[None]:
        while True:
            if (self.up or (yield from self._identify())) and (yield from self._stop_head()) and not self.up:
                yield from self._handshake()
            while self.up:
                moving = self._head.motors.moving(self._ticked_ns)
                yield Wait(self._ticked_ns + (TICK_NS if moving else RESTING_NS), or_motion=True)
                while self.up and (motion := self._queue.take()):
                    yield from self._execute(motion)
                if self.up:
                    yield from self._tick()
            yield Wait(self.now_ns + RETRY_NS)

    def _ask(
        self, name: str, values: dict[str, int], priority: Priority = Priority.ROUTINE
    ) -> Coroutine[RpcReply]:
        for _ in range(TRIES):
            reply = yield from self._call(name, values, TIMEOUT_NS, priority=priority)
            if reply.failure != "refused":
                break
        if reply.failure:
            self._set_down(f"the camera at {self.address.device} does not work its controls: {reply.error}")
        while self._unconfirmed:
            self._issue_receipt(self._unconfirmed.pop(0))  # After a failure, no receipt is owed any more.
        return reply

    def _identify(self) -> Coroutine[bool]:
        reply = yield from self._ask("ranges", {})
        if reply.failure:
            return False
        try:
            self._model = UvcModel(reply.read(Ranges) or {}, bool(self.address.options["goto"]))
        except ValueError as error:
            self._set_down(f"the camera at {self.address.device}: {error}")
            return False
        return True

    def _stop_head(self) -> Coroutine[bool]:
        self._stop_confirmed = self._moved = False
        self._speeds, self._unconfirmed = ActiveSpeeds(), []
        self._head.execute(StopAll(), self.now_ns + _DELAY_NS)
        self.reports.append(Sent(self.camera, self.now_ns, StopAll()))
        # A camera that only takes positions stops by getting no more, but must show that it is there.
        name = "set" if self._model.stops else "ranges"
        if not (yield from self._ask(name, self._model.stops, Priority.STOP)).failure:
            self._confirm_stop()
        self._written |= self._model.speeds(self._speeds)
        return self._stop_confirmed

    def _handshake(self) -> Coroutine[None]:
        description = (yield from self._call("describe", {}, TIMEOUT_NS)).read(str) or ""
        if self._model.lopsided and not self._model.by_position:
            self._set_down(f"the camera at {self.address.device}: {LOPSIDED}")
            return
        if self._model.lopsided and not self.address.options["goto"]:
            self.warn(f"the camera is steered by position in spite of goto=no. {LOPSIDED}")
        values = yield from self._read()
        if values is not None:
            if len(values) < len(self._model.positions(self._pose())):
                self.warn(
                    "the camera reads a position outside its range, so its first move starts from the centre"
                )
            self._reset_pose(values)
            self._ticked_ns = self.now_ns - RESTING_NS
            self._set_ready(self._model.profile, description)

    def _read(self) -> Coroutine[dict[str, int] | None]:
        """A camera without positions is asked for its ranges, to show that it is still there."""
        wanted = dict.fromkeys(self._model.positions(self._pose()), 0)
        reply = yield from self._ask("get" if wanted else "ranges", wanted)
        values = (wanted and reply.read(dict[str, int])) or {}
        return (
            None
            if reply.failure
            else self._model.plausible({name: values[name] for name in wanted if name in values})
        )

    def _reset_pose(self, values: dict[str, int]) -> None:
        self._head.reset(self._model.profile, self._model.pose(values, self._pose()))
        self._written = self._values()

    def _execute(self, motion: Motion) -> Coroutine[None]:
        if isinstance(motion, StopAll):
            yield from self._stop_head()
        elif isinstance(motion, TurnTo | GoHome | UsePreset) and not self._model.by_position:
            self._refuse(motion, "this camera takes speeds only, so it has no home, positions or presets")
            yield from self._stop_head()
        elif refusal := self._head.execute(motion, self.now_ns + _DELAY_NS):
            self._refuse(motion, refusal)
        else:
            self._speeds, self._moved = self._speeds.after(motion), True
            self.reports.append(Sent(self.camera, self.now_ns, motion))
            if isinstance(motion, UsePreset) and motion.store:
                self._head.save(self._tickets.pop(motion))
            elif motion in self._tickets:
                self._unconfirmed.append(motion)

    def _tick(self) -> Coroutine[None]:
        self._ticked_ns, values = self.now_ns, self._values()
        self.reports.extend(self._head.finished_saves(self.camera, self.now_ns))
        if self._model.by_position:
            pose = self._model.pose(self._model.positions(self._pose()), self._pose())
            self.reports.append(Reading(self.camera, self.now_ns, *pose))
        changed = {name for name, value in values.items() if value != self._written.get(name)}
        if changed:
            turns = any(not name.startswith("zoom") for name in changed)
            sent = {
                name: values[name] for name in values if name in changed or (turns and "zoom" not in name)
            }
            self._written, self._written_ns = values, self.now_ns
            yield from self._ask("set", sent)
        elif self._unconfirmed or self.now_ns - max(self._written_ns, self.sent_ns) >= RESTING_NS:
            settled = self.now_ns - self._written_ns > SETTLED_NS and not self._head.motors.moving(
                self.now_ns
            )
            found = yield from self._read()
            if found and settled and self._model.differ(self._model.positions(self._pose()), found):
                self._reset_pose(found)  # Someone else has moved it.

    def _pose(self, ahead_ns: int = 0) -> HeadPose:
        return self._head.motors.pose(self.now_ns + ahead_ns)

    def _values(self) -> dict[str, int]:
        return self._model.positions(self._pose(_DELAY_NS)) | self._model.speeds(self._speeds)
