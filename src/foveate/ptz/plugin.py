"""What a driver's folder offers the rest of the product, as the `PLUGIN` of its `plugin.py`."""

from collections.abc import Mapping
from typing import Any

from foveate.ptz.address import PtzAddress
from foveate.ptz.link import Link
from foveate.ptz.transport import rpc
from foveate.ptz.transport.port import Port
from foveate.ptz.transport.stream import SerialPort, TcpPort
from foveate.ptz.transport.udp import SharedSocket, UdpPort

UNKNOWN = "unknown message"

AnyPort = Port[Any, Any]
Heads = Mapping[str, PtzAddress]
"""By camera: the heads of one scheme on one link."""


class Plugin:
    """A protocol of bytes needs only `link_over` and `dissect`; one of calls, `link_over` and `port_for`."""

    scan_baud_rates: tuple[int, ...] = ()
    """The rates at which `find_units` is tried, the likeliest first."""

    def open(self, heads: Heads, exclusive: bool) -> dict[str, Link]:
        """Each camera's link on the real transport. `exclusive` is False for an emergency stop."""
        first = next(iter(heads.values()))
        if first.driver.transport != "udp":
            return dict.fromkeys(heads, self.link_over(self.port_for(first, exclusive), heads))
        sockets: dict[str, SharedSocket] = {}
        return {
            camera: self.link_over(UdpPort(head.host, head.port, sockets), {camera: head})
            for camera, head in heads.items()
        }

    def port_for(self, address: PtzAddress, exclusive: bool) -> AnyPort:
        if address.driver.transport == "udp":
            return UdpPort(address.host, address.port, {})
        if address.host:
            return TcpPort(address.host, address.port)
        return SerialPort(address.device, address.baud, exclusive)

    def link_over(self, port: AnyPort, heads: Heads) -> Link:
        """A link on a port of the caller's choosing, such as the simulator's."""
        raise NotImplementedError

    def dissect(self, protocol: str, direction: str, data: bytes) -> str | None:
        """The data of a `wire` message in words, or None. This default reads calls and replies."""
        message = rpc.decode(data)
        return "".join(c if c.isprintable() else " " for c in str(message)) if message else None

    def recognises(self, data: bytes) -> bool:
        """Whether a received `wire` message shows that the head speaks the protocol, or wants a login."""
        reply = rpc.decode(data)
        return not isinstance(reply, rpc.RpcReply) or reply.failure in (None, "denied")

    def find_units(self, port: SerialPort) -> list[int]:
        """The numbers of the heads that answer on an open port. It moves none."""
        return []

    def check_installed(self) -> None:
        """Raise UsageError if an optional library is missing."""

    def preload(self) -> None:
        """Begin to load, in the background, whatever would make `open` slow."""

    def stream_uri(self, address: PtzAddress) -> str:
        """The address of the camera's video, for a row that `names_stream`."""
        raise NotImplementedError


def describe_speeds(pan: int, tilt: int) -> list[str]:
    """For dissectors: the axes that turn, such as "left 3"."""
    axes = ((pan, "right", "left"), (tilt, "up", "down"))
    return [f"{rising if code > 0 else falling} {abs(code)}" for code, rising, falling in axes if code]
