"""The appearance model: a correlation filter and colour histograms, trained online with sample replay."""

import copy
import math
import random
from typing import NamedTuple

import numpy as np

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.video.sampling import patch
from foveate.vision.trackers.correlation.colour import LIKELIHOODS, density, empty_colour_model, learn_colours
from foveate.vision.trackers.correlation.correlation_filter import correlate, train
from foveate.vision.trackers.correlation.features import (
    CELL_PX,
    CHANNELS,
    Bins,
    Floats,
    describe,
    describe_colours,
)
from foveate.vision.trackers.correlation.mean_shift import best_mode

TARGET_CELLS = 64
"""The target is resampled to this many cells whatever its size, which is what fixes the cost of a frame."""
MAX_ASPECT = 5.0
"""A thinner box gets oblong cells, so that it is still four cells across."""
REACH_CELLS = 6
"""The radius of an ordinary search: most of the target's size."""
COLOUR_SHARE = 0.5
"""The weight of the colour density beside the filter's response."""

FILTER_RATE, REPLAY_RATE, COLOUR_RATE = 0.25, 0.3, 0.04
INITIAL_STEPS = 8
MAX_SAMPLES, SAMPLE_EVERY = 40, 4
"""Each update also replays a stored sample, so that a brief occlusion or turn does not erase the model."""
FIRST_SHARE = 0.1
"""This share of replays uses the first box, the only certain one, which limits drift in place and size."""

SIZE_STEP, SIZE_GAIN, MAX_GROWTH = 1.06, 0.25, 0.03
"""The size is tried this much smaller and larger. It follows the better one by this gain, up to a limit."""

COLOUR_SEARCH_CELLS = 25
"""The colour search is this many cells wide, of which the target takes three."""
_COLOUR_SEARCH_KERNEL = np.array([0.25, 0.5, 0.25], np.float32)


class FilterSupport(NamedTuple):
    """How much of the box's surround counts as part of the target."""

    context_cells: int
    """The filter reaches this far beyond the box."""
    mask_radii: float
    """The gradient is masked by a Gaussian this wide, in halves of the box, so the middle learns fastest."""


class SearchPatch(NamedTuple):
    """A region of one frame, with its features and the filter's response to them."""

    region: Box
    cells: Floats
    likelihood: Floats
    bins: Bins
    response_map: Floats


class Match(NamedTuple):
    box: Box
    response: float
    """The filter's response, which is 1 for a perfect match."""
    colour: float
    merit: float
    """Response and colour fused, and weighted down with the distance from the search's centre."""
    steps: int
    search_patch: SearchPatch


