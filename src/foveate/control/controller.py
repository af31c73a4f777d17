"""One camera's controller: each step updates the estimators with its inputs, then asks the arbiter.

It is handed the time, and knows no clock, socket or process.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from foveate.bus import requests
from foveate.bus.messages import Activity, Command, Pose, Step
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
from foveate.control.estimation.axis_monitor import AxisFault
from foveate.control.estimation.goto_check import IGNORED
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.latency_estimator import LatencyEstimator
from foveate.control.estimation.position_check import PositionCheck
from foveate.control.estimation.scene_estimator import SceneEstimator
from foveate.control.framer import Framer
from foveate.control.settings import ControlSettings
from foveate.control.shots import NamedShot
from foveate.errors import FoveateError
from foveate.geometry.view import View, field_of_view_deg, half_width, wrap_deg
from foveate.ptz.kinematics import PAN, TILT, ZOOM
from foveate.ptz.link import LinkError, Reading, Ready, Sent
from foveate.ptz.position_map import PositionMap
from foveate.ptz.profile import HeadProfile

STATE_VERSION = 3

POSE_EVERY_S = 0.5
"""For a head that is still and gives no readings."""
HISTORY_S = 1.5
"""The head's path is kept for this long beyond the longest video delay."""
STILL_S = 0.3
"""A head that readings have shown at rest for this long has ended its move."""


class ControllerState(Struct):
    """All that a controller remembers. Every version keeps `settings`, `calibration` and `head.profile`."""

    settings: ControlSettings
    calibration: Calibration | None
    scene: SceneEstimator
    arbiter: Arbiter
    version: int = STATE_VERSION
    head: HeadEstimator | None = None
    """None while the head is out of reach."""
    framer: Framer = field(default_factory=Framer)
    pose_published_s: float = 0.0
    ignored_calibration: Calibration | None = None
    """That of another head, kept in case that head comes back."""
    position_check: PositionCheck | None = None
    """For a head whose position no calibration has compared with the picture."""
    shots: tuple[NamedShot, ...] = ()
    hours: inputs.Hours = inputs.Hours()
    activity: Activity | None = None
    """As of the last step."""


def _new_scene(settings: ControlSettings, calibration: Calibration | None) -> SceneEstimator:
    if calibration:
        return SceneEstimator(LatencyEstimator.start(calibration.video_delay_s), calibration.flipped)
    return SceneEstimator(LatencyEstimator.start(None), settings.flipped)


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
    view_deg = field_of_view_deg(half_width(head.view_deg(exposed_s)) / scene.latency.scales[0])
    (pan, tilt), width, height = head.direction(exposed_s), observation.width, observation.height
    view = View(pan, tilt, view_deg, width, height, observation.pixel_aspect, scene.flipped)
    widest_px = width * (1.0 if context.settings.fixed_zoom else head.magnification(exposed_s))
    return replace(observation, subject=context.framer.update(seen, view, arrived_s, widest_px))


