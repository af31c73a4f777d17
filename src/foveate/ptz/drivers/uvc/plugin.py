"""UVC's entry points."""

from foveate.ptz.drivers.uvc.controls import ControlPort
from foveate.ptz.drivers.uvc.driver import UvcDriver
from foveate.ptz.link import Link
from foveate.ptz.plugin import Heads, Plugin
from foveate.ptz.port_link import PortLink
from foveate.ptz.software_head import presets_path
from foveate.ptz.transport import rpc
from foveate.ptz.transport.stream import Port


class UvcPlugin(Plugin):
    def open(self, heads: Heads, exclusive: bool) -> Link:
        (address,) = heads.values()
        return self.link_over(ControlPort(address.device), heads)

    def link_over(self, port: Port, heads: Heads) -> Link:
        ((camera, address),) = heads.items()
        return PortLink(port, [UvcDriver(camera, address, presets_path(camera, "uvc"))], rpc.ReplyRouter)

    def dissect(self, protocol: str, direction: str, data: bytes) -> str | None:
        return rpc.describe(data)


PLUGIN = UvcPlugin()
