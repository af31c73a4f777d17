"""The arbiter: who has the head, and the events that tell when that changes.

At each step the first row that holds has the head, and its behaviour's motions go to the output stage.

| Owner    | Holds while                                    | The head                                  |
|----------|------------------------------------------------|-------------------------------------------|
| fault    | the head is out of reach, or control is ending | gets nothing but Stop                     |
| operator | paused, or within `resume_after_s` of a move   | does what is asked                        |
| fault    | correcting an axis makes its error grow        | stops, and following is paused            |
| fault    | limits are set, and there is no position       | stops                                     |
| subject  | one is seen, was just now, or is waited for    | follows, or else coasts, stops and widens |
| cue      | another camera sees someone in a cueing zone   | keeps them in the shot until it sees them |
| patrol   | one is set and open, and any search is over    | tours the named shots                     |
| home     | always                                         | ends its search, goes home once and stays |

Outside following's hours the controller is shown no subject, and no cue holds. Without a loss, as after a
move by hand, the head goes home only if `home` is set.

The faults below the operator bar only automatic motion. `Arbiter._owner` has the same rows.
"""

from collections.abc import Callable

from msgspec import Struct, field

from foveate.bus import requests
from foveate.bus.messages import EventKind
from foveate.control.behaviours import manual
from foveate.control.behaviours.auto_track import AutoTracker, Phase, way_home
from foveate.control.behaviours.context import Context
from foveate.control.behaviours.cue import CueFollower
from foveate.control.behaviours.manual import ManualMove
from foveate.control.behaviours.patrol import Patrol, tour
from foveate.control.behaviours.position_move import PositionMove
from foveate.control.behaviours.recall import way_to
from foveate.control.decision import Decision, Mode, StepOutput
from foveate.control.faults import NEEDS_POSITION, StandingFaults
from foveate.control.output import HALT, OutputStage
from foveate.control.settings import ControlSettings
from foveate.ptz.kinematics import AXIS_NAMES, ZOOM
from foveate.ptz.motion import StopAll

WIDE_ZOOM = 0.02
"""Up to this zoom position there is no widening to announce."""
SETTLING_S = 0.5
"""For this long after readings last showed it moving, the head needs every frame."""

REVERSED = "the picture is mirrored or upside down. Run `foveate calibrate`, then `foveate resume`"
EXTERNAL = "someone else steers the head"

_ZOOM_SETTINGS = ("shot", "frame", "cues", "face_size", "fixed_zoom", "max_zoom")
_PHASE_EVENTS: dict[Phase, EventKind] = {
    "wait": "waiting",
    "widen": "widening",
    "home": "homing",
    "blind": "stopped",
    "runaway": "fault",
}


