"""The real drivers joined to virtual cameras in virtual time, for rehearsals and tests."""

import errno
from typing import Any

from foveate.ptz.address import PtzAddress
from foveate.ptz.connect import link_over
from foveate.ptz.link import Link
from foveate.ptz.transport import rpc
from foveate.ptz.transport.port import Port, byte_ns, explain_device
from foveate.sim.head import VirtualHead
from foveate.sim.servers.cameras import camera_for, framed, virtual_address
from foveate.sim.servers.channel_model import ChannelModel, LineFaults
from foveate.sim.servers.device import Device, Packet


class MemoryPort(Port[Any, Any]):
    """A port whose far end is a virtual device. Polling the link is what makes the device's time pass.

    Calls and replies cross the simulated channel as JSON.
    """

    def __init__(
        self, device: Device, address: PtzAddress, faults: LineFaults | None = None, seed: int = 0
    ) -> None:
        self.byte_ns = byte_ns(address.baud)
        self._carries_calls = address.driver.transport in ("http", "v4l2")
        ordered = address.driver.transport not in ("udp", "http")
        self._channel = ChannelModel(framed(device, address), address.baud, ordered, faults, seed)
        self._name = address.endpoint
        self.faults = self._channel.faults
        self.plugged = True

    def open(self) -> bool:
        if not self.plugged:
            raise OSError(errno.ENOENT, "unplugged")
        return True

    def read(self, now_ns: int) -> list[Any]:
        if not self.plugged:
            raise OSError(errno.EIO, "unplugged")
        arrived = [packet.data for packet in self._channel.advance(now_ns)]
        return list(filter(None, map(rpc.decode, arrived))) if self._carries_calls else arrived

    def write(self, message: bytes | rpc.RpcCall, now_ns: int) -> None:
        self._channel.receive(Packet(now_ns, rpc.wire_bytes(message)))

    def wake_ns(self) -> int:
        return self._channel.wake_ns()

    def filenos(self) -> list[int]:
        return []

    def close(self) -> None:
        pass

    def explain(self, error: OSError) -> str:
        return explain_device(self._name, error)


def memory_link(
    head: VirtualHead,
    url: str = "visca",
    camera: str = "main",
    faults: LineFaults | None = None,
    seed: int = 0,
) -> Link:
    """`url` is a scheme with options and no place: `visca`, `visca+udp?framing=raw`, `pelco-d?replies=no`."""
    address = virtual_address(url)
    return link_over(MemoryPort(camera_for(head, address), address, faults, seed), {camera: address})
