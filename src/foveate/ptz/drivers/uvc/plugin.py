"""UVC's entry points."""

from foveate.ptz.address import PtzAddress
from foveate.ptz.drivers.uvc.controls import ControlPort
from foveate.ptz.drivers.uvc.driver import UvcDriver
from foveate.ptz.link import Link
from foveate.ptz.plugin import AnyPort, Heads, Plugin
from foveate.ptz.port_link import PortLink
from foveate.ptz.rpc_driver import LaneRouter
from foveate.ptz.software_head import presets_path


class UvcPlugin(Plugin):
    def port_for(self, address: PtzAddress, exclusive: bool) -> ControlPort:
        return ControlPort(address.device)

    def link_over(self, port: AnyPort, heads: Heads) -> Link:
        ((camera, address),) = heads.items()
        return PortLink(port, [UvcDriver(camera, address, presets_path(camera, "uvc"))], LaneRouter)


PLUGIN = UvcPlugin()
