"""Where a closer look is most needed: a map of interest for each zoom, over a coarse grid of cells."""

from collections.abc import Sequence
from math import ceil, floor, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.video.sampling import patch
from foveate.vision.tracker import Detection

Cells = NDArray[np.float32]

_CELLS = 64 * 36
CHANGE_LEVELS = 7
"""Less change in a cell's brightness is taken for noise."""
_ZOOM_STEP, _MIN_ZOOM_STEP, _MAX_SCALE = 3.0, 1.5, 1.1
"""Each zoom is this many times the last, up to the scale beyond which the source has no more to show."""
_SWEEP_INTEREST = 0.0002
"""Of a cell that has not been looked at since the whole picture was new."""
_NEW_PICTURE_SHARE = 0.3
"""If more of the cells change, the camera is moving or the scene has changed."""
_CLEAR_PX, _CLEAR_SCORE = 90, 0.6
"""Someone who is this tall in the overview gains nothing from a closer look. One this sure gains little."""
FOUND_PX = 55
"""From this height in the detector's picture, most people are found."""
_CERTAIN_SCORE = 0.78
_WHOLE_RATIO = 2.0
"""A person lies within this many times the part of them that a look showed."""
_CHANGE_INTEREST = 0.01
"""Of a cell that changed, where a doubtful person has 1. At each further zoom it is a quarter of that."""
_WINDOW_ASPECTS = (1.3, 4.0)
"""People are often all in one band of the picture."""
_MARGIN_PX = 16
"""The context around what is of interest, in the detector's pixels."""


