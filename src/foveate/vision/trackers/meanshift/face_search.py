"""Detection of faces by colour: where the searches start, and how each ends on a face or is pruned."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.jit import kernel
from foveate.video.frame import Frame
from foveate.vision import thresholds
from foveate.vision.trackers.meanshift.colour_spaces import RG
from foveate.vision.trackers.meanshift.face_model import narrowed, sample_histogram
from foveate.vision.trackers.meanshift.kernels import Model
from foveate.vision.trackers.meanshift.sampling_grid import Pair, SamplingGrid, clamp_half_size
from foveate.vision.trackers.meanshift.search import Peak, find_peak_over_scales

DETECTION_THRESHOLD = thresholds.DETECTION["colour"]
"""Far enough above the failure threshold that a weak candidate is not found and lost in turn."""
PAPER_PICTURE_PX = (320, 240)
PAPER_HALF_PX = (37, 51)
START_PLACES = ((1 / 2, 1 / 2), (1 / 4, 1 / 4), (3 / 4, 1 / 4), (1 / 4, 3 / 4), (3 / 4, 3 / 4))
"""The centres of the five ellipses that detection starts from, as shares of the picture."""
SHRINK_FACTORS = (0.7, 0.5, 0.35, 0.25)
"""The bandwidths that are tried from the peak of a start ellipse."""
BLOB_FACTORS = (0.2, 0.27, 0.36, 0.48, 0.64)
BLOBS = 8
"""The sizes, in start ellipses, and the number of the blobs of face colour that are further starts."""
SMALLEST_FACTOR = 0.17
"""The least size of a face, in start ellipses. Below it most peaks are hands and ornaments."""
RHO_PER_THRESHOLD, SURE_LIKELIHOOD = 0.75, 0.85
"""ρ with the whole model must reach this share of the threshold, unless the colours are at the model's very
centre. A cushion or a wall has one colour from its fringe, which is enough for the narrowed model."""
_START_RHO_SHARE, _START_LIKELIHOOD = 0.7, 0.6
"""A start with less of both is not worth fitting."""
EVIDENCE_OVER_THRESHOLD, SIZE_WEIGHT = 0.58, 0.3
"""Colour, φ and contrast together must exceed the threshold by the first. A small ellipse needs more, by the
second for each factor of e, since a picture has more places for one to fit by chance."""
CORE = 0.75
"""The model is narrowed to this much of an ellipse, so that one that holds the hair can shrink off it."""
FIT_FACTORS = (0.78, 0.89, 1.12, 1.28)
WALL_WEIGHT = 3.0
"""For blobs, a colour counts for less once the picture has a third of the model's share of it."""
_FIT_ROUNDS = 3
_MIN_START_CONTRAST = 0.2
_MAP_HALF = 0.4
"""A grid for an ellipse of this half size, in pictures, has about 12,000 nodes in the whole picture."""

Ellipse = tuple[Pair, Pair]
"""A centre and half sizes."""


def start_ellipses(frame: Frame) -> list[Ellipse]:
    """The paper's five, which cover the same share of any picture."""
    half = _start_half(frame, 1.0)
    return [((across * frame.width, down * frame.height), half) for across, down in START_PLACES]


def _start_half(frame: Frame, factor: float) -> Pair:
    scale = factor * (frame.width * frame.height / (PAPER_PICTURE_PX[0] * PAPER_PICTURE_PX[1])) ** 0.5
    return clamp_half_size(frame, (PAPER_HALF_PX[0] * scale, PAPER_HALF_PX[1] * scale))


def face_blobs(frame: Frame, model: Model) -> list[Ellipse]:
    """Further starts, for faces so small that no start ellipse lies in their basin of attraction."""
    return blobs(frame, model, [_start_half(frame, factor) for factor in BLOB_FACTORS], BLOBS)


def face_peaks(frame: Frame, model: Model, threshold: float) -> list[Peak]:
    """The faces that the starts end on. Several may end on one."""
    starts = []
    for start in start_ellipses(frame):
        whole = find_peak_over_scales(frame, model, *start, ())
        shrunk = find_peak_over_scales(frame, model, whole.centre, whole.half, SHRINK_FACTORS)
        starts += [(whole.centre, whole.half), (shrunk.centre, shrunk.half)]
    faces = (
        fit_face(frame, model, start, threshold) for start in dict.fromkeys(starts + face_blobs(frame, model))
    )
    return [face for face in faces if face]


