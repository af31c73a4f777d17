"""Parts of the room or of a fixed picture in which following may start, people are ignored, or they count."""

from collections.abc import Sequence
from math import inf
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from foveate.geometry import polygon

PanDeg = Annotated[float, Meta(ge=-360, le=360)]
TiltDeg = Annotated[float, Meta(ge=-180, le=180)]
Share = Annotated[float, Meta(ge=0, le=1)]

MAX_CORNERS = 32
NEEDS_MEASURED_POSE = (
    "zones are fixed to the room in pan and tilt degrees, and this camera does not report where it points"
)
NEEDS_FIXED_PICTURE = "polygon zones are fixed to the picture, and this camera turns. Use `pan` and `tilt`"

_MIN_AREA = 1e-6
_BORDER = 1e-3
"""Points beyond the picture count as this far inside it, so a zone along its border holds them."""


class Spot(NamedTuple):
    """A point that a zone may hold."""

    x: float
    """In shares of the picture's sides, from the top left."""
    y: float
    direction: tuple[float, float] | None = None
    """Its pan and tilt, where the pose is known."""


class Zone(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    """A range of directions, or a polygon in the picture of a camera that does not turn."""

    name: Annotated[str, Meta(min_length=1, max_length=80)]
    kind: Literal["start", "exclude", "count"]
    pan: tuple[PanDeg, PanDeg] | None = None
    """It runs rightwards from its first angle, so (170, -170) spans the back."""
    tilt: tuple[TiltDeg, TiltDeg] | None = None
    """With `pan`, every height unless given."""
    polygon: Annotated[tuple[tuple[Share, Share], ...], Meta(max_length=MAX_CORNERS)] = ()
    """Corners as (x, y), in shares of the picture's sides."""
    anchor: Literal["feet", "head"] | None = None
    """What of a person must be inside. Only a `count` polygon can go by the feet, and does unless told."""
    loiter_s: Annotated[float, Meta(ge=1, le=86400)] | None = None
    """Someone who stays for this long is reported as loitering."""

    def __post_init__(self) -> None:
        if self.polygon:
            self._check_polygon()
        else:
            self._check_angles()
        if self.anchor == "feet" and not self.by_feet:
            raise ValueError(f"zone {self.name!r}: the anchor can be the feet only in a `count` polygon")
        if self.loiter_s and self.kind == "exclude":
            raise ValueError(f"zone {self.name!r}: loiter_s has no use where people are ignored")

    @property
    def by_feet(self) -> bool:
        return self.kind == "count" and bool(self.polygon) and self.anchor != "head"

    def contains(self, pan_deg: float, tilt_deg: float) -> bool:
        """Whether a direction is inside. For a polygon none is."""
        return self._degrees_outside(pan_deg, tilt_deg) == 0

    def holds(self, spot: Spot) -> bool:
        if self.polygon:
            return polygon.contains(self.polygon, *_in_picture(spot))
        return spot.direction is not None and self.contains(*spot.direction)

    def distance_to(self, spot: Spot) -> float:
        """How far outside a point is: in shares of the picture for a polygon, else in degrees."""
        if self.polygon:
            return 0.0 if self.holds(spot) else polygon.distance(self.polygon, *_in_picture(spot))
        return self._degrees_outside(*spot.direction) if spot.direction else inf

    def _degrees_outside(self, pan_deg: float, tilt_deg: float) -> float:
        if not (self.pan and self.tilt):
            return inf
        rightwards = (pan_deg - self.pan[0]) % 360
        across = min(rightwards - _span_deg(*self.pan), 360 - rightwards)
        return max(across, self.tilt[0] - tilt_deg, tilt_deg - self.tilt[1], 0.0)

    def _check_polygon(self) -> None:
        if self.pan or self.tilt:
            raise ValueError(f"zone {self.name!r} can have a polygon, or pan and tilt, but not both")
        if polygon.crosses_itself(self.polygon):
            raise ValueError(f"zone {self.name!r}: the polygon crosses itself. List its corners in order")
        if not polygon.area(self.polygon) > _MIN_AREA:
            raise ValueError(f"zone {self.name!r}: the polygon needs three corners that are not in line")

    def _check_angles(self) -> None:
        if self.pan is None:
            raise ValueError(f"zone {self.name!r} needs a polygon or, on a head, pan")
        (left, right), tilt = self.pan, self.tilt or (-90.0, 90.0)
        force_setattr(self, "tilt", tilt)
        if not _span_deg(left, right) > 0:
            raise ValueError(f"zone {self.name!r} has no width: pan is [{left:g}, {right:g}]")
        if left > right and _span_deg(left, right) > 180:
            raise ValueError(
                f"zone {self.name!r}: pan goes from left to right, so write [{right:g}, {left:g}]"
            )
        if not tilt[0] < tilt[1]:
            raise ValueError(f"zone {self.name!r}: tilt goes from the lower angle to the higher")


def can_place(zones: Sequence[Zone], spot: Spot) -> bool:
    """Whether enough is known of a point to test it against all these zones."""
    return spot.direction is not None or all(zone.polygon for zone in zones)


def excluding(zones: Sequence[Zone], spot: Spot) -> Zone | None:
    """The exclusion zone that holds a point, if any."""
    return next((zone for zone in zones if zone.kind == "exclude" and zone.holds(spot)), None)


def may_start(zones: Sequence[Zone], spot: Spot) -> bool:
    """Whether a face at this point may become the target. Without start zones, the whole room is one."""
    starts = [zone for zone in zones if zone.kind == "start"]
    inside = not starts or any(zone.holds(spot) for zone in starts)
    return can_place(zones, spot) and inside and excluding(zones, spot) is None


def _span_deg(left: float, right: float) -> float:
    return right - left if left <= right else (right - left) % 360


def _in_picture(spot: Spot) -> polygon.Point:
    return min(max(spot.x, _BORDER), 1 - _BORDER), min(max(spot.y, _BORDER), 1 - _BORDER)