class AppearanceModel:
    """Only `learn` changes the model, and it reads no frame."""

    def __init__(self, frame: Frame, box: Box, support: FilterSupport) -> None:
        self._context = support.context_cells
        aspect = min(max(box.w * frame.pixel_aspect / box.h, 1 / MAX_ASPECT), MAX_ASPECT)
        self._columns = round(math.sqrt(TARGET_CELLS * aspect))
        self._rows = round(math.sqrt(TARGET_CELLS / aspect))
        down, across = _radii(self._rows, self._context), _radii(self._columns, self._context)
        self._kernel = _epanechnikov(down), _epanechnikov(across)
        mask = np.exp(-(down[:, None] ** 2 + across**2) / (2 * support.mask_radii**2))
        self._mask = mask[..., None].repeat(CHANNELS, axis=2)
        self._weights = np.zeros_like(self._mask)
        self._colours = empty_colour_model()
        self._random = random.Random(0)
        self._updates = 0
        self._learn_colours(self._search_patch(frame, box, REACH_CELLS), box, 1.0)
        self._samples = [
            (self._search_patch(frame, box, REACH_CELLS).cells, float(REACH_CELLS), float(REACH_CELLS))
        ]
        for _ in range(INITIAL_STEPS):
            self._replay_sample(1.0)

    def copy(self) -> "AppearanceModel":
        twin = copy.copy(self)
        twin._weights, twin._colours = self._weights.copy(), self._colours.copy()
        twin._samples = self._samples.copy()
        return twin

    def find(self, frame: Frame, box: Box, reach_cells: int, spread: float = 1.0) -> Match:
        """The best match of the size of `box`, which is expected within `spread` of its own sizes."""
        search_patch = self._search_patch(frame, box, reach_cells)
        colour = density(search_patch.likelihood, *self._kernel)
        dx, dy, response, share, merit, steps = best_mode(
            search_patch.response_map, colour, COLOUR_SHARE, spread * math.sqrt(TARGET_CELLS)
        )
        found = box.shifted(dx * box.w / self._columns, dy * box.h / self._rows)
        return Match(found, response, share, merit, steps, search_patch)

    def colour_search(self, frame: Frame, box: Box) -> Box:
        """Where, within several sizes of `box`, the target's colours are densest. A cheap and rough guess."""
        region = box.scaled(COLOUR_SEARCH_CELLS / _COLOUR_SEARCH_KERNEL.size)
        side_px = COLOUR_SEARCH_CELLS * CELL_PX
        likelihood, _ = describe_colours(patch(frame, region, side_px, side_px), self._colours[LIKELIHOODS])
        colour = density(likelihood, _COLOUR_SEARCH_KERNEL, _COLOUR_SEARCH_KERNEL)
        dx, dy, *_ = best_mode(colour, colour, 0.0, COLOUR_SEARCH_CELLS / 2)
        return box.shifted(dx * region.w / COLOUR_SEARCH_CELLS, dy * region.h / COLOUR_SEARCH_CELLS)

    def growth(self, frame: Frame, box: Box) -> float:
        """The factor by which `box` should grow, from the responses at a smaller and a larger size."""
        small = self._search_patch(frame, box.scaled(1 / SIZE_STEP), 0).response_map.item()
        large = self._search_patch(frame, box.scaled(SIZE_STEP), 0).response_map.item()
        lead = (large - small) / max(large + small, 1e-3)
        return 1 + min(max(SIZE_GAIN * lead, -MAX_GROWTH), MAX_GROWTH)

    def learn(self, search_patch: SearchPatch, box: Box) -> None:
        """Train on the target at `box`, which lies in `search_patch`. A narrow patch is skipped."""
        if len(search_patch.response_map) <= 2 * REACH_CELLS:
            return
        rows, columns, _ = search_patch.cells.shape
        tall, wide, _ = self._weights.shape
        cx, cy = box.centre
        x = (cx - search_patch.region.x) / search_patch.region.w * columns - wide / 2
        y = (cy - search_patch.region.y) / search_patch.region.h * rows - tall / 2
        train(self._weights, self._mask, search_patch.cells, search_patch.response_map, x, y, FILTER_RATE)
        self._learn_colours(search_patch, box, COLOUR_RATE)
        self._updates += 1
        if self._updates % SAMPLE_EVERY == 0:
            if len(self._samples) >= MAX_SAMPLES:
                # At random, which leaves a few old ones. The first stays.
                del self._samples[self._random.randrange(1, MAX_SAMPLES)]
            self._samples.append((search_patch.cells, x, y))
        self._replay_sample(REPLAY_RATE)

    def _search_patch(self, frame: Frame, box: Box, reach_cells: int) -> SearchPatch:
        border = 2 * (self._context + reach_cells)
        columns, rows = self._columns + border, self._rows + border
        region = Box.around(*box.centre, box.w * columns / self._columns, box.h * rows / self._rows)
        image = patch(frame, region, columns * CELL_PX, rows * CELL_PX)
        cells, likelihood, bins = describe(image, self._colours[LIKELIHOODS])
        return SearchPatch(region, cells, likelihood, bins, correlate(cells, self._weights))

    def _replay_sample(self, rate: float) -> None:
        cells, x, y = (
            self._samples[0] if self._random.random() < FIRST_SHARE else self._random.choice(self._samples)
        )
        train(self._weights, self._mask, cells, correlate(cells, self._weights), x, y, rate)

    def _learn_colours(self, search_patch: SearchPatch, box: Box, rate: float) -> None:
        height, width = search_patch.bins.shape
        across, down = width / search_patch.region.w, height / search_patch.region.h
        cx, cy = box.centre
        x, y = (cx - search_patch.region.x) * across, (cy - search_patch.region.y) * down
        learn_colours(self._colours, search_patch.bins, x, y, box.w * across / 2, box.h * down / 2, rate)


def _radii(cells: int, context: int) -> Floats:
    """How far each of the filter's cells along one axis is from the middle, in halves of the box."""
    count = cells + 2 * context
    return (np.arange(count, dtype=np.float32) + np.float32(0.5 - count / 2)) / np.float32(cells / 2)


def _epanechnikov(radii: Floats) -> Floats:
    weights: Floats = np.maximum(1 - radii**2, 0)
    weights /= weights.sum()
    return weights
