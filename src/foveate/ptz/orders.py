"""The motions that wait for one head. A newer one replaces an older one, so that none goes stale."""

import math
from enum import Flag
from typing import NamedTuple

from foveate.ptz.motion import Drive, Goto, Home, Motion, Preset, Zoom, ZoomTo

MAX_WAITING = 16
"""Only stored presets can pile up, since they replace nothing."""


class Motors(Flag):
    NONE = 0
    TURN = 1
    ZOOM = 2
    ALL = 3


def motors_of(motion: Motion) -> Motors:
    match motion:
        case Drive() | Goto() | Home():
            return Motors.TURN
        case Zoom() | ZoomTo():
            return Motors.ZOOM
        case Preset(store=True):
            return Motors.NONE
    return Motors.ALL


def is_finite(motion: Motion) -> bool:
    if isinstance(motion, Goto):
        return math.isfinite(motion.pan_deg) and math.isfinite(motion.tilt_deg)
    return not isinstance(motion, ZoomTo) or math.isfinite(motion.position)


class Course(NamedTuple):
    """The signed speed codes in force, for protocols in which they must be repeated."""

    pan: int = 0
    tilt: int = 0
    zoom: int = 0

    @property
    def motors(self) -> Motors:
        """Those that are being driven."""
        return Motors(bool(self.pan or self.tilt) | bool(self.zoom) << 1)

    def after(self, motion: Motion) -> "Course":
        motors = motors_of(motion)
        turn = (motion.pan, motion.tilt) if isinstance(motion, Drive) else (0, 0)
        zoom = motion.speed if isinstance(motion, Zoom) else 0
        pan, tilt = turn if Motors.TURN in motors else self[:2]
        return Course(pan, tilt, zoom if Motors.ZOOM in motors else self.zoom)


class Orders:
    def __init__(self) -> None:
        self._waiting: list[Motion] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def __contains__(self, motion: Motion) -> bool:
        return motion in self._waiting

    def put(self, motion: Motion) -> None:
        """A replacement takes the place of what it replaces, so that pan cannot starve zoom."""
        motors = motors_of(motion)
        same = [index for index, old in enumerate(self._waiting) if motors and motors_of(old) == motors]
        if same and all(motors_of(old) == ~motors for old in self._waiting[same[0] + 1 :]):
            self._waiting[same[0]] = motion
            return
        kept = [old for old in self._waiting if not motors_of(old) or motors_of(old) not in motors]
        self._waiting = [*kept, motion][-MAX_WAITING:]

    def put_back(self, motion: Motion) -> None:
        """Try a motion again, unless a newer one has come for its motors."""
        if not any(motors_of(newer) & motors_of(motion) for newer in self._waiting):
            self._waiting.insert(0, motion)

    def take(self) -> Motion | None:
        return self._waiting.pop(0) if self._waiting else None

    def clear(self) -> None:
        self._waiting.clear()
