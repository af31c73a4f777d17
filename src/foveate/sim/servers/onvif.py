"""A virtual ONVIF camera's device, media and PTZ calls, with the quirks that real ones are known for."""

from datetime import UTC, datetime, timedelta
from typing import Any

from foveate.ptz.drivers.onvif.responses import NAMESPACES
from foveate.ptz.link import NEVER
from foveate.ptz.motion import Drive, GoHome, StopAll, UsePreset, Zoom, ZoomTo
from foveate.ptz.profile import Scale
from foveate.ptz.transport.rpc import RpcCall
from foveate.sim.head import SPECIAL_PRESETS, VirtualHead
from foveate.sim.servers.device import Packet
from foveate.sim.servers.rpc_device import RpcDevice

_SPACES = "http://www.onvif.org/ver10/tptz"
_SIGNED, _UNSIGNED = {"Min": -1, "Max": 1}, {"Min": 0, "Max": 1}
_SUPPORTED = {
    "AbsolutePanTiltPositionSpace": [
        {"URI": f"{_SPACES}/PanTiltSpaces/PositionGenericSpace", "XRange": _SIGNED, "YRange": _SIGNED}
    ],
    "AbsoluteZoomPositionSpace": [{"URI": f"{_SPACES}/ZoomSpaces/PositionGenericSpace", "XRange": _UNSIGNED}],
    "ContinuousPanTiltVelocitySpace": [
        {"URI": f"{_SPACES}/PanTiltSpaces/VelocityGenericSpace", "XRange": _SIGNED, "YRange": _SIGNED}
    ],
    "ContinuousZoomVelocitySpace": [{"URI": f"{_SPACES}/ZoomSpaces/VelocityGenericSpace", "XRange": _SIGNED}],
}
MAX_PRESETS = 256