class Arbiter(Struct):
    auto: AutoTracker = field(default_factory=AutoTracker)
    manual_move: ManualMove | None = None
    position_move: PositionMove | None = None
    cue: CueFollower = field(default_factory=CueFollower)
    patrol: Patrol = field(default_factory=Patrol)
    output: OutputStage = field(default_factory=OutputStage)
    paused: bool = False
    held: bool = False
    """The head was steered by hand, and following has not resumed."""
    moved_s: float = 0.0
    """When the hold was last renewed by a move."""
    faults: StandingFaults = field(default_factory=StandingFaults)
    ending: bool = False

    @property
    def operator_active(self) -> bool:
        return self.paused or self.held

    def status(self, context: Context) -> tuple[Mode, str]:
        """The mode, and the reason for it."""
        if self.paused:
            return (
                "paused",
                "following is paused" if context.scene.latency.reversed_axis is None else REVERSED,
            )
        if context.connected_head is None:
            return "offline", "the head is out of reach"
        if self.held:
            return "manual", "the head was steered by hand"
        if self.faults.limits:
            return self.auto.mode, NEEDS_POSITION
        if self.cue.person:
            return "cued", self.cue.reason
        if shot := self.patrol.shot:
            return "patrol", f"the tour has come to {shot.name!r}"
        if not context.hours.following:
            return "off_schedule", context.hours.why_not_following
        return self.auto.mode, self.auto.reason(context.settings)

    def decide(self, context: Context, out: StepOutput) -> bool:
        """Let the owner of the head decide. Returns False if nobody can steer it."""
        self._expire_hold(context, out)
        if self.ending or not (context.connected_head and context.head.located):
            return False
        self.faults.check_limits(context, out)
        if self.position_move:
            self._check_arrival(self.position_move, context, out)
        if reason := self.cue.give_up(context.now_s):
            self._send(context, out, Decision(StopAll(), "cued", reason))
            out.emit("missed", reason)
        behaviour = self._owner(context)
        if self.patrol.shot and behaviour != self._tour:
            self.position_move = None
            self._send(context, out, Decision(StopAll(), "patrol", "the tour is broken off"))
            self.patrol.interrupt()
        if self.cue.person and behaviour != self._take_cue:
            if self.cue.found_s:
                self.auto.take_over(context, self.cue.person.pan_dps)
            self.cue.person = None
        behaviour(context, out)
        if self.output.detour and (leg := self.output.next_leg(context.limits)):
            mode, _ = self.status(context)
            self._send(context, out, Decision(leg, mode, "the short way round would cross a limit"))
        out.needs_frames = self._moves(context)
        out.resting = context.scene.idle_s > 0 and not out.needs_frames
        return True

    def _owner(self, context: Context) -> Callable[[Context, StepOutput], None]:
        has_target = self.auto.has_target(context) and not self.cue.handing_over(context)
        if self.operator_active:
            return self._steer_by_hand
        if context.scene.latency.reversed_axis is not None:
            return self._pause_reversed
        if self.faults.limits:
            return self._stop_for_limits
        if has_target:
            return self._follow
        if self.cue.person or self.cue.next_person(context):
            return self._take_cue
        return self._tour if tour(context) and self.auto.is_free(context) else self._stay_home

    def _moves(self, context: Context) -> bool:
        steered = self.manual_move or self.position_move or self.patrol.travelling or self.cue.person
        driven = self.output.zoom or self.output.drive not in (None, HALT)
        return bool(steered or driven) or context.now_s < context.head.moved_s + SETTLING_S

    # The rows

    def _steer_by_hand(self, context: Context, out: StepOutput) -> None:
        if (move := self.manual_move) is None:
            return
        self.moved_s = context.now_s
        if context.now_s >= move.until_s:
            self.manual_move = None
            self._send(context, out, Decision(StopAll(), "manual", "the move was not renewed"))
            return
        self._send(context, out, *move.decide(context))
        if axes := move.newly_limited(self.output.drive, self.output.zoom):
            out.emit("limited", f"{' and '.join(axes)} can go no further")

    def _pause_reversed(self, context: Context, out: StepOutput) -> None:
        name = AXIS_NAMES[context.scene.latency.reversed_axis or 0]
        reason = f"the error grows when {name} corrects it: {REVERSED}"
        self.paused = True
        out.decisions.append(self.output.force_stop("paused", reason))
        out.emit("fault", reason, cause="reversed")

    def _stop_for_limits(self, context: Context, out: StepOutput) -> None:
        self._send(context, out, Decision(StopAll(), "idle", NEEDS_POSITION))

    def _follow(self, context: Context, out: StepOutput) -> None:
        if (phase := self.auto.next_phase(context)) != self.auto.phase:
            self._enter(phase, context, out)
        if phase != "home":
            self.position_move = None
        self._send(context, out, *self.auto.decide(context, self.output.drive))

    def _take_cue(self, context: Context, out: StepOutput) -> None:
        if not self.cue.person and (cued := self.cue.next_person(context)):
            self.auto, self.position_move = AutoTracker(away=True), None
            self.cue.begin(*cued, context.now_s)
            self._send(context, out, Decision(StopAll(), "cued", self.cue.reason))
            out.emit("cued", f"camera {self.cue.camera} sees its track {cued[1].track}")
        self._send(context, out, *self.cue.decide(context))

    def _tour(self, context: Context, out: StepOutput) -> None:
        taken_up = self.patrol.shot is None
        if self.patrol.turned_away(context):
            self._yield(context, out)
        elif shot := self.patrol.advance(context, tour(context)):
            (mode, reason), way = self.status(context), way_to(shot, context)
            self._send(context, out, *(Decision(motion, mode, reason) for motion in (StopAll(), *way)))
            self.auto, self.position_move = AutoTracker(away=True), PositionMove.begin(context, way)
            if taken_up:
                out.emit("patrolling", reason)

    def _stay_home(self, context: Context, out: StepOutput) -> None:
        before = self.auto.phase
        self._follow(context, out)  # It sets the zoom.
        if before != self.auto.phase == "home" and (way := way_home(context)):
            self._send(context, out, Decision(way, "home", self.auto.reason(context.settings)))
            self.position_move = PositionMove.begin(context, [way])

    def _enter(self, phase: Phase, context: Context, out: StepOutput) -> None:
        before, away, scene = self.auto.phase, self.auto.away, context.scene
        self.auto.enter(phase)
        if phase == "coast" and scene.subject:
            scene.subject.rewind()
        elif phase == "follow" and (away or before in ("wait", "widen", "home", "blind")):
            reason = "track messages come again" if before == "blind" else "a target is in sight"
            out.emit("following", reason, scene.track)
        elif event := _PHASE_EVENTS.get(phase):
            reason = self.auto.reason(context.settings)
            self._send(context, out, Decision(StopAll(), self.auto.mode, reason))
            if phase != "widen" or context.head.zoom_position(scene.frame_s) > WIDE_ZOOM:
                out.emit(event, reason, scene.track, cause="runaway" if phase == "runaway" else "")

    # The operator

    def on_request(self, request: requests.ControlRequest, context: Context, out: StepOutput) -> None:
        if isinstance(request, requests.Resume) and not self.operator_active:
            return
        renewed = self.manual_move if isinstance(request, requests.Move) else None
        if isinstance(request, requests.Move | requests.Stop):  # That is how a move by hand normally ends.
            self.manual_move = None
        self._cancel(f"`{type(request).__name__.lower()}` was asked for", out)
        self.reset_following()
        if isinstance(request, requests.Resume):
            self._resume(context, out)
        elif isinstance(request, requests.Pause):
            out.decisions.append(self.output.force_stop("paused", "the operator paused following"))
            if not self.paused:
                out.emit("paused", "the operator asked for it")
            self.paused = True
        else:
            self._hold("manual", "the operator steers", context, out)
            self._begin_move(request, renewed, context, out)

    def _begin_move(
        self, request: requests.ControlRequest, renewed: ManualMove | None, context: Context, out: StepOutput
    ) -> None:
        if isinstance(request, requests.Stop):
            out.decisions.append(self.output.force_stop("manual", "the operator asked for a stop"))
            return
        # New speeds replace the old ones, and on a serial line a Stop would hold them up for five exchanges.
        by_speeds = self.output.drive is not None and self.output.zoom is not None
        if not (renewed or (by_speeds and isinstance(request, requests.Move))):
            self._send(context, out, Decision(StopAll(), "manual", "the operator takes over"))
        if isinstance(request, requests.Move):
            shares, at_limit = (request.pan, request.tilt, request.zoom), bool(renewed and renewed.at_limit)
            self.manual_move = ManualMove(shares, context.now_s + request.seconds, at_limit)
        else:
            decisions, self.position_move = manual.plan(request, context)
            self._send(context, out, *decisions)

    def on_external_motion(self, axis: int, context: Context, out: StepOutput) -> None:
        """A joystick or remote control counts as the operator, unless it only sets a zoom that is free."""
        ours = context.settings.zooms or self.auto.phase == "home" or self.patrol.shot
        if axis == ZOOM and not (ours or self.held):
            self.auto.zoom.on_external_motion()
        else:
            self._yield(context, out)

    def _yield(self, context: Context, out: StepOutput) -> None:
        self._send(context, out, Decision(StopAll(), "manual", EXTERNAL))
        self._cancel(EXTERNAL, out)
        self.reset_following()
        self._hold("yielded", EXTERNAL, context, out)

    def _hold(self, event: EventKind, reason: str, context: Context, out: StepOutput) -> None:
        if not self.operator_active:
            after_s = context.settings.resume_after_s
            when = f"{after_s:g} s after the last move" if after_s else "on `foveate resume`"
            out.emit(event, f"{reason}; following resumes {when}")
        self.held, self.moved_s = True, context.now_s

    def _expire_hold(self, context: Context, out: StepOutput) -> None:
        after_s = context.settings.resume_after_s
        if self.held and after_s and context.now_s > self.moved_s + after_s:
            self.held = False
            if not self.paused:
                out.emit("resumed", f"nobody has steered for {after_s:g} s")

    def _resume(self, context: Context, out: StepOutput) -> None:
        if context.scene.latency.reversed_axis is not None:
            out.emit("recovered", "the operator resumed following", cause="reversed")
        if context.connected_head:
            self._send(context, out, Decision(StopAll(), "manual", "following resumes"))
        out.emit("resumed", "the operator asked for it")
        self.paused = self.held = False

    # Faults

    def on_link_up(self, out: StepOutput) -> None:
        """If the head was following, its subject counts as lost, so that the way home still begins."""
        self._cancel("the head has reconnected", out)
        self.auto = AutoTracker(away=self.auto.away) if self.auto.phase == "idle" else AutoTracker("wait")
        self.output = OutputStage()
        self.faults.clear_head("the head answers", out)

    def on_link_down(self, reason: str, context: Context, out: StepOutput) -> None:
        self._cancel("the head is out of reach", out)
        self.output = OutputStage()
        self.faults.raise_head(reason, context, out)

    def on_new_settings(self, new: ControlSettings, context: Context, out: StepOutput) -> None:
        """`context` has the old settings."""
        old = context.settings
        # The path of a move that the head steers itself was checked only against the old limits.
        self_steered = self.output.drive is None and not self.output.stopped
        cut_short = self_steered and (old.pan_limits, old.tilt_limits) != (new.pan_limits, new.tilt_limits)
        if cut_short:
            self.abort("the limits have changed", context, out)
        if self.auto.phase == "home" and (cut_short or old.home != new.home):
            self.auto.enter("wait")  # The way home begins again.
        if any(getattr(old, name) != getattr(new, name) for name in _ZOOM_SETTINGS):
            self.auto.zoom.on_new_shot()

    def on_off_schedule(self, context: Context, out: StepOutput) -> None:
        if self.cue.person or self.auto.phase not in ("idle", "home"):
            self.auto, self.cue.person = AutoTracker(away=True), None
            if context.connected_head and not self.operator_active:
                self._send(context, out, Decision(StopAll(), "off_schedule", context.hours.why_not_following))
        out.emit("off_schedule", context.hours.why_not_following)

    def on_shutdown(self, out: StepOutput) -> None:
        self.ending = True
        self._cancel("control is ending", out)
        out.decisions.append(self.output.force_stop("idle", "control is ending"))

    def _check_arrival(self, move: PositionMove, context: Context, out: StepOutput) -> None:
        now_s, head, (mode, _) = context.now_s, context.head, self.status(context)
        self.moved_s = now_s
        if move.arrived(now_s, head):
            self.position_move = None
            self._send(context, out, Decision(StopAll(), mode, "the move is complete"))
            if move.name:
                out.emit(*move.report(now_s, head))
        elif reason := move.failure(now_s, head):
            self.position_move = None
            head.end_own_move(now_s)
            out.decisions.append(self.output.force_stop(mode, reason))
            self.faults.raise_head(reason, context, out)

    # For every row

    def reset_following(self) -> None:
        """Following starts afresh. What the last owner left in view is no loss to search after."""
        self.auto = AutoTracker()

    def abort(self, reason: str, context: Context, out: StepOutput) -> None:
        self._cancel(reason, out)
        out.decisions.append(self.output.force_stop(self.status(context)[0], reason))

    def _cancel(self, reason: str, out: StepOutput) -> None:
        """Give up the move that is under way, and say so if the operator asked for it."""
        if name := "the move by hand" if self.manual_move else self.position_move and self.position_move.name:
            out.emit("cancelled", f"{name} did not complete: {reason}")
        self.manual_move = self.position_move = self.cue.person = None
        self.patrol.interrupt()

    def _send(self, context: Context, out: StepOutput, *wanted: Decision) -> None:
        limits = context.limits
        for decision in wanted:
            if allowed := self.output.apply(decision, limits):
                out.decisions.append(allowed)
