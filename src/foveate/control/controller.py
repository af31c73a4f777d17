"""One camera's controller: each step updates the estimators with its inputs, then asks the arbiter.

It is handed the time, and knows no clock, socket or process.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from foveate.bus import requests
from foveate.bus.messages import Activity, Command, Step
from foveate.bus.status import HeadPosition
from foveate.calibration import Calibration
from foveate.control import inputs
from foveate.control.activity import describe
from foveate.control.arbiter import Arbiter
from foveate.control.behaviours import manual
from foveate.control.behaviours.auto_track import AutoTracker
from foveate.control.behaviours.context import Context
from foveate.control.behaviours.patrol import Patrol
from foveate.control.decision import Mode, StepOutput
from foveate.control.poses import pose_due, pose_of
from foveate.control.settings import ControlSettings
from foveate.control.state import STATE_VERSION, ControllerState, new_scene
from foveate.errors import FoveateError
from foveate.geometry.view import View, field_of_view_deg, half_width, wrap_deg
from foveate.ptz.kinematics import ZOOM
from foveate.ptz.link import LinkError, Reading, Ready, Sent
from foveate.ptz.position_map import PositionMap
from foveate.ptz.profile import HeadProfile

HISTORY_S = 1.5
"""The head's path is kept for this long beyond the longest video delay."""
FORGET_EVERY_S = 0.25
STILL_S = 0.3
"""A head that readings have shown at rest for this long has ended its move."""


def _framed(observation: inputs.Observation, context: Context) -> inputs.Observation:
    """The observation with the subject that the framer makes of it."""
    if not context.hours.following:
        observation = replace(observation, subject=None, waiting=False)
    head, scene, seen = context.head, context.scene, observation.subject
    arrived_s = observation.arrived_ns / 1e9
    context.framer.waiting = observation.waiting
    if not (seen and seen.plausible and arrived_s > scene.frame_s):
        return observation
    exposed_s = arrived_s - scene.latency.delay_s
    half = half_width(head.view_deg(exposed_s))
    view_deg = field_of_view_deg(half / scene.latency.scales[0])
    (pan, tilt), width, height = head.direction(exposed_s), observation.width, observation.height
    view = View(pan, tilt, view_deg, width, height, observation.pixel_aspect, scene.flipped)
    widest_px = width * (1.0 if context.settings.fixed_zoom else half_width(head.profile.view_at(0.0)) / half)
    return replace(observation, subject=context.framer.update(seen, view, arrived_s, widest_px))


