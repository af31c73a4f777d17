"""What each VISCA command means to the daemon, and its replies. It reads no clock and does no I/O."""

import logging
import math
from collections import deque

from foveate.bus import requests
from foveate.bus.status import HeadPosition
from foveate.ptz.command_queue import Motors
from foveate.ptz.drivers.visca import codec, commands
from foveate.ptz.drivers.visca.codec import ErrorCode
from foveate.visca_port import replies, units
from foveate.visca_port.drives import HeldDrives
from foveate.visca_port.pose_move import PoseMove
from foveate.visca_port.server import PortCommand, Sender
from foveate.visca_port.tasks import Task, TaskRunner

MAX_TASKS = 16
MAX_RATE_HZ = 100
"""Beyond either, a command is answered with "buffer full". Drives and stops are always taken."""
IDLE_STOP_S = 2.0
"""Some joysticks repeat their stop while at rest. One that follows the last this closely holds nothing."""

_RESET = bytes.fromhex("01 06 05")
_ASK_POWER = bytes.fromhex("09 04 00")
_ASK_AUTO_FRAMING = bytes.fromhex("09 7E 04 3A")
_FOLLOWING = {
    **dict.fromkeys((codec.AUTO_TRACKING_OFF, codec.AUTO_FRAMING_OFF, codec.PTZOPTICS_TRACKING_OFF), False),
    **{bytes.fromhex(on): True for on in ("01 07 01 02", "01 7E 04 3A 01", "0A 11 54 02")},
}
_OWN_ANSWERS = {
    codec.ASK_VERSION: (0, 0, 0, 0, 0, 1, 1),
    codec.ASK_TOP_SPEEDS: units.TOP_SPEEDS,
}

_log = logging.getLogger(__name__)


