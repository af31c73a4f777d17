"""A cue: keep the head on someone whom another camera sees, until its own tracking has them.

It drives by speeds and not by moves to a pose. So the head keeps pace with a walker when pursuit takes
over, its path is known for every frame, and a joystick is still noticed.
"""

from math import atan, copysign, degrees, hypot, inf, log, sqrt

from msgspec import Struct, field

from foveate.bus.messages import CueGate
from foveate.control.behaviours.context import Context
from foveate.control.behaviours.zoom import magnification_for
from foveate.control.composition import Outline
from foveate.control.decision import Decision
from foveate.control.inputs import CuedPerson, Cues
from foveate.geometry.limits import clamp
from foveate.geometry.view import separation_deg, wrap_deg
from foveate.ptz.kinematics import PAN, TILT, ZOOM
from foveate.ptz.motion import Drive, Zoom

UNSEEN_S = 1.5
"""A cue ends when the other camera has not seen the person for this long."""
FORECAST_S = 0.8
"""Their path is carried forward for no longer than this."""
SEARCH_S, LONGEST_S = 5.0, 12.0
"""Tracking has this long to find them once the head is there, and the whole cue this long."""
HANDOVER_S = 0.4
"""The cue steers on for this long after tracking has found them, as a new track has no pace yet."""
WIDEN_AFTER_S, WIDEST = 1.5, 2.0
"""If it has not, the pairing may be off: the view and the gate then grow, up to this factor."""
MARGIN = 1.1
"""The shot is this much wider than asked, as the face's size is an estimate."""
GATE_FACES, LEAST_GATE_DEG = 3.5, 2.0
"""The gate's radius, in face heights: about 0.7 m."""

CLOSING_PER_S, BRAKING = 5.0, 0.5
"""The share of the error that is asked for each second, and the share of the acceleration counted on."""
GAIN_PER_LEAD = 0.35
DEAD_ZONE = 0.03
THERE, ZOOMED = 0.15, 0.15
"""The head is there within this share of the view, and this logarithm of the magnification."""


