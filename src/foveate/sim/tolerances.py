"""How one real head differs from its data sheet. The ranges are estimates: no camera was measured."""

import math
from random import Random

from msgspec.structs import replace

from foveate.ptz.profile import Axis, HeadProfile

# Each is the least and the most relative error, in either direction, so that no seed gives a perfect head.
SPEED_ERROR = 0.04, 0.12
CODE_ERROR = 0.0, 0.03
"""Of each speed code, on top of its motor's."""
ACCELERATION_ERROR = 0.1, 0.3
FOCAL_LENGTH_ERROR = 0.02, 0.06
MID_ZOOM_ERROR = 0.02, 0.08
"""Of the focal length halfway through the zoom's travel, on top of the whole lens's."""
BACKLASH_DEG = 0.04, 0.12


def _factor(rng: Random, error: tuple[float, float]) -> float:
    return 1 + rng.choice((-1, 1)) * rng.uniform(*error)


def _speeds(rng: Random, speeds: tuple[float, ...]) -> tuple[float, ...]:
    gain = _factor(rng, SPEED_ERROR)
    return tuple(sorted(speed * gain * _factor(rng, CODE_ERROR) for speed in speeds))


def _axis(rng: Random, axis: Axis) -> Axis:
    acceleration_dps2 = axis.acceleration_dps2 * _factor(rng, ACCELERATION_ERROR)
    return replace(axis, speeds_dps=_speeds(rng, axis.speeds_dps), acceleration_dps2=acceleration_dps2)


def as_built(data_sheet: HeadProfile, seed: int) -> tuple[HeadProfile, float]:
    """The true profile and the backlash in degrees of one head of a model."""
    rng = Random(f"head {seed}")
    backlash_deg = rng.uniform(*BACKLASH_DEG)
    focal, mid_zoom = _factor(rng, FOCAL_LENGTH_ERROR), _factor(rng, MID_ZOOM_ERROR)
    views = []
    for position, view_deg in data_sheet.view_deg:
        half_width = math.tan(math.radians(view_deg / 2)) / focal / mid_zoom ** math.sin(math.pi * position)
        views.append((position, 2 * math.degrees(math.atan(half_width))))
    profile = replace(
        data_sheet,
        pan=_axis(rng, data_sheet.pan),
        tilt=_axis(rng, data_sheet.tilt),
        view_deg=tuple(views),
        zoom_speeds=_speeds(rng, data_sheet.zoom_speeds),
    )
    return profile, backlash_deg