def brightness(frame: Frame) -> Cells:
    """The brightness of each cell. Raises TornFrameError."""
    columns = max(1, round(sqrt(_CELLS * frame.width * frame.pixel_aspect / frame.height)))
    rows = max(1, _CELLS // columns)
    picture = frame.bounds
    green = patch(frame, picture, 2 * columns, 2 * rows)[:, :, 1] * np.float32(0.25)
    return np.asarray(green[::2, ::2] + green[::2, 1::2] + green[1::2, ::2] + green[1::2, 1::2], np.float32)


def changed(before: Cells, after: Cells) -> NDArray[np.bool_]:
    return np.asarray(np.abs(after - before) > CHANGE_LEVELS)


def cells_under(box: Box, picture: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that a box touches."""
    down, across = shape[0] / picture.h, shape[1] / picture.w
    return (
        slice(max(floor(box.y * down), 0), max(ceil((box.y + box.h) * down), 0)),
        slice(max(floor(box.x * across), 0), max(ceil((box.x + box.w) * across), 0)),
    )


def hull(marked: NDArray[np.bool_], picture: Box, margin_px: float) -> Box:
    """The part of the picture that holds every marked cell, and a margin."""
    rows, columns = np.flatnonzero(marked.any(axis=1)), np.flatnonzero(marked.any(axis=0))
    tall, wide = picture.h / marked.shape[0], picture.w / marked.shape[1]
    left, top = max(int(columns[0]) * wide - margin_px, 0), max(int(rows[0]) * tall - margin_px, 0)
    right = min(int(columns[-1] + 1) * wide + margin_px, picture.w)
    bottom = min(int(rows[-1] + 1) * tall + margin_px, picture.h)
    return Box(left, top, right - left, bottom - top)


class CloseLook(NamedTuple):
    region: Box
    scale: float
    cells: Cells
    """A view of the interest that the look satisfies."""


class Attention:
    """Interest builds up in a cell until it is looked at, so that nothing waits for ever.

    A picture that is new, or has come to rest after the camera moved, is swept once at each zoom.
    """

    def __init__(self, shape: tuple[int, ...], picture: Box, overview_scale: float) -> None:
        self._picture, self._overview_scale = picture, overview_scale
        self._maps: dict[float, Cells] = {}
        scale = overview_scale
        while scale * _MIN_ZOOM_STEP <= _MAX_SCALE:
            scale = min(scale * _ZOOM_STEP, _MAX_SCALE)
            self._maps[scale] = np.zeros(shape, np.float32)
        self._unswept = True
        self._revisits: list[tuple[Box, float]] = []

    @property
    def sweep_pixels(self) -> float:
        """The size of the whole picture at the first zoom."""
        return self._picture.area * min(self._maps, default=0.0) ** 2

    @property
    def wanted(self) -> bool:
        """Whether any cell is of interest."""
        return any(interest.max() > 0 for interest in self._maps.values())

    @property
    def urgent(self) -> bool:
        """Whether more is wanted than the sweep at a further zoom, which finds only the tiny and still."""
        return any(interest.max() > _SWEEP_INTEREST / 2 for interest in self._maps.values())

    def note_change(self, cells: NDArray[np.bool_], bodies: Sequence[Detection]) -> None:
        """These cells have changed. That is of interest where no clearly seen person explains it."""
        if cells.mean() > _NEW_PICTURE_SHARE:
            self._unswept = True
            return
        unexplained = cells.astype(np.float32)
        for box, score in bodies:
            if score >= _CLEAR_SCORE:
                unexplained[cells_under(box.scaled(1.3), self._picture, cells.shape)] = 0
        for zoom, interest in enumerate(self._maps.values()):
            interest += (unexplained * _CHANGE_INTEREST + self._unswept * _SWEEP_INTEREST) / 4**zoom
        self._unswept = False

    def note_people(self, bodies: Sequence[Detection]) -> None:
        """Those who are small in the overview want the least zoom that shows them well, the doubtful most."""
        for box, score in bodies if self._maps else ():
            if box.h * self._overview_scale < _CLEAR_PX:
                scale = next((s for s in self._maps if box.h * s >= FOUND_PX), max(self._maps))
                self._add(box, scale, 1.0 if score < _CLEAR_SCORE else 0.5)
        for box, scale in self._revisits:
            self._add(box, scale, 1.0)
        self._revisits = []

    def note_look(self, look: CloseLook, bodies: Sequence[Detection]) -> None:
        """Whom a look left in doubt wants the next zoom now. The rest want this one after each overview."""
        look.cells[:] = 0
        closer = next((scale for scale in self._maps if scale > look.scale), None)
        for box, score in bodies:
            if closer and score < _CERTAIN_SCORE and box.h * look.scale < _CLEAR_PX:
                self._add(box, closer, 1.0)
            elif score >= _CLEAR_SCORE and box.h * self._overview_scale < FOUND_PX:
                self._revisits.append((box, look.scale))

    def note_cut_off(self, look: CloseLook, bodies: Sequence[Detection]) -> None:
        """Someone too small for the overview, of whom the look saw only a part, wants one that holds them."""
        for box, score in bodies:
            if score >= _CLEAR_SCORE and _WHOLE_RATIO * box.h * self._overview_scale < FOUND_PX:
                self._add(box.scaled(_WHOLE_RATIO), look.scale, 1.0)

    def _add(self, box: Box, scale: float, interest: float) -> None:
        cells = self._maps[scale][cells_under(box, self._picture, self._maps[scale].shape)]
        cells += interest / max(cells.size, 1)

    def best_look(self, pixels: float) -> CloseLook:
        """The look of at most about this many pixels that covers the most interest, if there is any."""
        choices = [
            (*_best_window(interest, pixels / scale**2 / self._picture.area, aspect), scale)
            for scale, interest in self._maps.items()
            for aspect in _WINDOW_ASPECTS
        ]
        _, window, scale = max(choices, key=lambda choice: choice[0])
        interest = self._maps[scale]
        marked = np.zeros(interest.shape, bool)
        marked[window] = interest[window] > 0
        return CloseLook(hull(marked, self._picture, _MARGIN_PX / scale), scale, interest[window])


def _best_window(interest: Cells, share: float, aspect: float) -> tuple[float, tuple[slice, slice]]:
    """The greatest sum over a window with this share of the cells, and its rows and columns."""
    columns = min(max(round(sqrt(share * interest.size * aspect)), 1), interest.shape[1])
    rows = min(max(round(share * interest.size / columns), 1), interest.shape[0])
    sums = np.zeros(np.add(interest.shape, 1))
    sums[1:, 1:] = interest.cumsum(axis=0, dtype=np.float64).cumsum(axis=1)
    bands = sums[rows:] - sums[:-rows]
    totals = bands[:, columns:] - bands[:, :-columns]
    top, left = divmod(int(totals.argmax()), totals.shape[1])
    return float(totals[top, left]), (slice(top, top + rows), slice(left, left + columns))
