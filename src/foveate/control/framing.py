"""The framing stage: it turns tracks into the subject, which is all that the rest of control sees."""

from math import degrees

from msgspec import Struct

from foveate.bus.messages import Tracks
from foveate.control.settings import ControlSettings
from foveate.geometry.box import Box
from foveate.geometry.view import View, half_width

HIGHEST_RISE = 0.12
"""In picture heights: headroom never takes the face out of the middle third."""


class Subject(Struct, frozen=True, array_like=True):
    """What is to be kept in the picture, in pixels."""

    members: tuple[int, ...]
    """The ids of its tracks. When they change, control starts a new estimate and sees no motion in that."""
    aim_px: tuple[float, float]
    extent_px: Box
    scale_px: float
    """The height of a face at the subject's distance. Speeds and dead zones are judged in this unit."""

    @property
    def plausible(self) -> bool:
        return self.scale_px > 0 and all(abs(n) < 1e6 for n in self.extent_px)

    def warp(self, view: View, other: View) -> "Subject | None":
        """The subject of one view as another view shows it. None if it is behind that camera."""
        if (extent := view.warp(self.extent_px, other)) is None:
            return None
        factor = abs(other.focal_px[0] / view.focal_px[0])
        (x, y), (old_x, old_y), (new_x, new_y) = self.aim_px, self.extent_px.centre, extent.centre
        aim = new_x + (x - old_x) * factor, new_y + (y - old_y) * factor
        return Subject(self.members, aim, extent, self.scale_px * factor)


def frame_face(track: int, box: Box) -> Subject:
    return Subject((track,), box.centre, box, box.h)


def frame_tracks(message: Tracks) -> Subject | None:
    """None while the target is unseen. Coasting tracks are left out, as control makes its own forecasts."""
    for track in message.tracks:
        if track.id == message.target and track.state == "tracked":
            return frame_face(track.id, Box(*map(float, track.box)))
    return None


def rise_deg(settings: ControlSettings, view_deg: float, shape: float) -> float:
    """How far above the centre the face belongs in a picture that is `shape` times as high as wide."""
    if settings.face_size is None:
        return 0.0
    rise = min(max(0.5 - settings.headroom - settings.face_size / 2, 0.0), HIGHEST_RISE)
    return degrees(rise * 2 * shape * half_width(view_deg))
