"""The output stage. Every motion passes through it: it applies the travel limits and drops repeats."""

from math import sqrt

from msgspec import Struct

from foveate.bus import requests
from foveate.control.decision import Decision, Mode
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.settings import ControlSettings, HomePreset
from foveate.geometry.limits import LONGEST_LEG_DEG, Range, clamp, narrowed, next_waypoint_deg
from foveate.geometry.view import wrap_deg
from foveate.ptz.kinematics import AXIS_NAMES, PAN, TILT, ZOOM
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom, ZoomTo

HALT = Drive(0, 0)

BRAKING = 0.6
"""The share of the head's acceleration that is counted on to stop before a limit."""
NEXT_STEP_S = 2 / 30
"""How long a speed may stay in force before it is looked at again: two frames."""
AXIS_SKEW = 0.3
"""On a slow line, the axes of a move to a pose start apart by up to this share of the extra wait. Once such a
move is cut short, the reckoned pose is that uncertain until the next reading."""


class Limits(Struct, frozen=True):
    """Where the head may go, by its end stops, the user's limits and any direction in which it stalled."""

    head: HeadEstimator
    settings: ControlSettings
    t_s: float
    """When a motion that is decided now takes effect."""

    @property
    def unenforceable(self) -> bool:
        return self.settings.limited and not self.head.profile.reports_position

    def allowed(self, axis: int) -> Range:
        return narrowed(self.head.travel(axis), self._configured(axis))

    def position(self, axis: int) -> float:
        position = self.head.motors[axis].position(self.t_s)
        return wrap_deg(position) if axis == PAN and self.head.profile.pan.endless else position

    def room(self, axis: int) -> Range:
        """The lowest and highest change of position that is allowed."""
        (low, high), position = self.allowed(axis), self.position(axis)
        blocked = self.head.monitors[axis].blocked(self.t_s)
        return 0.0 if blocked < 0 else low - position, 0.0 if blocked > 0 else high - position

    def reachable(self, axis: int, error_deg: float, velocity_dps: float) -> tuple[float, float]:
        """A setpoint beyond a limit becomes one at rest on it, so that the head eases in there."""
        within_deg = clamp(error_deg, self.room(axis))
        return within_deg, velocity_dps if within_deg == error_deg else 0.0

    def speed_code(self, axis: int, code: int) -> int:
        """The fastest speed code up to `code` from which the motor can still stop within its limits."""
        if not code:
            return 0
        head, motor = self.head, self.head.motors[axis]
        low, high = self.room(axis)
        room = high if code > 0 else -low
        hold_s = NEXT_STEP_S + head.queue_s
        if self._configured(axis):  # At an end stop the head brakes by itself.
            hold_s += head.profile.extra_wait_s
            if head.read_s < head.interrupted_s:
                room -= AXIS_SKEW * head.profile.extra_wait_s * motor.speeds[-1]
        braking = BRAKING * motor.acceleration
        safe = sqrt((braking * hold_s) ** 2 + 2 * braking * max(room, 0.0)) - braking * hold_s
        while code and abs(motor.velocity_of(code)) > safe:
            code -= 1 if code > 0 else -1
        return code

    def goal(self, axis: int, goal_deg: float) -> float:
        """An axis that is beyond a limit already may stay there, but goes no further."""
        (low, high), here_deg = self.allowed(axis), self.position(axis)
        return clamp(goal_deg, (min(low, here_deg), max(high, here_deg)))

    def home(self) -> TurnTo | GoHome | UsePreset | None:
        """The way home. None if the head has only its own home, which may lie beyond the limits."""
        head, settings = self.head, self.settings
        if isinstance(settings.home, HomePreset):
            return UsePreset(settings.home.preset)
        pan, tilt = settings.home_direction or (0.0, 0.0)
        zero_allowed = all(clamp(0, self.allowed(axis)) == 0 for axis in (PAN, TILT))
        own_allowed = not settings.limited or (zero_allowed and head.profile.home_at_zero)
        if head.can_goto and (settings.home or not (own_allowed and zero_allowed)):
            return TurnTo(clamp(pan, self.allowed(PAN)), clamp(tilt, self.allowed(TILT)))
        return GoHome() if own_allowed else None

    def refusal(self, request: requests.ControlRequest) -> str | None:
        """Why the limits rule a request out. They do not bind the head's own presets."""
        if isinstance(request, requests.Home) and isinstance(self.settings.home, HomePreset):
            return None
        turns = isinstance(request, requests.Move) and (request.pan or request.tilt)
        if self.unenforceable and (turns or isinstance(request, requests.Home)):
            return "limits are set, and this head does not report where it points. Remove them to steer it."
        if isinstance(request, requests.Home) and self.home() is None:
            return "this head can go only to its own home, which may lie outside the limits."
        if isinstance(request, requests.Goto):
            for axis, wanted in ((PAN, request.pan), (TILT, request.tilt)):
                low, high = self.allowed(axis)
                if wanted is not None and not low <= wanted <= high:
                    return f"{AXIS_NAMES[axis]} {wanted:g}° is outside the limits, {low:g}° to {high:g}°."
        return None

    def _configured(self, axis: int) -> Range | None:
        return (self.settings.pan_limits, self.settings.tilt_limits, None)[axis]


