"""The motions that wait for one head. A newer one replaces an older one, so that none goes stale."""

import math
from enum import Flag
from typing import NamedTuple

from foveate.ptz.motion import Drive, GoHome, Motion, StopAll, TurnTo, UsePreset, Zoom, ZoomTo

MAX_WAITING = 16
"""Only stored presets can pile up, since they replace nothing."""


class Motors(Flag):
    NONE = 0
    TURN = 1
    ZOOM = 2
    ALL = 3


def motors_of(motion: Motion) -> Motors:
    match motion:
        case Drive() | TurnTo() | GoHome():
            return Motors.TURN
        case Zoom() | ZoomTo():
            return Motors.ZOOM
        case UsePreset(store=True):
            return Motors.NONE
    return Motors.ALL


def is_finite(motion: Motion) -> bool:
    if isinstance(motion, TurnTo):
        return math.isfinite(motion.pan_deg) and math.isfinite(motion.tilt_deg)
    return not isinstance(motion, ZoomTo) or math.isfinite(motion.position)


class ActiveSpeeds(NamedTuple):
    """The signed speed codes in force, for protocols in which they must be repeated."""

    pan: int = 0
    tilt: int = 0
    zoom: int = 0

    @property
    def motors(self) -> Motors:
        """Those that are being driven."""
        return Motors(bool(self.pan or self.tilt) | bool(self.zoom) << 1)

    def after(self, motion: Motion) -> "ActiveSpeeds":
        motors = motors_of(motion)
        turn = (motion.pan, motion.tilt) if isinstance(motion, Drive) else (0, 0)
        zoom = motion.speed if isinstance(motion, Zoom) else 0
        pan, tilt = turn if Motors.TURN in motors else self[:2]
        return ActiveSpeeds(pan, tilt, zoom if Motors.ZOOM in motors else self.zoom)


class CommandQueue:
    def __init__(self) -> None:
        self._waiting: list[Motion] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def __contains__(self, motion: Motion) -> bool:
        return motion in self._waiting

    def holds(self, motion: Motion) -> bool:
        """Whether this very object waits, and not just an equal one."""
        return any(waiting is motion for waiting in self._waiting)

    def put(self, motion: Motion) -> list[Motion]:
        """Queue a motion, and return those that it replaces.

        A replacement takes the place of what it replaces, so that pan cannot starve zoom. Stop replaces
        everything, and nothing else replaces Stop.
        """
        before = self._waiting
        stops = 1 if before and isinstance(before[0], StopAll) else 0
        self._waiting = (
            [motion] if isinstance(motion, StopAll) else before[:stops] + _with(before[stops:], motion)
        )
        return [old for old in before if not self.holds(old)]

    def put_back(self, motion: Motion) -> bool:
        """Try a motion again, unless Stop or a newer motion for its motors has come."""
        if StopAll() in self or any(motors_of(newer) & motors_of(motion) for newer in self._waiting):
            return False
        self._waiting.insert(0, motion)
        return True

    def take(self) -> Motion | None:
        return self._waiting.pop(0) if self._waiting else None

    def clear(self) -> None:
        self._waiting.clear()


def _with(waiting: list[Motion], motion: Motion) -> list[Motion]:
    motors = motors_of(motion)
    same = [index for index, old in enumerate(waiting) if motors and motors_of(old) == motors]
    if same and all(motors_of(old) == ~motors for old in waiting[same[0] + 1 :]):
        return [*waiting[: same[0]], motion, *waiting[same[0] + 1 :]]
    kept = [old for old in waiting if not motors_of(old) or motors_of(old) not in motors]
    return [*kept, motion][-MAX_WAITING:]
