"""The real drivers joined to virtual cameras in virtual time, for rehearsals and tests."""

import errno

from foveate.ptz.address import PtzAddress, parse_ptz
from foveate.ptz.drivers import line_over
from foveate.ptz.link import Link
from foveate.ptz.ports import byte_ns, explain_device
from foveate.sim.head import VirtualHead
from foveate.sim.servers.device import Device, Packet
from foveate.sim.servers.medium import LineFaults, Medium
from foveate.sim.servers.sony import SonyFraming
from foveate.sim.servers.visca import ViscaCamera


class MemoryPort:
    """A port whose far end is a virtual device. Polling the link is what makes the device's time pass."""

    def __init__(
        self, device: Device, address: PtzAddress, faults: LineFaults | None = None, seed: int = 0
    ) -> None:
        self.byte_ns, self.lossy = byte_ns(address.baud), address.scheme == "visca+udp"
        self._medium = Medium(framed(device, address), address.baud, not self.lossy, faults, seed)
        self._name = address.endpoint
        self.faults = self._medium.faults
        self.plugged = True

    def open(self) -> bool:
        self._check(errno.ENOENT)
        return True

    def read(self, now_ns: int) -> list[bytes]:
        self._check(errno.EIO)
        return [packet.data for packet in self._medium.advance(now_ns)]

    def write(self, data: bytes, now_ns: int) -> None:
        self._medium.receive(Packet(now_ns, data))

    def wake_ns(self) -> int:
        return self._medium.wake_ns()

    def filenos(self) -> list[int]:
        return []

    def close(self) -> None:
        pass

    def explain(self, error: OSError) -> str:
        return explain_device(self._name, error)

    def _check(self, code: int) -> None:
        if not self.plugged:
            raise OSError(code, "unplugged")


def framed(camera: Device, address: PtzAddress) -> Device:
    return SonyFraming(camera) if address.scheme == "visca+udp" and address.framing == "sony" else camera


def virtual_address(kind: str) -> PtzAddress:
    """The address of a virtual head, from a scheme and options such as `pelco-d?baud=9600`."""
    scheme, _, options = kind.partition("?")
    address = parse_ptz(f"{scheme}://{'virtual' if '+' in scheme else '/virtual'}?{options}")
    assert address is not None
    return address


def camera_for(head: VirtualHead, address: PtzAddress) -> Device:
    return ViscaCamera(head, address=address.address)


def memory_link(
    head: VirtualHead,
    url: str = "visca",
    camera: str = "main",
    faults: LineFaults | None = None,
    seed: int = 0,
) -> Link:
    """`url` is a scheme with options and no place: `visca`, `visca+udp?framing=raw`, `pelco-d?replies=no`."""
    address = virtual_address(url)
    return line_over(MemoryPort(camera_for(head, address), address, faults, seed), {camera: address})
