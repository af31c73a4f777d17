"""From a person in a fixed camera's picture to the direction in which a head sees them.

The cameras stand apart, so that takes the person's distance. It comes from where the feet meet a flat floor,
or else from the height and size of their face. Room coordinates start at the head: x is right, y up, and z
ahead at a pan of 0. Lengths are metres as far as the pairing knows the scale, on which no angle depends.
"""

from collections.abc import Sequence
from math import atan2, cos, degrees, dist, hypot, radians, sin, tan
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from foveate.bus.messages import Track, Tracks
from foveate.control.framing import EDGE
from foveate.geometry.view import room_direction, separation_deg, wrap_deg

Point = tuple[float, float]
"""In shares of the picture's sides, from the top left."""

WHOLE_BODY_FACES = 4.5
"""A body that is fewer face heights tall than this is cut off."""
SHORTEST = 0.75
"""Of the usual height. Whoever seems shorter stands behind something."""
LEAST_SLOPE = 0.02
"""The floor is taken to end at 50 times the camera's height."""
FACE_HEIGHT_SIGMA, FACE_SIZE_SIGMA = 0.06, 0.2
"""How much people differ, as a share: in the height of the face above the floor, and in its box's size."""

_Length = Annotated[float, Meta(ge=-1e4, le=1e4)]
_Angle = Annotated[float, Meta(ge=-720, le=720)]


class Stature(NamedTuple):
    face_height_m: float = 1.6
    """Above the floor."""
    face_size_m: float = 0.2


class Figure(NamedTuple):
    """Someone in the fixed camera's picture."""

    face: Point
    face_size: float
    """In shares of the picture's height."""
    feet: Point | None

    @classmethod
    def of(cls, track: Track, message: Tracks) -> "Figure":
        (x, y), body, width, height = track.box.centre, track.body, message.width, message.height
        feet = None
        if body and body.y + body.h < (1 - EDGE) * height and body.h > WHOLE_BODY_FACES * track.box.h:
            feet = body.centre[0] / width, (body.y + body.h) / height
        return cls((x / width, y / height), track.box.h / height, feet)

    def stepped_from(self, before: "Figure", shape: float) -> bool:
        """Whether the face or the feet have moved by more than the face's height."""
        pairs = (before.face, self.face), (before.feet, self.feet)
        return any(
            a and b and dist((a[0] / shape, a[1]), (b[0] / shape, b[1])) > self.face_size for a, b in pairs
        )


class RoomPoint(NamedTuple):
    x_m: float
    y_m: float
    z_m: float


class PairGeometry(Struct, frozen=True, forbid_unknown_fields=True):
    """Where the fixed camera is and what its lens does."""

    x_m: _Length
    y_m: _Length
    z_m: _Length
    height_m: Annotated[float, Meta(gt=0, le=1e4)]
    """Above the floor."""
    yaw_deg: _Angle
    pitch_deg: _Angle
    roll_deg: _Angle
    focal: Annotated[float, Meta(gt=0, le=1e4)]
    """In half widths of the picture."""
    distortion: Annotated[float, Meta(ge=-10, le=10)]
    """Of Fitzgibbon's division model, with radii in half widths. Barrel distortion is negative."""
    lean_x: Annotated[float, Meta(ge=-10, le=10)]
    lean_z: Annotated[float, Meta(ge=-10, le=10)]
    """The floor's slopes as the head sees them, since it is never mounted quite level."""
    shape: Annotated[float, Meta(gt=0, le=100)]
    """The picture's height over its width."""
    inverted: bool = False
    """The head hangs upside down, so its pan and tilt both run backwards."""

    def on_floor(self, point: Point) -> RoomPoint:
        ray = self._ray(point)
        return self._along(ray, self._floor_range_m(ray))

    def locate(self, figure: Figure, usual: Stature) -> tuple[RoomPoint, Stature]:
        """Where the face is, and the stature which that implies."""
        (x, y), ray = figure.face, self._ray(figure.face)
        size = radians(separation_deg(*(self._ray((x, y + side * figure.face_size / 2)) for side in (-1, 1))))
        size = max(size, 1e-4) / max(cos(radians(ray[1])), 0.1)
        if figure.feet:
            range_m = self._floor_range_m(self._ray(figure.feet))
        else:
            range_m = self._range_by_face_m(tan(radians(ray[1])), size, usual)
        face = self._along(ray, range_m)
        return face, Stature(self.height_m + face.y_m - self.y_m, size * range_m)

    def checked(self, figure: Figure, usual: Stature) -> Figure:
        """Without feet that must be the edge of something in front."""
        hidden = figure.feet and self.locate(figure, usual)[1].face_height_m < SHORTEST * usual.face_height_m
        return figure._replace(feet=None) if hidden else figure

    def direction(self, point: RoomPoint) -> tuple[float, float]:
        """The pan and tilt that centre a point."""
        x, y, z = point
        sign, y = -1 if self.inverted else 1, y + self.lean_x * x + self.lean_z * z
        return sign * degrees(atan2(x, z)), sign * degrees(atan2(y, hypot(x, z)))

    def _ray(self, point: Point) -> tuple[float, float]:
        """Its bearing and elevation."""
        right, up = 2 * point[0] - 1, (1 - 2 * point[1]) * self.shape
        scale = self.focal * max(1 + self.distortion * (right * right + up * up), 0.1)
        c, s = cos(radians(self.roll_deg)) / scale, sin(radians(self.roll_deg)) / scale
        return room_direction(self.yaw_deg, self.pitch_deg, c * right - s * up, s * right + c * up)

    def _floor_range_m(self, ray: tuple[float, float]) -> float:
        return self.height_m / max(tan(radians(-ray[1])), LEAST_SLOPE)

    def _range_by_face_m(self, slope: float, size: float, usual: Stature) -> float:
        """Least squares on the inverse range, from the face's elevation and from its size."""
        rise_m = usual.face_height_m - self.height_m
        height_weight = (FACE_HEIGHT_SIGMA * usual.face_height_m) ** -2
        size_weight = (FACE_SIZE_SIGMA * usual.face_size_m) ** -2
        evidence = height_weight * rise_m * slope + size_weight * usual.face_size_m * size
        inverse = evidence / (height_weight * rise_m**2 + size_weight * usual.face_size_m**2)
        return 1 / max(inverse, size / usual.face_size_m / 2)

    def _along(self, ray: tuple[float, float], range_m: float) -> RoomPoint:
        bearing, elevation = radians(ray[0]), radians(ray[1])
        return RoomPoint(
            self.x_m + range_m * sin(bearing),
            self.y_m + range_m * tan(elevation),
            self.z_m + range_m * cos(bearing),
        )


def shape_of(message: Tracks) -> float:
    return message.height / message.width / message.pixel_aspect


def line_through(pans: Sequence[tuple[float, float]], damping_s2: float = 1e-9) -> tuple[float, float]:
    """The pan at time 0 and its rate, by least squares on (time, pan). Damping draws the rate towards 0."""
    last = pans[-1][1]
    turns = [(t_s, wrap_deg(pan - last)) for t_s, pan in pans]
    mean_s, mean_deg = (sum(column) / len(turns) for column in zip(*turns, strict=True))
    moment = sum((t_s - mean_s) ** 2 for t_s, _ in turns) + damping_s2
    rate = sum((t_s - mean_s) * (turn - mean_deg) for t_s, turn in turns) / moment
    return wrap_deg(last + mean_deg - rate * mean_s), rate
