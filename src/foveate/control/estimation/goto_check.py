"""Whether an uncalibrated head carries out the steps in which a slow subject is followed."""

from math import dist

from msgspec import Struct

START_S = 1.2
"""A move to a position that has not begun by then was ignored."""
BEGUN_DEG = 1.0

IGNORED = (
    "the head accepts moves to a position and stays still, so it follows by speeds alone."
    " Run `foveate calibrate`, and use presets in place of `goto`"
)

Direction = tuple[float, float]


class GotoCheck(Struct):
    works: bool | None = None
    pending: tuple[float, Direction, float] | None = None
    """The first move that the readings have yet to show: its time, its start, and how far shows it."""

    def on_goto(self, t_s: float, start: Direction, goal: Direction, resolution_deg: float) -> None:
        if not (self.works or self.pending) and dist(start, goal) > 3 * resolution_deg:
            self.pending = t_s, start, min(dist(start, goal) / 2, BEGUN_DEG)

    def on_reading(self, t_s: float, direction: Direction) -> None:
        if not self.pending:
            return
        sent_s, start, enough_deg = self.pending
        if t_s > sent_s + START_S:
            self.works, self.pending = dist(start, direction) > enough_deg, None
