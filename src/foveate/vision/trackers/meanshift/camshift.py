"""The four methods that Artner compares. They share Bradski's search window and ellipse."""

import math

import numpy as np

from foveate.geometry.box import Box
from foveate.jit import kernel
from foveate.video.frame import Frame
from foveate.vision.tracker import CameraMotion, Result, Tracker
from foveate.vision.trackers.meanshift import kernels
from foveate.vision.trackers.meanshift.colour_spaces import HSV, HUE, NO_HUE
from foveate.vision.trackers.meanshift.kernels import Histogram, Model
from foveate.vision.trackers.meanshift.sampling_grid import (
    MIN_HALF_PX,
    Blob,
    Node,
    Pair,
    SamplingGrid,
    clamp_half_size,
)
from foveate.vision.trackers.meanshift.search import MAX_ITERATIONS

FAILURE_THRESHOLD = 0.2
"""The paper has no test for failure. Ours is the Bhattacharyya coefficient of the model and the ellipse."""
FACE_ASPECT = 1.2
"""Bradski's window is this much taller than wide for a face. A first box nearer to square gets a square."""
CANDIDATE_SHARE = 0.7
FIRST_MODEL_SHARE = 0.5
"""α1, the part of `candidate`'s model that always comes from the first frame."""
_MIN_SHARE = 1e-7
"""A colour whose share has decayed to this leaves the model, which would otherwise only ever grow."""


class CamShift(Tracker):
    """Bradski's CAMShift: mean shift on the back-projection of a plain hue histogram."""

    _space = HUE
    _profile = kernels.FLAT

    def __init__(self, failure_threshold: float | None = None) -> None:
        self._failure = FAILURE_THRESHOLD if failure_threshold is None else failure_threshold

    def _start(self, frame: Frame, box: Box) -> None:
        half = clamp_half_size(frame, (box.w / 2, box.h / 2))
        grid = SamplingGrid(frame, self._space, half)
        node = grid.node(box.centre)
        colours = grid.histogram(node, half, self._profile)
        self._model = self._first_model = self._probabilities(colours, grid, node, half)
        self._reference = Model(colours)
        self._aspect = FACE_ASPECT if box.h / box.w > (1 + FACE_ASPECT) / 2 else 1.0
        self._box, self._window = box, half

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        box = self._box.shifted(camera.dx_px, camera.dy_px).scaled(camera.scale)
        half = clamp_half_size(frame, (self._window[0] * camera.scale, self._window[1] * camera.scale))
        grid = SamplingGrid(frame, self._space, half)
        target, visited = grid.node(box.centre), set[Node]()
        # A step back to any earlier pixel ends the search, since it would only go round from there.
        while target not in visited and len(visited) < MAX_ITERATIONS:
            visited.add(node := target)
            blob = grid.blob(node, half, self._weights(grid, node, half))
            target = grid.node(blob.centre) if blob else node
        if not blob:
            self._box, self._window = box, half
            return Result(box, 0.0, True, iterations=len(visited))
        result = self._conclude(grid, node, half, blob)
        self._box = result.box
        return result._replace(iterations=len(visited))

    def _probabilities(self, colours: Histogram, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        """The model: for each bin, how likely its pixels are to belong to the target."""
        colours[NO_HUE] = 0
        return colours

    def _weights(self, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        """The weight of each bin in the mean shift step from `node`."""
        return self._model

    def _conclude(self, grid: SamplingGrid, node: Node, half: Pair, blob: Blob) -> Result:
        """Read the ellipse and the next window off the converged one."""
        score, _ = grid.compare(node, _inner(half), self._reference)
        return self._ellipse(blob, blob.centre, score)

    def _ellipse(self, blob: Blob, centre: Pair, score: float) -> Result:
        half_side = math.sqrt(blob.mass / blob.peak)
        self._window = (half_side, half_side * self._aspect)
        width, height = (max(4 * math.sqrt(variance), 2 * MIN_HALF_PX) for variance in (blob.a, blob.c))
        box = Box.around(*centre, width, height)
        return Result(box, score, score < self._failure, angle_deg=blob.angle_deg, axes_px=blob.axes_px)


class Weighted(CamShift):
    """Allen, Xu and Jin: a histogram of all of HSV, in which pixels count less towards the rim."""

    _space = HSV
    _profile = kernels.EPANECHNIKOV

    def _probabilities(self, colours: Histogram, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        return colours


class Ratio(Weighted):
    """Allen, Xu and Jin: the weighted histogram, times o_min / o_u for the surround's histogram o."""

    def _probabilities(self, colours: Histogram, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        surround = grid.histogram(node, half, kernels.SURROUND)
        present = surround > 0
        model = colours.copy()
        model[present] *= surround[present].min(initial=np.inf) / surround[present]
        return model


class Candidate(Weighted):
    """Comaniciu, Ramesh and Meer, as Artner builds it: weights √(q/p), and a model that adapts."""

    def _weights(self, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        self._rho, weights = grid.compare(node, _inner(half), self._reference)
        return weights

    def _conclude(self, grid: SamplingGrid, node: Node, half: Pair, blob: Blob) -> Result:
        rho, seen = self._rho, grid.histogram(node, _inner(half))
        model = adapted(self._first_model, self._model, seen, FIRST_MODEL_SHARE, rho)
        shape = grid.blob(node, half, model) or blob
        self._model, self._reference = model, Model(model)
        return self._ellipse(shape, blob.centre, rho)._replace(rho=rho)


def _inner(half: Pair) -> Pair:
    return half[0] * CANDIDATE_SHARE, half[1] * CANDIDATE_SHARE


@kernel
def adapted(
    first: Histogram, previous: Histogram, candidate: Histogram, first_share: float, rho: float
) -> Histogram:
    """Artner's parameterised neglecting: q_t = α1 q_0 + α2 q_(t−1) + α3 p."""
    kept = (1 - first_share) * rho
    model = np.empty_like(first)
    for u in range(model.size):
        share = first_share * first[u] + kept * previous[u] + (1 - first_share - kept) * candidate[u]
        model[u] = share if share > _MIN_SHARE else 0
    return model


FAMILY = {"camshift": CamShift, "weighted": Weighted, "ratio": Ratio, "candidate": Candidate}
