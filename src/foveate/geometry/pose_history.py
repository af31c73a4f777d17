"""Where the head pointed at any recent time, interpolated from its `pose` messages."""

from bisect import bisect_right, insort
from operator import attrgetter
from typing import Generic, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from foveate.geometry.view import CameraPose, wrap_deg

KEPT_POSES = 256
"""Several seconds' worth, which covers the longest video delay."""

EXTRAPOLATION_S = 0.25
"""When poses cease, the head is being stopped: it is taken to turn on for no longer than this."""

MAX_AGE_NS = 1_500_000_000
"""A head that answers gives two poses a second. After this long without one, it may point anywhere."""

PoseT = TypeVar("PoseT", bound=CameraPose)
_time_ns = attrgetter("t_ns")


def _changed(pose: PoseT, **changes: float) -> PoseT:
    return cast(PoseT, replace(cast(Struct, pose), **changes))


class PoseHistory(Generic[PoseT]):
    def __init__(self) -> None:
        self._poses: list[PoseT] = []

    @property
    def latest(self) -> PoseT | None:
        return self._poses[-1] if self._poses else None

    def add(self, pose: PoseT) -> None:
        insort(self._poses, pose, key=_time_ns)
        del self._poses[:-KEPT_POSES]

    def reaches_back_to(self, t_ns: int) -> bool:
        """If not, `at` only guesses that the head stood still until its first pose."""
        return bool(self._poses) and self._poses[0].t_ns <= t_ns

    def exposure_ns(self, arrived_ns: int) -> int:
        """When a frame that reached this box at `arrived_ns` was exposed."""
        return arrived_ns - round(self._poses[-1].video_delay_s * 1e9) if self._poses else arrived_ns

    def at(self, t_ns: int) -> PoseT | None:
        """The pose at `t_ns`, interpolated or briefly extrapolated. None if no pose is current then."""
        if not self._poses:
            return None
        index = bisect_right(self._poses, t_ns, key=_time_ns)
        if index == 0:
            first = self._poses[0]
            return _changed(first, t_ns=t_ns) if first.t_ns - t_ns <= MAX_AGE_NS else None
        before = self._poses[index - 1]
        if t_ns - before.t_ns > MAX_AGE_NS:
            return None
        if index == len(self._poses) or self._poses[index].t_ns - before.t_ns > MAX_AGE_NS:
            ahead_s = min((t_ns - before.t_ns) / 1e9, EXTRAPOLATION_S)
            pan = wrap_deg(before.pan + before.pan_dps * ahead_s)
            return _changed(before, t_ns=t_ns, pan=pan, tilt=before.tilt + before.tilt_dps * ahead_s)
        after = self._poses[index]
        share = (t_ns - before.t_ns) / (after.t_ns - before.t_ns)
        return _changed(
            before,
            t_ns=t_ns,
            pan=wrap_deg(before.pan + share * wrap_deg(after.pan - before.pan)),
            tilt=before.tilt + share * (after.tilt - before.tilt),
            zoom=before.zoom + share * (after.zoom - before.zoom),
            view_deg=before.view_deg + share * (after.view_deg - before.view_deg),
        )
