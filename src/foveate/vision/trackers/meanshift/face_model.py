"""Colour models of faces: the embedded one, and those that `foveate model learn` makes."""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.trackers.meanshift.colour_spaces import RG
from foveate.vision.trackers.meanshift.kernels import Histogram, Model
from foveate.vision.trackers.meanshift.model_file import EMBEDDED, RG_SIDE, read_model
from foveate.vision.trackers.meanshift.sampling_grid import SamplingGrid, clamp_half_size

SKIN_LOCUS = ((0.365, 0.332), (0.41, 0.322), (0.46, 0.310), (0.52, 0.295))
"""(r, g) from pale skin in cool light to dark skin in warm light. Dividing by intensity takes out most of
the difference between skin tones; what is left runs along this line, and every part of it counts the same."""
LOCUS_SPREAD = 0.014
"""The standard deviation about the line, for ruddy and sallow skin and for imperfect white balance."""


def sample_histogram(frame: Frame, box: Box) -> Histogram:
    """The kernel-weighted rg histogram of the ellipse in `box`."""
    half = clamp_half_size(frame, (box.w / 2, box.h / 2))
    grid = SamplingGrid(frame, RG, half)
    return grid.histogram(grid.node(box.centre), half)


def narrowed(model: Model, seen: Histogram) -> Model:
    """One face's own colours, as far as they are the model's.

    A model of many skins or many lights fits a mixture of colours, such as a bookshelf, better than any face.
    """
    colours, histogram = model.colours, np.zeros_like(seen)
    shares = seen[colours] * np.minimum(model.histogram[colours] / model.common, 1)
    if not (total := shares.sum()):
        return model
    histogram[colours] = shares / total
    return Model(histogram)


def load_face_model(name: str) -> Model:
    """`name` is `skin` for the embedded model, the name of a learnt one, or the path of its file."""
    if name == EMBEDDED:
        return skin_model()
    histogram = np.zeros((RG_SIDE, RG_SIDE))
    for r, g, share in read_model(name).bins:
        histogram[r, g] += share
    return _normalised(histogram)


@cache
def skin_model() -> Model:
    centres = (np.arange(RG_SIDE) + 0.5) / RG_SIDE
    r, g = np.meshgrid(centres, centres, indexing="ij")
    squared = np.full(r.shape, np.inf)
    for (r0, g0), (r1, g1) in pairwise(SKIN_LOCUS):
        dr, dg = r1 - r0, g1 - g0
        along = np.clip(((r - r0) * dr + (g - g0) * dg) / (dr**2 + dg**2), 0, 1)
        squared = np.minimum(squared, (r - r0 - along * dr) ** 2 + (g - g0 - along * dg) ** 2)
    deviations = np.sqrt(squared) / LOCUS_SPREAD
    return _normalised(np.exp(-(deviations**2) / 2) * (deviations < 2))


def _normalised(histogram: NDArray[np.float64]) -> Model:
    return Model((histogram / histogram.sum()).astype(np.float32).reshape(-1))
