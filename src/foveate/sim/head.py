"""The simulator's head: the truth about where the camera points, which the product never sees."""

from foveate.ptz.drivers.visca.models import EVI_D30
from foveate.ptz.kinematics import HeadKinematics
from foveate.ptz.profile import HeadProfile

__all__ = ["EVI_D30", "VirtualHead"]


class VirtualHead(HeadKinematics):
    """A head that moves as its profile says: an EVI-D30, unless told otherwise."""

    def __init__(
        self,
        profile: HeadProfile = EVI_D30,
        pan_deg: float = 0.0,
        tilt_deg: float = 0.0,
        zoom_position: float = 0.0,
    ) -> None:
        super().__init__(profile, pan_deg, tilt_deg, zoom_position)

    def view_deg(self, t_ns: int) -> float:
        """The true horizontal field of view."""
        return self.profile.view_at(self.zoom.state(t_ns / 1e9)[0])
