"""The figures of an evaluation, and their table."""

from collections.abc import Iterable
from statistics import fmean

from msgspec import Struct
from rich import box
from rich.table import Table
from rich.text import Text

from foveate.tools.evaluation import scoring
from foveate.tools.evaluation.runs import Run

Runs = dict[str, dict[str, Run]]
"""By sequence, then by tracker."""

SPEED_BASELINES = {"csrt": "× CSRT", "opencv-camshift": "× CamShift"}
"""The trackers that speeds are compared with, and the headings of their columns."""


class Scores(Struct):
    auc: float
    precision: float
    ms_per_frame: float
    iterations: float | None
    """Mean shift iterations per frame, for the methods that count them."""


class Summary(Scores):
    """One tracker's scores, as the mean over sequences."""

    speed: dict[str, float]
    """How many times as fast as each baseline in the run."""
    sequences: dict[str, Scores]
    starts: int
    """How many starts on each sequence the scores are the mean of."""


class Report(Struct):
    path: str
    sequences: int
    frames: int
    trackers: dict[str, Summary]


def summarise(path: str, runs: Runs) -> Report:
    first = next(iter(runs.values()))
    names = list(first)
    scores = {name: {sequence: _score(run[name]) for sequence, run in runs.items()} for name in names}
    cost_ms = {name: fmean(one.ms_per_frame for one in scores[name].values()) for name in names}
    trackers = {
        name: Summary(
            auc=fmean(one.auc for one in each.values()),
            precision=fmean(one.precision for one in each.values()),
            ms_per_frame=cost_ms[name],
            iterations=_mean(one.iterations for one in each.values()),
            speed={other: cost_ms[other] / cost_ms[name] for other in SPEED_BASELINES if other in cost_ms},
            sequences=each,
            starts=len(first[name].passes),
        )
        for name, each in scores.items()
    }
    return Report(path, len(runs), sum(len(run[names[0]].results) for run in runs.values()), trackers)


def _score(run: Run) -> Scores:
    return Scores(
        auc=float(run.success_curve.mean()),
        precision=fmean(scoring.precision(each.boxes, each.truth) for each in run.passes),
        ms_per_frame=fmean(1000 * each.cpu_s / len(each.results) for each in run.passes),
        iterations=_mean(result.iterations for each in run.passes for result in each.results),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def table(report: Report, *, per_sequence: bool) -> Table:
    baselines = {name: heading for name, heading in SPEED_BASELINES.items() if name in report.trackers}
    result = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    result.add_column("Tracker", no_wrap=True)
    for heading in ("AUC", "Precision", "ms/frame", "Iter.", *baselines.values()):
        result.add_column(heading, justify="right")
    for name, summary in report.trackers.items():
        speeds = [summary.speed[baseline] for baseline in baselines]
        result.add_row(name, *_cells(summary), *(f"{speed:.{1 if speed >= 1 else 2}f}" for speed in speeds))
        if per_sequence:
            for sequence, scores in summary.sequences.items():
                result.add_row(Text(f"  {sequence}"), *_cells(scores), style="dim")
    return result


def _cells(scores: Scores) -> list[str]:
    iterations = "" if scores.iterations is None else f"{scores.iterations:.1f}"
    return [f"{scores.auc:.3f}", f"{scores.precision:.3f}", f"{scores.ms_per_frame:.3f}", iterations]
