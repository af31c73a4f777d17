"""What the bytes of a `wire` message say, in words. Positions are in the head's own units."""

from foveate.ptz.drivers.pelco import codec as pelco
from foveate.ptz.drivers.visca import codec as visca
from foveate.ptz.drivers.visca import ip_framing
from foveate.ptz.drivers.visca.models import model_by_id
from foveate.ptz.transport import rpc

UNKNOWN = "unknown message"

_VISCA_BODIES = {
    visca.ADDRESS_SET: "number the chain",
    visca.IF_CLEAR: "clear the command buffers",
    visca.POWER_ON: "power on",
    visca.POWER_OFF: "standby",
    visca.AUTO_TRACKING_OFF: "auto-tracking off",
    visca.HOME: "go home",
    visca.ASK_VERSION: "version?",
    visca.ASK_POSITION: "position?",
    visca.ASK_ZOOM: "zoom?",
    visca.zoom(0): "stop zoom",
    visca.cancel(1): "cancel socket 1",
    visca.cancel(2): "cancel socket 2",
}
_SONY_CONTROLS = {
    ip_framing.RESET: "reset the sequence",
    ip_framing.BAD_SEQUENCE: "wrong sequence number",
    ip_framing.BAD_MESSAGE: "wrong message type",
}
_PELCO_OPS: dict[int, str] = {
    pelco.Op.STORE_PRESET: "store preset {data}",
    pelco.Op.ERASE_PRESET: "erase preset {data}",
    pelco.Op.RECALL_PRESET: "recall preset {data}",
    pelco.Op.ZOOM_SPEED: "zoom speed {data}",
    pelco.Op.PAN_TO: "pan to {right:.2f}°",
    pelco.Op.TILT_TO: "tilt to {up:.2f}°",
    pelco.Op.ZOOM_TO: "zoom to {data}",
    pelco.Op.ASK_PAN: "pan?",
    pelco.Op.ASK_TILT: "tilt?",
    pelco.Op.ASK_ZOOM: "zoom?",
    pelco.Op.PAN_IS: "pan is {right:.2f}°",
    pelco.Op.TILT_IS: "tilt is {up:.2f}°",
    pelco.Op.ZOOM_IS: "zoom is {data}",
}


def describe(protocol: str, direction: str, data: bytes) -> str:
    """One printable line for any bytes at all."""
    match protocol:
        case "visca":
            return _visca(direction, data)
        case "visca-ip" if datagram := ip_framing.Datagram.decode(data):
            if datagram.kind in (ip_framing.CONTROL, ip_framing.CONTROL_REPLY):
                return f"#{datagram.sequence} {_SONY_CONTROLS.get(datagram.payload, UNKNOWN)}"
            return f"#{datagram.sequence} {_visca(direction, datagram.payload)}"
        case "pelco-d" if body := pelco.parse(data):
            return _pelco(body)
        case "onvif" | "uvc" if message := rpc.decode(data):
            return "".join(c if c.isprintable() else " " for c in str(message))
    return UNKNOWN


def _visca(direction: str, packet: bytes) -> str:
    return _visca_request(packet[1:-1]) if direction == "tx" else _visca_reply(packet)


def _visca_request(body: bytes) -> str:
    match list(body):
        case [1, 6, 1, pan, tilt, 1 | 2 | 3 as pan_way, 1 | 2 | 3 as tilt_way]:
            turns = _turns(pan * (-1, 1, 0)[pan_way - 1], tilt * (1, -1, 0)[tilt_way - 1])
            return ", ".join(turns) or "stop pan and tilt"
        case [1, 6, 2 | 3 as kind, speed, _, *_] if position := visca.parse_position(body[5:]):
            return (
                f"{'go to' if kind == 2 else 'move by'} pan {position.pan}, tilt {position.tilt} at {speed}"
            )
        case [1, 4, 7, code] if code >> 4 in (2, 3):
            return f"zoom {'in' if code >> 4 == 2 else 'out'} {code & 0xF}"
        case [1, 4, 0x47, _, _, _, _]:
            return f"zoom to {visca.from_nibbles(body[3:], signed=False)}"
        case [1, 4, 0x3F, 0 | 1 | 2 as action, number]:
            return f"{('erase', 'store', 'recall')[action]} preset {number}"
    return _VISCA_BODIES.get(body, UNKNOWN)


def _visca_reply(packet: bytes) -> str:
    match reply := visca.parse(packet):
        case visca.Ack(socket):
            return f"accepted into socket {socket}"
        case visca.Done(socket):
            return f"socket {socket} done" if socket else "done"
        case visca.Error(socket):
            return f"socket {socket}: {reply}" if socket else f"refused: {reply}"
        case visca.PanTiltPosition(pan, tilt):
            return f"at pan {pan}, tilt {tilt}"
        case visca.ZoomPosition(units):
            return f"zoom is {units}"
        case visca.Version(vendor_id, model_id):
            model = model_by_id(vendor_id, model_id)
            return f"vendor {vendor_id:04X}, model {model.profile.name if model else f'{model_id:04X}'}"
        case visca.ChainLength(cameras):
            return f"{cameras} on the chain"
        case visca.NetworkChange():
            return "the chain has changed"
    return UNKNOWN


def _pelco(body: pelco.Body) -> str:
    if body.command % 2:
        angle_deg = pelco.to_degrees(body.data)
        return _PELCO_OPS.get(body.command, UNKNOWN).format(data=body.data, right=angle_deg, up=0 - angle_deg)
    pan, tilt, zoom = pelco.steering(body)
    zooms = [f"zoom {'in' if zoom > 0 else 'out'}"] if zoom else []
    return ", ".join(_turns(pan, tilt) + zooms) or "stop"


def _turns(pan: int, tilt: int) -> list[str]:
    ways = ((pan, "right", "left"), (tilt, "up", "down"))
    return [f"{rising if code > 0 else falling} {abs(code)}" for code, rising, falling in ways if code]
