"""Which parts of a picture have changed since they were last searched."""

import cv2
import numpy as np

from foveate.geometry.box import Box
from foveate.video.convert import to_grey
from foveate.video.frame import Frame, Pixels

_CELLS = 64 * 36
"""Change is judged on about this many cells, each about as wide as the smallest face that can be found."""
_CHANGE_LEVELS = 7
"""Less change in a cell's brightness is taken for noise."""
_MARGIN = np.ones((9, 9), np.uint8)
"""A region reaches four cells beyond the change, since only a part of a face may have changed."""
_MAX_REGIONS, _MAX_SPLIT_SHARE = 4, 0.7
"""Each region has a fixed cost, so there are few, and only if they cover less than this of their hull."""


def cells_of(frame: Frame) -> Pixels:
    """The brightness of each cell. Raises TornFrameError."""
    columns = max(1, round((_CELLS * frame.width / frame.height) ** 0.5))
    return to_grey(frame, columns, max(1, _CELLS // columns))


def changed_regions(before: Pixels, after: Pixels) -> list[tuple[slice, slice]]:
    """The rows and columns of rectangles that cover every changed cell."""
    changed = (cv2.absdiff(before, after) > _CHANGE_LEVELS).view(np.uint8)
    if not changed.any():
        return []
    grown = cv2.dilate(changed, _MARGIN)
    hull = tuple(cv2.boundingRect(grown))
    parts = cv2.connectedComponentsWithStats(grown)[2][1:, :4].tolist()
    if len(parts) > _MAX_REGIONS or sum(w * h for _, _, w, h in parts) > _MAX_SPLIT_SHARE * hull[2] * hull[3]:
        parts = [hull]
    return [(slice(y, y + h), slice(x, x + w)) for x, y, w, h in parts]


def in_pixels(region: tuple[slice, slice], cells: Pixels, frame: Frame) -> Box:
    rows, columns = region
    across, down = frame.width / cells.shape[1], frame.height / cells.shape[0]
    left, top = columns.start * across, rows.start * down
    return Box(left, top, columns.stop * across - left, rows.stop * down - top)
