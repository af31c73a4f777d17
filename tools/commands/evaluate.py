"""`foveate evaluate`: score trackers on labelled video."""

from pathlib import Path
from typing import Annotated

import typer

from foveate.errors import FoveateError, UsageError
from foveate.tools.options import print_json

app = typer.Typer()


@app.command()
def evaluate(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="A labelled video or image folder, or a folder of such. Each PATH gets a table.",
        ),
    ],
    method: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            "-m",
            help="Trackers to run, separated by commas: face, face:yunet, face:cascade, object, "
            "comaniciu-ramesh, camshift, weighted, ratio, candidate (each also with +kalman), csrt, kcf, "
            "mosse, opencv-camshift, or the groups published, opencv and all (the default).",
        ),
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(help="The ground truth of a single sequence: x, y, w, h for each frame, or a gt.txt."),
    ] = None,
    first_frame: Annotated[
        int | None,
        typer.Option(min=0, help="The frame (from 0) of the first row, if only a part is labelled."),
    ] = None,
    starts: Annotated[
        int,
        typer.Option(
            min=1,
            max=100,
            help="Average over this many starts: the first box, and copies shifted by 3% of its size. "
            "1 is OTB's one-pass evaluation; 5 gives steadier figures.",
        ),
    ] = 1,
    plots: Annotated[
        Path | None,
        typer.Option(
            help="Write success plots and distance curves into this folder, and for "
            "comaniciu-ramesh the paths of its searches and the surface of ρ."
        ),
    ] = None,
    results: Annotated[
        Path | None,
        typer.Option(
            help="Crowds: score this MOTChallenge file or table of `foveate track`, and run no tracker. "
            "For several sequences, a folder with a file named after each."
        ),
    ] = None,
    person_model: Annotated[
        str | None, typer.Option(metavar="FILE", help="Crowds: another export of YOLOX.")
    ] = None,
    max_faces: Annotated[
        int | None, typer.Option(min=1, max=200, help="Crowds: the most people tracked at once.")
    ] = None,
    per_sequence: Annotated[bool, typer.Option("--per-sequence", help="Also list each sequence.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Score trackers on labelled video, beside OpenCV's.

    Each tracker starts from the first box and is never restarted. All get the same decoded frames and one
    thread. Times are CPU times; they include detectors, and exclude decoding and warm-up.

    A crowd with MOTChallenge's gt.txt is tracked as `foveate track` would, and scored by HOTA and IDF1.
    """
    from rich.console import Console

    from foveate.tools.evaluation import crowd_report, crowds
    from foveate.tools.evaluation.registry import tracker_factories
    from foveate.tools.evaluation.report import Runs, summarise, table
    from foveate.tools.evaluation.runs import run_all
    from foveate.tools.evaluation.sequences import find_sequences

    if truth and len(paths) > 1:
        raise UsageError("--truth belongs to one sequence: give a single PATH with it")
    trackers = tracker_factories(method or ["all"])
    console, progress = Console(markup=False, highlight=False), Console(stderr=True, markup=False)
    reports: list[object] = []
    for_crowds = {"person_model": person_model, "max_faces": max_faces}
    settings = {name: value for name, value in for_crowds.items() if value is not None}
    try:
        crowd_sets = [crowds.find_crowds(path, truth, results) for path in paths]
        if all(crowd_sets) and (method or plots or first_frame is not None or starts > 1):
            raise UsageError(
                "--method, --plots, --first-frame and --starts are for single targets, not crowds"
            )
        if not any(crowd_sets) and (results or settings):
            raise UsageError(
                "--results, --person-model and --max-faces are for crowds, whose ground truth has rows of "
                "frame, id, x, y, w, h"
            )
        sets = [
            [] if found else find_sequences(path, truth, first_frame)
            for path, found in zip(paths, crowd_sets, strict=True)
        ]
        if plots:
            plots.mkdir(parents=True, exist_ok=True)
        for number, (path, sequences, found) in enumerate(zip(paths, sets, crowd_sets, strict=True), 1):
            if found:
                reports.append(scored := crowd_report.evaluate_crowds(path, found, settings, progress))
                if not as_json:
                    console.print(
                        f"{path}: {_size(scored.sequences, scored.frames)}", crowd_report.table(scored)
                    )
                continue
            runs: Runs = {}
            for done, sequence in enumerate(sequences):
                with progress.status(f"Sequence {done + 1} of {len(sequences)}"):
                    runs[sequence.name] = run_all(sequence, trackers, warm_up=not done, starts=starts)
            reports.append(report := summarise(str(path), runs))
            if not as_json:
                count = _size(report.sequences, report.frames)
                count += f", mean of {starts} starts" * (starts > 1)
                console.print(f"{path}: {count}", table(report, per_sequence=per_sequence))
            if plots:
                from foveate.tools.evaluation.plots import write_plots
                from foveate.tools.evaluation.search_plots import first_labelled, write_search_plots

                title = path.resolve().name
                write_plots(folder := plots / f"{number}-{title}" if len(paths) > 1 else plots, title, runs)
                if any(name.startswith("comaniciu-ramesh") for name in trackers):
                    for sequence in sequences:
                        write_search_plots(folder, sequence.name, *first_labelled(sequence))
    except OSError as error:
        raise FoveateError(f"cannot use {error.filename}: {error.strerror}") from error
    if as_json:
        print_json({"sets": reports})


def _size(sequences: int, frames: int) -> str:
    return f"{sequences} sequence{'s' * (sequences > 1)}, {frames} frames"
