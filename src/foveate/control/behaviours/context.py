"""What the arbiter and the behaviours read."""

from msgspec import Struct

from foveate.control.composition import AimOffset
from foveate.control.estimation.head_estimator import HeadEstimator
from foveate.control.estimation.scene_estimator import SceneEstimator
from foveate.control.framer import Framer
from foveate.control.inputs import Hours
from foveate.control.output import Limits
from foveate.control.settings import ControlSettings
from foveate.control.shots import NamedShot
from foveate.ptz.position_map import PositionMap


class Context(Struct, frozen=True):
    """The time, the settings and the estimates of one step."""

    now_s: float
    settings: ControlSettings
    scene: SceneEstimator
    connected_head: HeadEstimator | None
    framer: Framer
    shots: tuple[NamedShot, ...] = ()
    hours: Hours = Hours()
    positions: PositionMap = PositionMap()

    @property
    def head(self) -> HeadEstimator:
        assert self.connected_head, "no behaviour runs while the head is out of reach"
        return self.connected_head

    @property
    def effect_s(self) -> float:
        """When a motion that is decided now takes effect."""
        return self.now_s + self.head.lead_s

    @property
    def limits(self) -> Limits:
        return Limits(self.head, self.settings, self.effect_s)

    def placement(self, view_deg: float) -> AimOffset:
        """Where the subject's aim point belongs in a view of this width."""
        return self.framer.outline.placement(self.settings, view_deg, self.scene.shape, self.framer.group)
