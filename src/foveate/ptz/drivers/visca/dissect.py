"""VISCA packets in words."""

from foveate.ptz.drivers.visca import codec, commands, ip_framing
from foveate.ptz.drivers.visca.models import model_by_id
from foveate.ptz.plugin import UNKNOWN, describe_speeds

_FIXED_BODIES = {
    codec.ADDRESS_SET: "number the chain",
    codec.IF_CLEAR: "clear the command buffers",
    codec.POWER_ON: "power on",
    codec.POWER_OFF: "standby",
    codec.AUTO_TRACKING_OFF: "auto-tracking off",
    codec.AUTO_FRAMING_OFF: "auto framing off",
    codec.PTZOPTICS_TRACKING_OFF: "tracking off",
    codec.ASK_FLIP: "picture flipped?",
    codec.ASK_TOP_SPEEDS: "top speeds?",
    codec.HOME: "go home",
    codec.ASK_VERSION: "version?",
    codec.ASK_POSITION: "position?",
    codec.ASK_ZOOM: "zoom?",
    codec.cancel(1): "cancel socket 1",
    codec.cancel(2): "cancel socket 2",
}
_SONY_CONTROLS = {
    ip_framing.RESET: "reset the sequence",
    ip_framing.BAD_SEQUENCE: "wrong sequence number",
    ip_framing.BAD_MESSAGE: "wrong message type",
}


def describe_datagram(direction: str, data: bytes) -> str | None:
    if not (datagram := ip_framing.Datagram.decode(data)):
        return None
    if datagram.kind in (ip_framing.CONTROL, ip_framing.CONTROL_REPLY):
        words = _SONY_CONTROLS.get(datagram.payload)
    else:
        words = describe_packet(direction, datagram.payload)
    return f"#{datagram.sequence} {words or UNKNOWN}"


def describe_packet(direction: str, packet: bytes) -> str | None:
    return _request(packet[1:-1]) if direction == "tx" else _reply(packet)


def _request(body: bytes) -> str | None:
    match commands.parse_command(body):
        case commands.PanTiltDrive((pan, tilt), (pan_sign, tilt_sign)):
            return ", ".join(describe_speeds(pan * pan_sign, tilt * tilt_sign)) or "stop pan and tilt"
        case commands.PanTiltMove((speed, _), position, relative):
            return f"{'move by' if relative else 'go to'} pan {position.pan}, tilt {position.tilt} at {speed}"
        case commands.ZoomDrive(sign=0):
            return "stop zoom"
        case commands.ZoomDrive(sign, speed):
            return f"zoom {'in' if sign > 0 else 'out'}" + ("" if speed is None else f" {speed}")
        case commands.ZoomDirect(units):
            return f"zoom to {units}"
        case commands.Memory(action, number):
            return f"{action} preset {number}"
    return _FIXED_BODIES.get(body)


def _reply(packet: bytes) -> str | None:
    match reply := codec.parse(packet):
        case codec.Ack(socket):
            return f"accepted into socket {socket}"
        case codec.Done(socket):
            return f"socket {socket} done" if socket else "done"
        case codec.Error(socket):
            return f"socket {socket}: {reply}" if socket else f"refused: {reply}"
        case codec.PanTiltPosition(pan, tilt):
            return f"at pan {pan}, tilt {tilt}"
        case codec.ZoomPosition(units):
            return f"zoom is {units}"
        case codec.Version(vendor_id, model_id):
            model = model_by_id(vendor_id, model_id)
            return f"vendor {vendor_id:04X}, model {model.profile.name if model else f'{model_id:04X}'}"
        case codec.OnOff(on):
            return "on" if on else "off"
        case codec.TopSpeeds(pan, tilt):
            return f"top speeds are {pan} and {tilt}"
        case codec.ChainLength(cameras):
            return f"{cameras} on the chain"
        case codec.NetworkChange():
            return "the chain has changed"
    return None
