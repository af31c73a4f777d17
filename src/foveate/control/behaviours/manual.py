"""The operator always wins: pauses, moves by hand, and the hold that follows them."""

from math import copysign

from msgspec import Struct

from foveate.bus import requests
from foveate.control.behaviours.position_move import PositionMove
from foveate.control.estimation.head_estimator import AXIS_NAMES, PAN, TILT, ZOOM, HeadEstimator
from foveate.control.output import OutputStage, StepOutput, braking_code, home_motion
from foveate.control.settings import ControlSettings
from foveate.geometry.view import wrap_deg
from foveate.ptz.motion import Drive, StopAll, TurnTo, UsePreset, Zoom, ZoomTo


def refusal(
    request: requests.ControlRequest, head: HeadEstimator | None, settings: ControlSettings
) -> str | None:
    """Why a request cannot be carried out. `head` is None while it is out of reach."""
    if isinstance(request, requests.Pause | requests.Resume | requests.Stop):
        return None
    if head is None:
        return "the head is not connected."
    zooms = isinstance(request, requests.Move | requests.Goto) and request.zoom
    if zooms and not head.profile.zoom_speeds:
        return "this camera has no zoom."
    turns = isinstance(request, requests.Move) and (request.pan or request.tilt)
    if (
        settings.limited
        and not head.profile.reports_position
        and (turns or isinstance(request, requests.Home))
    ):
        return "limits are set, and this head does not report where it points. Remove them to steer it."
    if isinstance(request, requests.Home) and home_motion(head, settings) is None:
        return "this head can go only to its own home, which may lie outside the limits."
    if not isinstance(request, requests.Goto):
        return None
    if not head.can_goto:
        return "this head cannot go to a position. Use `ptz move` or a preset."
    for axis, wanted in ((PAN, request.pan), (TILT, request.tilt)):
        low, high = head.limits(axis, settings)
        if wanted is not None and not low <= wanted <= high:
            return f"{AXIS_NAMES[axis]} {wanted:g}° is outside the limits, {low:g}° to {high:g}°."
    if request.zoom and request.zoom > (most := head.profile.magnification_at(1.0)) * 1.01:
        return f"this camera zooms to {most:.1f}× at most."
    return None


class Manual(Struct):
    paused: bool = False
    held: bool = False
    touched_s: float = 0.0
    """When someone last moved the head by hand."""
    move: requests.Move | None = None
    move_until_s: float = 0.0
    at_limit: bool = False
    """The move by hand has met a limit, and that was announced."""

    def pause(self, out: StepOutput) -> None:
        if not self.paused:
            out.emit("paused", "the operator asked for it")
        self.paused = True

    def begin(
        self, request: requests.ControlRequest, output: OutputStage, renews: bool
    ) -> PositionMove | None:
        """Carry out a request for a motion. Returns the move to a pose that it began, if any."""
        now_s, head, settings = output.now_s, output.head, output.settings
        if not renews:
            self.at_limit = False
            output.send(StopAll(), "manual", "the operator takes over")
        match request:
            case requests.Move():
                self.move, self.move_until_s = request, now_s + request.seconds
            case requests.Goto():
                return _goto(request, output)
            case requests.Home() if way := home_motion(head, settings):
                output.send(way, "manual", "the operator asked for home")
                direction = (way.pan_deg, way.tilt_deg) if isinstance(way, TurnTo) else None
                return PositionMove.begin(now_s, head, settings, "the move home", direction)
            case requests.Preset():
                output.send(UsePreset(request.number, request.store), "manual", "the operator asked for it")
                if not request.store:
                    return PositionMove.begin(now_s, head, settings, f"the move to preset {request.number}")
        return None

    def take_over(
        self, now_s: float, event: str, reason: str, settings: ControlSettings, out: StepOutput
    ) -> None:
        if not (self.held or self.paused):
            wait = (
                f"{settings.resume_after_s:g} s after the last move"
                if settings.resume_after_s
                else "on `foveate resume`"
            )
            out.emit(event, f"{reason}; following resumes {wait}")
        self.held, self.touched_s = True, now_s

    def steer(self, output: OutputStage) -> None:
        """Keep a move by hand going, and end it on time."""
        if self.move is None:
            return
        now_s, head = output.now_s, output.head
        self.touched_s = now_s
        if now_s >= self.move_until_s:
            self.move = None
            output.send(StopAll(), "manual", "the move was not renewed")
            return
        pan, tilt, zoom = (
            motor.code_for(copysign(max(abs(share) * motor.speeds[-1], motor.speeds[0]), share))
            if share
            else 0
            for motor, share in zip(head.motors, (self.move.pan, self.move.tilt, self.move.zoom), strict=True)
        )
        if head.profile.reports_position:  # Otherwise the lens's own end stops are all there is to go by.
            zoom = braking_code(head, ZOOM, zoom, now_s + head.lead_s, output.settings)
        output.send(Drive(pan, tilt), "manual", "the operator steers")
        output.send(Zoom(zoom), "manual", "the operator zooms")
        drive = output.commanded.drive or Drive(0, 0)
        shares = (self.move.pan, drive.pan), (self.move.tilt, drive.tilt), (self.move.zoom, zoom)
        ended = [name for name, (share, code) in zip(AXIS_NAMES, shares, strict=True) if share and not code]
        if ended and not self.at_limit:
            output.out.emit("limited", f"{' and '.join(ended)} can go no further")
        self.at_limit |= bool(ended)

    def expire(self, now_s: float, settings: ControlSettings, out: StepOutput) -> None:
        if self.held and settings.resume_after_s and now_s > self.touched_s + settings.resume_after_s:
            self.held = False
            if not self.paused:
                out.emit("resumed", f"nobody has steered for {settings.resume_after_s:g} s")


def _goto(request: requests.Goto, output: OutputStage) -> PositionMove:
    now_s, head = output.now_s, output.head
    direction = zoom_position = None
    if request.pan is not None or request.tilt is not None:
        pan, tilt = head.direction(now_s + head.lead_s)
        pan = pan if request.pan is None else request.pan
        direction = (
            wrap_deg(pan) if head.profile.pan.endless else pan,
            tilt if request.tilt is None else request.tilt,
        )
        output.send(TurnTo(*direction), "manual", "the operator asked for it")
    if request.zoom is not None:
        zoom_position = head.profile.zoom_position_for(request.zoom)
        output.send(ZoomTo(zoom_position), "manual", "the operator asked for it")
    parts = ("pan", request.pan, "°"), ("tilt", request.tilt, "°"), ("zoom", request.zoom, "×")
    goal = ", ".join(f"{axis} {value:g}{unit}" for axis, value, unit in parts if value is not None)
    name = f"the move to {goal or 'the present pose'}"
    return PositionMove.begin(now_s, head, output.settings, name, direction, zoom_position)
