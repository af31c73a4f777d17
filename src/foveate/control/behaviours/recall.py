"""The way to a named shot, for the operator and for the patrol."""

from foveate.control.behaviours.context import Context
from foveate.control.behaviours.position_move import ARRIVED_DEG
from foveate.control.shots import NamedShot
from foveate.geometry.limits import clamp
from foveate.ptz.kinematics import AXIS_NAMES, PAN, TILT
from foveate.ptz.motion import Motion, TurnTo, UsePreset, ZoomTo


def why_unreachable(shot: NamedShot, context: Context) -> str | None:
    """Limits do not bind a preset. A shot that was stored against a limit may lie just beyond it."""
    if (direction := shot.true_direction(context.positions)) is None:
        return None
    if not context.head.can_goto:
        return "this head cannot go to a position"
    for axis in PAN, TILT:
        low, high = context.limits.allowed(axis)
        if not low - ARRIVED_DEG <= (wanted := direction[axis]) <= high + ARRIVED_DEG:
            return f"its {AXIS_NAMES[axis]} of {wanted:.1f}° is outside the limits, {low:g}° to {high:g}°"
    return None


def way_to(shot: NamedShot, context: Context) -> list[Motion]:
    if (direction := shot.true_direction(context.positions)) is None:
        return [UsePreset(shot.preset or 0)]
    pan_deg, tilt_deg = (clamp(direction[axis], context.limits.allowed(axis)) for axis in (PAN, TILT))
    turn = TurnTo(pan_deg, tilt_deg)
    return [turn, ZoomTo(shot.zoom_position)] if context.head.profile.zoom_speeds else [turn]
