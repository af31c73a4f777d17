"""What a driver's folder offers the rest of the product, as the `PLUGIN` of its `plugin.py`."""

from collections.abc import Mapping

from foveate.ptz.address import PtzAddress
from foveate.ptz.link import Link
from foveate.ptz.transport.stream import Port, SerialPort, TcpPort

UNKNOWN = "unknown message"

Heads = Mapping[str, PtzAddress]
"""By camera: the heads of one scheme on one link."""


class Plugin:
    """A protocol of bytes on a serial line or TCP needs only `link_over` and `dissect`."""

    scan_baud_rates: tuple[int, ...] = ()
    """The rates at which `find_units` is tried, the likeliest first."""

    def open(self, heads: Heads, exclusive: bool) -> Link:
        """A link on the real transport. `exclusive` is False for an emergency stop."""
        first = next(iter(heads.values()))
        port = (
            TcpPort(first.host, first.port) if first.host else SerialPort(first.device, first.baud, exclusive)
        )
        return self.link_over(port, heads)

    def link_over(self, port: Port, heads: Heads) -> Link:
        """A link on a port of the caller's choosing, such as the simulator's."""
        raise NotImplementedError

    def dissect(self, protocol: str, direction: str, data: bytes) -> str | None:
        """The data of a `wire` message in words, or None if it is not understood."""
        return None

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
