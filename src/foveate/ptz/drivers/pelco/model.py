"""What is assumed of a Pelco-D head, which has no way to say what it is, and its units."""

import math

from msgspec.structs import replace

from foveate.ptz import special_presets
from foveate.ptz.address import PtzAddress
from foveate.ptz.drivers.pelco import codec
from foveate.ptz.drivers.pelco.codec import Body, Op
from foveate.ptz.motion import GoHome, Motion, TurnTo, UsePreset, ZoomTo
from foveate.ptz.profile import Axis, HeadProfile, even_speeds, unknown_head
from foveate.ptz.transport.port import byte_ns

ZOOM_CODES = 4
PAN_ZERO_PRESET = 34
PROCESSING_S = 0.01
_FULL_ZOOM = 0xFFFF

PELCO_DOME = unknown_head(
    "pelco-d",
    Axis(-180, 180, even_speeds(80 / 63, 80, codec.TOP_SPEED), 300, 0.01),
    Axis(-90, 90, even_speeds(40 / 63, 40, codec.TOP_SPEED), 300, 0.01),
    ZOOM_CODES,
    PROCESSING_S,
)
_MAGNIFICATION = PELCO_DOME.magnification_at(1.0)


def zoom_units(position: float) -> int:
    """They are in proportion to the magnification."""
    return round(_FULL_ZOOM * PELCO_DOME.magnification_at(position) / _MAGNIFICATION)


def zoom_position(units: int) -> float:
    return math.log(max(units / _FULL_ZOOM * _MAGNIFICATION, 1.0), _MAGNIFICATION)


class PelcoModel:
    def __init__(self, address: PtzAddress) -> None:
        pan, tilt = address.travel("pan") or (-180, 180), address.travel("tilt") or (-90, 90)
        self._all_presets = address.options["presets"] == "all"
        self._signs = math.copysign(1, pan[1] - pan[0]), -math.copysign(1, tilt[1] - tilt[0])
        self.profile: HeadProfile = replace(
            PELCO_DOME,
            pan=replace(PELCO_DOME.pan, min_deg=min(pan), max_deg=max(pan)),
            tilt=replace(PELCO_DOME.tilt, min_deg=min(tilt), max_deg=max(tilt)),
            command_delay_s=PROCESSING_S + codec.FRAME_BYTES * byte_ns(address.baud) / 1e9,
            can_goto=bool(address.options["goto"]),
        )

    def to_degrees(self, axis: int, units: int) -> float:
        """Axis 0 is pan and 1 is tilt."""
        return self._signs[axis] * codec.to_degrees(units) + 0.0

    def bodies(self, motion: Motion, can_goto: bool) -> list[Body]:
        """The frames of a move that the head steers itself. Raises ValueError for a preset that it lacks."""
        match motion:
            case TurnTo(pan_deg, tilt_deg):
                return [
                    Body(Op.PAN_TO, codec.to_units(self._signs[0] * self.profile.pan.clamped(pan_deg))),
                    Body(Op.TILT_TO, codec.to_units(self._signs[1] * self.profile.tilt.clamped(tilt_deg))),
                ]
            case ZoomTo(position):
                return [Body(Op.ZOOM_TO, zoom_units(position))]
            case GoHome():
                return (
                    self.bodies(TurnTo(0, 0), True) if can_goto else [Body(Op.RECALL_PRESET, PAN_ZERO_PRESET)]
                )
            case UsePreset(number, store):
                if number in special_presets.PELCO:
                    raise ValueError(f"preset {number} is reserved on Pelco-D heads")
                if number in special_presets.HIKVISION and not self._all_presets:
                    raise ValueError(
                        f"preset {number} is a command on Hikvision's heads, such as a patrol or a reset; "
                        "on another make, add ?presets=all to the address"
                    )
                if not 1 <= number <= 255:
                    raise ValueError(f"Pelco-D has presets 1 to 255, not {number}")
                return [Body(Op.STORE_PRESET if store else Op.RECALL_PRESET, number)]
        return []
