"""Tells when a search for people can wait: everyone is well known, and nothing else has changed."""

from collections.abc import Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.jit import kernel
from foveate.tracking.attention import CHANGE_LEVELS, FOUND_PX, Cells, cells_under
from foveate.tracking.scan import SURE_SCORE
from foveate.tracking.tracklet import overlap
from foveate.vision.tracker import Detection

_STEADY_SCORE, _STEADY_OVERVIEWS = 0.65, 6
"""Someone is steady who has scored this in so many overviews in a row. By then they have an id and a pace."""
_SAME_IOU = 0.3
_WIDTHS_PER_S, _HEIGHTS_PER_S, _MAX_SHARE_PER_S = 1.3, 0.25, 0.22
"""A change is someone's if they could have reached it at this pace, which is a walk, and at most this share
of the picture's width. Whoever moves faster is searched for."""
_CLEAR_S = 0.4
"""People are clear of each other if they cannot meet in this time."""
_EDGE_SHARE = 0.01
"""Someone this near a side of the picture may be leaving, or only partly in."""
_MAX_PEOPLE = 5
"""Among more, nobody stays clear for long."""
_UNSURE_S = 1.0
"""Nobody is steady for this long after someone sure has gone, or a close look has found someone else."""
_STRAY_CELLS = 2
"""So many changed cells are less than the smallest person that an overview finds."""
_SPREAD_SHARE = 0.5
"""Changes that span more of the picture's width or height may be the camera's turn. Those of a small
newcomer do not, and a large one shows through any shift."""
_RUN_CELLS = 2
_MAX_COLUMNS, _MAX_ROWS = 3, 2
"""After a greater turn, in cells, the part of the picture that is new could hold someone."""


class SteadyScene:
    """Give it the result of every search for bodies."""

    def __init__(self, picture: Box, overview_scale: float) -> None:
        self._picture, self._least_height_px = picture, FOUND_PX / overview_scale
        self._runs: dict[Box, int] = {}
        """For everyone in the last overview, in how many in a row they were sure and clear of all else."""
        self._overview_s = self._unsure_s = -inf
        self._alone = False
        self._sure: list[Box] = []
        """Those of the last overview who have at some time scored well."""
        self.people: list[Detection] = []
        """Those who are steady."""

    def note_overview(self, bodies: Sequence[Detection], time_s: float) -> None:
        found = [body for body in bodies if body.score >= SURE_SCORE]
        self._overview_s = time_s
        before, self._runs = self._runs, dict.fromkeys((body.box for body in found), 0)
        if any(not any(overlap(old, box) > _SAME_IOU for box in self._runs) for old in self._sure):
            self._unsure_s = time_s
        self._sure = [
            box
            for box, score in found
            if score >= _STEADY_SCORE or any(box.iou(old) > _SAME_IOU for old in self._sure)
        ]
        if len(found) <= _MAX_PEOPLE:
            for box, score in found:
                if score >= _STEADY_SCORE and box.h >= self._least_height_px and self._is_clear(box):
                    same = (run for old, run in before.items() if box.iou(old) > _SAME_IOU)
                    self._runs[box] = 1 + max(same, default=0)
        settled = time_s > self._unsure_s + _UNSURE_S
        self.people = [body for body in found if settled and self._runs[body.box] >= _STEADY_OVERVIEWS]
        self._alone = len(self.people) == len(found) and not any(self._is_other(body.box) for body in bodies)

    def note_close_look(self, bodies: Sequence[Detection], time_s: float) -> None:
        """Someone whom only close looks find needs them often, and they follow the overviews."""
        for box, score in bodies:
            if score >= SURE_SCORE and self._is_other(box):
                self._unsure_s, self.people = time_s, []

    def explains(self, before: Cells, after: Cells, time_s: float) -> bool:
        """Whether the steady people account for the change since the last overview.

        If nothing else was detected, a slight turn of the camera may account for the rest.
        """
        if not self.people or time_s - self._overview_s > 2 * _CLEAR_S:
            return False
        background = np.ones(after.shape, np.bool_)
        for box, _ in self.people:
            reach = self._reach(box, time_s - self._overview_s)
            background[cells_under(reach, self._picture, after.shape)] = False
        return unexplained_cells(before, after, background, self._alone) <= _STRAY_CELLS

    def _is_other(self, box: Box) -> bool:
        return not any(overlap(box, known) > _SAME_IOU for known in self._runs)

    def _is_clear(self, box: Box) -> bool:
        """Of the picture's sides, and of everyone else."""
        inside = min(box.x, self._picture.w - box.x - box.w) > _EDGE_SHARE * self._picture.w
        reach = self._reach(box)
        return inside and sum(reach.shared_area(self._reach(other)) > 0 for other in self._runs) == 1

    def _reach(self, box: Box, elapsed_s: float = _CLEAR_S) -> Box:
        across = min(_WIDTHS_PER_S * box.w, _MAX_SHARE_PER_S * self._picture.w) * elapsed_s
        return Box.around(*box.centre, box.w + 2 * across, box.h * (1 + 2 * _HEIGHTS_PER_S * elapsed_s))


