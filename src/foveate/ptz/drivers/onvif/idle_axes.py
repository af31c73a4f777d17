"""Finds the cameras on which a zero component of a velocity leaves that axis at its last speed."""

from foveate.ptz.command_queue import ActiveSpeeds
from foveate.ptz.driver import MS
from foveate.ptz.kinematics import HeadPose

BRAKING_NS = 500 * MS
"""A sound camera has stopped an axis this long after it accepted a zero for it."""
MOVING_DPS = 0.5


class IdleAxisMonitor:
    """Watches each axis that was given a zero while the other went on."""

    def __init__(self) -> None:
        self.runs_on = False
        """Whether such an axis has been seen to keep turning."""
        self._speeds = ActiveSpeeds()
        self._zeroed_ns: dict[int, int] = {}
        self._last: tuple[int, HeadPose] | None = None

    def needs_stop(self, speeds: ActiveSpeeds) -> bool:
        """Whether these speeds would leave an axis turning, unless a Stop goes before them."""
        return self.runs_on and bool(self._zeroed_ns or self._zeroed(speeds))

    def _zeroed(self, speeds: ActiveSpeeds) -> list[int]:
        """The turning axes that these speeds leave idle: 0 is pan and 1 is tilt."""
        return [axis for axis in (0, 1) if self._speeds[axis] and not speeds[axis]]

    def on_move(self, speeds: ActiveSpeeds, t_ns: int) -> None:
        zeroed_ns = self._zeroed_ns | dict.fromkeys(self._zeroed(speeds), t_ns)
        self._zeroed_ns = {axis: since_ns for axis, since_ns in zeroed_ns.items() if not speeds[axis]}
        self._speeds = speeds

    def on_turn_stopped(self) -> None:
        self._speeds, self._zeroed_ns = ActiveSpeeds(), {}

    def on_reading(self, t_ns: int, pose: HeadPose) -> bool:
        """True for the one reading that shows the fault."""
        if self.runs_on:
            return False
        (before_ns, before), self._last = self._last or (0, pose), (t_ns, pose)
        for axis in [
            axis for axis, since_ns in self._zeroed_ns.items() if before_ns >= since_ns + BRAKING_NS
        ]:
            if abs(pose[axis] - before[axis]) > MOVING_DPS * (t_ns - before_ns) / 1e9:
                self.runs_on = True
                return True
            del self._zeroed_ns[axis]
        return False
