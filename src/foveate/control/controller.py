"""One camera's controller. It is handed the time and its inputs, and knows no clock, socket or process."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from foveate.bus import requests
from foveate.bus.messages import Command, Pose, Step
from foveate.calibration import Calibration
from foveate.control import inputs
from foveate.control.behaviours import manual
from foveate.control.behaviours.auto_track import AutoTracker
from foveate.control.behaviours.manual import Manual
from foveate.control.behaviours.position_move import PositionMove
from foveate.control.estimation.axis_monitor import AxisFault
from foveate.control.estimation.head_estimator import AXIS_NAMES, PAN, TILT, ZOOM, HeadEstimator
from foveate.control.estimation.latency_estimator import LatencyEstimator
from foveate.control.inputs import Input
from foveate.control.output import Commanded, OutputStage, StepOutput, force_stop
from foveate.control.settings import ControlSettings
from foveate.geometry.view import field_of_view_deg, half_width, wrap_deg
from foveate.ptz.link import LinkError, Reading, Ready, Sent
from foveate.ptz.motion import StopAll
from foveate.ptz.profile import HeadProfile

STATE_VERSION = 1

POSE_EVERY_S = 0.5
"""For a head that is still and gives no readings."""
HISTORY_S = 1.5
"""The head's path is kept for this long beyond the longest video delay."""
END_STOP_DEG = 8.0
"""A stall this near the end of the travel is the real end stop, and no fault."""

NEEDS_POSITION = "limits are in degrees, and this head does not report where it points. Remove them to follow"
REVERSED = "the picture is mirrored or upside down. Run `foveate calibrate`, then `foveate resume`"


class State(Struct):
    """All that a controller remembers."""

    settings: ControlSettings
    calibration: Calibration | None
    follower: AutoTracker
    version: int = STATE_VERSION
    head: HeadEstimator | None = None
    """None while the head is out of reach."""
    manual: Manual = field(default_factory=Manual)
    commanded: Commanded = field(default_factory=Commanded, name="reins")
    move: PositionMove | None = None
    faulty: bool = False
    """A fault of the head was announced, and its end was not."""
    faulty_s: float = 0.0
    limits_fault: bool = False
    """It was announced that the limits cannot be kept, and the end of that was not."""
    ending: bool = False
    posed_s: float = 0.0
    ignored_calibration: Calibration | None = None
    """That of another head, kept in case that head comes back."""


def _new_follower(settings: ControlSettings, calibration: Calibration | None) -> AutoTracker:
    if calibration:
        return AutoTracker(LatencyEstimator.start(calibration.video_delay_s), calibration.flipped)
    return AutoTracker(LatencyEstimator.start(None), settings.flipped)


