"""A move to a pose, which the head steers itself. It is judged by position, and has a deadline."""

from collections.abc import Sequence

from msgspec import Struct

from foveate.bus.messages import EventKind
from foveate.control.behaviours.context import Context
from foveate.control.estimation.head_estimator import SETTLE_S, HeadEstimator
from foveate.geometry.view import wrap_deg
from foveate.ptz.kinematics import PAN, TILT, ZOOM
from foveate.ptz.motion import GoHome, Motion, TurnTo, ZoomTo

ARRIVED_DEG = 1.0
ARRIVED_ZOOM = 0.03
DEADLINE_FACTOR, DEADLINE_S = 2.0, 2.0
"""A move may take this many times as long as it should, and this much more."""
PRESET_S = 8.0
"""What a move to an unknown pose should take at most."""


class PositionMove(Struct):
    began_s: float
    deadline_s: float
    direction: tuple[float, float] | None = None
    zoom_position: float | None = None
    """Each is None if it is not part of the move, or not known."""
    name: str = ""
    """For the events that tell how it ended. Only a move that the operator asked for has one."""

    @classmethod
    def begin(cls, context: Context, motions: Sequence[Motion], name: str = "") -> "PositionMove":
        now_s, head, settings = context.now_s, context.head, context.settings
        direction = next(((m.pan_deg, m.tilt_deg) for m in motions if isinstance(m, TurnTo)), None)
        zoom_position = next((m.position for m in motions if isinstance(m, ZoomTo)), None)
        if GoHome() in motions:  # The zoom's arrival says nothing of a turn to a pose that is not known.
            zoom_position = None
        move = cls(now_s, now_s, direction, zoom_position, name)
        ways = list(move._left(now_s, head))
        if direction and head.profile.pan.endless and settings.pan_limits:  # It may be the long way round.
            ways[PAN] = direction[PAN] - wrap_deg(head.direction(now_s)[PAN])
        times_s = [abs(way) / motor.speeds[-1] for way, motor in zip(ways, head.motors, strict=True) if way]
        expected_s = max(times_s, default=0.0) if move._known else PRESET_S
        move.deadline_s = now_s + DEADLINE_FACTOR * expected_s + DEADLINE_S
        return move

    def arrived(self, now_s: float, head: HeadEstimator) -> bool:
        if not head.profile.reports_position:
            return now_s > self.deadline_s
        moved_s = head.self_steered_until_s - SETTLE_S
        if now_s > self.deadline_s and self.direction and self.zoom_position is None:
            moved_s = max(head.monitors[PAN].moved_s, head.monitors[TILT].moved_s)  # The zoom may go on.
        if head.read_s <= max(self.began_s, moved_s):
            return False  # Without a reading of the head at rest, its arrival is only reckoned.
        settled = now_s > max(head.self_steered_until_s, self.began_s + DEADLINE_S / 2)
        return (settled or now_s > self.deadline_s) and self._there(now_s, head) and (settled or self._known)

    def report(self, now_s: float, head: HeadEstimator) -> tuple[EventKind, str]:
        """The event and reason for a move that has `arrived`, which claim no more than the readings show."""
        if not head.profile.reports_position:
            return "unverified", f"{self.name} has had its time, but this head reports no position"
        pan, tilt = head.direction(now_s)
        pose = f"pan {wrap_deg(pan):.1f}°, tilt {tilt:.1f}°"
        if self._known or head.moved_s > self.began_s:
            return "arrived", f"{self.name} ended at {pose}"
        reason = f"{self.name} left the head at {pose}: it was there already, or no pose is stored"
        return "unverified", reason

    def failure(self, now_s: float, head: HeadEstimator) -> str | None:
        """Why the move is given up, once its time is over."""
        if now_s <= self.deadline_s:
            return None
        pan, tilt = head.direction(now_s)
        goal = (
            f" to pan {self.direction[PAN]:.1f}°, tilt {self.direction[TILT]:.1f}°" if self.direction else ""
        )
        return (
            f"the move{goal} did not complete in {now_s - self.began_s:.1f} s: "
            f"the head is at pan {wrap_deg(pan):.1f}°, tilt {tilt:.1f}°"
        )

    @property
    def _known(self) -> bool:
        return self.direction is not None or self.zoom_position is not None

    def _there(self, now_s: float, head: HeadEstimator) -> bool:
        left = self._left(now_s, head)
        return max(abs(left[PAN]), abs(left[TILT])) < ARRIVED_DEG and abs(left[ZOOM]) < ARRIVED_ZOOM

    def _left(self, now_s: float, head: HeadEstimator) -> tuple[float, float, float]:
        pan, tilt = head.direction(now_s)
        goal_pan, goal_tilt = self.direction or (pan, tilt)
        across = wrap_deg(goal_pan - pan) if head.profile.pan.endless else goal_pan - pan
        zoom = 0.0 if self.zoom_position is None else self.zoom_position - head.zoom_position(now_s)
        return across, goal_tilt - tilt, zoom
