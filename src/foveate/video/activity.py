"""Two cheap signs that something is happening in a video: its keyframes differ, or its packets have grown.

Each learns what is usual for its camera, from the times when nobody turned out to be there.
"""

from collections import deque
from collections.abc import Iterable
from itertools import zip_longest
from math import exp, sqrt

import numpy as np
from numpy.typing import NDArray

from foveate.video.frame import Frame

_CELLS, _SAMPLES_PER_SIDE = 64 * 36, 6
_CHANGE_LEVELS, _CHANGED_CELLS = 7, 2
"""Less change in a cell's brightness, or in fewer cells, is taken for noise."""
_IGNORED_AFTER, _FORGET_NS = 2.5, 50e9
"""A cell that has changed this often in about this time shows a clock, a screen or leaves."""
_NEW_VIEW_SHARE = 0.25
"""If this share of the cells has changed over a pause, the head has turned, and what was learnt is void."""
_CONFIRM_NS = 2_000_000_000
"""If nobody is found within this time of a change, it was no person."""

_WINDOW_PACKETS = 6
"""Sizes are summed over enough packets to hold every kind of predicted picture."""
_GROWTH, _GROWTH_BYTES = 0.3, 500
_FEWEST_GROUPS, _USUAL_GROUPS, _MAX_GROUP_PACKETS = 2, 8, 1000


class KeyframeChange:
    def __init__(self) -> None:
        self._cells: NDArray[np.float32] | None = None
        self._changes = np.zeros(0, np.float32)
        self._t_ns, self._paused = 0, False
        self._unconfirmed: deque[tuple[int, NDArray[np.bool_]]] = deque()

    def changed(self, frame: Frame, t_ns: int) -> bool:
        """Whether the frame differs from the last one given, outside the cells that often do."""
        before, cells = self._cells, _brightness(frame)
        self._cells, paused, self._paused = cells, self._paused, False
        if before is None or before.shape != cells.shape:
            self._unconfirmed.clear()
            self._changes = np.zeros_like(cells)
            return before is not None and not paused
        moved = np.abs(cells - before) > _CHANGE_LEVELS
        if paused:
            self._changes *= np.mean(moved & (self._changes < _IGNORED_AFTER)) < _NEW_VIEW_SHARE
            return False
        self._changes *= exp(min(self._t_ns - t_ns, 0) / _FORGET_NS)
        self._t_ns = t_ns
        while self._unconfirmed and self._unconfirmed[0][0] + _CONFIRM_NS <= t_ns:
            self._changes += self._unconfirmed.popleft()[1]
        self._unconfirmed.append((t_ns, moved))
        return int(np.count_nonzero(moved & (self._changes < _IGNORED_AFTER))) >= _CHANGED_CELLS

    def discard(self) -> None:
        """Learn nothing from the latest changes: they may have been a person."""
        self._paused = True
        self._unconfirmed.clear()


def _brightness(frame: Frame) -> NDArray[np.float32]:
    """The mean of each cell. The tracker's sampling would load numba into every capture worker."""
    side = min(max(round(sqrt(frame.width * frame.height / _CELLS)), 4), frame.width, frame.height)
    step = max(side // _SAMPLES_PER_SIDE, 1)
    samples, count = frame.planes[0][: frame.height : step, : frame.width : step], side // step
    rows, columns = samples.shape[0] // count, samples.shape[1] // count
    bands = samples[: rows * count, : columns * count].reshape(rows, count, -1).sum(axis=1, dtype=np.uint16)
    return np.asarray(bands.reshape(rows, columns, count).sum(axis=2) / count**2, np.float32)


class PacketGrowth:
    """At a variable bit rate, motion makes the packets between keyframes larger.

    Each is held against those at the same place after earlier keyframes, as the first few are always large.
    """

    def __init__(self) -> None:
        self._window: deque[int] = deque(maxlen=_WINDOW_PACKETS)
        self._sums: list[int] | None = None
        """Those of the present group, if it has been seen from its start."""
        self._groups: deque[list[int]] = deque(maxlen=_USUAL_GROUPS)
        self._limits: list[float] = []

    def grown(self, size: int) -> bool:
        """Take the size of a packet that is no keyframe."""
        if self._sums is None or len(self._sums) >= _MAX_GROUP_PACKETS:
            return False
        self._window.append(size)
        self._sums.append(total := sum(self._window))
        return len(self._sums) <= len(self._limits) and total > self._limits[len(self._sums) - 1]

    def end_group(self) -> None:
        """Call it at each keyframe."""
        if self._sums:
            self._groups.append(self._sums)
            if len(self._groups) >= _FEWEST_GROUPS:
                self._limits = _limits(self._groups)
        self._sums = []
        self._window.clear()

    def discard(self) -> None:
        """Learn nothing from the latest packets: they may have shown a person."""
        self._sums = None


def _limits(groups: Iterable[list[int]]) -> list[float]:
    """For each place in a group. The spread is large at a constant bit rate, whose sizes say little."""
    places = [[total for total in sums if total] or [0] for sums in zip_longest(*groups, fillvalue=0)]
    usual = sum(map(max, places)) / len(places)
    return [2 * max(sums) - min(sums) + _GROWTH * max(usual, *sums) + _GROWTH_BYTES for sums in places]