class Controller:
    """The same settings, calibration, state and inputs always give the same commands."""

    def __init__(
        self,
        settings: ControlSettings,
        calibration: Calibration | None = None,
        *,
        engaged: bool = False,
        patrol_place: int = 0,
    ) -> None:
        """`engaged` and `patrol_place` are those of a predecessor that crashed."""
        self.every_pose = False
        """Whether each step of a turning head gives a pose, for a reader that may not interpolate."""
        arbiter = Arbiter(AutoTracker("wait" if engaged else "idle"), patrol=Patrol(patrol_place))
        self._state = ControllerState(settings, calibration, new_scene(settings, calibration), arbiter)

    @classmethod
    def restore(cls, snapshot: dict[str, Any], settings: ControlSettings | None = None) -> "Controller":
        """The controller that made a snapshot, or one like it with other settings. May raise ValueError."""
        if (version := snapshot.get("version")) != STATE_VERSION:
            raise ValueError(f"the controller's state has version {version}, not {STATE_VERSION}")
        state = msgspec.convert(snapshot, ControllerState)
        controller = cls(state.settings)
        controller._state = state
        state.change_settings(settings or state.settings)
        return controller

    @property
    def settings(self) -> ControlSettings:
        return self._state.settings

    @property
    def calibration(self) -> Calibration | None:
        """The one in use."""
        return self._state.calibration

    @property
    def position_map(self) -> PositionMap:
        """Inputs are in the driver's degrees, and decisions in true ones."""
        return self._state.position_map

    @property
    def mode(self) -> Mode:
        return self._state.arbiter.status(self._state.context())[0]

    @property
    def hold(self) -> requests.Pause | requests.Stop | None:
        """The request that would bring the operator's pause or hold back after a restart."""
        arbiter = self._state.arbiter
        return requests.Pause() if arbiter.paused else requests.Stop() if arbiter.held else None

    @property
    def engaged(self) -> bool:
        """Whether following has the head somewhere from which it must go home if nobody is in sight."""
        arbiter = self._state.arbiter
        return arbiter.auto.phase not in ("idle", "home") or arbiter.cue.person is not None

    @property
    def patrol_place(self) -> int:
        return self._state.arbiter.patrol.place

    @property
    def activity(self) -> Activity | None:
        """Who had the head at the last step."""
        return self._state.activity

    @property
    def flipped(self) -> tuple[bool, bool]:
        return self._state.scene.flipped

    @property
    def profile(self) -> HeadProfile | None:
        """None while the head is out of reach."""
        return head.profile if (head := self._state.head) else None

    @property
    def active(self) -> bool:
        """Whether the head may be moving, so that steps should be frequent."""
        return not self._state.arbiter.output.stopped

    def refusal(self, request: requests.ControlRequest) -> str | None:
        """Why this request would be ignored."""
        arbiter = self._state.arbiter
        if arbiter.ending:
            return "control is ending."
        stale = manual.stale_renewal(request, arbiter.manual_move)
        return stale or manual.refusal(request, self._state.context())

    def position(self, now_ns: int) -> HeadPosition:
        """Raises FoveateError while the head is out of reach."""
        now_s, head, arbiter = now_ns / 1e9, self._state.head, self._state.arbiter
        if not (head and head.located):
            raise FoveateError("the head is not connected.")
        pan, tilt = head.direction(now_s)
        return HeadPosition(
            pan=wrap_deg(pan) if head.profile.pan.endless else pan,
            tilt=tilt,
            zoom=head.magnification(now_s),
            max_zoom=head.profile.magnification_at(1.0) if head.profile.zoom_speeds else 1.0,
            moving_to_pose=arbiter.position_move is not None,
            paused=arbiter.paused,
        )

    def present_view(self, now_ns: int) -> tuple[View, float]:
        """What the head shows, in shares of the picture's sides, and its zoom position. May raise."""
        now_s, head, scene = now_ns / 1e9, self._state.head, self._state.scene
        if not (head and head.located):
            raise FoveateError("the head is not connected.")
        if not head.profile.reports_position:
            raise FoveateError("this head does not report where it points.")
        if self._state.arbiter.position_move and now_s < head.moved_s + STILL_S:
            raise FoveateError("the head is still on its way. Wait until it has arrived.")
        pose = pose_of(self._state, now_ns, self._state.context(now_s))
        return View.of(pose, 1, 1, 1 / scene.shape), head.zoom_position(now_s)

    def snapshot(self) -> dict[str, Any]:
        state: dict[str, Any] = msgspec.to_builtins(self._state)
        return state

    def replay(self, step: Step) -> list[Command]:
        """Take a recorded step again. Raises ValueError if its inputs are not ours."""
        return [each.message(step.t_ns) for each in self.step(step.t_ns, inputs.decode(step)).decisions]

    def step(self, now_ns: int, items: Sequence[inputs.Input]) -> StepOutput:
        state, now_s, out = self._state, now_ns / 1e9, StepOutput()
        ran_away = state.arbiter.auto.phase == "runaway"
        context, observations, read = state.context(now_s), [], False
        for item in items:
            if isinstance(item, inputs.Observation):
                observations.append(item)
            else:
                self._handle(item, context, out)
                context, read = state.context(now_s), read or isinstance(item, Reading)
        for observation in observations:  # Last, to be paired with all that is known of the head.
            self._observe(observation, context)
        if state.head:
            state.head.follow_zoom(now_s)
        steered = state.arbiter.decide(context, out)
        before, state.activity = state.activity, describe(state.arbiter, context)
        if state.arbiter.patrol.travelling or state.arbiter.cue.person:
            # The slightest error in such a swing would pass for a wrong delay or sign.
            state.scene.lose_path(now_s)
        if steered:
            head = context.head
            for decision in out.decisions:
                head.on_queued(now_s, decision.motion)
            changed = read or out.decisions or state.activity != before
            # After a resting step, the next may be too late for two poses a second.
            if changed or out.resting or pose_due(state, context, self.every_pose):
                out.pose, state.pose_published_s = pose_of(state, now_ns, context), now_s
            old_s = now_s - state.scene.latency.horizon_s - HISTORY_S
            if old_s > head.forgotten_s + FORGET_EVERY_S:
                head.forget(old_s)
        if ran_away and state.arbiter.auto.phase != "runaway":
            reason = "the head no longer chases a target that is stuck"
            out.emit("recovered", reason, state.scene.track, "runaway")
        for event in out.events:
            event.t_ns = now_ns
        return out

    def _observe(self, observation: inputs.Observation, context: Context) -> None:
        arbiter, head, scene = self._state.arbiter, context.connected_head, context.scene
        if head and head.located:
            observation, before = _framed(observation, context), scene.subject
            scene.update(observation, head, not arbiter.operator_active, arbiter.auto.pan_tilt.abrupt_s)
            if scene.subject is not before:
                arbiter.auto.on_new_subject()

    def _handle(self, item: inputs.Input, context: Context, out: StepOutput) -> None:
        arbiter, head, scene = self._state.arbiter, context.connected_head, context.scene
        match item:
            case Reading() if head:
                for axis, fault in self._state.read(item, head, out):
                    if axis != ZOOM:
                        scene.latency.interrupt()
                    handle = arbiter.faults.on_stall if fault == "stalled" else arbiter.on_external_motion
                    handle(axis, context, out)
                arbiter.faults.on_reading(context, out)
            case Sent() if head:
                head.on_sent(item.t_ns / 1e9, self.position_map.from_driver(item.motion))
            case inputs.OperatorRequest():
                out.refusal = self.refusal(item.request)
                resumes = arbiter.operator_active and isinstance(item.request, requests.Resume)
                if out.refusal is None:
                    arbiter.on_request(item.request, context, out)
                    if resumes and scene.latency.reversed_axis is not None:
                        self._state.reset_scene()
            case inputs.Unconfirmed() if head:
                arbiter.abort(item.reason, context, out)
            case Ready():
                self._state.connect(item.profile, context.now_s, out)
            case LinkError(down=True):
                self._state.head = None
                arbiter.on_link_down(item.reason, context, out)
            case LinkError() if self.calibration and "foveate calibrate" in item.reason:
                pass  # A driver does not know that its advice has been taken.
            case LinkError():
                out.emit("refused", item.reason)
            case inputs.SettingsChanged():
                self._state.change_settings(item.settings)
                arbiter.on_new_settings(item.settings, context, out)
            case inputs.Cues():
                arbiter.cue.update(item)
            case inputs.ShotsChanged():
                self._state.shots = item.shots
            case inputs.Hours():
                self._state.hours = item
                if context.hours.following and not item.following:
                    scene.drop_subject()
                    context.framer.waiting = False
                    arbiter.on_off_schedule(self._state.context(context.now_s), out)
                elif item.following and not context.hours.following:
                    out.emit("on_schedule", "following is within its hours again")
            case inputs.Shutdown():
                arbiter.on_shutdown(out)
