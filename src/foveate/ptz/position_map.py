"""Between a driver's degrees, which rest on an assumed scale and sign, and true ones."""

from msgspec import Struct
from msgspec.structs import replace

from foveate.ptz.link import Reading
from foveate.ptz.motion import Motion, TurnTo
from foveate.ptz.profile import Axis, HeadProfile


class PositionMap(Struct, frozen=True):
    scale: tuple[float, float] = (1.0, 1.0)
    """True degrees to one of the driver's, for pan and tilt. Negative where positions fall as the head is
    driven right or up."""

    def reading(self, reading: Reading) -> Reading:
        if self.scale == (1, 1):
            return reading
        pan, tilt = self.scale
        return replace(reading, pan_deg=reading.pan_deg * pan, tilt_deg=reading.tilt_deg * tilt)

    def from_driver(self, motion: Motion) -> Motion:
        return _scaled(motion, *self.scale)

    def to_driver(self, motion: Motion) -> Motion:
        return _scaled(motion, 1 / self.scale[0], 1 / self.scale[1])

    def profile(self, profile: HeadProfile) -> HeadProfile:
        pan, tilt = (
            _rescaled(axis, factor, profile.travel_in_positions)
            for axis, factor in zip((profile.pan, profile.tilt), self.scale, strict=True)
        )
        return replace(profile, pan=pan, tilt=tilt)


def _scaled(motion: Motion, pan: float, tilt: float) -> Motion:
    if isinstance(motion, TurnTo) and (pan, tilt) != (1, 1):
        return TurnTo(motion.pan_deg * pan, motion.tilt_deg * tilt, motion.speed)
    return motion


def _rescaled(axis: Axis, factor: float, with_travel: bool) -> Axis:
    if with_travel:
        low, high = sorted((axis.min_deg * factor, axis.max_deg * factor))
        axis = replace(axis, min_deg=low, max_deg=high)
    return replace(axis, step_deg=axis.step_deg * abs(factor))
