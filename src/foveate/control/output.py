"""The output stage. Every motion passes through it: it applies the travel limits and drops repeats."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from foveate.bus.messages import Command, Event, Pose
from foveate.control.estimation.head_estimator import PAN, TILT, HeadEstimator
from foveate.control.settings import ControlSettings
from foveate.geometry.view import LONGEST_LEG_DEG, next_waypoint_deg, wrap_deg
from foveate.ptz.motion import Drive, GoHome, Motion, StopAll, TurnTo, UsePreset, Zoom, ZoomTo

HALT = Drive(0, 0)

BRAKING = 0.6
"""The share of the head's acceleration that is counted on to stop before a limit."""
NEXT_STEP_S = 2 / 30
"""How long a speed may stay in force before it is looked at again: two frames."""
AXIS_SKEW = 0.3
"""On a slow line, the axes of a move to a pose start apart by up to this share of the extra wait. Once such a
move is cut short, the reckoned pose is that much in doubt until the next reading."""


class Decision(NamedTuple):
    motion: Motion
    mode: str
    reason: str

    def message(self, t_ns: int) -> Command:
        return Command(t_ns=t_ns, motion=msgspec.to_builtins(self.motion), mode=self.mode, reason=self.reason)


class StepOutput(Struct):
    decisions: list[Decision] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    pose: Pose | None = None
    refusal: str | None = None
    """Why the step's last request was not carried out."""

    def emit(self, event: str, reason: str, track: int | None = None, cause: str = "") -> None:
        self.events.append(Event(event=event, reason=reason, track=track, cause=cause))


class Commanded(Struct):
    """What the head was last told."""

    drive: Drive | None = HALT
    zoom: int | None = 0
    """Each is None after a move that the head steers itself."""
    stopped: bool = True
    """Whether Stop was the last thing sent, or the head has come to rest since."""
    detour: tuple[TurnTo, float] | None = None
    """A move that goes the long way round, and the pan of the waypoint that the head is making for."""


def braking_code(head: HeadEstimator, axis: int, code: int, t_s: float, settings: ControlSettings) -> int:
    """The fastest speed code up to `code` from which the motor can still stop within its limits."""
    if not code:
        return 0
    motor = head.motors[axis]
    low, high = head.room(axis, t_s, settings)
    room = high if code > 0 else -low
    hold_s = NEXT_STEP_S + head.queue_s
    if (settings.pan_limits, settings.tilt_limits, None)[axis]:  # At an end stop the head brakes by itself.
        hold_s += head.profile.extra_wait_s
        if head.read_s < head.interrupted_s:
            room -= AXIS_SKEW * head.profile.extra_wait_s * motor.speeds[-1]
    braking = BRAKING * motor.acceleration
    safe = sqrt((braking * hold_s) ** 2 + 2 * braking * max(room, 0.0)) - braking * hold_s
    while code and abs(motor.velocity_of(code)) > safe:
        code -= 1 if code > 0 else -1
    return code


def home_motion(head: HeadEstimator, settings: ControlSettings) -> TurnTo | GoHome | None:
    """The way home within the limits. None if the head has only its own home, which may lie beyond them."""
    pan, tilt = settings.home or (0.0, 0.0)
    (left, right), (low, high) = head.limits(PAN, settings), head.limits(TILT, settings)
    zero_allowed = left <= 0 <= right and low <= 0 <= high
    own_allowed = not settings.limited or (zero_allowed and head.profile.home_at_zero)
    if head.can_goto and (settings.home or not (own_allowed and zero_allowed)):
        return TurnTo(min(max(pan, left), right), min(max(tilt, low), high))
    return GoHome() if own_allowed else None


@dataclass
class OutputStage:
    """One step's way to the head. Behaviours hand it the motion that they want."""

    commanded: Commanded
    head: HeadEstimator
    settings: ControlSettings
    now_s: float
    out: StepOutput

    def send(self, motion: Motion, mode: str, reason: str) -> None:
        """Decide on as much of a motion as the limits allow, unless the head is doing just that.

        Home must come from `home_motion`. The head's own presets are not bound.
        """
        last = self.commanded
        match motion:
            case StopAll():
                if not last.stopped:
                    force_stop(last, self.out, mode, reason)
                return
            case Drive():
                if (motion := self._limited_drive(motion)) == last.drive:
                    return
                last.drive, last.detour = motion, None
            case Zoom():
                if motion.speed == (last.zoom or 0):
                    return
                last.zoom = motion.speed
            case TurnTo():
                last.drive, motion = None, self._first_leg(self._limited_goto(motion))
            case GoHome():
                last.drive = last.detour = None
            case ZoomTo():
                last.zoom = None
            case UsePreset(store=False):
                last.drive = last.zoom = last.detour = None
        last.stopped = False
        self.out.decisions.append(Decision(motion, mode, reason))

    def rest(self, reason: str) -> None:
        """Stop, unless each motor has been told to already: a camera at rest gets no command at all."""
        last = self.commanded
        last.stopped |= last.drive == HALT and last.zoom == 0
        self.send(StopAll(), "rest", reason)

    def continue_detour(self, mode: str) -> None:
        """Send the next leg of a long move, before the head brakes for its waypoint."""
        if detour := self.commanded.detour:
            goal, waypoint_deg = detour
            if abs(wrap_deg(waypoint_deg - self._here(PAN))) < LONGEST_LEG_DEG / 3:
                self.send(goal, mode, "the short way round would cross a limit")

    def _limited_drive(self, drive: Drive) -> Drive:
        head, t_s = self.head, self.now_s + self.head.lead_s
        return Drive(
            braking_code(head, PAN, drive.pan, t_s, self.settings),
            braking_code(head, TILT, drive.tilt, t_s, self.settings),
        )

    def _limited_goto(self, goto: TurnTo) -> TurnTo:
        """An axis that is beyond a limit already may stay there, but goes no further."""
        goals = []
        for axis, goal_deg in ((PAN, goto.pan_deg), (TILT, goto.tilt_deg)):
            (low, high), here_deg = self.head.limits(axis, self.settings), self._here(axis)
            goals.append(min(max(goal_deg, min(low, here_deg)), max(high, here_deg)))
        return TurnTo(goals[PAN], goals[TILT], goto.speed)

    def _first_leg(self, goal: TurnTo) -> TurnTo:
        """An endless head takes the short way round, so between limits it is led by waypoints."""
        bound = self.head.profile.pan.endless and self.settings.pan_limits
        pan_deg = next_waypoint_deg(self._here(PAN), goal.pan_deg) if bound else goal.pan_deg
        self.commanded.detour = None if pan_deg == goal.pan_deg else (goal, pan_deg)
        return replace(goal, pan_deg=pan_deg)

    def _here(self, axis: int) -> float:
        position = self.head.motors[axis].position(self.now_s + self.head.lead_s)
        return wrap_deg(position) if axis == PAN and self.head.profile.pan.endless else position


def force_stop(commanded: Commanded, out: StepOutput, mode: str, reason: str) -> None:
    """Stop, whatever the head is thought to be doing, and even if it is out of reach."""
    commanded.drive, commanded.zoom, commanded.stopped, commanded.detour = HALT, 0, True, None
    out.decisions.append(Decision(StopAll(), mode, reason))
