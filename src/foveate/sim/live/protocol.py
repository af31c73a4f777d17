"""What the camera process is told and what it answers, each as one line of JSON."""

from typing import Literal

from msgspec import Struct, field

from foveate.errors import UsageError
from foveate.ptz.profile import HeadProfile
from foveate.sim.gait import WALKING, Gait
from foveate.sim.head import EVI_D30, VirtualHead
from foveate.sim.optics import Optics
from foveate.sim.quirks import Quirks

PORT_NAME, VIDEO_NAME = "tty", "video.sock"
"""In the process's folder."""
LONGEST_VIDEO_DELAY_S = 3


class Setup(Struct, frozen=True, kw_only=True):
    scenario: str = "demo"
    seed: int = 0
    gait: Gait = WALKING
    start_ns: int | None = None
    """When the scene begins, on the monotonic clock, for cameras that share it. None waits for a viewer."""
    room: str | None = None
    """The path of a panorama or video that stands in for the drawn room."""
    optics: Optics = field(default_factory=Optics)
    video_delay_s: float = 0.1
    jitter_s: float = 0.0
    """On top of what the machine adds."""
    profile: HeadProfile = EVI_D30
    exact: bool = False
    backlash_deg: float | None = None
    zoom_position: float = 0.0
    quirks: Quirks = field(default_factory=Quirks)
    """These five and `seed` are the arguments of `VirtualHead`."""

    def __post_init__(self) -> None:
        if not 0 <= self.video_delay_s <= LONGEST_VIDEO_DELAY_S:
            raise UsageError(
                f"the video delay must be from 0 to {LONGEST_VIDEO_DELAY_S} s, not {self.video_delay_s:g} s"
            )

    def head(self) -> VirtualHead:
        """A head like the camera's at its start. Its `profile` and `backlash_deg` are the truth."""
        return VirtualHead(
            self.profile,
            zoom_position=self.zoom_position,
            seed=self.seed,
            exact=self.exact,
            backlash_deg=self.backlash_deg,
            quirks=self.quirks,
        )


class Faults(Struct, frozen=True, kw_only=True):
    video_stalled: bool = False
    """No frames come, and the connection stays open."""
    people_hidden: bool = False
    port: Literal["plugged", "unplugged", "deaf"] = "plugged"
    """A deaf port stays open, but is never read."""
    reply_delay_s: float = 0.0


class SimulatorRequest(Struct, frozen=True):
    """Each is answered with a SimulatorStatus, from before it takes effect."""

    faults: Faults | None = None
    restart_score: bool = False


class SimulatorStatus(Struct, frozen=True, kw_only=True):
    """Ground truth. The score is that of the scene's first person, over frames that had a viewer."""

    t_ns: int
    scene_s: float
    frames: int
    centred_share: float
    """Of those frames, the share with the face in the picture's middle third."""
    rms_deg: float
    pan_deg: float
    tilt_deg: float
    view_deg: float
    moving: bool
    stops_ns: tuple[int, ...]
    """When the latest Stops arrived, on the monotonic clock."""