class ViscaInterpreter:
    def __init__(self, tasks: TaskRunner, move_timeout_s: float, passes_through: bool) -> None:
        """`passes_through` says whether the head itself takes VISCA commands."""
        self.move_timeout_s = move_timeout_s
        self._tasks, self._passes_through = tasks, passes_through
        self._drives = HeldDrives(tasks)
        self._started_s: deque[float] = deque([-math.inf], maxlen=MAX_RATE_HZ)
        self._stopped_s: dict[Sender, float] = {}
        """When each sender last said stop, if it has asked for no move since."""
        self._stop_pending = False
        """A Stop awaits its answer, and no move to a pose has come since."""
        self._move = PoseMove()
        self._move.cancel()

    def handle(self, command: PortCommand) -> None:
        body = command.body
        parsed = commands.parse_command(body)
        if body == codec.ADDRESS_SET:
            command.reply(0x30, 2)
        elif body == codec.IF_CLEAR:
            command.reply(*(body if command.unit == codec.BROADCAST else [replies.ANSWER]))
        elif body in (codec.cancel(1), codec.cancel(2)):
            self._cancel(command)
        elif isinstance(parsed, commands.PanTiltDrive | commands.ZoomDrive):
            self._drive(command, parsed)
        elif command.late and body[0] != codec.INQUIRY:
            replies.complete(command)
        elif task := self._task_for(command, parsed):
            self._start(command, task)
        elif body in _OWN_ANSWERS:
            command.reply(replies.ANSWER, *_OWN_ANSWERS[body])
        elif body == _ASK_POWER:  # Controllers ask this to see whether a camera is there.
            command.reply(replies.ANSWER, 2)
        else:
            command.reply(replies.REFUSED, ErrorCode.SYNTAX)

    def on_closed(self, sender: Sender) -> None:
        for motors in [motors for motors, drive in self._drives.held.items() if drive.sender == sender]:
            self._release(motors)

    def on_overflow(self) -> None:
        """A flood has cost datagrams, and any of them may have been a stop."""
        for sender in {drive.sender for drive in self._drives.held.values() if drive.sender[0] == "udp"}:
            _log.warning("a drive was ended, since a flood on the port may have cost its stop")
            self.on_closed(sender)

    def poll(self) -> None:
        now_s = self._tasks.now_s
        self._stopped_s = {key: at_s for key, at_s in self._stopped_s.items() if now_s - at_s < IDLE_STOP_S}
        for motors in [motors for motors, drive in self._drives.held.items() if now_s >= drive.until_s]:
            _log.warning(
                "a drive was ended after %g s, as `visca_port.move_timeout_s` says", self.move_timeout_s
            )
            self._release(motors)
        self._drives.poll()

    def wake_s(self) -> float:
        return min(self._drives.wake_s(), self._tasks.wake_s())

    def close(self) -> None:
        if self._drives.held:
            self._release(Motors.ALL)

    # Drives and stops

    def _drive(self, command: PortCommand, drive: commands.PanTiltDrive | commands.ZoomDrive) -> None:
        motors = Motors.ZOOM if isinstance(drive, commands.ZoomDrive) else Motors.TURN
        shares, held = units.drive_shares(drive), self._drives.held.get(motors)
        replies.complete(command)
        if any(shares):
            if not command.late:
                self._stopped_s.pop(command.sender, None)
                self._move.cancel()
                self._drives.hold(motors, shares, command.sender, self.move_timeout_s)
            return
        idle = command.sender in self._stopped_s and not (held and held.sender == command.sender)
        if motors is Motors.TURN:
            self._stopped_s[command.sender] = self._tasks.now_s
        # A stop of the zoom alone is no reason to take the head from following, or to cut a turn short.
        zooming = not self._move.ended and "zoom" in self._move.goal
        if not idle and (held or motors is Motors.TURN or zooming):
            self._release(motors)

    def _release(self, motors: Motors) -> None:
        stopping = self._stop_pending and not self._drives.sent
        self._drives.release(motors)
        if not (self._drives.held or stopping):
            self._move.cancel()
            self._stop_pending = True
            self._tasks.start(self._stop())

    def _stop(self) -> Task[None]:
        answer = yield requests.Stop()
        self._stop_pending = False
        if not answer.ok:
            _log.warning("a stop failed: %s", answer.error)

    def _cancel(self, command: PortCommand) -> None:
        if self._move.ended:
            command.reply(replies.REFUSED | command.body[0] & 0xF, ErrorCode.NO_SOCKET)
        else:
            self._move.cancel(command.sender)
            self._release(Motors.ALL)

    # Commands that wait for the daemon

    def _start(self, command: PortCommand, task: Task[None]) -> None:
        now_s, started_s = self._tasks.now_s, self._started_s
        if len(self._tasks) >= MAX_TASKS or (len(started_s) == MAX_RATE_HZ and now_s - started_s[0] < 1):
            command.reply(replies.REFUSED, ErrorCode.BUFFER_FULL)
        else:
            started_s.append(now_s)
            self._tasks.start(task)

    def _task_for(self, command: PortCommand, parsed: object) -> Task[None] | None:
        body = command.body
        match parsed:
            case commands.PanTiltMove() | commands.ZoomDirect():
                return self._move_to_pose(command, parsed)
            case commands.Memory("recall", number):
                return self._move_to_pose(command, recall=requests.Preset(number=number))
            case commands.Memory("store", number):
                return _carry_out(command, requests.Preset(number=number, store=True))
        if body in (codec.HOME, _RESET):
            return self._move_to_pose(command, recall=requests.Home())
        if body in _FOLLOWING:
            return _carry_out(command, requests.Resume() if _FOLLOWING[body] else requests.Pause())
        if body in (codec.ASK_POSITION, codec.ASK_ZOOM, _ASK_AUTO_FRAMING):
            return _report_position(command)
        if self._passes_through and body not in _OWN_ANSWERS and commands.may_pass_through(body):
            return _pass_through(command)
        return None

    def _move_to_pose(
        self,
        command: PortCommand,
        change: commands.PanTiltMove | commands.ZoomDirect | None = None,
        recall: requests.Preset | requests.Home | None = None,
    ) -> Task[None]:
        self._stopped_s.pop(command.sender, None)
        self._stop_pending = False
        self._drives.release()
        if change and not self._move.ended:
            self._move.add(command, change)
            return
        self._move.cancel()
        move = self._move = PoseMove()
        move.add(command, change)
        yield from move.run(recall)


def _carry_out(command: PortCommand, request: requests.ControlRequest) -> Task[None]:
    command.reply(replies.ACK)
    replies.finish(command, (yield request))


def _report_position(command: PortCommand) -> Task[None]:
    answer = yield requests.Position()
    if not answer.ok:
        replies.refuse(command, answer)
        return
    head: HeadPosition = answer.result
    if command.body == codec.ASK_POSITION:
        command.reply(replies.ANSWER, *codec.position_nibbles(units.position_of(head["pan"], head["tilt"])))
    elif command.body == codec.ASK_ZOOM:
        command.reply(replies.ANSWER, *codec.to_nibbles(units.zoom_units_of(head["zoom"], head["max_zoom"])))
    else:
        command.reply(replies.ANSWER, not head["paused"])


def _pass_through(command: PortCommand) -> Task[None]:
    answer = yield requests.PassThrough(body=command.body.hex())
    if not answer.ok:
        replies.refuse(command, answer)
        return
    kind, *rest = bytes.fromhex(answer.result)
    if kind >> 4 == replies.REFUSED >> 4 and rest:
        replies.reject(command, rest[0])
    elif rest:
        command.reply(replies.ANSWER, *rest)
    else:
        replies.complete(command)
