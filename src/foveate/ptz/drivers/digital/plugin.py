"""The digital head's entry point. It has no port, and so no `wire` messages."""

from foveate.ptz.drivers.digital.driver import DigitalLink
from foveate.ptz.link import Link
from foveate.ptz.plugin import Heads, Plugin
from foveate.ptz.software_head import presets_path


class DigitalPlugin(Plugin):
    def open(self, heads: Heads, exclusive: bool) -> dict[str, Link]:
        return {camera: DigitalLink(camera, presets_path(camera, "digital")) for camera in heads}


PLUGIN = DigitalPlugin()
