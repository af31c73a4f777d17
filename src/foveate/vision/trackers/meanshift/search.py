"""Comaniciu and Ramesh's search: mean shift to a peak of ρ, and the measure γ that scores the peak."""

from collections.abc import Iterable
from typing import NamedTuple

from foveate.geometry.box import Box
from foveate.video.frame import Frame
from foveate.vision.trackers.meanshift import kernels
from foveate.vision.trackers.meanshift.colour_spaces import RG
from foveate.vision.trackers.meanshift.kernels import Model
from foveate.vision.trackers.meanshift.sampling_grid import Node, Pair, SamplingGrid, clamp_half_size

MAX_ITERATIONS = 20
"""The papers name no cap. Searches that have a target to find stay well below it."""
HALF_PHI_GRADIENT = 10.0
"""The gradient, in grey levels per pixel, at which φ is ½. A face's outline is about this steep."""
_TRIMMED = kernels.BORDER_POINTS // 10

PAPER_PICTURE_PX = (320, 240)
PAPER_HALF_PX = (37, 51)
START_PLACES = ((1 / 2, 1 / 2), (1 / 4, 1 / 4), (3 / 4, 1 / 4), (1 / 4, 3 / 4), (3 / 4, 3 / 4))
"""The centres of the five ellipses that detection starts from, as shares of the picture."""


class Peak(NamedTuple):
    centre: Pair
    half: Pair
    rho: float
    phi: float
    iterations: int

    @property
    def gamma(self) -> float:
        return (self.rho + self.phi) / 2

    @property
    def box(self) -> Box:
        return Box.around(*self.centre, 2 * self.half[0], 2 * self.half[1])


def find_peak(grid: SamplingGrid, model: Model, start: Pair, half: Pair) -> Peak:
    """The location optimisation of section 4, at one bandwidth."""
    node, rho, iterations = grid.ascend(grid.node(start), half, model, MAX_ITERATIONS)
    return Peak(grid.point(node), half, rho, _phi(grid, node, half), iterations)


def _phi(grid: SamplingGrid, node: Node, half: Pair) -> float:
    """The mean gradient across the border between the 10th and 90th percentiles, brought to 0..1."""
    gradients = sorted(grid.border_gradients(node, half).tolist())[_TRIMMED:-_TRIMMED]
    mean: float = sum(gradients) / len(gradients)
    return mean / (mean + HALF_PHI_GRADIENT)


def find_peak_over_scales(
    frame: Frame, model: Model, start: Pair, half: Pair, factors: Iterable[float]
) -> Peak:
    """Search at `half`, then from that peak at each multiple of it. The highest γ wins; iterations add up."""
    others = [clamp_half_size(frame, (half[0] * factor, half[1] * factor)) for factor in factors]
    largest = max([half, *others])
    grid = SamplingGrid(frame, RG, largest)
    grid.window(grid.node(start), largest)
    first = find_peak(grid, model, start, half)
    peaks = [first, *(find_peak(grid, model, first.centre, other) for other in others)]
    best = max(peaks, key=lambda peak: peak.gamma)
    return best._replace(iterations=sum(peak.iterations for peak in peaks))


def start_ellipse(frame: Frame, index: int) -> tuple[Pair, Pair]:
    """The centre and half sizes of one of the five ellipses, covering the same share of any picture."""
    scale = (frame.width * frame.height / (PAPER_PICTURE_PX[0] * PAPER_PICTURE_PX[1])) ** 0.5
    across, down = START_PLACES[index % len(START_PLACES)]
    half = clamp_half_size(frame, (PAPER_HALF_PX[0] * scale, PAPER_HALF_PX[1] * scale))
    return (across * frame.width, down * frame.height), half
