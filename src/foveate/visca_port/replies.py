"""The replies to a command. Every command runs in socket 1."""

import logging

from foveate.bus.requests import Answer
from foveate.ptz.drivers.visca.codec import ErrorCode
from foveate.visca_port.server import PortCommand

ACK, DONE, ANSWER, REFUSED, FAILED = 0x41, 0x51, 0x50, 0x60, 0x61
"""The first byte of each kind of reply. REFUSED comes in place of an ACK, and FAILED after one."""

_log = logging.getLogger(__name__)


def complete(command: PortCommand) -> None:
    command.reply(ACK)
    command.reply(DONE)


def finish(command: PortCommand, answer: Answer) -> None:
    """For a command that has had its ACK."""
    if answer.ok:
        command.reply(DONE)
    else:
        refuse(command, answer, FAILED)


def refuse(command: PortCommand, answer: Answer, kind: int = REFUSED) -> None:
    """VISCA has no words for a reason, so the log gets it."""
    command.reply(kind, ErrorCode.NOT_NOW)
    _log.warning("the command %s was refused: %s", command.body.hex(" ").upper(), answer.error)
