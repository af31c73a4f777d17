"""What each VISCA command does to a virtual head, and which are not legal."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from foveate.ptz.command_queue import Motors, motors_of
from foveate.ptz.drivers.visca import codec, commands, units
from foveate.ptz.drivers.visca.models import ViscaModel
from foveate.ptz.motion import Drive, GoHome, Motion, UsePreset, Zoom, ZoomTo
from foveate.sim.head import VirtualHead


class ViscaCommand(NamedTuple):
    motors: Motors
    run: Callable[[int], object] = lambda t_ns: None
    takes_time: bool = False
    """Whether it holds its socket until the motors rest."""


def interpret(body: bytes, model: ViscaModel, head: VirtualHead, strict: bool) -> ViscaCommand | None:
    """None means a syntax error."""
    top_pan, top_tilt = len(model.profile.pan.speeds_dps), len(model.profile.tilt.speeds_dps)

    def doing(motion: Motion) -> ViscaCommand:
        return ViscaCommand(
            motors_of(motion), partial(head.apply, motion), not isinstance(motion, Drive | Zoom)
        )

    match commands.parse_command(body):
        case commands.PanTiltDrive(speeds, signs):
            for speed, sign, top in zip(speeds, signs, (top_pan, top_tilt), strict=True):
                if (sign or strict) and not 1 <= speed <= top:
                    return None
            return doing(Drive(speeds[0] * signs[0], speeds[1] * signs[1]))
        case commands.PanTiltMove((pan, tilt), position, relative) if position.nibbles == model.nibbles:
            tilt = min(pan, top_tilt) if model.one_goto_speed else tilt
            if 1 <= pan <= top_pan and 1 <= tilt <= top_tilt:
                move = partial(_move, head, units.to_degrees(model, position), relative, pan, tilt)
                return ViscaCommand(Motors.TURN, move, takes_time=True)
        case commands.ZoomDrive(sign, None):
            return doing(Zoom(sign * (len(model.profile.zoom_speeds) // 2)))
        case commands.ZoomDrive(sign, int(speed)) if model.slowest_zoom <= speed <= 7:
            return doing(Zoom(sign * (speed - model.slowest_zoom + 1)))
        case commands.ZoomDirect(zoom_units):
            return doing(ZoomTo(zoom_units / model.zoom_units))
        case commands.Memory("erase", number) if number < model.presets:
            return ViscaCommand(Motors.NONE, lambda t_ns: head.presets.pop(number, None))
        case commands.Memory(action, number) if number < model.presets:
            return doing(UsePreset(number, store=action == "store"))
    # Commands without arguments, and those that only other clients send.
    match list(body):
        case [1, 6, 7, 0 | 1 as clear, 0 | 1 as upper, *_] if corner := codec.parse_position(body[5:]):
            limits_deg = (math.inf if upper else -math.inf,) * 2 if clear else units.to_degrees(model, corner)
            return ViscaCommand(Motors.NONE, lambda t_ns: _limit(head, bool(upper), limits_deg))
        case [1, 6, 4 | 5]:
            return doing(GoHome())
        case [1, 7, 1 | 8, 2 | 3] if model.tracking_off == codec.AUTO_TRACKING_OFF:
            return ViscaCommand(Motors.NONE)
        case [1, 0x7E, *_] | [1, 4, 0x08 | 0x18 | 0x35 | 0x38 | 0x39, _]:
            # Tally, focus, white balance and exposure, which clients set unasked.
            return ViscaCommand(Motors.NONE)
    return None


def _limit(head: VirtualHead, upper: bool, limits_deg: tuple[float, ...]) -> None:
    axes = (head.pan, head.profile.pan), (head.tilt, head.profile.tilt)
    for (motor, axis), limit_deg in zip(axes, limits_deg, strict=True):
        if upper:
            motor.high = min(max(limit_deg, motor.low), axis.max_deg)
        else:
            motor.low = max(min(limit_deg, motor.high), axis.min_deg)


def _move(
    head: VirtualHead, angles_deg: tuple[float, float], relative: bool, pan: int, tilt: int, t_ns: int
) -> None:
    pan_deg, tilt_deg, _ = head.reported_pose(t_ns) if relative else (0.0, 0.0, 0.0)
    head.go_to(t_ns, pan_deg + angles_deg[0], tilt_deg + angles_deg[1], pan, tilt)
