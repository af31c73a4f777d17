"""VISCA's entry points: its driver and framing for each transport, its dissector and its scan."""

from functools import partial

from foveate.ptz.drivers.visca import codec, dissect
from foveate.ptz.drivers.visca.driver import ViscaDriver
from foveate.ptz.drivers.visca.ip_framing import DatagramFramer, SonyFraming
from foveate.ptz.drivers.visca.transactions import Framing
from foveate.ptz.drivers.visca.udp_driver import ViscaUdpDriver
from foveate.ptz.link import Link
from foveate.ptz.plugin import AnyPort, Heads, Plugin
from foveate.ptz.port_link import PortLink
from foveate.ptz.scan import SCANNED_UNITS, answering_units, senders
from foveate.ptz.transport.stream import SerialPort


class ViscaPlugin(Plugin):
    scan_baud_rates = (9600, 38400, 19200, 4800, 2400, 115200)

    def link_over(self, port: AnyPort, heads: Heads) -> Link:
        camera, first = next(iter(heads.items()))
        if first.options.get("framing") == "sony":
            return PortLink(port, [ViscaUdpDriver(camera, first, SonyFraming)], DatagramFramer)
        framer = partial(codec.ReplyFramer, only_head=not first.device and len(heads) == first.unit == 1)
        if first.driver.transport == "udp":
            return PortLink(port, [ViscaUdpDriver(camera, first, Framing)], framer)
        drivers = [ViscaDriver(camera, head, Framing, len(heads)) for camera, head in heads.items()]
        return PortLink(port, drivers, framer, opening=codec.END if first.device else b"")

    def dissect(self, protocol: str, direction: str, data: bytes) -> str | None:
        describe = dissect.describe_datagram if protocol == SonyFraming.protocol else dissect.describe_packet
        return describe(direction, data)

    def find_units(self, port: SerialPort) -> list[int]:
        framer = codec.ReplyFramer()
        inquiries = {unit: codec.END + codec.packet(unit, codec.ASK_VERSION) for unit in SCANNED_UNITS}
        if units := answering_units(port, framer, inquiries):
            return units
        # Numbering comes second: it would undo addresses that were set by hand.
        numbered = senders(port, framer, codec.packet(codec.BROADCAST, codec.ADDRESS_SET))
        return answering_units(port, framer, inquiries) if numbered else []


PLUGIN = ViscaPlugin()
