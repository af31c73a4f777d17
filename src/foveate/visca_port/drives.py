"""Turns VISCA's drives, which last until told otherwise, into `move` requests, which end unless renewed."""

import logging
import math
from typing import NamedTuple

from msgspec.structs import replace

from foveate.bus.requests import Move
from foveate.ptz.command_queue import Motors
from foveate.visca_port.server import Sender
from foveate.visca_port.tasks import Task, TaskRunner

MOVE_S = 1.0
"""The longest that the head turns on if this process dies."""
RENEW_S = 0.25
PACE_S = 0.02
"""The least time between changes of speed. Of those that come sooner, the newest is kept."""

_log = logging.getLogger(__name__)


class _HeldDrive(NamedTuple):
    shares: tuple[float, ...]
    sender: Sender
    until_s: float


class HeldDrives:
    """The speeds in force: one for pan and tilt, and one for zoom."""

    def __init__(self, tasks: TaskRunner) -> None:
        self.held: dict[Motors, _HeldDrive] = {}
        self._tasks = tasks
        self.sent: Move | None = None
        """The move that the daemon was last asked for, until it is released."""
        self._sent_s = self._changed_s = -math.inf

    def hold(self, motors: Motors, shares: tuple[float, ...], sender: Sender, seconds: float) -> None:
        self.held[motors] = _HeldDrive(shares, sender, self._tasks.now_s + seconds)
        self.poll()

    def release(self, motors: Motors = Motors.ALL) -> None:
        """If that leaves none, the caller stops the head or gives it another move."""
        self.held = {each: drive for each, drive in self.held.items() if each not in motors}
        if not self.held:
            self.sent = None
        self.poll()

    def poll(self) -> None:
        if self._tasks.now_s >= self._due_s():
            move = self._wanted()
            self._sent_s = self._tasks.now_s
            renew = move == self.sent
            if not renew:
                self.sent, self._changed_s = move, self._sent_s
            self._tasks.start(self._send(move, renew))

    def wake_s(self) -> float:
        return min([self._due_s(), *(drive.until_s for drive in self.held.values())])

    def _due_s(self) -> float:
        if not self.held:
            return math.inf
        return self._sent_s + RENEW_S if self._wanted() == self.sent else self._changed_s + PACE_S

    def _wanted(self) -> Move:
        pan, tilt = self.held[Motors.TURN].shares if Motors.TURN in self.held else (0.0, 0.0)
        (zoom,) = self.held[Motors.ZOOM].shares if Motors.ZOOM in self.held else (0.0,)
        return Move(pan=pan, tilt=tilt, zoom=zoom, seconds=MOVE_S)

    def _send(self, move: Move, renew: bool) -> Task[None]:
        """A renewal is refused once someone else has stopped or moved the head, and their word stands."""
        answer = yield replace(move, renew=renew)
        if not answer.ok and move == self.sent:
            self.release()
            if not renew:
                _log.warning("a drive was refused: %s", answer.error)
