"""Between motions and degrees on one side, and one camera's coordinate spaces on the other.

The generic spaces run from -1 to 1, and say nothing of degrees. Those are assumed, unless the address gives
them; `foveate calibrate` measures what they mean in the picture.
"""

import math
from typing import Any

from msgspec.structs import replace

from foveate.ptz.address import PtzAddress
from foveate.ptz.command_queue import ActiveSpeeds, Motors
from foveate.ptz.drivers.onvif.responses import CoordinateSpace, Options, PtzPosition
from foveate.ptz.kinematics import HeadPose
from foveate.ptz.profile import Axis, HeadProfile, Scale, even_speeds, unknown_head

TURN_CODES, ZOOM_CODES = 40, 8
TIMEOUT_S = 1.0
"""A camera that honours it stops this long after we fall silent."""

ONVIF_DOME = unknown_head(
    "onvif",
    Axis(-180, 180, even_speeds(2, 80, TURN_CODES), 300, 0.1),
    Axis(-45, 45, even_speeds(1.5, 60, TURN_CODES), 300, 0.1),
    ZOOM_CODES,
    command_delay_s=0.01,
)


def _generic(spaces: tuple[CoordinateSpace, ...]) -> CoordinateSpace:
    return next(
        (space for space in spaces if "Generic" in space.uri), spaces[0] if spaces else CoordinateSpace()
    )


def _vector(space: CoordinateSpace, **values: float) -> dict[str, Any]:
    return {name: round(value, 5) for name, value in values.items()} | (
        {"space": space.uri} if space.uri else {}
    )


def _velocity(code: int, codes: int, limits: tuple[float, float]) -> float:
    return math.copysign(min(abs(code) / codes, 1.0) * max(map(abs, limits)), code)


class OnvifModel:
    def __init__(self, address: PtzAddress, options: Options | None = None) -> None:
        """Without `options`, the camera is taken to have everything."""
        spaces = options.spaces if options else None
        self._speed_space = _generic(spaces.continuous_pan_tilt_velocity_space if spaces else ())
        self._zoom_speed_space = _generic(spaces.continuous_zoom_velocity_space if spaces else ())
        self._position_space = _generic(spaces.absolute_pan_tilt_position_space if spaces else ())
        self._zoom_position_space = _generic(spaces.absolute_zoom_position_space if spaces else ())
        pan = address.travel("pan") or (ONVIF_DOME.pan.min_deg, ONVIF_DOME.pan.max_deg)
        tilt = address.travel("tilt") or (ONVIF_DOME.tilt.min_deg, ONVIF_DOME.tilt.max_deg)
        self._scales = (
            Scale(self._position_space.x_range.or_else(-1, 1), pan),
            Scale(self._position_space.y_range.or_else(-1, 1), tilt),
            Scale(self._zoom_position_space.x_range.or_else(0, 1), (0, 1)),
        )
        self.zooms = not spaces or bool(spaces.continuous_zoom_velocity_space)
        self.profile: HeadProfile = replace(
            ONVIF_DOME,
            pan=replace(ONVIF_DOME.pan, min_deg=min(pan), max_deg=max(pan)),
            tilt=replace(ONVIF_DOME.tilt, min_deg=min(tilt), max_deg=max(tilt)),
            zoom_speeds=ONVIF_DOME.zoom_speeds if self.zooms else (),
            scale_guessed=not (address.travel("pan") and address.travel("tilt")),
            travel_in_positions=True,
            can_goto=bool(address.options["goto"])
            and (not spaces or bool(spaces.absolute_pan_tilt_position_space)),
        )
        shortest_s, longest_s = options.timeout_s.or_else(0, TIMEOUT_S) if options else (0, TIMEOUT_S)
        self.timeout_s = math.ceil(min(max(TIMEOUT_S, shortest_s), max(longest_s, 1)))

    def velocity(self, speeds: ActiveSpeeds, motors: Motors) -> dict[str, Any]:
        """What is left out goes on as it was."""
        velocity = {}
        if Motors.TURN in motors:
            x = _velocity(speeds.pan, TURN_CODES, self._speed_space.x_range.or_else(-1, 1))
            y = _velocity(speeds.tilt, TURN_CODES, self._speed_space.y_range.or_else(-1, 1))
            velocity["PanTilt"] = _vector(self._speed_space, x=x, y=y)
        if Motors.ZOOM in motors and self.zooms:
            x = _velocity(speeds.zoom, ZOOM_CODES, self._zoom_speed_space.x_range.or_else(-1, 1))
            velocity["Zoom"] = _vector(self._zoom_speed_space, x=x)
        return velocity

    def target(self, pan_deg: float, tilt_deg: float, speed: int | None = None) -> dict[str, Any]:
        x = self._scales[0].to_device(self.profile.pan.clamped(pan_deg))
        y = self._scales[1].to_device(tilt_deg)
        share = _velocity(abs(speed or TURN_CODES), TURN_CODES, (0, 1))
        return {
            "Position": {"PanTilt": _vector(self._position_space, x=x, y=y)},
            "Speed": {"PanTilt": {"x": share, "y": share}},
        }

    def zoom_target(self, position: float) -> dict[str, Any]:
        return {
            "Position": {"Zoom": _vector(self._zoom_position_space, x=self._scales[2].to_device(position))}
        }

    def pose(self, position: PtzPosition, estimated_zoom: float) -> HeadPose | None:
        turn = position.pan_tilt
        zoom = self._scales[2].from_device(position.zoom.x) if position.zoom else estimated_zoom
        if not math.isfinite(turn.x + turn.y + zoom):
            return None
        if turn.space.endswith("Degrees") and turn.space != self._position_space.uri:
            return HeadPose(math.remainder(turn.x, 360), math.remainder(turn.y, 360), zoom)
        return HeadPose(self._scales[0].from_device(turn.x), self._scales[1].from_device(turn.y), zoom)
