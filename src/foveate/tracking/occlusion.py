"""Which parts of a person are hidden by others. Whoever's feet are lower in the picture stands in front."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.jit import kernel

Bodies = NDArray[np.float64]
"""One (x, y, w, h) row for each person who may hide another."""
Mask = NDArray[np.float32]
"""1 for each visible cell of a region, and 0 for a hidden one."""

_FILLED_SHARE = 0.85
"""How much of their box's width someone fills."""


def as_bodies(boxes: Iterable[Box]) -> Bodies:
    return np.array(list(boxes), np.float64).reshape(-1, 4)


NOBODY = as_bodies([])


def visible_cells(region: Box, body: Box, others: Bodies, columns: int, rows: int) -> Mask:
    """The cells of `region`, a part of `body`, that none of `others` hides. These may include `body`."""
    mask = np.ones((rows, columns), np.float32)
    x, y, w, h = map(float, region)
    _hide(mask, x, y, w, h, float(body.y + body.h), others)
    return mask


@kernel
def _hide(mask: Mask, x: float, y: float, w: float, h: float, feet: float, others: Bodies) -> None:
    rows, columns = mask.shape
    for k in range(len(others)):
        middle, half = others[k, 0] + others[k, 2] / 2, others[k, 2] * _FILLED_SHARE / 2
        if others[k, 1] + others[k, 3] > feet + 1e-3:
            left = max(round((middle - half - x) / w * columns), 0)
            right = max(round((middle + half - x) / w * columns), 0)
            mask[max(round((others[k, 1] - y) / h * rows), 0) :, left:right] = 0
