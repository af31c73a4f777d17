"""Reports when a camera's zones cannot be placed in its picture, and when they can again."""

from collections.abc import Sequence
from math import inf
from typing import Final

from foveate.bus.messages import Event, Pose
from foveate.geometry.zones import NEEDS_MEASURED_POSE, Zone

_GRACE_S = 3.0
"""Poses may be missing for this long without a fault, as when the control worker starts."""
_CAUSE: Final = "zones"


class ZoneFaults:
    def __init__(self) -> None:
        self._fault: str | None = None
        self._missing_since_s = inf

    def check(self, zones: Sequence[Zone], latest: Pose | None, placed: bool, time_s: float) -> list[Event]:
        """The event for this frame, if any. `placed` tells whether it has a current pose."""
        zones = [zone for zone in zones if zone.pan]  # Polygons need no pose.
        self._missing_since_s = inf if placed or not zones else min(self._missing_since_s, time_s)
        fault = None
        if zones and latest and not latest.measured:
            fault = f"the zones are not used: {NEEDS_MEASURED_POSE}"
        elif time_s - self._missing_since_s > _GRACE_S:
            hidden = " or published" * any(zone.kind == "exclude" for zone in zones)
            steering = any(zone.kind != "count" for zone in zones)
            effect = f"nobody new is chosen{hidden}" if steering else "nobody is counted in them"
            fault = f"the head reports no position to place the zones by, so {effect}"
        if fault == self._fault:
            return []
        self._fault = fault
        if fault:
            return [Event(event="fault", reason=fault, cause=_CAUSE)]
        reason = "the zones are in use again" if zones else "there are no zones any more"
        return [Event(event="recovered", reason=reason, cause=_CAUSE)]