class OnvifCamera(RpcDevice):
    def __init__(self, head: VirtualHead) -> None:
        super().__init__(head)
        self.quirks = head.quirks
        self.refuses |= set(self.quirks.lacks_calls)
        self.place = "127.0.0.1"
        """The host and port that it gives as its own."""
        self.serial_number = "0001"
        self.presets: list[str] = []
        """Their names. A preset's token is its index."""
        self._special_presets = SPECIAL_PRESETS if self.quirks.special_presets else {}
        self._pan, self._tilt = (
            Scale((-1, 1), (axis.min_deg, axis.max_deg)) for axis in (head.profile.pan, head.profile.tilt)
        )
        self._timeout_ns = NEVER

    def clock(self) -> datetime:
        return datetime.now(UTC) + timedelta(seconds=self.quirks.clock_offset_s)

    def receive(self, packet: Packet) -> None:
        self._expire(packet.t_ns)
        super().receive(packet)

    def advance(self, now_ns: int) -> list[Packet]:
        self._expire(now_ns)
        return super().advance(now_ns)

    def wake_ns(self) -> int:
        return min(super().wake_ns(), self._timeout_ns)

    def _expire(self, now_ns: int) -> None:
        if now_ns >= self._timeout_ns:
            self.head.apply(StopAll(), self._timeout_ns)
            self._timeout_ns = NEVER

    def _stops(self, call: RpcCall) -> bool:
        return call.name == "Stop"

    def perform(self, name: str, arguments: dict[str, Any], t_ns: int) -> Any:
        if name.startswith("Get"):
            return self._get(name, t_ns)
        if arguments["ProfileToken"] != "main":
            raise ValueError("no such profile")
        head = self.head
        match name:
            case "ContinuousMove":
                self._drive(arguments["Velocity"], arguments.get("Timeout"), t_ns)
                return None
            case "Stop" if self.quirks.ignores_stop:
                return None
            case "Stop":
                for flag, motion in (("PanTilt", Drive(0, 0)), ("Zoom", Zoom(0))):
                    if arguments.get(flag, True):
                        head.apply(motion, t_ns)
            case "AbsoluteMove":
                if turn := arguments["Position"].get("PanTilt"):
                    head.go_to(t_ns, self._pan.from_device(turn["x"]), self._tilt.from_device(turn["y"]))
                if zoom := arguments["Position"].get("Zoom"):
                    head.apply(ZoomTo(zoom["x"]), t_ns)
            case "GotoHomePosition":
                head.apply(GoHome(), t_ns)
            case "GotoPreset" if (number := int(arguments["PresetToken"])) in self._special_presets:
                head.apply(self._special_presets[number], t_ns)
            case "GotoPreset":
                head.apply(UsePreset(self._preset(arguments)), t_ns)
            case "SetPreset":
                if "PresetToken" not in arguments and len(self.presets) < MAX_PRESETS:
                    arguments = arguments | {"PresetToken": len(self.presets)}
                    self.presets.append(arguments.get("PresetName", ""))
                head.apply(UsePreset(self._preset(arguments), store=True), t_ns)
                return str(arguments["PresetToken"])
            case _:
                raise ValueError("not supported")
        if name != "Stop" or not head.moving(t_ns + 10**9):
            self._timeout_ns = NEVER
        return None

    def _preset(self, arguments: dict[str, Any]) -> int:
        return range(len(self.presets)).index(int(arguments["PresetToken"]))

    def _drive(self, velocity: dict[str, Any], timeout: str | None, t_ns: int) -> None:
        if timeout and self.quirks.refuses_timeout:
            raise ValueError("Timeout is not supported")
        head, profile = self.head, self.head.profile
        for motor, group, key, speeds in (
            (head.pan, "PanTilt", "x", profile.pan.speeds_dps),
            (head.tilt, "PanTilt", "y", profile.tilt.speeds_dps),
            (head.zoom, "Zoom", "x", profile.zoom_speeds),
        ):
            if group in velocity:
                if not -1 <= velocity[group][key] <= 1:
                    raise ValueError("the velocity is out of range")
                if velocity[group][key] or not self.quirks.ignores_zero:
                    head.drive(t_ns, motor, velocity[group][key] * speeds[-1])
        honoured = timeout and not self.quirks.ignores_timeout
        self._timeout_ns = t_ns + int(str(timeout).strip("PTS")) * 10**9 if honoured else NEVER

    def _get(self, name: str, t_ns: int) -> Any:
        place = self.place + (f":{self.place.rpartition(':')[2]}" if self.quirks.doubled_port else "")
        urls = {service: f"http://{place}/onvif/{service.lower()}_service" for service in NAMESPACES}
        match name:
            case "GetStatus":
                pan_deg, tilt_deg, zoom = self.head.reported_pose(t_ns)
                turn = {
                    "x": round(self._pan.to_device(pan_deg), 5),
                    "y": round(self._tilt.to_device(tilt_deg), 5),
                }
                when = {"UtcTime": "0000-00-00T00:00:00Z"} if self.quirks.broken_time else {}
                return {"Position": {"PanTilt": turn, "Zoom": {"x": round(zoom, 4)}}} | when
            case "GetSystemDateAndTime":
                now = self.clock()
                time = {"Hour": now.hour, "Minute": now.minute, "Second": now.second}
                date = {"Year": now.year, "Month": now.month, "Day": now.day}
                return {
                    "DateTimeType": "Manual",
                    "DaylightSavings": False,
                    "UTCDateTime": {"Time": time, "Date": date},
                }
            case "GetDeviceInformation":
                return {
                    "Manufacturer": "HIKVISION" if self._special_presets else "Foveate",
                    "Model": "Simulator",
                    "FirmwareVersion": "1",
                    "SerialNumber": self.serial_number,
                    "HardwareId": "1",
                }
            case "GetServices":
                return [{"Namespace": NAMESPACES[service], "XAddr": url} for service, url in urls.items()]
            case "GetCapabilities":
                return {service: {"XAddr": url} for service, url in urls.items()}
            case "GetProfiles":
                steerable = {"token": "ptz", "Name": "PTZ", "UseCount": 1, "NodeToken": "head"}
                return [
                    {"token": "fixed", "Name": "Fixed"},
                    {"token": "main", "Name": "Main", "PTZConfiguration": steerable},
                ]
            case "GetStreamUri":
                query = "?channel=1&stream=0" if self.quirks.bare_ampersands else ""
                return {"Uri": f"rtsp://{place}/main{query}"}
            case "GetConfigurationOptions":
                return {"Spaces": _SUPPORTED}
            case "GetNodes":
                return [{"token": "head", "SupportedPTZSpaces": _SUPPORTED}]
            case "GetPresets":
                names = dict(enumerate(self.presets)) | dict.fromkeys(self._special_presets, "Special")
                return [{"token": str(token), "Name": name} for token, name in names.items()]
        raise ValueError("not supported")