def fit_face(frame: Frame, model: Model, start: Ellipse, threshold: float) -> Peak | None:
    """Settle on a place and size, with the model narrowed to the colours there. None if that is pruned.

    A threshold under the default prunes less. The caller compares γ with it.
    """
    centre, half = start
    strictness = min(threshold, DETECTION_THRESHOLD)
    least_rho = RHO_PER_THRESHOLD * strictness
    seen = sample_histogram(frame, Box.around(*centre, 2 * half[0], 2 * half[1]))
    for _ in range(_FIT_ROUNDS):
        if model.rho(seen) < _START_RHO_SHARE * least_rho and model.likelihood(seen) < _START_LIKELIHOOD:
            return None
        core = sample_histogram(frame, Box.around(*centre, 2 * CORE * half[0], 2 * CORE * half[1]))
        peak = find_peak_over_scales(frame, narrowed(model, core), centre, half, FIT_FACTORS)
        seen = sample_histogram(frame, peak.box)
        if peak.half == half or peak.contrast < _MIN_START_CONTRAST:
            break
        centre, half = peak.centre, peak.half

    rho, likelihood, size = model.rho(seen), model.likelihood(seen), peak.half[1] / _start_half(frame, 1.0)[1]
    if size < SMALLEST_FACTOR or (rho < least_rho and likelihood < SURE_LIKELIHOOD):
        return None
    # No one face fills a model of many skins, so there the likelihood says more than ρ.
    evidence = max(rho, likelihood) + peak.phi + peak.contrast + SIZE_WEIGHT * math.log(min(size, 1.0))
    return peak if evidence > EVIDENCE_OVER_THRESHOLD + strictness else None


def blobs(frame: Frame, model: Model, halves: Sequence[Pair], count: int) -> list[Ellipse]:
    """The places and sizes at which the model's colours stand out most from their surround, best first."""
    grid = SamplingGrid(frame, RG, (_MAP_HALF * frame.width, _MAP_HALF * frame.height))
    radii = np.maximum(np.array(halves) * (0.8 / grid.step) - 0.5, 0).round().astype(np.int64)
    found = _blobs(grid.all_bins(), model.histogram, model.common, radii, count)
    return [(grid.point((column, row)), halves[size]) for column, row, size in found.tolist()]


@kernel
def _blobs(
    bins: NDArray[np.uint16], model: NDArray[np.float32], common: float, radii: NDArray[np.int64], count: int
) -> NDArray[np.int64]:
    """Column, row and size of the peaks of (mean in a box) − (mean in the rest of one twice as large)."""
    rows, columns = bins.shape
    pad = 2 * max(radii[-1, 0], radii[-1, 1]) + 2
    shares = np.zeros(model.size, np.float32)
    for u in bins.ravel():
        shares[u] += np.float32(1 / bins.size)
    # The integral image of face colour, in which colours that fill much of the picture count for less.
    # Beyond its edges the picture is taken to go on as it ends.
    sums = np.zeros((rows + 2 * pad + 1, columns + 2 * pad + 1), np.float32)
    for j in range(rows + 2 * pad):
        line, source = np.float32(0), bins[min(max(j - pad, 0), rows - 1)]
        for i in range(columns + 2 * pad):
            u = source[min(max(i - pad, 0), columns - 1)]
            line += min(
                model[u] / max(np.float32(common), np.float32(WALL_WEIGHT) * shares[u]), np.float32(1)
            )
            sums[j + 1, i + 1] = sums[j, i + 1] + line
    best, sizes = np.zeros((rows, columns), np.float32), np.zeros((rows, columns), np.int32)
    for size in range(len(radii)):
        a, b = radii[size, 0], radii[size, 1]
        c, d = 2 * a + 1, 2 * b + 1
        per_inner = np.float32(1 / (c * d))
        per_ring = np.float32(1 / ((2 * c + 1) * (2 * d + 1) - c * d))
        for j in range(rows):
            y = j + pad
            s0, s1 = sums[y - b, pad - a :], sums[y - b, pad + a + 1 :]
            s2, s3 = sums[y + b + 1, pad - a :], sums[y + b + 1, pad + a + 1 :]
            t0, t1 = sums[y - d, pad - c :], sums[y - d, pad + c + 1 :]
            t2, t3 = sums[y + d + 1, pad - c :], sums[y + d + 1, pad + c + 1 :]
            for i in range(columns):
                inner = s0[i] - s1[i] - s2[i] + s3[i]
                contrast = inner * per_inner - (t0[i] - t1[i] - t2[i] + t3[i] - inner) * per_ring
                sizes[j, i] = size if contrast > best[j, i] else sizes[j, i]
                best[j, i] = max(best[j, i], contrast)
    found = np.empty((count, 3), np.int64)
    for n in range(count):
        row = column = 0
        most = np.float32(_MIN_START_CONTRAST)
        for j in range(rows):
            for i in range(columns):
                if best[j, i] > most:
                    most, row, column = best[j, i], j, i
        if most <= np.float32(_MIN_START_CONTRAST):
            return found[:n]
        size = sizes[row, column]
        found[n, 0], found[n, 1], found[n, 2] = column, row, size
        a, b = 2 * radii[size, 0] + 1, 2 * radii[size, 1] + 1
        best[max(row - b, 0) : row + b + 1, max(column - a, 0) : column + a + 1] = 0
    return found
