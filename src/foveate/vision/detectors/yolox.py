"""YOLOX (Ge, Liu, Wang, Li and Sun, 2021) as a detector of people, under onnxruntime."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.jit import kernel
from foveate.video.frame import Frame, Pixels
from foveate.video.sampling import patch
from foveate.vision.detectors.nms import in_frame
from foveate.vision.detectors.session import open_session
from foveate.vision.detectors.yolox_graph import OBJECTNESS, PADDING, PERSON_CLASS, STRIDES
from foveate.vision.detectors.yolox_model import prepared_export
from foveate.vision.tracker import Detection

MIN_SCORE = 0.1
"""Weaker evidence is not worth a closer look."""

_SUPPRESSION_IOU, _VOTING_IOU = 0.55, 0.65
"""A hit that overlaps a better one by the first is the same person. From the second, it refines the box."""


class YoloxDetector:
    """Takes any export of YOLOX's usual form. Raises UsageError for a damaged or foreign file."""

    name = "yolox"

    def __init__(self, model: Path) -> None:
        self._session = open_session(prepared_export(model))
        self._input = self._session.get_inputs()[0].name

    def detect(
        self, frame: Frame, region: Box, width: int, height: int, *, mirrored: bool = False
    ) -> list[Detection]:
        """The people in `region`, resampled to `width` × `height`, surest first. Raises TornFrameError.

        The cost goes with that size, rounded up to multiples of 32. The network errs differently on a
        `mirrored` picture, so a caller that alternates can average its errors out.
        """
        image = patch(frame, region, width, height)
        wide, tall = (-(-side // STRIDES[-1]) * STRIDES[-1] for side in (width, height))
        batch = _as_input(image, wide, tall, mirrored)
        corners, scores = _decode(self._run(batch), _cells(wide, tall))
        if mirrored:
            corners[:, [0, 2]] = width - corners[:, [2, 0]]
        corners = corners.clip(0, (width, height, width, height))
        return [
            Detection(in_frame(box, region, width, height), score)
            for box, score in _suppress(corners, scores)
        ]

    def _run(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        rows: NDArray[np.float32] = self._session.run(None, {self._input: batch})[0][0]
        return rows


@kernel
def _as_input(image: Pixels, wide: int, tall: int, mirrored: bool) -> NDArray[np.float32]:
    """One plane for each channel, padded on the right and below."""
    height, width, _ = image.shape
    batch = np.full((1, 3, tall, wide), PADDING, np.float32)
    source = image.reshape(height, 3 * width)
    for y in range(height):
        line, blue, green, red = source[y], batch[0, 0, y], batch[0, 1, y], batch[0, 2, y]
        if mirrored:
            for x in range(width):
                to = np.uint64(width - 1 - x)
                blue[to], green[to], red[to] = line[3 * x], line[3 * x + 1], line[3 * x + 2]
        else:
            for x in range(width):
                blue[x], green[x], red[x] = line[3 * x], line[3 * x + 1], line[3 * x + 2]
    return batch


@lru_cache(maxsize=32)
def _cells(width: int, height: int) -> NDArray[np.float32]:
    """The column, row and stride of the cell behind each row of the output."""
    grids = []
    for stride in STRIDES:
        rows, columns = np.indices((height // stride, width // stride)).reshape(2, -1)
        grids.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.concatenate(grids).astype(np.float32)


def _decode(
    rows: NDArray[np.float32], cells: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The corners and scores of the cells that reach `MIN_SCORE`, best first."""
    scores = rows[:, OBJECTNESS] * rows[:, PERSON_CLASS]
    (hits,) = (scores >= MIN_SCORE).nonzero()
    hits = hits[np.argsort(-scores[hits], kind="stable")]
    strides = cells[hits, 2:]
    centres = (rows[hits, :2] + cells[hits, :2]) * strides
    halves = np.exp(rows[hits, 2:4]) * strides / 2
    return np.hstack([centres - halves, centres + halves]), scores[hits]


def _suppress(corners: NDArray[np.float32], scores: NDArray[np.float32]) -> list[Detection]:
    """Non-maximum suppression with box voting (Gidaris and Komodakis, 2015), which steadies the boxes."""
    left, top, right, bottom = corners.T
    areas = (right - left) * (bottom - top)
    across = np.minimum.outer(right, right) - np.maximum.outer(left, left)
    down = np.minimum.outer(bottom, bottom) - np.maximum.outer(top, top)
    shared = np.maximum(across, 0) * np.maximum(down, 0)
    ious = shared / np.maximum(np.add.outer(areas, areas) - shared, 1)
    free = areas >= 1
    people = []
    for best in range(len(scores)):
        if free[best]:
            votes = scores * (free & (ious[best] > _VOTING_IOU))
            x, y, x2, y2 = (votes @ corners / votes.sum()).tolist()
            people.append(Detection(Box(x, y, x2 - x, y2 - y), float(scores[best])))
            free &= ious[best] <= _SUPPRESSION_IOU
    return people
