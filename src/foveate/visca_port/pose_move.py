"""One move to a pose, from its commands to their completions."""

from foveate.bus import requests
from foveate.bus.status import HeadPosition
from foveate.ptz.drivers.visca.codec import ErrorCode
from foveate.ptz.drivers.visca.commands import PanTiltMove, ZoomDirect
from foveate.visca_port import replies, units
from foveate.visca_port.server import PortCommand, Sender
from foveate.visca_port.tasks import Task

ARRIVAL_POLL_S = 0.05
MAX_COMMANDS = 16
"""Of those that wait for their completion. The oldest is then reported as cancelled."""


class PoseMove:
    """Controllers send a direction and a zoom as two commands, so a further one joins the move under way."""

    def __init__(self) -> None:
        self.ended = False
        self.goal: dict[str, float] = {}
        """The fields of its `goto`."""
        self._commands: list[PortCommand] = []
        self._changes: list[PanTiltMove | ZoomDirect] = []

    def add(self, command: PortCommand, change: PanTiltMove | ZoomDirect | None = None) -> None:
        command.reply(replies.ACK)
        self._commands.append(command)
        if len(self._commands) > MAX_COMMANDS:
            replies.fail(self._commands.pop(0), ErrorCode.CANCELLED)
        if change:
            self._changes.append(change)

    def cancel(self, asked_by: Sender | None = None) -> None:
        """The caller stops the head, or gives it another move. Whoever sent a cancel expects its error."""
        self.ended = True
        while self._commands:
            if (command := self._commands.pop(0)).sender == asked_by:
                command.reply(replies.FAILED, ErrorCode.CANCELLED)
            else:
                replies.fail(command, ErrorCode.CANCELLED)

    def run(self, first: requests.Preset | requests.Home | None = None) -> Task[None]:
        answer = (yield first) if first else requests.Answer(True)
        while answer.ok and not self.ended:
            answer = yield requests.Position()
            if self.ended or not answer.ok:
                break
            if self._changes:
                answer = yield self._goto(answer.result)
            elif answer.result["moving_to_pose"]:
                yield ARRIVAL_POLL_S
            else:
                break
        self.ended = True
        for command in self._commands:
            replies.finish(command, answer)

    def _goto(self, head: HeadPosition) -> requests.Goto:
        goal = self.goal
        while self._changes:
            change = self._changes.pop(0)
            if isinstance(change, ZoomDirect):
                goal["zoom"] = units.magnification_of(change.units, head["max_zoom"])
                continue
            pan, tilt = units.direction_of(change.position)
            if change.relative:
                pan, tilt = pan + goal.get("pan", head["pan"]), tilt + goal.get("tilt", head["tilt"])
            goal.update(pan=pan, tilt=tilt)
        return requests.Goto(pan=goal.get("pan"), tilt=goal.get("tilt"), zoom=goal.get("zoom"))
