"""Pelco-D's entry points: its link, its dissector and its scan."""

from foveate.ptz.drivers.pelco import codec
from foveate.ptz.drivers.pelco.codec import Op
from foveate.ptz.drivers.pelco.driver import PelcoDriver
from foveate.ptz.link import Link
from foveate.ptz.plugin import UNKNOWN, AnyPort, Heads, Plugin, describe_speeds
from foveate.ptz.port_link import PortLink
from foveate.ptz.scan import SCANNED_UNITS, answering_units
from foveate.ptz.transport.stream import SerialPort

_OP_TEXTS: dict[int, str] = {
    Op.STORE_PRESET: "store preset {data}",
    Op.ERASE_PRESET: "erase preset {data}",
    Op.RECALL_PRESET: "recall preset {data}",
    Op.ZOOM_SPEED: "zoom speed {data}",
    Op.PAN_TO: "pan to {right:.2f}°",
    Op.TILT_TO: "tilt to {up:.2f}°",
    Op.ZOOM_TO: "zoom to {data}",
    Op.ASK_PAN: "pan?",
    Op.ASK_TILT: "tilt?",
    Op.ASK_ZOOM: "zoom?",
    Op.PAN_IS: "pan is {right:.2f}°",
    Op.TILT_IS: "tilt is {up:.2f}°",
    Op.ZOOM_IS: "zoom is {data}",
}


def _reply_framer() -> codec.PelcoFramer:
    return codec.PelcoFramer(codec.ANSWERS.values())


class PelcoPlugin(Plugin):
    scan_baud_rates = (2400, 9600, 4800)

    def link_over(self, port: AnyPort, heads: Heads) -> Link:
        return PortLink(port, [PelcoDriver(camera, head) for camera, head in heads.items()], _reply_framer)

    def dissect(self, protocol: str, direction: str, data: bytes) -> str | None:
        if not (body := codec.parse(data)):
            return None
        if body.command % 2:
            angle_deg = codec.to_degrees(body.data)
            return _OP_TEXTS.get(body.command, UNKNOWN).format(
                data=body.data, right=angle_deg, up=0 - angle_deg
            )
        pan, tilt, zoom = codec.steering(body)
        zooms = [f"zoom {'in' if zoom > 0 else 'out'}"] if zoom else []
        return ", ".join(describe_speeds(pan, tilt) + zooms) or "stop"

    def find_units(self, port: SerialPort) -> list[int]:
        queries = {unit: codec.frame(unit, codec.Body(Op.ASK_PAN)) for unit in SCANNED_UNITS}
        return answering_units(port, _reply_framer(), queries)


PLUGIN = PelcoPlugin()
