"""How the virtual camera is built and mounted, and where it points. Importing this module is cheap."""

from typing import NamedTuple

from msgspec import Struct, field

from foveate.errors import UsageError
from foveate.sim.head import VirtualHead
from foveate.sim.placement import Placement

LARGEST_SIDE_PX = 4096


class Optics(Struct, frozen=True, kw_only=True):
    width: int = 640
    height: int = 360
    fps: float = 30
    exposure_s: float = 1 / 60
    noise: float = 2
    """The sensor noise's standard deviation, in grey levels."""
    distortion: float = 0.08
    """Barrel distortion, 0 for none. The default draws the corners of a 60° view in by 3.5%."""
    night: bool = False
    """Grey, dim and noisy."""
    mirror: bool = False
    upside_down: bool = False
    """Hung from the ceiling with its picture turned upright, so that pan and tilt both run backwards."""
    placement: Placement = field(default_factory=Placement)

    def __post_init__(self) -> None:
        if not all(16 <= side <= LARGEST_SIDE_PX and side % 2 == 0 for side in (self.width, self.height)):
            raise UsageError(
                f"a picture needs even sides of 16 to {LARGEST_SIDE_PX}, not {self.width}×{self.height}"
            )
        if not 1 <= self.fps <= 240:
            raise UsageError(f"the frame rate must be from 1 to 240, not {self.fps:g}")
        if not 0 <= self.distortion <= 1:
            raise UsageError(f"the distortion must be from 0 to 1, not {self.distortion:g}")

    def off_centre(self, x: float, y: float) -> float:
        """A pixel's larger distance from the centre, in picture widths or heights."""
        return max(abs(x / self.width - 0.5), abs(y / self.height - 0.5))


class Aim(NamedTuple):
    """Where the lens truly points."""

    pan_deg: float = 0
    tilt_deg: float = 0
    view_deg: float = 48.8
    """Across the picture, for a pinhole with the scale that the picture has at its centre."""
    pan_dps: float = 0
    tilt_dps: float = 0

    @classmethod
    def of(cls, head: VirtualHead, t_ns: int) -> "Aim":
        pan_deg, tilt_deg, pan_dps, tilt_dps = head.optical_axis(t_ns)
        return cls(pan_deg, tilt_deg, head.view_deg(t_ns), pan_dps, tilt_dps)
