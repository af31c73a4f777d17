"""The motions that an operator asks for: a move at given speeds, and moves to a pose."""

from math import copysign

from msgspec import Struct

from foveate.bus import requests
from foveate.control.behaviours.context import Context
from foveate.control.behaviours.position_move import PositionMove
from foveate.control.behaviours.recall import way_to, why_unreachable
from foveate.control.decision import Decision
from foveate.control.shots import find_shot, no_such_shot
from foveate.geometry.view import wrap_deg
from foveate.ptz.kinematics import AXIS_NAMES
from foveate.ptz.motion import Drive, Motion, TurnTo, UsePreset, Zoom, ZoomTo


def refusal(request: requests.ControlRequest, context: Context) -> str | None:
    """Why a request cannot be carried out."""
    if isinstance(request, requests.Pause | requests.Resume | requests.Stop):
        return None
    if not ((head := context.connected_head) and head.located):
        return "the head is not connected."
    if isinstance(request, requests.Move | requests.Goto) and request.zoom and not head.profile.zoom_speeds:
        return "this camera has no zoom."
    if isinstance(request, requests.Goto) and not head.can_goto:
        return "this head cannot go to a position. Use `ptz move` or a preset."
    if isinstance(request, requests.Recall):
        if (shot := find_shot(context.shots, request.name)) is None:
            return no_such_shot(context.shots, request.name)
        if reason := why_unreachable(shot, context):
            return f"the shot {shot.name!r} is out of reach: {reason}."
    if reason := context.limits.refusal(request):
        return reason
    most = head.profile.magnification_at(1.0)
    if isinstance(request, requests.Goto) and request.zoom and request.zoom > most * 1.01:
        return f"this camera zooms to {most:.1f}× at most."
    return None


class ManualMove(Struct):
    """A move at shares of the top speeds, which ends unless it is renewed."""

    shares: tuple[float, float, float]
    until_s: float
    at_limit: bool = False
    """It has met a limit, and that was announced."""

    def decide(self, context: Context) -> list[Decision]:
        pan, tilt, zoom = (
            motor.code_for(copysign(max(abs(share) * motor.speeds[-1], motor.speeds[0]), share))
            if share
            else 0
            for motor, share in zip(context.head.motors, self.shares, strict=True)
        )
        return [
            Decision(Drive(pan, tilt), "manual", "the operator steers"),
            Decision(Zoom(zoom), "manual", "the operator zooms"),
        ]

    def newly_limited(self, drive: Drive | None, zoom: int | None) -> list[str]:
        """The axes that the output stage has stopped, given its speeds. They are reported once in a move."""
        if self.at_limit or drive is None:
            return []
        axes = zip(AXIS_NAMES, self.shares, (drive.pan, drive.tilt, zoom), strict=True)
        limited = [name for name, share, code in axes if share and not code]
        self.at_limit = bool(limited)
        return limited


def stale_renewal(request: requests.ControlRequest, move: ManualMove | None) -> str | None:
    """Why a request that only prolongs a move cannot, given the move that is under way."""
    if not (isinstance(request, requests.Move) and request.renew):
        return None
    going = move and move.shares == (request.pan, request.tilt, request.zoom)
    return None if going else "that move has ended."


def plan(request: requests.ControlRequest, context: Context) -> tuple[list[Decision], PositionMove | None]:
    """The motions for a goto, home, recall or preset request, and the move to a pose that they begin."""
    reason = "the operator asked for it"
    match request:
        case requests.Goto():
            name, motions = _goto(request, context)
        case requests.Home() if way := context.limits.home():
            name, motions, reason = "the move home", [way], "the operator asked for home"
            head, settings = context.head, context.settings
            if head.can_goto and head.profile.zoom_speeds and not isinstance(way, UsePreset):
                zoom = settings.home_zoom or settings.fixed_zoom or 1.0
                motions.append(ZoomTo(head.profile.zoom_position_for(zoom)))
        case requests.Recall() if shot := find_shot(context.shots, request.name):
            name, motions = f"the move to {shot.name!r}", way_to(shot, context)
        case requests.Preset(store=False):
            name, motions = f"the move to preset {request.number}", [UsePreset(request.number)]
        case requests.Preset():
            return [Decision(UsePreset(request.number, store=True), "manual", reason)], None
        case _:
            return [], None
    decisions = [Decision(motion, "manual", reason) for motion in motions]
    return decisions, PositionMove.begin(context, motions, name)


def _goto(request: requests.Goto, context: Context) -> tuple[str, list[Motion]]:
    head = context.head
    motions: list[Motion] = []
    if request.pan is not None or request.tilt is not None:
        pan, tilt = head.direction(context.effect_s)
        pan = pan if request.pan is None else request.pan
        tilt = tilt if request.tilt is None else request.tilt
        motions.append(TurnTo(wrap_deg(pan) if head.profile.pan.endless else pan, tilt))
    if request.zoom is not None:
        motions.append(ZoomTo(head.profile.zoom_position_for(request.zoom)))
    parts = ("pan", request.pan, "°"), ("tilt", request.tilt, "°"), ("zoom", request.zoom, "×")
    goal = ", ".join(f"{axis} {value:g}{unit}" for axis, value, unit in parts if value is not None)
    return f"the move to {goal or 'the present pose'}", motions
