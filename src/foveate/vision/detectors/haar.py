"""Runs OpenCV's Haar cascades (Viola and Jones, 2001; trained by Lienhart) from their XML files.

OpenCV takes one window through all stages before the next, and mispredicts a branch at most steps. Here each
feature is applied to all surviving windows at once, which is several times as fast. It can also stop at any
stage, and takes the faint faces that OpenCV's fixed limit on contrast refuses.
"""

from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

import cv2
import cv2.data
import numpy as np
from cv2.typing import MatLike
from numpy import float32 as f32
from numpy import uint64 as u64
from numpy.typing import NDArray

from foveate.jit import kernel

LEAST_CONTRAST = 4.0
"""A window with a smaller standard deviation is blank. OpenCV's limit of 10 drops dark faces in dim light."""
_RECTS = 3
_VECTOR_GAIN = 6
"""A run of windows costs this many times less, each, than scattered ones."""
_RUN = 1024
"""This many windows' sums fit the first cache."""

Integers = NDArray[np.int32]
Floats = NDArray[np.float32]


class Cascade(NamedTuple):
    """Each weak classifier is a chain of one or two nodes, flattened here into one table."""

    side_px: int
    ends: NDArray[np.int64]
    """For each stage, the node after its last."""
    stage_thresholds: Floats
    """For each stage, the least sum that passes."""
    rects: Integers
    """For each node, three of (x, y, w, h, weight)."""
    nodes: Floats
    """For each node: its threshold, its votes below and above that, and 1 if it starts a chain.

    A vote of 0 hands the window on to the next node.
    """


@cache
def load(name: str) -> Cascade:
    root = ElementTree.parse(Path(cv2.data.haarcascades, f"haarcascade_{name}.xml")).getroot()[0]

    def numbers(element: ElementTree.Element, path: str = ".") -> list[float]:
        return [float(word) for word in element.findtext(path, "").split()]

    features = [[numbers(rect) for rect in feature] for feature in root.iterfind("features/_/rects")]
    ends, stage_thresholds, rects, nodes = [], [], [], []
    for stage in root.iterfind("stages/_"):
        for weak in stage.iterfind("weakClassifiers/_"):
            chain, leaves = numbers(weak, "internalNodes"), numbers(weak, "leafValues")
            for at in range(0, len(chain), 4):
                *children, feature, threshold = chain[at : at + 4]
                votes = [0.0 if child > 0 else leaves[int(-child)] or 1e-20 for child in children]
                nodes.append([threshold, *votes, at == 0])
                rects.append([*features[int(feature)], [0.0] * 5][:_RECTS])
        ends.append(len(nodes))
        stage_thresholds.append(numbers(stage, "stageThreshold")[0] - 1e-5)
    return Cascade(
        int(numbers(root, "width")[0]),
        np.array(ends, np.int64),
        np.array(stage_thresholds, np.float32),
        np.array(rects, np.int32),
        np.array(nodes, np.float32),
    )


