"""The daemon's digital crop, run through frames in their own time."""

from msgspec.structs import replace

from foveate.bus.messages import Pose, Tracks
from foveate.control.eptz.cropper import Cropper
from foveate.control.eptz.loop import EptzLoop
from foveate.control.inputs import Observation
from foveate.control.settings import ControlSettings
from foveate.ptz.drivers.digital.driver import DigitalLink
from foveate.ptz.registry import DIGITAL_WIDTH
from foveate.video.convert import to_bgr
from foveate.video.frame import Frame, Pixels
from foveate.video.picture_size import SizeOptions

_CAMERA = "main"
_START_NS = 10**9
"""The controller looks back a little from the first frame."""


class Reframer:
    """Call it with each frame and its tracks, in order, for the reframed BGR picture."""

    def __init__(
        self,
        settings: ControlSettings | None = None,
        width: int = DIGITAL_WIDTH,
        size: SizeOptions | None = None,
    ) -> None:
        aspect = size and size.wanted_aspect
        self._loop = EptzLoop(DigitalLink(_CAMERA), _CAMERA, settings or ControlSettings(), aspect)
        self.cropper = Cropper(width, size)
        self._first_ns: int | None = None
        self._now_ns = _START_NS

    def __call__(self, frame: Frame, tracks: Tracks) -> Pixels:
        self._first_ns = tracks.t_ns if self._first_ns is None else self._first_ns
        self._now_ns = max(_START_NS + tracks.t_ns - self._first_ns, self._now_ns)
        observation = replace(
            Observation.of(tracks), arrived_ns=self._now_ns, pixel_aspect=frame.pixel_aspect
        )
        self._loop.enqueue(_CAMERA, observation)
        for _, message in self._loop.tick(self._now_ns):
            if isinstance(message, Pose) and message.crop:
                self.cropper.aim = message.crop
        picture, self.crop = self.cropper.crop(frame, self._now_ns)
        return to_bgr(picture)