class Controller:
    """The same settings, calibration, state and inputs always give the same outcome."""

    def __init__(
        self, settings: ControlSettings, calibration: Calibration | None = None, *, engaged: bool = False
    ) -> None:
        """`engaged` is that of a predecessor that crashed."""
        self._state = State(settings, calibration, _new_follower(settings, calibration))
        if engaged:
            self._state.follower.phase = "wait"

    @classmethod
    def restore(cls, snapshot: dict[str, Any], settings: ControlSettings | None = None) -> "Controller":
        """The controller that made a snapshot, or one like it with other settings. May raise ValueError."""
        if (version := snapshot.get("version")) != STATE_VERSION:
            raise ValueError(f"the controller's state has version {version}, not {STATE_VERSION}")
        state = msgspec.convert(snapshot, State)
        controller = cls(state.settings)
        controller._state = state
        controller._retune(settings or state.settings)
        return controller

    @property
    def settings(self) -> ControlSettings:
        return self._state.settings

    @property
    def calibration(self) -> Calibration | None:
        """The one in use."""
        return self._state.calibration

    @property
    def mode(self) -> str:
        state = self._state
        if state.manual.paused:
            return "paused"
        if state.head is None:
            return "offline"
        return "manual" if state.manual.held else state.follower.mode

    @property
    def reason(self) -> str:
        """Why it is in that mode."""
        state = self._state
        if state.manual.paused:
            return REVERSED if state.follower.latency.reversed_axis is not None else "following is paused"
        if state.head is None:
            return "the head is out of reach"
        if state.manual.held:
            return "the head was steered by hand"
        return NEEDS_POSITION if self._limits_refused(state.head) else state.follower.why(self.settings)

    @property
    def hold(self) -> requests.Pause | requests.Stop | None:
        """The request that would bring the operator's pause or hold back after a restart."""
        manual = self._state.manual
        return requests.Pause() if manual.paused else requests.Stop() if manual.held else None

    @property
    def engaged(self) -> bool:
        """Whether following has the head somewhere from which it must go home if nobody is in sight."""
        return self._state.follower.phase not in ("idle", "home")

    @property
    def active(self) -> bool:
        """Whether the head may be moving, so that steps should be frequent."""
        return not self._state.commanded.stopped

    def refusal(self, request: requests.ControlRequest) -> str | None:
        """Why an Order with this request would be ignored."""
        head = self._state.head
        if self._state.ending:
            return "control is ending."
        return manual.refusal(request, head if head and head.located else None, self.settings)

    def snapshot(self) -> dict[str, Any]:
        state: dict[str, Any] = msgspec.to_builtins(self._state)
        return state

    def replay(self, step: Step) -> list[Command]:
        """Take a recorded step again. Raises ValueError if its inputs are not ours."""
        output = self.step(step.t_ns, inputs.decode(step))
        return [decision.message(step.t_ns) for decision in output.decisions]

    def step(self, now_ns: int, items: Sequence[Input]) -> StepOutput:
        state, now_s, out = self._state, now_ns / 1e9, StepOutput()
        ran_away = state.follower.phase == "runaway"
        # Sights come last, to be paired with all that is known of the head.
        for item in sorted(items, key=lambda item: isinstance(item, inputs.Observation)):
            self._take(item, now_s, out)
        state.manual.expire(now_s, self.settings, out)
        if (head := state.head) and head.located and not state.ending:
            self._act(now_s, head, out)
            for decision in out.decisions:
                head.on_queued(now_s, decision.motion)
            read = any(isinstance(item, Reading) for item in items)
            turning = state.posed_s < max(motor.still_from_s for motor in head.motors)
            if read or turning or now_s > state.posed_s + POSE_EVERY_S:
                out.pose, state.posed_s = self._pose(now_ns, head), now_s
            head.forget(now_s - state.follower.latency.horizon_s - HISTORY_S)
        if ran_away and state.follower.phase != "runaway":
            track = state.follower.target.id if state.follower.target else None
            out.emit("recovered", "the head no longer chases a target that is stuck", track, "runaway")
        for event in out.events:
            event.t_ns = now_ns
        return out

    def _take(self, item: Input, now_s: float, out: StepOutput) -> None:
        state, head = self._state, self._state.head
        match item:
            case inputs.Observation() if head and head.located:
                state.follower.see(item, head, steering=not (state.manual.held or state.manual.paused))
            case Reading() if head:
                for axis, fault in head.on_reading(item):
                    self._heed(axis, fault, now_s, head, out)
                if state.faulty and head.moved_s > state.faulty_s + 1:
                    self._recover("the head moves again", out)
            case Sent() if head:
                head.on_sent(item.t_ns / 1e9, item.motion)
            case inputs.OperatorRequest():
                out.refusal = self.refusal(item.request)
                if out.refusal is None:
                    self._obey(item.request, now_s, out)
            case inputs.Unconfirmed() if head:
                self._cancel(item.reason, out)
                force_stop(state.commanded, out, self.mode, item.reason)
            case Ready():
                self._connect(item.profile, now_s, out)
            case LinkError(down=True):
                self._cancel("the head is out of reach", out)
                state.head, state.commanded = None, Commanded()
                self._fault(item.reason, now_s, out)
            case LinkError():
                out.emit("refused", item.reason)
            case inputs.SettingsChanged():
                before, after = state.settings, item.settings
                self._retune(after)
                moved = (before.pan_limits, before.tilt_limits) != (after.pan_limits, after.tilt_limits)
                if moved and state.commanded.drive is None and not state.commanded.stopped:
                    self._cancel("the limits have changed", out)
                    force_stop(state.commanded, out, self.mode, "the limits have changed")
            case inputs.Shutdown():
                state.ending = True
                self._cancel("control is ending", out)
                force_stop(state.commanded, out, "idle", "control is ending")

    def _retune(self, settings: ControlSettings) -> None:
        state = self._state
        if settings.flipped != state.settings.flipped:
            state.follower = _new_follower(settings, state.calibration)
        state.settings = settings

    def _connect(self, profile: HeadProfile, now_s: float, out: StepOutput) -> None:
        state = self._state
        self._match_calibration(profile, out)
        if state.calibration:
            profile = replace(
                state.calibration.profile,
                reports_position=profile.reports_position,
                can_goto=profile.can_goto,
                home_at_zero=profile.home_at_zero,
                extra_wait_s=profile.extra_wait_s,
            )
        self._cancel("the head has reconnected", out)
        state.head, state.commanded = HeadEstimator.of(profile, state.calibration is not None), Commanded()
        state.follower.reconnect(now_s)
        self._recover("the head answers", out)

    def _match_calibration(self, profile: HeadProfile, out: StepOutput) -> None:
        """Use the calibration only on its own head. One that names no head is bound to the first."""
        state = self._state
        if not (stored := state.calibration or state.ignored_calibration):
            return
        mismatch = stored.mismatch(profile)
        if not (mismatch or stored.profile.identity):
            stored = stored.bound_to(profile.identity)
        changed = bool(mismatch) != bool(state.ignored_calibration)
        state.calibration, state.ignored_calibration = (None, stored) if mismatch else (stored, None)
        if changed:
            state.follower = _new_follower(state.settings, state.calibration)
            reason = mismatch or "the calibrated head is back"
            out.emit("fault" if mismatch else "recovered", reason, cause="calibration")

    def _limits_refused(self, head: HeadEstimator) -> bool:
        return not head.profile.reports_position and self.settings.limited

    def _output(self, now_s: float, head: HeadEstimator, out: StepOutput) -> OutputStage:
        return OutputStage(self._state.commanded, head, self.settings, now_s, out)

    def _obey(self, request: requests.ControlRequest, now_s: float, out: StepOutput) -> None:
        state, by_hand = self._state, self._state.manual
        if isinstance(request, requests.Resume) and not (by_hand.paused or by_hand.held):
            return
        renews = by_hand.move is not None and isinstance(request, requests.Move)
        if isinstance(request, requests.Move | requests.Stop):  # That is how a move by hand normally ends.
            by_hand.move = None
        self._cancel(f"`{type(request).__name__.lower()}` was asked for", out)
        state.follower.let_go()
        if isinstance(request, requests.Resume):
            self._resume(now_s, out)
        elif isinstance(request, requests.Pause):
            force_stop(state.commanded, out, "paused", "the operator paused following")
            by_hand.pause(out)
        else:
            by_hand.take_over(now_s, "manual", "the operator steers", self.settings, out)
            if isinstance(request, requests.Stop) or state.head is None:
                force_stop(state.commanded, out, "manual", "the operator asked for a stop")
            else:
                state.move = by_hand.begin(request, self._output(now_s, state.head, out), renews)

    def _resume(self, now_s: float, out: StepOutput) -> None:
        state = self._state
        if state.follower.latency.reversed_axis is not None:
            state.follower = _new_follower(state.settings, state.calibration)
            out.emit("recovered", "the operator resumed following", cause="reversed")
        if state.head:
            self._output(now_s, state.head, out).send(StopAll(), "manual", "following resumes")
        out.emit("resumed", "the operator asked for it")
        state.manual.paused = state.manual.held = False

    def _cancel(self, why: str, out: StepOutput) -> None:
        """Give up the move that is under way, and say so if the operator asked for it."""
        state = self._state
        if name := "the move by hand" if state.manual.move else state.move and state.move.name:
            out.emit("cancelled", f"{name} did not complete: {why}")
        state.move = state.manual.move = None

    def _heed(self, axis: int, fault: AxisFault, now_s: float, head: HeadEstimator, out: StepOutput) -> None:
        state, settings = self._state, self.settings
        if axis != ZOOM:
            state.follower.latency.interrupt()
        if fault == "stalled":
            low, high = head.limits(axis, ControlSettings())
            position = head.monitors[axis].moved_to
            if axis != ZOOM and not state.faulty and low + END_STOP_DEG < position < high - END_STOP_DEG:
                stuck = f"{AXIS_NAMES[axis]} stays at {position:.1f}° although it is driven"
                self._fault(f"{stuck}: the head is blocked, or ignores commands", now_s, out)
        elif axis != ZOOM or settings.face_size or settings.fixed_zoom or state.manual.held:
            self._output(now_s, head, out).send(StopAll(), "manual", "someone else steers the head")
            self._cancel("someone else steers the head", out)
            state.follower.let_go()
            state.manual.take_over(now_s, "yielded", "someone else steers the head", settings, out)
        else:
            state.follower.framing.before_loss = None

    def _act(self, now_s: float, head: HeadEstimator, out: StepOutput) -> None:
        state, output = self._state, self._output(now_s, head, out)
        if (refused := self._limits_refused(head)) != state.limits_fault:
            state.limits_fault = refused
            items = (
                ("fault", NEEDS_POSITION) if refused else ("recovered", "the limits no longer stop following")
            )
            out.emit(*items, cause="limits")
        if state.move:
            self._watch(state.move, output)
        if state.manual.held or state.manual.paused:
            state.manual.steer(output)
        elif (axis := state.follower.latency.reversed_axis) is not None:
            reason = f"the error grows when {AXIS_NAMES[axis]} corrects it: {REVERSED}"
            force_stop(state.commanded, out, "paused", reason)
            state.manual.paused = True
            out.emit("fault", reason, cause="reversed")
        elif refused:
            output.send(StopAll(), "idle", NEEDS_POSITION)
        else:
            move = state.follower.steer(output)
            state.move = (move or state.move) if state.follower.phase == "home" else None
        if state.commanded.detour:
            output.continue_detour(self.mode)

    def _watch(self, move: PositionMove, output: OutputStage) -> None:
        state, now_s, head, out = self._state, output.now_s, output.head, output.out
        state.manual.touched_s = now_s
        if move.arrived(now_s, head):
            state.move = None
            output.send(StopAll(), self.mode, "the move is complete")
            if move.name:
                out.emit(*move.report(now_s, head))
        elif reason := move.failure(now_s, head):
            state.move, head.self_steered_until_s = None, now_s
            force_stop(state.commanded, out, self.mode, reason)
            self._fault(reason, now_s, out)

    def _fault(self, reason: str, now_s: float, out: StepOutput) -> None:
        self._state.faulty, self._state.faulty_s = True, now_s
        out.emit("fault", reason, cause="head")

    def _recover(self, reason: str, out: StepOutput) -> None:
        if self._state.faulty:
            self._state.faulty = False
            out.emit("recovered", reason, cause="head")

    def _pose(self, now_ns: int, head: HeadEstimator) -> Pose:
        now_s, follower = now_ns / 1e9, self._state.follower
        pan, tilt = head.direction(now_s)
        return Pose(
            t_ns=now_ns,
            pan=wrap_deg(pan),
            tilt=tilt,
            zoom=head.profile.magnification_at(head.zoom_position(now_s)),
            pan_dps=head.motors[PAN].commanded(now_s)[1],
            tilt_dps=head.motors[TILT].commanded(now_s)[1],
            view_deg=field_of_view_deg(half_width(head.view_deg(now_s)) / follower.latency.scales[0]),
            video_delay_s=follower.latency.delay_s,
            flipped=follower.flipped,
            measured=head.profile.reports_position,
            mode=self.mode,
            reason=self.reason,
        )
