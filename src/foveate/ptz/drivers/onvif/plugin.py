"""ONVIF's entry points. The port is imported late, since asyncio would slow a command that only dissects."""

from contextlib import suppress
from importlib.util import find_spec

from foveate.errors import UsageError
from foveate.ptz.address import PtzAddress
from foveate.ptz.drivers.onvif.driver import OnvifDriver, OnvifStatusPoller
from foveate.ptz.drivers.onvif.loader import load_client
from foveate.ptz.link import Link
from foveate.ptz.plugin import AnyPort, Heads, Plugin
from foveate.ptz.port_link import PortLink
from foveate.ptz.rpc_driver import LaneRouter
from foveate.ptz.transport.port import BackgroundCall


class OnvifPlugin(Plugin):
    def port_for(self, address: PtzAddress, exclusive: bool) -> AnyPort:
        from foveate.ptz.transport.http_port import HttpPort

        self.check_installed()
        return HttpPort(address, load_client, stopping=not exclusive)

    def link_over(self, port: AnyPort, heads: Heads) -> Link:
        ((camera, address),) = heads.items()
        driver = OnvifDriver(camera, address)
        return PortLink(port, [driver, OnvifStatusPoller(driver)], LaneRouter)

    def check_installed(self) -> None:
        if not find_spec("zeep") or not find_spec("onvif"):
            raise UsageError(
                "ONVIF needs a library that is not installed: run `pip install 'foveate[onvif]'`"
            )

    def preload(self) -> None:
        with suppress(ImportError):  # Control names the missing library.
            BackgroundCall(load_client).result()

    def stream_uri(self, address: PtzAddress) -> str:
        from foveate.ptz.drivers.onvif.stream import stream_uri

        return stream_uri(address)


PLUGIN = OnvifPlugin()
