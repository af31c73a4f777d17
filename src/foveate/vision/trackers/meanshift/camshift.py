"""The four methods that Artner compares. They share Bradski's search window and ellipse."""

import math

import numpy as np

from foveate.geometry.box import Box
from foveate.jit import kernel
from foveate.video.frame import Frame
from foveate.vision import thresholds
from foveate.vision.tracker import STILL, CameraMotion, Result, Tracker
from foveate.vision.trackers.meanshift import kernels
from foveate.vision.trackers.meanshift.colour_spaces import HSV, HUE, NO_HUE
from foveate.vision.trackers.meanshift.kernels import Histogram, Model
from foveate.vision.trackers.meanshift.sampling_grid import (
    MAX_SAMPLES,
    MIN_HALF_PX,
    Blob,
    Node,
    Pair,
    SamplingGrid,
    clamp_half_size,
)
from foveate.vision.trackers.meanshift.search import MAX_ITERATIONS

FAILURE_THRESHOLD = thresholds.FAILURE["camshift"]
"""The paper has no test for failure. Ours is the Bhattacharyya coefficient of the model and the ellipse."""
FACE_ASPECT = 1.2
"""Bradski's window is this much taller than wide for a face. A first box nearer to square gets a square."""
CANDIDATE_SHARE = 0.7
FIRST_MODEL_SHARE = 0.5
"""α1, the part of `candidate`'s model that always comes from the first frame."""
WINDOW_GROWTH = 2.0
"""With 16,384 bins the window stays between the first box's size and this many times that."""
BACK_PROJECTION_SAMPLES = 1200
"""Moments need fewer samples than a histogram does."""
_MIN_SHARE = 1e-7
"""A colour whose share has decayed to this leaves the model, which would otherwise only ever grow."""

_Converged = tuple[Blob, Pair, float, float | None]
"""The moments that give the ellipse, its centre, the score, and ρ if the method has one."""


class CamShift(Tracker):
    """Bradski's CAMShift: mean shift on the back-projection of a plain hue histogram."""

    _space = HUE
    _profile = kernels.FLAT
    _samples = MAX_SAMPLES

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
        self._box, self._window, self._first_half = box, half, half

    def _step(self, frame: Frame, camera: CameraMotion) -> Result:
        box = (
            self._box
            if camera is STILL
            else self._box.shifted(camera.dx_px, camera.dy_px).scaled(camera.scale)
        )
        half = clamp_half_size(frame, (self._window[0] * camera.scale, self._window[1] * camera.scale))
        grid = SamplingGrid(frame, self._space, half, self._samples)
        target, visited = grid.node(box.centre), set[Node]()
        # A step back to any earlier pixel ends the search, since it would only go round from there.
        while target not in visited and len(visited) < MAX_ITERATIONS:
            visited.add(node := target)
            blob = grid.blob(node, half, self._weights(grid, node, half))
            target = grid.node(blob.centre) if blob else node
        if blob:
            blob, centre, score, rho = self._conclude(grid, node, half, blob)

        # No pixel is read from here on.
        if camera.scale != 1:
            first = self._first_half
            self._first_half = clamp_half_size(frame, (first[0] * camera.scale, first[1] * camera.scale))
        if not blob:
            self._box, self._window = box, half
            return Result(box, 0.0, True, iterations=len(visited))
        self._window, (half_w, half_h) = self._sizes(blob)
        self._box = Box.around(*centre, 2 * half_w, 2 * half_h)
        lost = score < self._failure
        return Result(self._box, score, lost, rho, None, None, blob.angle_deg, blob.axes_px, len(visited))

    def _probabilities(self, colours: Histogram, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        """The model: for each bin, how likely its pixels are to belong to the target."""
        colours[NO_HUE] = 0
        return colours

    def _weights(self, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        """The weight of each bin in the mean shift step from `node`."""
        return self._model

    def _conclude(self, grid: SamplingGrid, node: Node, half: Pair, blob: Blob) -> _Converged:
        return blob, blob.centre, grid.compare(node, _inner(half), self._reference)[0], None

    def _sizes(self, blob: Blob) -> tuple[Pair, Pair]:
        """Half the next window, and half the ellipse's upright box."""
        half_side = math.sqrt(blob.mass / blob.peak)
        box = max(2 * math.sqrt(blob.a), MIN_HALF_PX), max(2 * math.sqrt(blob.c), MIN_HALF_PX)
        return (half_side, half_side * self._aspect), box


class Weighted(CamShift):
    """Allen, Xu and Jin: a histogram of all of HSV, in which pixels count less towards the rim."""

    _space = HSV
    _profile = kernels.EPANECHNIKOV
    _samples = BACK_PROJECTION_SAMPLES

    def _probabilities(self, colours: Histogram, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        return colours

    def _sizes(self, blob: Blob) -> tuple[Pair, Pair]:
        """Bradski's rule shrinks a window whose mean probability is under a quarter of its largest.

        With this many bins that holds on the target itself, and the window would collapse on to one colour.
        """
        (window_w, window_h), (box_w, box_h) = super()._sizes(blob)
        w, h = self._first_half
        window = min(max(window_w, w), WINDOW_GROWTH * w), min(max(window_h, h), WINDOW_GROWTH * h)
        return window, (max(box_w, w), max(box_h, h))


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

    _samples = MAX_SAMPLES

    def _weights(self, grid: SamplingGrid, node: Node, half: Pair) -> Histogram:
        self._rho, weights = grid.compare(node, _inner(half), self._reference)
        return weights

    def _conclude(self, grid: SamplingGrid, node: Node, half: Pair, blob: Blob) -> _Converged:
        rho, seen = self._rho, grid.histogram(node, _inner(half))
        model = adapted(self._first_model, self._model, seen, FIRST_MODEL_SHARE, rho)
        shape = grid.blob(node, half, model) or blob
        self._model, self._reference = model, Model(model)
        return shape, blob.centre, rho, rho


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
