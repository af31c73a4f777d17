"""Between motions and degrees on one side, and one model's bodies and units on the other."""

from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.models import ViscaModel
from foveate.ptz.motion import Drive, GoHome, Motion, TurnTo, UsePreset, Zoom, ZoomTo


def to_position(model: ViscaModel, pan_deg: float, tilt_deg: float) -> codec.PanTiltPosition:
    pan, tilt = model.profile.pan, model.profile.tilt
    return codec.PanTiltPosition(
        model.pan_sign * round(pan_deg / pan.step_deg),
        round(tilt_deg / tilt.step_deg),
        model.nibbles,
    )


def to_degrees(model: ViscaModel, position: codec.PanTiltPosition) -> tuple[float, float]:
    pan_deg = model.pan_sign * position.pan * model.profile.pan.step_deg
    return pan_deg, position.tilt * model.profile.tilt.step_deg


def _reachable(model: ViscaModel, index: int, angle_deg: float) -> float:
    """Where the scale is a guess, so is the travel: only the width of a position limits it then."""
    axis = (model.profile.pan, model.profile.tilt)[index]
    if not model.profile.scale_guessed:
        return axis.clamped(angle_deg)
    most_deg = float(16 ** model.nibbles[index] // 2 - 1) * axis.step_deg
    return min(max(angle_deg, -most_deg), most_deg)


def body_of(model: ViscaModel, motion: Motion) -> bytes:
    """Speeds and positions are brought within the model's range. Raises ValueError for a preset it lacks."""
    top_pan = min(len(model.profile.pan.speeds_dps), model.top_codes[0])
    top_tilt = min(len(model.profile.tilt.speeds_dps), model.top_codes[1])
    match motion:
        case Drive(pan, tilt):
            return codec.drive(max(-top_pan, min(pan, top_pan)), max(-top_tilt, min(tilt, top_tilt)))
        case Zoom(speed):
            return codec.zoom(speed, min(model.slowest_zoom + abs(speed) - 1, 7))
        case TurnTo(pan_deg, tilt_deg, speed):
            speed = abs(speed or top_pan)
            speeds = min(speed, top_pan), 0 if model.one_goto_speed else min(speed, top_tilt)
            pan_deg, tilt_deg = _reachable(model, 0, pan_deg), _reachable(model, 1, tilt_deg)
            return codec.goto(speeds, to_position(model, pan_deg, tilt_deg))
        case ZoomTo(position):
            return codec.zoom_to(round(min(max(position, 0.0), 1.0) * model.zoom_units))
        case GoHome():
            return codec.HOME
        case UsePreset(number, store):
            if number in model.reserved_presets:
                raise ValueError(f"preset {number} is reserved on a {model.profile.name} head")
            if not 0 <= number < model.presets:
                raise ValueError(
                    f"the {model.profile.name} profile has presets 0 to {model.presets - 1}, not {number}"
                )
            return codec.preset(number, store)
    raise AssertionError(f"{motion} takes more than one packet")
