"""The port's own units, which are the same whatever head is behind it."""

import math

from foveate.ptz.drivers.visca import codec
from foveate.ptz.drivers.visca.commands import PanTiltDrive, ZoomDrive

UNITS_PER_DEG = 14.4
"""With four nibbles to an axis, as on PTZOptics and most clones."""
ZOOM_UNITS = 0x4000
TOP_SPEEDS = 0x18, 0x14
TOP_ZOOM_SPEED = 7
STANDARD_ZOOM_SPEED = 3
"""Of the tele and wide commands that name none."""


def drive_shares(drive: PanTiltDrive | ZoomDrive) -> tuple[float, ...]:
    """Shares of the head's top speeds. Pan and tilt rise with the code's square, for fine slow moves."""
    if isinstance(drive, ZoomDrive):
        speed = STANDARD_ZOOM_SPEED if drive.speed is None else min(drive.speed, TOP_ZOOM_SPEED)
        return (drive.sign * (speed + 1) / (TOP_ZOOM_SPEED + 1),)
    axes = zip(drive.signs, drive.speeds, TOP_SPEEDS, strict=True)
    return tuple(sign * (min(max(code, 1), top) / top) ** 2 for sign, code, top in axes)


def direction_of(position: codec.PanTiltPosition) -> tuple[float, float]:
    return position.pan / UNITS_PER_DEG, position.tilt / UNITS_PER_DEG


def position_of(pan_deg: float, tilt_deg: float) -> codec.PanTiltPosition:
    return codec.PanTiltPosition(round(pan_deg * UNITS_PER_DEG), round(tilt_deg * UNITS_PER_DEG))


def magnification_of(units: int, most: float) -> float:
    """Each unit magnifies by the same factor, from wide at 0 to `most` at ZOOM_UNITS."""
    return float(most ** min(units / ZOOM_UNITS, 1.0))


def zoom_units_of(magnification: float, most: float) -> int:
    return round(ZOOM_UNITS * math.log(min(max(magnification, 1.0), most), most)) if most > 1 else 0
