"""The replies to a command. Every command runs in socket 1."""

import logging

from foveate.bus.requests import Answer
from foveate.ptz.drivers.visca.codec import INQUIRY, ErrorCode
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
        fail(command, ErrorCode.NOT_NOW)
        _log_refusal(command, answer)


def fail(command: PortCommand, code: int) -> None:
    """For a command that has had its ACK. A strict controller then takes only a completion."""
    command.reply(*([DONE] if command.strict else [FAILED, code]))


def reject(command: PortCommand, code: int) -> None:
    """For a command that has had no ACK. A strict controller knows "not executable" only of commands."""
    known = code == ErrorCode.BUFFER_FULL or (code == ErrorCode.NOT_NOW and command.body[0] != INQUIRY)
    command.reply(REFUSED, code if known or not command.strict else ErrorCode.SYNTAX)


def refuse(command: PortCommand, answer: Answer) -> None:
    reject(command, ErrorCode.NOT_NOW)
    _log_refusal(command, answer)


def _log_refusal(command: PortCommand, answer: Answer) -> None:
    """VISCA has no words for a reason."""
    _log.warning("the command %s was refused: %s", command.body.hex(" ").upper(), answer.error)
