"""Parts of the room in which following may start, or in which faces are ignored."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

PanDeg = Annotated[float, Meta(ge=-360, le=360)]
TiltDeg = Annotated[float, Meta(ge=-180, le=180)]

NEEDS_MEASURED_POSE = (
    "zones are fixed to the room in pan and tilt degrees, and this camera does not report where it points"
)


class Zone(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A range of directions. Pan runs rightwards from its first angle, so (170, -170) spans the back."""

    name: Annotated[str, Meta(min_length=1, max_length=80)]
    kind: Literal["start", "exclude"]
    pan: tuple[PanDeg, PanDeg]
    tilt: tuple[TiltDeg, TiltDeg] = (-90.0, 90.0)

    def __post_init__(self) -> None:
        left, right = self.pan
        if not self._span_deg > 0:
            raise ValueError(f"zone {self.name!r} has no width: pan is [{left:g}, {right:g}]")
        if left > right and self._span_deg > 180:
            raise ValueError(
                f"zone {self.name!r}: pan goes from left to right, so write [{right:g}, {left:g}]"
            )
        if not self.tilt[0] < self.tilt[1]:
            raise ValueError(f"zone {self.name!r}: tilt goes from the lower angle to the higher")

    @property
    def _span_deg(self) -> float:
        left, right = self.pan
        return right - left if left <= right else (right - left) % 360

    def contains(self, pan_deg: float, tilt_deg: float) -> bool:
        return (pan_deg - self.pan[0]) % 360 <= self._span_deg and self.tilt[0] <= tilt_deg <= self.tilt[1]


def excluding(zones: Sequence[Zone], pan_deg: float, tilt_deg: float) -> Zone | None:
    """The exclusion zone that covers a direction, if any."""
    return next((zone for zone in zones if zone.kind == "exclude" and zone.contains(pan_deg, tilt_deg)), None)


def may_start(zones: Sequence[Zone], pan_deg: float, tilt_deg: float) -> bool:
    """Whether a face in this direction may become the target. Without start zones, the whole room is one."""
    starts = [zone for zone in zones if zone.kind == "start"]
    inside = not starts or any(zone.contains(pan_deg, tilt_deg) for zone in starts)
    return inside and excluding(zones, pan_deg, tilt_deg) is None
