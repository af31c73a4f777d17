"""The figures of an evaluation on crowds, and their table."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

from msgspec import Struct
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from foveate.tools.evaluation.crowds import ASSUMED_FPS, Crowd, run_crowd
from foveate.tools.evaluation.mot_metrics import score_crowd
from foveate.vision.detectors import describe
from foveate.vision.settings import settings_from_options


class CrowdFigures(Struct):
    hota: float
    idf1: float
    det_a: float
    ass_a: float
    ms_per_frame: float | None
    """None where results were read from a file."""
    frames: int


class CrowdReport(CrowdFigures):
    """The means over the sequences, and the sum of their frames."""

    path: str
    sequences: int
    crowds: dict[str, CrowdFigures]


def evaluate_crowds(
    path: Path, crowds: list[Crowd], settings: Mapping[str, object], progress: Console
) -> CrowdReport:
    if crowds[0].results is None:
        tracking, detection = settings_from_options(settings)
        progress.print(describe(detection, tracking), soft_wrap=True, highlight=False)
    each = {}
    for done, crowd in enumerate(crowds):
        if crowd.results is None and crowd.pictures.is_dir() and not crowd.fps:
            progress.print(f"{crowd.name} has no seqinfo.ini, so frameRate={ASSUMED_FPS:g} is assumed.")
        with progress.status(f"Sequence {done + 1} of {len(crowds)}"):
            run = run_crowd(crowd, settings)
            scores = score_crowd(crowd.truth, run.bodies, run.width, run.height)
        time_ms = None if run.cpu_s is None else 1000 * run.cpu_s / run.frames
        each[crowd.name] = CrowdFigures(*scores, time_ms, run.frames)
    rows = each.values()
    times_ms = [row.ms_per_frame for row in rows if row.ms_per_frame is not None]
    return CrowdReport(
        hota=fmean(row.hota for row in rows),
        idf1=fmean(row.idf1 for row in rows),
        det_a=fmean(row.det_a for row in rows),
        ass_a=fmean(row.ass_a for row in rows),
        ms_per_frame=fmean(times_ms) if times_ms else None,
        frames=sum(row.frames for row in rows),
        path=str(path),
        sequences=len(each),
        crowds=each,
    )


def table(report: CrowdReport) -> Table:
    result = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    result.add_column("Sequence", no_wrap=True)
    for heading in ("HOTA", "DetA", "AssA", "IDF1", "ms/frame"):
        result.add_column(heading, justify="right")
    for name, row in [*report.crowds.items(), *[("Mean", report)] * (report.sequences > 1)]:
        figures = (row.hota, row.det_a, row.ass_a, row.idf1, row.ms_per_frame)
        result.add_row(Text(name), *("" if figure is None else f"{figure:.3f}" for figure in figures))
    return result
