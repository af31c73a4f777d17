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
from foveate.ptz.kinematics import PAN
from foveate.ptz.motion import Drive, GoHome, StopAll, TurnTo, UsePreset, Zoom

Phase = Literal["follow", StandbyMode]

TARGET_KEPT_S = 4.0
"""Tracking keeps an unseen target for this long, and until then no cue takes the head."""
LOOK_ROUND_S = 2.0
"""After a start or a hold, tracking has this long to find someone before the patrol moves on."""
SEARCH_S = 15.0
"""With `home_after_s = 0`: from a loss until the patrol goes on."""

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
    away: bool = False
    """A cue, the patrol or a closing schedule has left the head somewhere, so home is due at once."""

    @property
    def mode(self) -> Mode:
        return self.pan_tilt.mode if self.phase == "follow" else self.phase

    def reason(self, settings: ControlSettings) -> str:
        if self.phase == "home" and self.away:
            return _REASONS["idle"]
        unseen_s = settings.widen_after_s if self.phase == "widen" else settings.home_after_s
        return _REASONS.get(self.mode) or f"the target has been unseen for {unseen_s:g} s"

    def next_phase(self, context: Context) -> Phase:
        scene, settings = context.scene, context.settings
        unseen_s = scene.frame_s - scene.seen_s
        idle_s = 0.0 if self.phase in ("follow", "coast") else scene.idle_s
        stale = context.now_s - scene.frame_s > STALE_S + idle_s
        may_go_home = settings.home_after_s > 0 and not context.framer.waiting
        if self.phase == "idle" and (scene.subject is None or unseen_s > DROPOUT_S or stale):
            due = self.away or (settings.home is not None and self._idle_s(context) > settings.home_after_s)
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

    def has_target(self, context: Context) -> bool:
        """Whether the camera's own target is seen, was seen just now, or is waited for."""
        phase, scene = self.next_phase(context), context.scene
        if phase in ("wait", "widen"):
            return context.framer.waiting or scene.frame_s - scene.seen_s < TARGET_KEPT_S
        return context.framer.waiting or phase not in ("idle", "home")

    def is_free(self, context: Context) -> bool:
        """Whether the search for a target is over, so that the patrol may have the head."""
        phase, scene = self.next_phase(context), context.scene
        if phase == "idle":
            return self.away or self._idle_s(context) > LOOK_ROUND_S
        return phase == "home" or scene.frame_s - scene.seen_s > (context.settings.home_after_s or SEARCH_S)

    def enter(self, phase: Phase) -> None:
        self.phase, self.away = phase, self.away and phase == "home"
        if phase != "follow":
            self.zoom.interrupt()

    def take_over(self, context: Context, pace_dps: float) -> None:
        """From a cue, which has the head on the subject and at their pace."""
        pan = context.head.motors[PAN]
        if subject := context.scene.subject:
            self.pan_tilt.take_over(context.now_s, subject, pan.velocity_of(pan.code))
        self.zoom.take_over(context.now_s, abs(pace_dps))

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

    def _idle_s(self, context: Context) -> float:
        return 0.0 if self.idle_since_s is None else context.now_s - self.idle_since_s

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
