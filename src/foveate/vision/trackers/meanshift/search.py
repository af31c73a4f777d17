"""Comaniciu and Ramesh's search: mean shift to a peak of ρ, and the measure γ that scores the peak."""

from collections.abc import Iterable
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.trackers.meanshift.border import measure_borders
from foveate.vision.trackers.meanshift.colour_spaces import RG
from foveate.vision.trackers.meanshift.kernels import Model
from foveate.vision.trackers.meanshift.sampling_grid import Pair, SamplingGrid, clamp_half_size

MAX_ITERATIONS = 20
"""The papers name no cap. Searches that have a target to find stay well below it."""


class Peak(NamedTuple):
    centre: Pair
    half: Pair
    rho: float
    phi: float
    contrast: float
    """How much more of the model's colour lies inside the border than around it, from −1 to 1."""
    iterations: int

    @property
    def gamma(self) -> float:
        return (self.rho + self.phi) / 2

    @property
    def fit(self) -> float:
        """γ alone is as high on any part of a face as on the whole, and highest on an eye."""
        return self.gamma + self.contrast

    @property
    def box(self) -> Box:
        return Box.around(*self.centre, 2 * self.half[0], 2 * self.half[1])


def peaks_over_scales(
    frame: Frame, model: Model, start: Pair, half: Pair, factors: Iterable[float]
) -> list[Peak]:
    """The location optimisation of section 4 at `half`, then from that peak at each multiple of it."""
    halves = [half, *(clamp_half_size(frame, (half[0] * factor, half[1] * factor)) for factor in factors)]
    grid = SamplingGrid(frame, RG, largest := max(halves))
    grid.window(node := grid.node(start), largest)
    first = grid.ascend(node, half, model, MAX_ITERATIONS)
    climbs = [first, *(grid.ascend(first[0], other, model, MAX_ITERATIONS) for other in halves[1:])]
    ellipses = [(grid.point(climb[0]), each) for climb, each in zip(climbs, halves, strict=True)]
    borders = measure_borders(frame, model, ellipses)
    return [
        Peak(*ellipse, rho, phi, contrast, iterations)
        for ellipse, (_, rho, iterations), (phi, contrast) in zip(ellipses, climbs, borders, strict=True)
    ]


def find_peak_over_scales(
    frame: Frame, model: Model, start: Pair, half: Pair, factors: Iterable[float]
) -> Peak:
    """The best fit of `peaks_over_scales`."""
    return max(peaks_over_scales(frame, model, start, half, factors), key=lambda peak: peak.fit)
