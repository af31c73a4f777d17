"""What every virtual camera looks like from the wire. None reads a clock."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol


class Packet(NamedTuple):
    t_ns: int
    data: bytes
    peer: Hashable = None
    """Who sent it, or whom it answers."""


class Device(Protocol):
    def receive(self, packet: Packet) -> None:
        """Take in bytes. Their times must not run backwards."""

    def advance(self, now_ns: int) -> list[Packet]:
        """Do all that is due by now, each thing at its own time, and return what was sent, in order."""

    def wake_ns(self) -> int: ...


class Chain:
    """Several cameras on one serial line. Each ignores what is meant for another."""

    def __init__(self, cameras: Sequence[Device]) -> None:
        self.cameras = cameras

    def receive(self, packet: Packet) -> None:
        for camera in self.cameras:
            camera.receive(packet)

    def advance(self, now_ns: int) -> list[Packet]:
        sent = (packet for camera in self.cameras for packet in camera.advance(now_ns))
        return sorted(sent, key=lambda packet: packet.t_ns)

    def wake_ns(self) -> int:
        return min(camera.wake_ns() for camera in self.cameras)