class CueFollower(Struct):
    waiting: dict[str, Cues] = field(default_factory=dict)
    """The latest report of each other camera."""
    missed: list[tuple[str, int]] = field(default_factory=list)
    """The cameras and tracks of those who were sought in vain. They cue again when they enter again."""
    camera: str = ""
    person: CuedPerson | None = None
    """None while something else has the head."""
    began_s: float = 0.0
    there_s: float | None = None
    found_s: float | None = None
    """When the head first had them in the shot, and when its own tracking found them."""

    @property
    def settling(self) -> bool:
        return self.person is not None and self.there_s is None

    def update(self, cues: Cues) -> None:
        self.waiting[cues.source] = cues
        listed = {person.track: person for person in cues.people}
        self.missed = [each for each in self.missed if each[0] != cues.source or each[1] in listed]
        if self.person and self.camera == cues.source:
            self.person = listed.get(self.person.track, self.person)

    def next_person(self, context: Context) -> tuple[str, CuedPerson] | None:
        """Whoever entered last, of those whom the head can see and has not sought in vain."""
        if not (self.waiting and context.hours.following and context.head.profile.reports_position):
            return None
        people = [
            (camera, person)
            for camera, cues in self.waiting.items()
            for person in cues.people
            if context.now_s < person.seen_s + FORECAST_S
            and (camera, person.track) not in self.missed
            and _in_reach(person, context)
        ]
        return max(people, key=lambda each: each[1].entered_s, default=None)

    def begin(self, camera: str, person: CuedPerson, now_s: float) -> None:
        self.camera, self.person, self.began_s, self.there_s = camera, person, now_s, None
        self.found_s = None

    def handing_over(self, context: Context) -> bool:
        """Whether the head's new target is the cued person, whose pace pursuit is still learning."""
        if self.there_s is None or not (gate := self.gate(context.now_s)) or context.framer.waiting:
            return False
        self.found_s = self.found_s or context.now_s
        near = separation_deg(context.framer.direction, (gate.pan, gate.tilt)) < 2 * gate.radius
        return near and context.now_s < self.found_s + HANDOVER_S

    def give_up(self, now_s: float) -> str | None:
        """Ends a cue that has failed, and says why."""
        if not (person := self.person):
            return None
        if now_s > person.seen_s + UNSEEN_S:
            reason = f"camera {self.camera} no longer sees track {person.track}"
        elif self._searched_s(now_s) > SEARCH_S or now_s > self.began_s + LONGEST_S:
            reason = f"nobody was found where camera {self.camera} sees track {person.track}"
            self.missed.append((self.camera, person.track))
        else:
            return None
        self.person = None
        return reason

    def gate(self, now_s: float) -> CueGate | None:
        """Where the head's own tracking is to look for them."""
        if not (person := self.person):
            return None
        face_deg = degrees(atan(person.face))
        radius_deg = max(GATE_FACES * face_deg, LEAST_GATE_DEG) * self._widening(now_s)
        return CueGate(*_forecast(person, now_s), radius_deg, face_deg)

    def decide(self, context: Context) -> list[Decision]:
        assert self.person
        head, settings, t_s, person = context.head, context.settings, context.effect_s, self.person
        outline, (pan_deg, tilt_deg) = Outline.of_face(MARGIN * person.face), _forecast(person, t_s)
        wanted = magnification_for(context, outline, abs(person.pan_dps)) / self._widening(context.now_s)
        zoom_goal = head.profile.zoom_position_for(wanted) if head.profile.zoom_speeds else 0.0
        view_deg = head.profile.view_at(zoom_goal)
        rise_deg = outline.placement(settings, view_deg, context.scene.shape, group=False).rise_deg
        tilt_deg += rise_deg if context.scene.flipped[1] else -rise_deg

        pan_error, pan_dps = context.limits.reachable(PAN, _pan_error(pan_deg, context), person.pan_dps)
        tilt_error, _ = context.limits.reachable(TILT, tilt_deg - context.limits.position(TILT), 0.0)
        tilt_error *= not settings.pan_only
        zoom_off = abs(log(head.profile.magnification_at(zoom_goal) / head.magnification(t_s)))
        if self.there_s is None and hypot(pan_error, tilt_error) < THERE * view_deg and zoom_off < ZOOMED:
            self.there_s = context.now_s

        zoom_left = (zoom_goal - head.zoom_position(t_s)) * (zoom_off > ZOOMED / 2)
        turn = Drive(
            _speed_code(context, PAN, pan_error, pan_dps, view_deg),
            _speed_code(context, TILT, tilt_error, 0.0, view_deg),
        )
        zoom = Zoom(head.motors[ZOOM].code_for(2 * _gain_per_s(context) * zoom_left))
        return [Decision(motion, "cued", self.reason) for motion in (turn, zoom)]

    @property
    def reason(self) -> str:
        return f"camera {self.camera} sees someone"

    def _searched_s(self, now_s: float) -> float:
        return 0.0 if self.there_s is None else now_s - self.there_s

    def _widening(self, now_s: float) -> float:
        return clamp(self._searched_s(now_s) / WIDEN_AFTER_S, (1.0, WIDEST))


def _forecast(person: CuedPerson, t_s: float) -> tuple[float, float]:
    return wrap_deg(person.pan + person.pan_dps * min(t_s - person.seen_s, FORECAST_S)), person.tilt


def _in_reach(person: CuedPerson, context: Context) -> bool:
    """Someone further beyond a limit than their own shot is wide would not be in the picture."""
    margin_deg = GATE_FACES * degrees(atan(person.face))
    angles = (PAN, person.pan), (TILT, person.tilt)
    return all(abs(clamp(angle, context.limits.allowed(axis)) - angle) < margin_deg for axis, angle in angles)


def _pan_error(pan_deg: float, context: Context) -> float:
    error_deg = pan_deg - context.limits.position(PAN)
    return (
        wrap_deg(error_deg)
        if context.head.profile.pan.endless and not context.settings.pan_limits
        else error_deg
    )


def _gain_per_s(context: Context) -> float:
    """Lower where commands wait long for the link."""
    return GAIN_PER_LEAD / max(context.head.lead_s, GAIN_PER_LEAD / CLOSING_PER_S)


def _speed_code(context: Context, axis: int, error_deg: float, pace_dps: float, view_deg: float) -> int:
    """The person's pace, plus the fastest closing speed from which the motor can still brake."""
    motor, way_deg = context.head.motors[axis], abs(error_deg)
    closing_dps = min(_gain_per_s(context) * way_deg, sqrt(2 * BRAKING * motor.acceleration * way_deg))
    code = motor.code_for(pace_dps + copysign(closing_dps, error_deg) * (way_deg > DEAD_ZONE * view_deg))
    while abs(code) > 1 and abs(motor.velocity_of(code)) > (context.settings.max_speed_dps or inf):
        code -= 1 if code > 0 else -1
    return code
