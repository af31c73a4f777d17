"""All that passes through one link's port, poll by poll, so that a driver can be run on it again.

A driver reads no clock, so the same motions and bytes at the same times make it do the same. No port hands
its driver a login, so none is recorded.
"""

from typing import Any

from msgspec import Struct

from foveate.ptz.address import PtzAddress
from foveate.ptz.connect import link_over, plugin_of
from foveate.ptz.link import Exchange, LinkWrapper, Report
from foveate.ptz.motion import Motion
from foveate.ptz.transport.port import Port
from foveate.ptz.transport.rpc import RpcCall, RpcReply

CAMERA = "doctor"
"""A name of its own, so that no camera's file of presets is touched."""
MAX_POLLS = 20_000
"""Ten times what a trial takes. Only a port that floods us gets there."""


class RecordedPoll(Struct, omit_defaults=True):
    """Bytes are in hexadecimal, as the port had them: noise and all."""

    t_ns: int = 0
    motions: list[tuple[Motion, int | None]] = []
    """Those that were queued before it, with their tickets."""
    opened: bool = False
    received: list[str | RpcReply] = []
    sent: list[str | RpcCall] = []
    error: str = ""
    """Why the port failed."""
    words: list[str] = []
    """The messages, for a reader."""


class Transcript(Struct):
    address: str
    keeps_settings: bool = False
    polls: list[RecordedPoll] = []


class _RecordingPort(Port[Any, Any]):
    def __init__(self, port: Port[Any, Any]) -> None:
        self._port, self.byte_ns, self.record = port, port.byte_ns, RecordedPoll()

    def open(self) -> bool:
        self.record.opened = self._port.open()
        return self.record.opened

    def read(self, now_ns: int) -> list[Any]:
        messages = self._port.read(now_ns)
        self.record.received += map(_stored, messages)
        return messages

    def write(self, message: Any, now_ns: int) -> None:
        self._port.write(message, now_ns)
        self.record.sent.append(_stored(message))

    def explain(self, error: OSError) -> str:
        self.record.error = self._port.explain(error)
        return self.record.error

    def filenos(self) -> list[int]:
        return self._port.filenos()

    def wake_ns(self) -> int:
        return self._port.wake_ns()

    def close(self) -> None:
        self._port.close()


def _stored(message: Any) -> Any:
    return message.hex(" ") if isinstance(message, bytes) else message


class RecordedLink(LinkWrapper):
    """A link to one head, whose camera is CAMERA."""

    def __init__(self, address: PtzAddress, port: Port[Any, Any] | None = None) -> None:
        self._plugin = plugin_of(address.driver)
        self._port = _RecordingPort(port or self._plugin.port_for(address, exclusive=True))
        self._link = link_over(self._port, {CAMERA: address})
        self.transcript = Transcript(str(address), address.keeps_settings)

    def send(self, camera: str, motion: Motion, ticket: int | None = None) -> None:
        self._port.record.motions.append((motion, ticket))
        self._link.send(camera, motion, ticket)

    def poll(self, now_ns: int) -> list[Report]:
        reports, record = self._link.poll(now_ns), self._port.record
        record.t_ns, self._port.record = now_ns, RecordedPoll()
        for each in reports:
            if isinstance(each, Exchange):
                words = self._plugin.dissect(each.protocol, each.direction, each.data)
                record.words.append(f"{each.direction} {words or '?'}")
        if len(self.transcript.polls) < MAX_POLLS:
            self.transcript.polls.append(record)
        return reports
