"""Automatic tracking: steer while the subject is seen, and on a loss coast, stop, widen and go home."""

from typing import Literal

from msgspec import Struct, field

from foveate.control.behaviours.context import Context
from foveate.control.behaviours.pan_tilt import PanTiltController
from foveate.control.behaviours.zoom import ZoomController
from foveate.control.decision import Decision, Mode, StandbyMode
from foveate.control.estimation.scene_estimator import DROPOUT_S, STALE_S
from foveate.control.estimation.subject_estimator import SubjectEstimator
from foveate.control.output import HALT
from foveate.control.settings import ControlSettings
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom

Phase = Literal["follow", StandbyMode]

_REASONS: dict[Mode, str] = {
    "rest": "the target stands within the dead zone",
    "pursuit": "the head keeps pace with the target",
    "saccade": "the target is outside the fovea",
    "step": "the slowest speed is too fast for this view",
    "idle": "there is nobody to follow",
    "coast": "the target is unseen",
    "wait": "the target is unseen",
    "blind": f"no track message has come for {STALE_S:g} s",
    "runaway": "turning the head brings the target no nearer: the picture is frozen, or not its own",
}


class AutoTracker(Struct):
    phase: Phase = "idle"
    pan_tilt: PanTiltController = field(default_factory=PanTiltController)
    zoom: ZoomController = field(default_factory=ZoomController)
    idle_since_s: float | None = None

    @property
    def mode(self) -> Mode:
        return self.pan_tilt.mode if self.phase == "follow" else self.phase

    def reason(self, settings: ControlSettings) -> str:
        unseen_s = settings.widen_after_s if self.phase == "widen" else settings.home_after_s
        return _REASONS.get(self.mode) or f"the target has been unseen for {unseen_s:g} s"

    def next_phase(self, context: Context) -> Phase:
        scene, settings = context.scene, context.settings
        unseen_s, stale = scene.frame_s - scene.seen_s, context.now_s - scene.frame_s > STALE_S
        may_go_home = settings.home_after_s > 0 and not context.framer.waiting
        if self.phase == "idle" and (scene.subject is None or unseen_s > DROPOUT_S or stale):
            idle_s = 0.0 if self.idle_since_s is None else context.now_s - self.idle_since_s
            due = settings.home is not None and idle_s > settings.home_after_s
            return "home" if may_go_home and due else "idle"
        if stale:
            return "home" if self.phase == "home" else "blind"
        if unseen_s <= DROPOUT_S:
            return "runaway" if scene.runaway.detected else "follow"
        if self.phase == "home" or (may_go_home and unseen_s > settings.home_after_s):
            return "home"
        if 0 < settings.widen_after_s < unseen_s and settings.fixed_zoom is None:
            return "widen"
        return "coast" if unseen_s < settings.coast_s and self.phase in ("follow", "coast") else "wait"

    def enter(self, phase: Phase) -> None:
        self.phase = phase
        if phase != "follow":
            self.zoom.interrupt()

    def on_new_subject(self) -> None:
        self.pan_tilt.interrupt()
        self.zoom.on_new_shot()

    def decide(self, context: Context, last: Drive | None) -> list[Decision]:
        """The motions of the present phase. `last` is the pan and tilt speed in force."""
        settings, subject = context.settings, context.scene.subject
        if subject and self.phase in ("follow", "coast"):
            return self._pursue(context, subject, last)
        if self.idle_since_s is None:
            self.idle_since_s = context.now_s
        if self.phase in ("idle", "wait", "widen", "home"):
            code = self.zoom.stand_by(context, self.mode)
            # A zoom that a change of settings has left without a goal is stopped.
            if code is not None or self.phase != "idle":
                return [Decision(Zoom(code or 0), self.mode, self.reason(settings))]
        return [Decision(StopAll(), "idle", self.reason(settings))] if self.phase == "idle" else []

    def _pursue(self, context: Context, subject: SubjectEstimator, last: Drive | None) -> list[Decision]:
        following = self.phase == "follow"
        turn = self.pan_tilt.decide(context, subject, last)
        code = self.zoom.follow(context, self.pan_tilt) if following else 0
        reason = self.reason(context.settings)
        if self.pan_tilt.mode == "rest" and turn == HALT and not code:
            return [Decision(StopAll(), "rest", reason)]
        zoom = Decision(Zoom(code), self.mode, "sizing the shot" if following else reason)
        return [Decision(turn, self.mode, reason), zoom] if turn else [zoom]


def way_home(context: Context) -> TurnTo | GoHome | UsePreset | None:
    """With `pan_only`, the tilt stays where it is."""
    way = context.limits.home()
    if isinstance(way, TurnTo | GoHome) and context.settings.pan_only and context.head.can_goto:
        pan_deg = way.pan_deg if isinstance(way, TurnTo) else 0.0
        return TurnTo(pan_deg, context.head.direction(context.now_s)[1])
    return way