class OutputStage(Struct):
    """Its fields are what the head was last told."""

    drive: Drive | None = HALT
    zoom: int | None = 0
    """Each is None after a move that the head steers itself."""
    stopped: bool = True
    """Whether Stop was the last thing sent, or the head has come to rest since."""
    detour: tuple[TurnTo, float] | None = None
    """A move that goes the long way round, and the pan of the waypoint that the head is making for."""

    def apply(self, wanted: Decision, limits: Limits) -> Decision | None:
        """As much of a motion as the limits allow. None if the head is doing just that."""
        motion, mode, reason = wanted.motion, wanted.mode, wanted.reason
        match motion:
            case StopAll():
                # A camera at rest gets no command at all, if each motor has been told to stop already.
                self.stopped |= mode == "rest" and self.drive == HALT and self.zoom == 0
                return None if self.stopped else self.force_stop(mode, reason)
            case Drive():
                motion = Drive(limits.speed_code(PAN, motion.pan), limits.speed_code(TILT, motion.tilt))
                if motion == self.drive:
                    return None
                self.drive, self.detour = motion, None
            case Zoom():
                # Only a zoom by hand has no goal to ease into. Without readings, the lens's end stops do.
                if mode == "manual" and limits.head.profile.reports_position:
                    motion = Zoom(limits.speed_code(ZOOM, motion.speed))
                if motion.speed == (self.zoom or 0):
                    return None
                self.zoom = motion.speed
            case TurnTo():
                self.drive, motion = None, self._first_leg(motion, limits)
            case GoHome():
                self.drive = self.detour = None
            case ZoomTo():
                self.zoom = None
            case UsePreset(store=False):
                self.drive = self.zoom = self.detour = None
        self.stopped = False
        return Decision(motion, mode, reason)

    def force_stop(self, mode: Mode, reason: str) -> Decision:
        """Stop, whatever the head is thought to be doing, and even if it is out of reach."""
        self.drive, self.zoom, self.stopped, self.detour = HALT, 0, True, None
        return Decision(StopAll(), mode, reason)

    def next_leg(self, limits: Limits) -> TurnTo | None:
        """The goal of a long move, once it must be sent again lest the head brake for its waypoint."""
        if self.detour and abs(wrap_deg(self.detour[1] - limits.position(PAN))) < LONGEST_LEG_DEG / 3:
            return self.detour[0]
        return None

    def _first_leg(self, wanted: TurnTo, limits: Limits) -> TurnTo:
        """An endless head takes the short way round, so between limits it is led by waypoints."""
        goal = TurnTo(limits.goal(PAN, wanted.pan_deg), limits.goal(TILT, wanted.tilt_deg), wanted.speed)
        bound = limits.head.profile.pan.endless and limits.settings.pan_limits
        pan_deg = next_waypoint_deg(limits.position(PAN), goal.pan_deg) if bound else goal.pan_deg
        self.detour = None if pan_deg == goal.pan_deg else (goal, pan_deg)
        return TurnTo(pan_deg, goal.tilt_deg, goal.speed)
