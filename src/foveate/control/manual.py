"""The operator always wins: pauses, moves by hand, and the hold that follows them."""

from math import copysign

from msgspec import Struct

from foveate.bus import requests
from foveate.control.errand import Errand, homeward
from foveate.control.geometry import wrap_deg, zoom_position_for
from foveate.control.head import AXIS_NAMES, PAN, TILT, ZOOM, Head
from foveate.control.reins import Outcome, Reins
from foveate.control.settings import ControlSettings
from foveate.control.steering import bounded_code
from foveate.ptz.motion import Drive, Goto, Preset, Stop, Zoom, ZoomTo


def refusal(request: requests.ControlRequest, head: Head | None, settings: ControlSettings) -> str | None:
    """Why a request cannot be carried out. `head` is None while it is out of reach."""
    if isinstance(request, requests.Pause | requests.Resume | requests.Stop):
        return None
    if head is None:
        return "the head is not connected."
    zooms = isinstance(request, requests.Move | requests.Goto) and request.zoom
    if zooms and not head.profile.zoom_speeds:
        return "this camera has no zoom."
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

    def obey(
        self,
        request: requests.ControlRequest,
        now_s: float,
        head: Head | None,
        settings: ControlSettings,
        reins: Reins,
        out: Outcome,
    ) -> Errand | None:
        """Carry out a request. Returns the move to a pose that it began, if any."""
        was_moving, self.move = self.move, None
        match request:
            case requests.Resume():
                if self.paused or self.held:
                    reins.send(out, Stop(), "manual", "following resumes")
                    out.tell("resumed", "the operator asked for it")
                self.paused = self.held = False
                return None
            case requests.Pause():
                reins.force_stop(out, "paused", "the operator paused following")
                if not self.paused:
                    out.tell("paused", "the operator asked for it")
                self.paused = True
                return None
        self.take_over(now_s, "manual", "the operator steers", settings, out)
        if isinstance(request, requests.Stop) or head is None:
            reins.force_stop(out, "manual", "the operator asked for a stop")
            return None
        if not (was_moving and isinstance(request, requests.Move)):
            reins.send(out, Stop(), "manual", "the operator takes over")
        match request:
            case requests.Move():
                self.move, self.move_until_s = request, now_s + request.seconds
            case requests.Goto():
                return _goto(request, now_s, head, reins, out)
            case requests.Home():
                way = homeward(head, settings)
                reins.send(out, way, "manual", "the operator asked for home")
                return Errand.begin(
                    now_s, head, (way.pan_deg, way.tilt_deg) if isinstance(way, Goto) else None
                )
            case requests.Preset():
                reins.send(out, Preset(request.number, request.store), "manual", "the operator asked for it")
                return None if request.store else Errand.begin(now_s, head)
        return None

    def take_over(
        self, now_s: float, event: str, reason: str, settings: ControlSettings, out: Outcome
    ) -> None:
        if not (self.held or self.paused):
            wait = (
                f"{settings.resume_after_s:g} s after the last move"
                if settings.resume_after_s
                else "on `foveate resume`"
            )
            out.tell(event, f"{reason}; following resumes {wait}")
        self.held, self.touched_s = True, now_s

    def steer(self, now_s: float, head: Head, settings: ControlSettings, reins: Reins, out: Outcome) -> None:
        """Keep a move by hand within the limits, and end it on time."""
        if self.move is None:
            return
        self.touched_s = now_s
        if now_s >= self.move_until_s:
            self.move = None
            reins.send(out, Stop(), "manual", "the move was not renewed")
            return
        codes = []
        for axis, share in enumerate((self.move.pan, self.move.tilt, self.move.zoom)):
            speeds = head.motors[axis].speeds
            velocity = copysign(max(abs(share) * speeds[-1], speeds[0]), share) if share else 0.0
            # Where the zoom is only reckoned, the lens's own end stops are all there is to go by.
            unbounded = axis == ZOOM and not head.profile.reports_position
            t_s = now_s + head.lead_s
            codes.append(
                head.motors[axis].code_for(velocity)
                if unbounded
                else bounded_code(head, axis, velocity, t_s, settings)
            )
        reins.send(out, Drive(codes[PAN], codes[TILT]), "manual", "the operator steers")
        reins.send(out, Zoom(codes[ZOOM]), "manual", "the operator zooms")

    def expire(self, now_s: float, settings: ControlSettings, out: Outcome) -> None:
        if self.held and settings.resume_after_s and now_s > self.touched_s + settings.resume_after_s:
            self.held = False
            if not self.paused:
                out.tell("resumed", f"nobody has steered for {settings.resume_after_s:g} s")


def _goto(request: requests.Goto, now_s: float, head: Head, reins: Reins, out: Outcome) -> Errand:
    direction = zoom_position = None
    if request.pan is not None or request.tilt is not None:
        pan, tilt = head.direction(now_s + head.lead_s)
        pan = pan if request.pan is None else request.pan
        direction = (
            wrap_deg(pan) if head.profile.pan.endless else pan,
            tilt if request.tilt is None else request.tilt,
        )
        reins.send(out, Goto(*direction), "manual", "the operator asked for it")
    if request.zoom is not None:
        zoom_position = zoom_position_for(head.profile, request.zoom)
        reins.send(out, ZoomTo(zoom_position), "manual", "the operator asked for it")
    return Errand.begin(now_s, head, direction, zoom_position)
