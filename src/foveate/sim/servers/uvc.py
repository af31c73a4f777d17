"""A virtual USB camera's controls."""

from typing import Any

from foveate.ptz.drivers.uvc.model import ARC_SECONDS, POSITIONS, Ranges
from foveate.ptz.motion import ZoomTo
from foveate.ptz.transport.rpc import RpcCall
from foveate.sim.head import VirtualHead
from foveate.sim.servers.rpc_device import RpcDevice

GIMBAL: Ranges = {
    "pan_absolute": (-130 * ARC_SECONDS, 130 * ARC_SECONDS, 360),
    "tilt_absolute": (-90 * ARC_SECONDS, 90 * ARC_SECONDS, 360),
    "zoom_absolute": (100, 400, 1),
    "pan_speed": (-8, 8, 1),
    "tilt_speed": (-8, 8, 1),
}
SPEED_DPS = 40.0
"""At the highest value of a speed control."""
WILD_POSITION = 38_293_396
"""What one Insta360 Link 2 read."""


class UvcCamera(RpcDevice):
    def __init__(self, head: VirtualHead, ranges: Ranges = GIMBAL) -> None:
        super().__init__(head)
        self.ranges, quirks = dict(ranges), head.quirks
        self._wild = quirks.wild_first_position
        for name in POSITIONS[:2]:
            if quirks.speeds_only:
                self.ranges.pop(name, None)
            elif quirks.position_step:
                step = round(quirks.position_step * ARC_SECONDS)
                self.ranges[name] = -(-ranges[name][0] // step) * step, ranges[name][1] // step * step, step
        if quirks.slow_left:
            self.ranges |= {"pan_speed": (-1, 160, 1), "tilt_speed": (-1, 120, 1)}
        self.serial_number = "0001"

    def perform(self, name: str, arguments: dict[str, Any], t_ns: int) -> Any:
        if name == "ranges":
            return self.ranges
        if name == "describe":
            return f"Foveate Simulator {self.serial_number}"
        if name == "get":
            return {control: self._get(control, t_ns) for control in arguments}
        for control, value in arguments.items():
            low, high, step = self.ranges[control]
            if not low <= value <= high or (value - low) % step:
                raise ValueError(f"{control} cannot be {value}")
            self._set(control, value, t_ns)
        return None

    def _stops(self, call: RpcCall) -> bool:
        return call.name == "set" and call.arguments.get("pan_speed") == 0

    def _get(self, control: str, t_ns: int) -> int:
        low, high, _ = self.ranges[control]
        if self._wild and control != "zoom_absolute":
            return WILD_POSITION
        value = self.head.reported_pose(t_ns)[POSITIONS.index(control)]
        return round(low + value * (high - low) if control == "zoom_absolute" else value * ARC_SECONDS)

    def _set(self, control: str, value: int, t_ns: int) -> None:
        head, (low, high, _) = self.head, self.ranges[control]
        self._wild = self._wild and control not in POSITIONS[:2]
        match control.split("_"):
            case ["zoom", "absolute"]:
                head.apply(ZoomTo((value - low) / (high - low)), t_ns)
            case ["zoom", _]:
                head.drive(t_ns, head.zoom, value / high / 2)
            case ["pan", "absolute"]:
                head.go_to(t_ns, value / ARC_SECONDS, None)
            case ["tilt", "absolute"]:
                head.go_to(t_ns, None, value / ARC_SECONDS)
            case [axis, _]:
                head.drive(t_ns, head.pan if axis == "pan" else head.tilt, SPEED_DPS * value / high)