def load_kernel() -> None:
    cells = np.zeros((1, 1), np.float32)
    unexplained_cells(cells, cells, cells > 0, False)


@kernel
def unexplained_cells(before: Cells, after: Cells, background: NDArray[np.bool_], may_turn: bool) -> int:
    """How many background cells have changed, less those that a shift explains if the camera `may_turn`.

    A shifted cell may have any brightness between those of its eight neighbours, which allows for the
    fraction of a cell, for parallax and for a little zoom. Fine detail still changes scattered cells, so
    after a shift a cell counts only if the one above it has changed too, as it would on a person.
    """
    rows, columns = after.shape
    count, left, top, right, bottom = 0, columns, rows, 0, 0
    for y in range(rows):
        for x in range(columns):
            if background[y, x] and abs(after[y, x] - before[y, x]) > CHANGE_LEVELS:
                count += 1
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    if not may_turn or max((right - left) / columns, (bottom - top) / rows) <= _SPREAD_SHARE:
        return count
    dx, dy = _best_shift(before, after, background)
    if abs(dx) > _MAX_COLUMNS or abs(dy) > _MAX_ROWS:
        return count
    count, runs = 0, np.zeros(columns, np.int64)
    for y in range(max(1 - dy, 0), min(rows - 1 - dy, rows)):
        for x in range(max(1 - dx, 0), min(columns - 1 - dx, columns)):
            least = most = before[y + dy, x + dx]
            for j in range(y + dy - 1, y + dy + 2):
                for i in range(x + dx - 1, x + dx + 2):
                    least, most = min(least, before[j, i]), max(most, before[j, i])
            fits = least - CHANGE_LEVELS <= after[y, x] <= most + CHANGE_LEVELS
            runs[x] = runs[x] + 1 if background[y, x] and background[y + dy, x + dx] and not fits else 0
            count += runs[x] >= _RUN_CELLS
    return count


@kernel
def _best_shift(before: Cells, after: Cells, background: NDArray[np.bool_]) -> tuple[int, int]:
    """The shift with the least Σ |after(x, y) − before(x + dx, y + dy)|, up to one more than is allowed."""
    rows, columns = after.shape
    across, down = _MAX_COLUMNS + 1, _MAX_ROWS + 1
    least, best = np.float32(1e30), (0, 0)
    for dy in range(-down, down + 1):
        for dx in range(-across, across + 1):
            total = np.float32(0)
            for y in range(down, rows - down):
                now, then, counts = after[y, across:], before[y + dy, across + dx :], background[y, across:]
                for x in range(columns - 2 * across):
                    total += abs(now[x] - then[x]) * np.float32(counts[x])
            if total < least:
                least, best = total, (dx, dy)
    return best
