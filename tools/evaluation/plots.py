"""OTB's success plot, and Artner's curves of the distance to ground truth."""

from pathlib import Path

import numpy as np

from foveate.tools.evaluation import scoring
from foveate.tools.evaluation.opencv_baselines import OPENCV_TRACKERS
from foveate.tools.evaluation.report import Runs
from foveate.tools.evaluation.runs import Run
from foveate.tools.figures import Axes, Figure, rc_context

_DPI = 120
_LINEAR_UP_TO_PX = 10
"""Distances beyond this are drawn on a log scale, or one lost tracker would flatten all other curves."""


def write_plots(folder: Path, title: str, runs: Runs) -> None:
    """Write `success.png`, and `distance-NAME.png` for each sequence."""
    folder.mkdir(parents=True, exist_ok=True)
    with rc_context({"text.parse_math": False}):
        _success(title, runs).savefig(folder / "success.png", dpi=_DPI)
        for sequence, by_tracker in runs.items():
            _distance(sequence, by_tracker).savefig(folder / f"distance-{sequence}.png", dpi=_DPI)


def _success(title: str, runs: Runs) -> Figure:
    names = list(next(iter(runs.values())))
    curves = {name: np.mean([run[name].success_curve for run in runs.values()], 0) for name in names}
    figure, axes = _canvas(f"Success on {title}", "Overlap threshold", "Share of frames above it", 8)
    for name in sorted(names, key=lambda name: -curves[name].mean()):
        label = f"{name}  {curves[name].mean():.3f}"
        axes.plot(scoring.OVERLAP_THRESHOLDS, curves[name], _style(name, names), label=label, linewidth=2)
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    figure.legend(loc="outside right center", title="AUC", frameon=False)
    return figure


def _distance(sequence: str, runs: dict[str, Run]) -> Figure:
    title = f"Distance to ground truth on {sequence}"
    figure, axes = _canvas(title, "Frames since the first box", "Centre, width and height (px)", 11)
    for name, run in runs.items():
        frames = np.flatnonzero(scoring.labelled(run.truth))
        distances = scoring.distances_px(run.boxes, run.truth)[frames]
        axes.plot(frames, distances, _style(name, list(runs)), label=name, linewidth=1.2)
    axes.set_yscale("symlog", linthresh=_LINEAR_UP_TO_PX, linscale=0.5, subs=range(2, 10))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_ylim(bottom=0)
    axes.margins(x=0)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _canvas(title: str, x_label: str, y_label: str, width_in: float) -> tuple[Figure, Axes]:
    figure = Figure((width_in, 5), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    return figure, axes


def _style(name: str, names: list[str]) -> str:
    """A tracker looks the same in every plot. OpenCV's are dashed."""
    index = names.index(name)
    return f"C{index % 10}" + ("--" if name in OPENCV_TRACKERS else "-" if index < 10 else ":")
