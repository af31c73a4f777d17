"""The standing faults that the arbiter announces: a head that does not obey, and limits that cannot bind."""

from msgspec import Struct

from foveate.control.behaviours.context import Context
from foveate.control.decision import StepOutput
from foveate.ptz.kinematics import AXIS_NAMES, ZOOM

END_STOP_DEG = 8.0
"""A stall this near the end of the travel is the real end stop, and no fault."""

NEEDS_POSITION = "limits are in degrees, and this head does not report where it points. Remove them to follow"


class StandingFaults(Struct):
    head_s: float | None = None
    """When a fault of the head was announced, until its end is."""
    limits: bool = False

    def on_stall(self, axis: int, context: Context, out: StepOutput) -> None:
        (low, high), position = context.head.travel(axis), context.head.monitors[axis].moved_to
        if axis != ZOOM and self.head_s is None and low + END_STOP_DEG < position < high - END_STOP_DEG:
            stuck = f"{AXIS_NAMES[axis]} stays at {position:.1f}° although it is driven"
            self.raise_head(f"{stuck}: the head is blocked, or ignores commands", context, out)

    def on_reading(self, context: Context, out: StepOutput) -> None:
        if self.head_s is not None and context.head.moved_s > self.head_s + 1:
            self.clear_head("the head moves again", out)

    def check_limits(self, context: Context, out: StepOutput) -> None:
        before, self.limits = self.limits, context.limits.unenforceable
        if self.limits and not before:
            out.emit("fault", NEEDS_POSITION, cause="limits")
        elif before and not self.limits:
            out.emit("recovered", "the limits no longer stop following", cause="limits")

    def raise_head(self, reason: str, context: Context, out: StepOutput) -> None:
        self.head_s = context.now_s
        out.emit("fault", reason, cause="head")

    def clear_head(self, reason: str, out: StepOutput) -> None:
        if self.head_s is not None:
            self.head_s = None
            out.emit("recovered", reason, cause="head")
