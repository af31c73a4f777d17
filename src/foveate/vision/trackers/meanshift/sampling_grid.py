"""The pixels that a search looks at, read from the frame only where the search goes."""

import math
from typing import NamedTuple

import numpy as np

from foveate.jit import kernel
from foveate.video.colours import yuv_to_bgr_matrix
from foveate.video.frame import Frame, Pixels
from foveate.video.sampling import read_only, transform
from foveate.vision.trackers.meanshift import kernels
from foveate.vision.trackers.meanshift.colour_spaces import Bins, ColourSpace
from foveate.vision.trackers.meanshift.kernels import Histogram, Model, Window

Node = tuple[int, int]
"""A column and a row of the grid."""
Pair = tuple[float, float]
"""A point or a pair of half sizes, in source pixels."""

MAX_SAMPLES = 6000
"""An ellipse is read pixel by pixel up to the size of Comaniciu and Ramesh's, and thinned out beyond."""
MARGIN = 0.2
"""Reading this share more than a window needs usually spares a second read when the window moves."""
MIN_HALF_PX = 2.0
_BORDER = 2
"""Nodes read beyond a window, for rounding."""


class Blob(NamedTuple):
    """The moments of a probability image, in source pixels."""

    mass: float
    peak: float
    centre: Pair
    a: float
    """μ20 / M00"""
    b: float
    """2 μ11 / M00"""
    c: float
    """μ02 / M00"""

    @property
    def axes_px(self) -> Pair:
        """The ellipse's length and width: four standard deviations along each axis."""
        spread = math.hypot(self.b, self.a - self.c)
        along, across = (self.a + self.c + spread) / 2, max(self.a + self.c - spread, 0) / 2
        return 4 * math.sqrt(along), 4 * math.sqrt(across)

    @property
    def angle_deg(self) -> float:
        """The direction of the long axis, clockwise from the picture's x axis."""
        return math.degrees(math.atan2(self.b, self.a - self.c)) / 2


def clamp_half_size(frame: Frame, half: Pair) -> Pair:
    """Half sizes that are neither too small to hold a histogram nor needlessly larger than the picture."""
    return max(min(half[0], frame.width), MIN_HALF_PX), max(min(half[1], frame.height), MIN_HALF_PX)


