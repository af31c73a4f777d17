"""Between pixels and room angles, for a pinhole camera on a pan/tilt head.

Room angles are the head's own: a point's direction is the pan and tilt that would centre it.
"""

from math import asin, atan, atan2, cos, degrees, hypot, radians, sin, tan
from typing import NamedTuple, Protocol

from foveate.geometry.box import Box


def wrap_deg(angle_deg: float) -> float:
    """The same direction within ±180°."""
    return (angle_deg + 180.0) % 360.0 - 180.0


def half_width(view_deg: float) -> float:
    """Half the picture's width at a distance of 1."""
    return tan(radians(view_deg) / 2)


def field_of_view_deg(half: float) -> float:
    """The inverse of `half_width`."""
    return 2 * degrees(atan(half))


def focal_px(view_deg: float, width: int) -> float:
    """The focal length of a picture with this horizontal field of view."""
    return width / 2 / half_width(view_deg)


def signed_focal_px(
    view_deg: float, width: int, pixel_aspect: float, flipped: tuple[bool, bool]
) -> tuple[float, float]:
    """`View.focal_px` of such a picture."""
    across = focal_px(view_deg, width)
    down = across * pixel_aspect
    return -across if flipped[0] else across, down if flipped[1] else -down


def room_direction(pan_deg: float, tilt_deg: float, right: float, up: float) -> tuple[float, float]:
    """The pan and tilt of the ray that passes `right` and `up` of the optical axis at a distance of 1.

    Pan is not wrapped: it stays within 180° of the head's.
    """
    tilt = radians(tilt_deg)
    ahead = cos(tilt) - up * sin(tilt)
    height = sin(tilt) + up * cos(tilt)
    return pan_deg + degrees(atan2(right, ahead)), degrees(atan2(height, hypot(right, ahead)))


def separation_deg(a: tuple[float, float], b: tuple[float, float]) -> float:
    """The angle between two (pan, tilt) directions."""
    across = sin(radians(a[0] - b[0]) / 2) ** 2 * cos(radians(a[1])) * cos(radians(b[1]))
    return degrees(2 * asin(min(1.0, (sin(radians(a[1] - b[1]) / 2) ** 2 + across) ** 0.5)))


class CameraPose(Protocol):
    """What geometry reads of a `pose` message, which describes these fields."""

    t_ns: int
    pan: float
    tilt: float
    zoom: float
    pan_dps: float
    tilt_dps: float
    view_deg: float
    video_delay_s: float
    flipped: tuple[bool, bool]


class View(NamedTuple):
    """What one picture shows of the room."""

    pan_deg: float
    tilt_deg: float
    view_deg: float
    """The horizontal field of view."""
    width: int
    height: int
    pixel_aspect: float = 1.0
    flipped: tuple[bool, bool] = (False, False)

    @classmethod
    def of(cls, pose: CameraPose, width: int, height: int, pixel_aspect: float = 1.0) -> "View":
        return cls(pose.pan, pose.tilt, pose.view_deg, width, height, pixel_aspect, pose.flipped)

    @property
    def focal_px(self) -> tuple[float, float]:
        """Pixels across and down per unit to the right and up, so the second is negative unless flipped."""
        return signed_focal_px(self.view_deg, self.width, self.pixel_aspect, self.flipped)

    def direction(self, x: float, y: float) -> tuple[float, float]:
        """The (pan, tilt) of a point in the picture."""
        fx, fy = self.focal_px
        pan, tilt = room_direction(
            self.pan_deg, self.tilt_deg, (x - self.width / 2) / fx, (y - self.height / 2) / fy
        )
        return wrap_deg(pan), tilt

    def pixel(self, pan_deg: float, tilt_deg: float) -> tuple[float, float] | None:
        """Where a direction falls, which may be outside the picture. None if it is behind the camera."""
        pan, tilt, own_tilt = radians(pan_deg - self.pan_deg), radians(tilt_deg), radians(self.tilt_deg)
        level = cos(tilt) * cos(pan)
        ahead = level * cos(own_tilt) + sin(tilt) * sin(own_tilt)
        if ahead < 1e-6:
            return None
        up = sin(tilt) * cos(own_tilt) - level * sin(own_tilt)
        fx, fy = self.focal_px
        return self.width / 2 + fx * cos(tilt) * sin(pan) / ahead, self.height / 2 + fy * up / ahead

    def warp(self, box: Box, later: "View") -> Box | None:
        """Where a box around something that stands still lies in a later view. None if behind the camera."""
        centre = later.pixel(*self.direction(*box.centre))
        if centre is None:
            return None
        scale = abs(later.focal_px[0] / self.focal_px[0])
        return Box.around(*centre, box.w * scale, box.h * scale)
