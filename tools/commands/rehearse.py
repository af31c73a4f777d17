"""`foveate rehearse`: score camera control in simulation."""

import itertools
import os
from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from foveate.errors import FoveateError, UsageError
from foveate.tools.options import print_json

app = typer.Typer()

_MAX_JOBS = 8
"""Each takes some 400 MB."""


@app.command()
def rehearse(
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Chooses the people and their paths.")] = 0,
    scenario: Annotated[
        list[str] | None,
        typer.Option(help="Only these: still, step, walk, dodge, presenter, approach, crossing, occlusion."),
    ] = None,
    controller: Annotated[
        list[str] | None,
        typer.Option(help="Only these: foveate, predictive, pid, pid-oracle, move-and-wait."),
    ] = None,
    style: Annotated[str, typer.Option(help="Foveate's control.style: smooth or tight.")] = "smooth",
    delay_ms: Annotated[
        list[int] | None, typer.Option(min=0, max=1000, help="Video delays, in place of 70, 200 and 400.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(help="Simulate this camera from its stored calibration, not an EVI-D30.")
    ] = None,
    calibration: Annotated[Path | None, typer.Option(help="The same, from a calibration file.")] = None,
    video: Annotated[
        Path | None,
        typer.Option(help="Turn the head over this video, and follow each labelled person in turn."),
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(help="The video's labels: MOTChallenge's rows, or one box to a frame.")
    ] = None,
    person: Annotated[
        list[int] | None, typer.Option(help="Only these ids, in place of all who are there for 4 s.")
    ] = None,
    view_share: Annotated[
        float | None, typer.Option(help="How much of the video's width the head sees. Otherwise 0.5.")
    ] = None,
    plots: Annotated[
        Path | None, typer.Option(help="The folder for the plots. Otherwise `rehearsal` in the state folder.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, max=64, help="Processes. Otherwise one a core.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows as JSON.")] = False,
) -> None:
    """Score camera control in simulation, beside a predictive law, PID and move-and-wait.

    The real vision and control follow drawn people, or those in a labelled video. Time is virtual, so a seed
    always gives the same result. No camera moves. The whole rehearsal takes a few minutes.
    """
    from msgspec.structs import replace
    from rich.console import Console
    from rich.progress import Progress

    from foveate import paths
    from foveate.calibration import path_of, read
    from foveate.control.settings import Style
    from foveate.tools.rehearsal import cases, report, runs
    from foveate.tools.rehearsal.labelled_video import filmed_cases
    from foveate.vision import detectors
    from foveate.vision.settings import DetectionSettings

    if video and truth and not scenario:
        filmed = {each.name: each for each in filmed_cases(video, truth, person, view_share)}
        controller, delay_ms = (
            controller or ["foveate"],
            delay_ms or (None if camera or calibration else [200]),
        )
    elif video or truth or person or view_share is not None:
        raise UsageError("real video needs both --video and --truth, and takes no --scenario")
    else:
        filmed = {}
    scenarios = list(filmed) or _chosen("scenario", scenario, cases.SCENARIOS)
    controllers = _chosen("controller", controller, cases.CONTROLLERS)
    if style not in get_args(Style):
        raise UsageError(f"there is no style {style!r}: choose from {', '.join(get_args(Style))}")
    delays_ms = sorted(set(delay_ms or ()))
    if camera is not None:
        if calibration:
            raise UsageError("give --camera or --calibration, not both")
        if not (calibration := path_of(camera)).exists():
            raise FoveateError(f"the camera {camera!r} has no calibration. Run `foveate calibrate` first.")
    stored = read(calibration) if calibration else None
    folder = plots or paths.state_dir() / "rehearsal"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FoveateError(f"cannot make the folder {folder}: {error.strerror}") from None
    detectors.prepare()

    notes = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    notes.print(detectors.describe(DetectionSettings()))
    if stored or not set(delays_ms) <= set(cases.DELAYS_MS):
        notes.print("The baselines are tuned for an EVI-D30 at 70, 200 and 400 ms, and could do better here.")
    with (
        runs.processes(jobs or min(len(os.sched_getaffinity(0)), _MAX_JOBS)) as pool,
        Progress(console=notes, transient=True, disable=not notes.is_terminal) as progress,
    ):
        if stored:
            stored = replace(stored, flipped=(False, False)) if filmed else stored
            truths = [replace(stored, video_delay_s=each / 1000) for each in delays_ms] or [stored]
            pairs = [
                (name, cases.CameraCase(each, each, direct=True)) for name in scenarios for each in truths
            ]
        else:
            situations = itertools.product(scenarios, delays_ms or cases.DELAYS_MS)
            pairs = [(name, cases.usual_camera(name, each, seed)) for name, each in situations]
            cameras = list(dict.fromkeys(each for _, each in pairs))
            measuring = progress.track(
                pool.map(runs.calibrated, cameras), len(cameras), description="Calibrating"
            )
            calibrated = dict(zip(cameras, measuring, strict=True))
            pairs = [(name, calibrated[each]) for name, each in pairs]
        planned = [
            cases.Case(name, law, seed, each, cast(Style, style), filmed.get(name))
            for name, each in pairs
            for law in controllers
        ]
        results = list(progress.track(pool.map(runs.play, planned), len(planned), description="Rehearsing"))

    rows = [result.row for result in results]
    if as_json:
        print_json(rows)
    else:
        verdict = report.video_verdict(rows) if filmed else report.verdict(rows)
        Console(markup=False, highlight=False).print(report.table(rows), verdict)
    try:
        report.write_plots(folder, results)
    except OSError as error:
        raise FoveateError(f"cannot write the plots in {folder}: {error.strerror}") from None
    notes.print(f"The plots are in {folder}")


def _chosen(what: str, given: list[str] | None, known: tuple[str, ...]) -> list[str]:
    names = [name.strip() for each in given or known for name in each.split(",")]
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"there is no {what} {unknown[0]!r}: choose from {', '.join(known)}")
    return [name for name in known if name in names]
