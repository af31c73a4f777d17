"""Comaniciu and Ramesh's figures 2 and 3: where detection starts and goes, and the surface that it climbs."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveate.geometry.box import Box
from foveate.tools.evaluation.scoring import labelled
from foveate.tools.evaluation.sequences import Sequence
from foveate.tools.figures import Axes, Figure, rc_context
from foveate.video.frame import Frame, Pixels
from foveate.vision.detectors.colour import ColourDetector
from foveate.vision.trackers.meanshift.colour_spaces import RG
from foveate.vision.trackers.meanshift.face_model import sample_histogram, skin_model
from foveate.vision.trackers.meanshift.face_search import SHRINK_FACTORS, start_ellipses
from foveate.vision.trackers.meanshift.kernels import Model
from foveate.vision.trackers.meanshift.sampling_grid import Pair, SamplingGrid, clamp_half_size
from foveate.vision.trackers.meanshift.search import MAX_ITERATIONS, find_peak_over_scales

_DPI = 120
_SURFACE_POINTS = 48
_COLOURS = ("#ff3b30", "#ffcc00", "#00c7ff", "#ff5ce1", "#ff8a00")
_FACE_COLOUR = "#00e05a"
_TRACKER_STARTS = ((-0.5, -0.4), (0.5, -0.4), (-0.5, 0.4), (0.5, 0.4))
"""From the labelled box's centre, in its width and height."""

Steps = NDArray[np.float64]
"""A row of x, y and ρ for the start of a search, and one for each of its steps."""


def first_labelled(sequence: Sequence) -> tuple[Pixels, Box]:
    start = int(labelled(sequence.truth).argmax())
    return next(islice(sequence.images(), start, None)), Box(*sequence.truth[start].tolist())


def write_search_plots(folder: Path, name: str, image: Pixels, face: Box) -> None:
    """Write `detection-NAME.png` and `surface-NAME.png` for one picture and its labelled box."""
    frame = Frame.from_bgr(image)
    with rc_context({"text.parse_math": False}):
        _detection(name, image, frame).savefig(folder / f"detection-{name}.png", dpi=_DPI)
        _surfaces(name, frame, face).savefig(folder / f"surface-{name}.png", dpi=_DPI)


def mean_shift_steps(frame: Frame, model: Model, start: Pair, half: Pair) -> Steps:
    grid = SamplingGrid(frame, RG, half)
    nodes = [grid.node(start)]
    while len(nodes) <= MAX_ITERATIONS and (node := grid.ascend(nodes[-1], half, model, 1)[0]) != nodes[-1]:
        nodes.append(node)
    return np.array([(*grid.point(node), grid.compare(node, half, model)[0]) for node in nodes])


def _detection(name: str, image: Pixels, frame: Frame) -> Figure:
    figure = Figure((9, 1.2 + 8 * min(frame.height / frame.width, 1.2)), layout="constrained")
    axes = figure.add_subplot(title=f"Detection from five ellipses on {name}", xticks=[], yticks=[])
    axes.imshow(
        image[..., ::-1] if image.ndim == 3 else image, "gray", extent=(0, frame.width, frame.height, 0)
    )
    model = skin_model()
    for index, ((centre, half), colour) in enumerate(zip(start_ellipses(frame), _COLOURS, strict=True)):
        steps = mean_shift_steps(frame, model, centre, half)
        top = steps[-1, 0], steps[-1, 1]
        shrunk = find_peak_over_scales(frame, model, top, half, SHRINK_FACTORS)
        labels = ("Start", "Mean shift steps", "Best smaller bandwidth") if not index else ("", "", "")
        _ellipse(axes, Box.around(*centre, 2 * half[0], 2 * half[1]), color=colour, label=labels[0])
        axes.plot(*steps.T[:2], "o-", color=colour, markersize=4, markeredgecolor="black", label=labels[1])
        axes.plot(*zip(top, shrunk.centre, strict=True), ":", color=colour)
        _ellipse(axes, shrunk.box, color=colour, linestyle=":", label=labels[2])
    for index, (box, score) in enumerate(ColourDetector().search(frame)):
        _ellipse(axes, box, color=_FACE_COLOUR, linewidth=3, label="" if index else "Detected")
        axes.text(box.centre[0], box.y + box.h, f"γ {score:.2f}", ha="center", va="top", backgroundcolor="w")
    axes.set(xlim=(0, frame.width), ylim=(frame.height, 0))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _ellipse(axes: Axes, box: Box, **style: Any) -> None:
    turns = np.linspace(0, 2 * np.pi, 90)
    axes.plot(box.centre[0] + box.w / 2 * np.cos(turns), box.centre[1] + box.h / 2 * np.sin(turns), **style)


def _surfaces(name: str, frame: Frame, face: Box) -> Figure:
    figure = Figure((13, 6), layout="constrained")
    figure.suptitle(f"The Bhattacharyya coefficient ρ on {name}, and the mean shift's steps")
    ellipses, (x, y) = start_ellipses(frame), face.centre
    near = [(x + across * face.w, y + down * face.h) for across, down in _TRACKER_STARTS]
    own = Model(sample_histogram(frame, face)), clamp_half_size(frame, (face.w / 2, face.h / 2))
    panels = (
        ("Detection: the skin model", skin_model(), ellipses[0][1], frame.bounds, [c for c, _ in ellipses]),
        ("Tracking: the labelled box's model", *own, face.scaled(2.5), near),
    )
    for column, (title, model, half, region, starts) in enumerate(panels, 1):
        axes = figure.add_subplot(1, 2, column, projection="3d", computed_zorder=False)
        axes.plot_surface(*_surface(frame, model, half, region), cmap="viridis", alpha=0.85, linewidth=0)
        for start, colour in zip(starts, _COLOURS, strict=False):
            steps = mean_shift_steps(frame, model, start, half)
            axes.plot(*steps.T, "o-", color=colour, markersize=4, markeredgecolor="black")
            axes.plot(*steps[-1:].T, "^", color=colour, markersize=9, markeredgecolor="black")
        axes.set(title=title, xlabel="x (px)", ylabel="y (px)", zlabel="ρ")
        axes.invert_yaxis()
        axes.view_init(elev=42, azim=-70)
    return figure


def _surface(frame: Frame, model: Model, half: Pair, region: Box) -> tuple[Steps, Steps, Steps]:
    grid = SamplingGrid(frame, RG, half)
    across = np.linspace(max(region.x, 0), min(region.x + region.w, frame.width), _SURFACE_POINTS)
    down = np.linspace(max(region.y, 0), min(region.y + region.h, frame.height), _SURFACE_POINTS)
    rho = [[grid.compare(grid.node((x, y)), half, model)[0] for x in across] for y in down]
    xs, ys = np.meshgrid(across, down)
    return xs, ys, np.array(rho)
