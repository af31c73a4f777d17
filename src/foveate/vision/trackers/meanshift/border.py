"""What the border of an ellipse says: Comaniciu and Ramesh's φ, and our contrast of face colour across it.

Both are read from the frame at points that depend on the ellipse alone, whichever search has proposed it.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foveate.jit import kernel
from foveate.video.frame import Frame, Pixels
from foveate.vision.trackers.meanshift.colour_spaces import RG, Bins
from foveate.vision.trackers.meanshift.kernels import Histogram, Model
from foveate.vision.trackers.meanshift.sampling_grid import MAX_SAMPLES, Pair, planes_of, to_bins

HALF_PHI_GRADIENT = 40.0
"""The gradient, in grey levels per sample, at which φ is ½. Clutter has about 10 anywhere, and so has a
face's outline, so with a smaller constant φ alone would keep a lost track above the failure threshold."""
BORDER_POINTS = 60
_TRIMMED = BORDER_POINTS // 10
RAYS = 20
RADII = (0.5, 0.8, 0.96, 1.1, 1.3)
"""Where each ray is sampled for the contrast, in half sizes."""
LUMINANCE_RATIO = 1.8
"""A point this much darker or brighter than the face is not of it. In rg, brown hair is skin."""

_GRADIENT_POINTS = 4 * BORDER_POINTS
_POINTS = _GRADIENT_POINTS + RAYS * len(RADII)
_TURNS = np.arange(BORDER_POINTS) * 2 * np.pi / BORDER_POINTS
_COSINES, _SINES = np.cos(_TURNS), np.sin(_TURNS)

Points = NDArray[np.int32]
"""A row of columns and a row of rows. A point outside the picture is (−1, −1)."""


def measure_borders(frame: Frame, model: Model, ellipses: Sequence[tuple[Pair, Pair]]) -> list[list[float]]:
    """φ and the contrast of each ellipse, given as its centre and half sizes. Raises TornFrameError."""
    shapes = np.array([(*centre, *half) for centre, half in ellipses], np.float64)
    points = _points(shapes, frame.width, frame.height)
    pixels = np.empty((3, points.shape[1]), np.uint8)
    for plane, shift, channels in planes_of(frame):
        _gather(plane, points, shift, pixels[channels])
    bins = to_bins(frame, pixels, RG)
    measures: list[list[float]] = _measure(
        shapes, points, pixels, bins, model.histogram, model.common
    ).tolist()
    return measures


@kernel
def _points(shapes: NDArray[np.float64], width: int, height: int) -> Points:
    """For each ellipse: left, right, above and below each point of its border, and then its rays."""
    points = np.full((2, len(shapes) * _POINTS), -1, np.int32)
    for n in range(len(shapes)):
        x, y, half_w, half_h = shapes[n, 0], shapes[n, 1], shapes[n, 2], shapes[n, 3]
        # A large ellipse is measured as if it were scaled down, so that resolution does not flatten an edge.
        step = max(round(math.sqrt(math.pi * half_w * half_h / MAX_SAMPLES)), 1)
        for k in range(BORDER_POINTS):
            i, j = math.floor(x + half_w * _COSINES[k]), math.floor(y + half_h * _SINES[k])
            if step <= i < width - step and step <= j < height - step:
                at = n * _POINTS + 4 * k
                points[0, at], points[0, at + 1], points[0, at + 2], points[0, at + 3] = (
                    i - step,
                    i + step,
                    i,
                    i,
                )
                points[1, at], points[1, at + 1], points[1, at + 2], points[1, at + 3] = (
                    j,
                    j,
                    j - step,
                    j + step,
                )
        for ring in range(len(RADII)):
            for ray in range(RAYS):
                k = ray * (BORDER_POINTS // RAYS) + ring % (BORDER_POINTS // RAYS)
                i = math.floor(x + RADII[ring] * half_w * _COSINES[k])
                j = math.floor(y + RADII[ring] * half_h * _SINES[k])
                if 0 <= i < width and 0 <= j < height:
                    at = n * _POINTS + _GRADIENT_POINTS + ring * RAYS + ray
                    points[0, at], points[1, at] = i, j
    return points


@kernel
def _gather(source: Pixels, points: Points, shift: tuple[int, int], out: Pixels) -> None:
    channels = len(out)
    for n in range(points.shape[1]):
        x, y = np.uint64(max(points[0, n], 0) >> shift[0]), np.uint64(max(points[1, n], 0) >> shift[1])
        for c in range(channels):
            out[c, n] = source[y, x * np.uint64(channels) + np.uint64(c)]


@kernel
def _measure(
    shapes: NDArray[np.float64], points: Points, pixels: Pixels, bins: Bins, model: Histogram, common: float
) -> NDArray[np.float64]:
    luminance = np.empty(len(bins))
    for n in range(len(bins)):
        luminance[n] = 0.114 * pixels[0, n] + 0.587 * pixels[1, n] + 0.299 * pixels[2, n]
    measures = np.empty((len(shapes), 2))
    for n in range(len(shapes)):
        first, rays, last = n * _POINTS, n * _POINTS + _GRADIENT_POINTS, (n + 1) * _POINTS
        measures[n, 0] = _phi(luminance[first:rays], shapes[n, 2], shapes[n, 3])
        measures[n, 1] = _contrast(points[0, rays:last], luminance[rays:last], bins[rays:last], model, common)
    return measures


@kernel
def _phi(luminance: NDArray[np.float64], half_w: float, half_h: float) -> float:
    """The mean gradient along the border's normal between the 10th and 90th percentiles, brought to 0..1."""
    gradients = np.empty(BORDER_POINTS)
    for k in range(BORDER_POINTS):
        dx, dy = luminance[4 * k + 1] - luminance[4 * k], luminance[4 * k + 3] - luminance[4 * k + 2]
        nx, ny = half_h * _COSINES[k], half_w * _SINES[k]
        gradients[k] = abs(dx * nx + dy * ny) / (2 * math.sqrt(nx * nx + ny * ny))
    total = 0.0
    for k in range(BORDER_POINTS):  # Ranks by counting, which compiles far sooner than a sort.
        rank = 0
        for other in range(BORDER_POINTS):
            rank += (gradients[other] < gradients[k]) | ((gradients[other] == gradients[k]) & (other < k))
        total += gradients[k] * (_TRIMMED <= rank < BORDER_POINTS - _TRIMMED)
    mean = total / (BORDER_POINTS - 2 * _TRIMMED)
    return mean / (mean + HALF_PHI_GRADIENT)


@kernel
def _contrast(
    columns: Points, luminance: NDArray[np.float64], bins: Bins, model: Histogram, common: float
) -> float:
    """The share of the points inside the ellipse that have the face's colour, less that of those outside."""
    mass = lit = 0.0
    for n in range(2 * RAYS):
        share = min(model[bins[n]] / common, 1.0) * (columns[n] >= 0)
        mass, lit = mass + share, lit + share * luminance[n]
    if not mass:
        return 0.0
    darkest, brightest = lit / mass / LUMINANCE_RATIO, lit / mass * LUMINANCE_RATIO
    shares, counts = np.zeros(2), np.zeros(2)
    for n in range(len(bins)):
        if columns[n] >= 0:
            outside = int(RADII[n // RAYS] > 1)
            counts[outside] += 1
            if darkest <= luminance[n] <= brightest:
                shares[outside] += min(model[bins[n]] / common, 1.0)
    return float(shares[0] / counts[0] - shares[1] / counts[1]) if counts[1] else 0.0
