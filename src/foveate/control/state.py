"""All that a controller remembers, and how a head's connection and readings and new settings change it."""

from msgspec import Struct, field

from foveate.bus.messages import Activity
from foveate.calibration import Calibration
from foveate.control import inputs
from foveate.control.arbiter import Arbiter
from foveate.control.behaviours.context import Context
from foveate.control.decision import StepOutput
from foveate.control.estimation.axis_monitor import AxisFault
from foveate.control.estimation.goto_check import IGNORED
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.latency_estimator import LatencyEstimator
from foveate.control.estimation.position_check import PositionCheck
from foveate.control.estimation.scene_estimator import SceneEstimator
from foveate.control.framer import Framer
from foveate.control.settings import ControlSettings
from foveate.control.shots import NamedShot
from foveate.ptz.link import Reading
from foveate.ptz.position_map import PositionMap
from foveate.ptz.profile import HeadProfile

STATE_VERSION = 3

_TRUE_DEGREES = PositionMap()


def new_scene(settings: ControlSettings, calibration: Calibration | None) -> SceneEstimator:
    if calibration:
        return SceneEstimator(LatencyEstimator.start(calibration.video_delay_s), calibration.flipped)
    return SceneEstimator(LatencyEstimator.start(None), settings.flipped)


class ControllerState(Struct):
    """Snapshots store it. Every version keeps `settings`, `calibration` and `head.profile`."""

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

    @property
    def position_map(self) -> PositionMap:
        return self.calibration.position_map if self.calibration else _TRUE_DEGREES

    def context(self, now_s: float = 0.0) -> Context:
        return Context(
            now_s,
            self.settings,
            self.scene,
            self.head,
            self.framer,
            self.shots,
            self.hours,
            self.position_map,
        )

    def read(self, reading: Reading, head: HeadEstimator, out: StepOutput) -> list[tuple[int, AxisFault]]:
        """Give the head's estimator what can be believed of a reading."""
        if not (check := self.position_check):
            return (
                head.on_reading(self.position_map.reading(reading)) if head.profile.reports_position else []
            )
        fault, stepped = check.fault, head.goto_check.works is not False
        faults = check.on_reading(reading, head, self.scene, self.settings.limited)
        if check.fault != fault:
            out.emit(
                "fault" if check.fault else "recovered",
                check.fault or "the position is believed again",
                cause="position",
            )
        if stepped and head.goto_check.works is False:
            out.emit("refused", IGNORED)
        return faults

    def reset_scene(self) -> None:
        """Forget what was learnt from the video."""
        self.scene = new_scene(self.settings, self.calibration)
        self.arbiter.reset_following()

    def change_settings(self, settings: ControlSettings) -> None:
        before, self.settings = self.settings, settings
        if settings.flipped != before.flipped:
            self.reset_scene()

    def connect(self, profile: HeadProfile, now_s: float, out: StepOutput) -> None:
        self._match_calibration(profile, out)
        if self.calibration:
            profile = self.calibration.applied_to(profile)
        self.head = HeadEstimator.of(profile, self.calibration is not None)
        checked = self.calibration and self.calibration.position_checked
        before = self.position_check
        self.position_check = None if checked else PositionCheck.resumed(before, self.head)
        if before and before.fault and self.position_check is not before:
            out.emit("recovered", "another head has connected", cause="position")
        self.scene.reconnect(now_s, engaged=self.arbiter.auto.phase != "idle")
        self.arbiter.on_link_up(out)

    def _match_calibration(self, profile: HeadProfile, out: StepOutput) -> None:
        """Use the calibration only on its own head. One that names no head is bound to the first."""
        if not (stored := self.calibration or self.ignored_calibration):
            return
        mismatch = stored.mismatch(profile)
        if not (mismatch or stored.profile.identity):
            stored = stored.bound_to(profile.identity)
        changed = bool(mismatch) != bool(self.ignored_calibration)
        self.calibration, self.ignored_calibration = (None, stored) if mismatch else (stored, None)
        if changed:
            self.reset_scene()
            reason = mismatch or "the calibrated head is back"
            out.emit("fault" if mismatch else "recovered", reason, cause="calibration")