class Controller:
    """The same settings, calibration, state and inputs always give the same output."""

    def __init__(
        self,
        settings: ControlSettings,
        calibration: Calibration | None = None,
        *,
        engaged: bool = False,
        patrol_place: int = 0,
    ) -> None:
        """`engaged` and `patrol_place` are those of a predecessor that crashed."""
        arbiter = Arbiter(AutoTracker("wait" if engaged else "idle"), patrol=Patrol(patrol_place))
        self._state = ControllerState(settings, calibration, _new_scene(settings, calibration), arbiter)

    @classmethod
    def restore(cls, snapshot: dict[str, Any], settings: ControlSettings | None = None) -> "Controller":
        """The controller that made a snapshot, or one like it with other settings. May raise ValueError."""
        if (version := snapshot.get("version")) != STATE_VERSION:
            raise ValueError(f"the controller's state has version {version}, not {STATE_VERSION}")
        state = msgspec.convert(snapshot, ControllerState)
        controller = cls(state.settings)
        controller._state = state
        controller._change_settings(settings or state.settings)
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
        return calibration.position_map if (calibration := self._state.calibration) else PositionMap()

    @property
    def mode(self) -> Mode:
        return self._state.arbiter.status(self._context())[0]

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
        return manual.stale_renewal(request, arbiter.manual_move) or manual.refusal(request, self._context())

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
        pose = self._pose(now_ns, self._context(now_s))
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
        # Observations come last, to be paired with all that is known of the head.
        for item in sorted(items, key=lambda item: isinstance(item, inputs.Observation)):
            self._handle(item, self._context(now_s), out)
        if state.head:
            state.head.follow_zoom(now_s)
        context = self._context(now_s)
        steered = state.arbiter.decide(context, out)
        before, state.activity = state.activity, describe(state.arbiter, context)
        if state.arbiter.patrol.travelling or state.arbiter.cue.person:
            state.scene.lose_path(
                now_s
            )  # The slightest error in such a swing would pass for a wrong delay or sign.
        if steered:
            head = context.head
            for decision in out.decisions:
                head.on_queued(now_s, decision.motion)
            read = any(isinstance(item, Reading) for item in items)
            turning = state.pose_published_s < max(motor.path.rest_s for motor in head.motors)
            if read or turning or state.activity != before or now_s > state.pose_published_s + POSE_EVERY_S:
                out.pose, state.pose_published_s = self._pose(now_ns, context), now_s
            head.forget(now_s - state.scene.latency.horizon_s - HISTORY_S)
        if ran_away and state.arbiter.auto.phase != "runaway":
            reason = "the head no longer chases a target that is stuck"
            out.emit("recovered", reason, state.scene.track, "runaway")
        for event in out.events:
            event.t_ns = now_ns
        return out

    def _context(self, now_s: float = 0.0) -> Context:
        state = self._state
        return Context(
            now_s,
            state.settings,
            state.scene,
            state.head,
            state.framer,
            state.shots,
            state.hours,
            self.position_map,
        )

    def _handle(self, item: inputs.Input, context: Context, out: StepOutput) -> None:
        arbiter, head, scene = self._state.arbiter, context.connected_head, context.scene
        match item:
            case inputs.Observation() if head and head.located:
                item = _framed(item, context)
                before = scene.subject
                scene.update(item, head, not arbiter.operator_active, arbiter.auto.pan_tilt.abrupt_s)
                if scene.subject is not before:
                    arbiter.auto.on_new_subject()
            case Reading() if head:
                for axis, fault in self._read(item, head, out):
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
                        self._reset_scene()
            case inputs.Unconfirmed() if head:
                arbiter.abort(item.reason, context, out)
            case Ready():
                self._connect(item.profile, context.now_s, out)
            case LinkError(down=True):
                self._state.head = None
                arbiter.on_link_down(item.reason, context, out)
            case LinkError() if self.calibration and "foveate calibrate" in item.reason:
                pass  # A driver does not know that its advice has been taken.
            case LinkError():
                out.emit("refused", item.reason)
            case inputs.SettingsChanged():
                self._change_settings(item.settings)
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
                    arbiter.on_off_schedule(self._context(context.now_s), out)
                elif item.following and not context.hours.following:
                    out.emit("on_schedule", "following is within its hours again")
            case inputs.Shutdown():
                arbiter.on_shutdown(out)

    def _read(self, reading: Reading, head: HeadEstimator, out: StepOutput) -> list[tuple[int, AxisFault]]:
        """Give the head's estimator what can be believed of a reading."""
        state = self._state
        if not (check := state.position_check):
            return (
                head.on_reading(self.position_map.reading(reading)) if head.profile.reports_position else []
            )
        fault, stepped = check.fault, head.goto_check.works is not False
        faults = check.on_reading(reading, head, state.scene, state.settings.limited)
        if check.fault != fault:
            out.emit(
                "fault" if check.fault else "recovered",
                check.fault or "the position is believed again",
                cause="position",
            )
        if stepped and head.goto_check.works is False:
            out.emit("refused", IGNORED)
        return faults

    def _reset_scene(self) -> None:
        """Forget what was learnt from the video."""
        state = self._state
        state.scene = _new_scene(state.settings, state.calibration)
        state.arbiter.reset_following()

    def _change_settings(self, settings: ControlSettings) -> None:
        before, self._state.settings = self._state.settings, settings
        if settings.flipped != before.flipped:
            self._reset_scene()

    def _connect(self, profile: HeadProfile, now_s: float, out: StepOutput) -> None:
        state = self._state
        self._match_calibration(profile, out)
        if state.calibration:
            profile = state.calibration.applied_to(profile)
        state.head = HeadEstimator.of(profile, state.calibration is not None)
        checked = state.calibration and state.calibration.position_checked
        before = state.position_check
        state.position_check = None if checked else PositionCheck.resumed(before, state.head)
        if before and before.fault and state.position_check is not before:
            out.emit("recovered", "another head has connected", cause="position")
        state.scene.reconnect(now_s, engaged=state.arbiter.auto.phase != "idle")
        state.arbiter.on_link_up(out)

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
            self._reset_scene()
            reason = mismatch or "the calibrated head is back"
            out.emit("fault" if mismatch else "recovered", reason, cause="calibration")

    def _pose(self, now_ns: int, context: Context) -> Pose:
        now_s, head, scene = context.now_s, context.head, context.scene
        pan, tilt = head.direction(now_s)
        arbiter = self._state.arbiter
        mode, reason = arbiter.status(context)
        return Pose(
            t_ns=now_ns,
            pan=wrap_deg(pan),
            tilt=tilt,
            zoom=head.magnification(now_s),
            pan_dps=head.motors[PAN].path.state(now_s)[1],
            tilt_dps=head.motors[TILT].path.state(now_s)[1],
            view_deg=field_of_view_deg(half_width(head.view_deg(now_s)) / scene.latency.scales[0]),
            video_delay_s=scene.latency.delay_s,
            flipped=scene.flipped,
            measured=head.profile.reports_position,
            mode=mode,
            reason=reason,
            activity=self._state.activity,
            settling=arbiter.patrol.travelling or arbiter.cue.settling,
            cue=arbiter.cue.gate(now_s),
        )