class SamplingGrid:
    """A frame as a grid of bins, as fine as windows of about `half` need. Reads may raise TornFrameError."""

    def __init__(self, frame: Frame, space: ColourSpace, half: Pair, samples: int = MAX_SAMPLES) -> None:
        self._frame, self._space = frame, space
        self.step = step = max(math.sqrt(math.pi * half[0] * half[1] / samples), 1.0)
        self._columns, self._rows = max(int(frame.width / step), 1), max(int(frame.height / step), 1)
        self._left = self._top = self._right = self._bottom = 0
        self._planes = planes_of(frame)

    def node(self, point: Pair) -> Node:
        """The node inside the picture that is nearest to `point`."""
        column, row = int(point[0] / self.step), int(point[1] / self.step)
        return min(max(column, 0), self._columns - 1), min(max(row, 0), self._rows - 1)

    def point(self, node: Node) -> Pair:
        return (node[0] + 0.5) * self.step, (node[1] + 0.5) * self.step

    def histogram(self, node: Node, half: Pair, profile: int = kernels.EPANECHNIKOV) -> Histogram:
        window = self.window(node, half, kernels.SURROUND_SCALE if profile == kernels.SURROUND else 1.0)
        counts = np.zeros(self._space.size, np.float32)
        total = kernels.add_counts(self._bins, window, profile, counts)
        counts *= 1 / total if total else 0
        return counts

    def compare(self, node: Node, half: Pair, model: Model) -> tuple[float, Histogram]:
        """ρ between the ellipse and `model`, and each bin's weight in a mean shift step."""
        window = self.window(node, half)
        counts, weights = np.zeros(self._space.size, np.float32), np.zeros(self._space.size, np.float32)
        return kernels.compare(self._bins, window, model.histogram, model.colours, counts, weights), weights

    def ascend(self, node: Node, half: Pair, model: Model, most: int) -> tuple[Node, float, int]:
        """The peak of ρ that mean shift reaches from `node`, ρ there, and the iterations that it took."""
        iterations = 0
        while True:
            window = self.window(node, half)
            across, down = int(window[2]) + _BORDER, int(window[3]) + _BORDER
            rows, columns = self._bins.shape
            # At the picture's edge there is nothing more to read.
            room = (
                across if self._left else 0,
                down if self._top else 0,
                columns - across if self._right < self._columns else columns,
                rows - down if self._bottom < self._rows else rows,
            )
            column, row, rho, more, stride = kernels.ascend(
                self._bins, window, room, model.histogram, model.colours, most - iterations
            )
            node, iterations = (column + self._left, row + self._top), iterations + more
            if not stride:
                return node, rho, iterations
            reach = (stride + 1) * self.step
            self.window(node, (half[0] + reach, half[1] + reach))

    def blob(self, node: Node, half: Pair, weights: Histogram) -> Blob | None:
        """The moments of the back-projection of `weights` in a window, unless it is empty."""
        window = self.window(node, half)
        m00, m10, m01, m20, m11, m02, peak = kernels.moments(self._bins, window, weights, False)
        if m00 <= 0:
            return None
        x, y, step = m10 / m00, m01 / m00, self.step
        area = step * step
        return Blob(
            m00 * area,
            peak,
            ((node[0] + 0.5 + x) * step, (node[1] + 0.5 + y) * step),
            max(m20 / m00 - x * x, 0.0) * area,
            2 * (m11 / m00 - x * y) * area,
            max(m02 / m00 - y * y, 0.0) * area,
        )

    def all_bins(self) -> Bins:
        self._left, self._top, self._right, self._bottom = 0, 0, self._columns, self._rows
        self._read()
        return self._bins

    def window(self, node: Node, half: Pair, scale: float = 1.0) -> Window:
        """Make sure that `scale` times the window has been read, and say where the window lies in that."""
        column, row = node
        half_w, half_h = half[0] / self.step, half[1] / self.step
        across, down = int(half_w * scale) + _BORDER, int(half_h * scale) + _BORDER
        if (
            (column - across < self._left and self._left)
            or (row - down < self._top and self._top)
            or (column + across > self._right and self._right < self._columns)
            or (row + down > self._bottom and self._bottom < self._rows)
        ):
            across, down = across + int(half_w * MARGIN), down + int(half_h * MARGIN)
            self._left, self._right = max(column - across, 0), min(column + across, self._columns)
            self._top, self._bottom = max(row - down, 0), min(row + down, self._rows)
            self._read()
        return column - self._left, row - self._top, half_w, half_h

    def _read(self) -> None:
        frame, shape = self._frame, (self._bottom - self._top, self._right - self._left)
        pixels = np.empty((3, *shape), np.uint8)
        grid = (self._left, self._top, self.step, frame.width, frame.height)
        for plane, shift, channels in self._planes:
            _pick(plane, grid, shift, pixels[channels])
        self._bins = to_bins(frame, pixels.reshape(3, -1), self._space).reshape(shape)


def planes_of(frame: Frame) -> list[tuple[Pixels, Node, slice]]:
    """Each plane as rows of bytes, with its subsampling and the channels that it holds."""
    if frame.colours == "bgr":
        return [(read_only(frame.planes[0].reshape(len(frame.planes[0]), -1)), (0, 0), slice(3))]
    return [
        (read_only(plane), frame.chroma_shift if index else (0, 0), slice(index, index + 1))
        for index, plane in enumerate(frame.planes)
    ]


def to_bins(frame: Frame, pixels: Pixels, space: ColourSpace) -> Bins:
    """The bins of three rows of pixels just copied from `frame`, which become B, G and R."""
    frame.verify()
    if frame.colours != "bgr":
        transform(pixels, yuv_to_bgr_matrix(frame.colours))
    space.assign(pixels, bins := np.empty(pixels.shape[1], np.uint16))
    return bins


@kernel
def _pick(source: Pixels, grid: tuple[int, int, float, int, int], shift: Node, out: Pixels) -> None:
    """Copy the pixel under each node. Blending would make up colours that the picture does not hold."""
    left, top, step, width, height = grid
    channels, rows, columns = out.shape
    offsets = np.empty(columns, np.uint64)
    for i in range(columns):
        offsets[i] = (min(int((left + i + 0.5) * step), width - 1) >> shift[0]) * channels
    for j in range(rows):
        y = np.uint64(min(int((top + j + 0.5) * step), height - 1) >> shift[1])
        if step == 1 and channels == 3:
            # The same, in a form that compiles to vector instructions.
            for i in range(columns):
                for c in range(3):
                    out[c, j, i] = source[y, np.uint64(3 * (left + i)) + np.uint64(c)]
        else:
            for c in range(channels):
                for i in range(columns):
                    out[c, j, i] = source[y, offsets[i] + np.uint64(c)]