def scan(
    cascade: Cascade, grey: MatLike, step_px: Literal[1, 2], stages: int | None = None
) -> list[tuple[int, int]]:
    """The left and top of each window that passes the cascade, or its first `stages`."""
    side, ends, stage_thresholds, rects, nodes = cascade
    if min(grey.shape) < side:
        return []
    sums, squares = cv2.integral2(grey, sdepth=cv2.CV_32S, sqdepth=cv2.CV_64F)
    table, norms = _lay_out(np.asarray(sums), np.asarray(squares), side, step_px)
    places = _survivors(table, norms, step_px - 1, ends[:stages], stage_thresholds, rects, nodes)
    line = table.shape[2]
    return [(place % line * step_px, place // line * step_px) for place in places.tolist()]


@kernel
def _lay_out(sums: Integers, squares: NDArray[np.float64], side: int, step: int) -> tuple[Integers, Floats]:
    """The integral image, split so that neighbouring windows have their corners side by side in memory.

    Also each window's contrast times its area, or 0 where there is no window or a blank one.
    """
    height, width = sums.shape
    rows, line = (height + step - 1) // step, (width + step - 1) // step
    table = np.zeros((step * step + 1, rows, line), np.int32)
    for y in range(height):
        for phase in range(step):
            to, row = table[y % step * step + phase, y // step], sums[y]
            for x in range((width - phase + step - 1) // step):
                to[x] = row[u64(x * step + phase)]
    area = (side - 2) ** 2  # The cascades were trained to leave out the window's rim.
    norms = np.zeros((height - side + step - 1) // step * line, np.float32)
    for j in range(norms.size // line):
        y0, y1 = u64(j * step + 1), u64(j * step + side - 1)
        for i in range((width - side + step - 1) // step):
            x0, x1 = u64(i * step + 1), u64(i * step + side - 1)
            total = sums[y0, x0] - sums[y0, x1] - sums[y1, x0] + sums[y1, x1]
            power = squares[y0, x0] - squares[y0, x1] - squares[y1, x0] + squares[y1, x1]
            norm = np.sqrt(f32(max(area * power - total * total, 0.0)))
            norms[u64(j * line + i)] = norm if norm > LEAST_CONTRAST * area else 0
    return table, norms


@kernel
def _survivors(
    table: Integers,
    norms: Floats,
    shift: int,
    ends: NDArray[np.int64],
    stage_thresholds: Floats,
    rects: Integers,
    nodes: Floats,
) -> NDArray[np.uint32]:
    """A run of windows goes through the stages whole, in vectors, until a list of survivors is quicker."""
    _, rows, line = table.shape
    sums = table.reshape(table.size)
    found, total = np.empty(norms.size, np.uint32), 0
    places, kept = np.empty(_RUN, np.uint32), np.empty(_RUN, np.float32)
    values, votes, waiting = (
        np.zeros(_RUN, np.float32),
        np.zeros(_RUN, np.float32),
        np.zeros(_RUN, np.float32),
    )

    def offset(x: int, y: int) -> u64:
        return u64(((((y & shift) << 1) + (x & shift)) * rows + (y >> shift)) * line + (x >> shift))

    def sum_in(p: u64, c: tuple[u64, u64, u64, u64]) -> f32:
        return f32(np.int32(sums[p + c[0]] - sums[p + c[1]] - sums[p + c[2]] + sums[p + c[3]]))

    for start in range(0, norms.size, _RUN):
        count, alive, whole = min(_RUN, norms.size - start), 0, True
        for k in range(count):
            places[k], kept[k] = start + k, norms[u64(start + k)]
            alive += kept[k] > 0
        for stage in range(ends.size):
            if alive * _VECTOR_GAIN < count or not whole:
                before, count, whole = count, 0, False
                for k in range(before):
                    norm = kept[k]
                    places[u64(count)], kept[u64(count)] = places[k], norm
                    count += norm > 0
                if not count:
                    break
            for n in range(ends[stage - 1] if stage else 0, ends[stage]):
                for r in range(_RECTS if rects[n, _RECTS - 1, 4] else _RECTS - 1):
                    x, y, w, h = rects[n, r, 0], rects[n, r, 1], rects[n, r, 2], rects[n, r, 3]
                    corners = offset(x, y), offset(x + w, y), offset(x, y + h), offset(x + w, y + h)
                    weight = f32(rects[n, r, 4])
                    if whole:
                        for k in range(count):
                            values[k] += weight * sum_in(u64(start) + u64(k), corners)
                    else:
                        for k in range(count):
                            values[k] += weight * sum_in(u64(places[k]), corners)
                threshold, below, above, starts = nodes[n, 0], nodes[n, 1], nodes[n, 2], nodes[n, 3]
                for k in range(count):
                    vote = below if values[k] < threshold * kept[k] else above
                    votes[k] += vote * max(waiting[k], starts)
                    values[k], waiting[k] = 0, f32(1) if vote == 0 else f32(0)
            alive, stage_threshold = 0, stage_thresholds[stage]
            for k in range(count):
                kept[k] *= f32(1) if votes[k] >= stage_threshold else f32(0)
                votes[k] = 0
                alive += kept[k] > 0
        for k in range(count):
            if kept[k] > 0:
                found[total] = places[k]
                total += 1
    return found[:total]
