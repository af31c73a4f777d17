"""`foveate track`: track through a video file."""

import json
import sys
from collections import Counter
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from foveate.control.settings import ControlSettings, Framed, ShotSize, Style
from foveate.errors import UsageError
from foveate.vision.settings import (
    DetectorName,
    Method,
    Subjects,
    TargetRule,
    TrackingSettings,
    settings_from_options,
)

if TYPE_CHECKING:
    from rich.progress import Progress

app = typer.Typer()
_DEFAULTS = TrackingSettings()


@app.command()
def track(
    source: Annotated[Path, typer.Argument(metavar="VIDEO", help="The file to read.")],
    box: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="Track what is in this box in the first frame, alone."),
    ] = None,
    subjects: Annotated[
        Subjects, typer.Option(case_sensitive=False, help="Track whole people, or only faces.")
    ] = _DEFAULTS.subjects,
    method: Annotated[
        Method | None,
        typer.Option(case_sensitive=False, help="The tracker. The default is face, or with --box object."),
    ] = None,
    detector: Annotated[DetectorName, typer.Option(case_sensitive=False, help="The face detector.")] = "auto",
    out: Annotated[Path | None, typer.Option(metavar="F.csv", help="Write the table of tracks here.")] = None,
    visits: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write a row for each person's stay here.")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="F.mp4", help="Write the video with its tracks.")
    ] = None,
    reframe: Annotated[
        bool,
        typer.Option("--reframe", help="Make --video a smooth crop that follows the target, without boxes."),
    ] = False,
    style: Annotated[
        Style | None, typer.Option(case_sensitive=False, help="How the crop moves. The default is smooth.")
    ] = None,
    shot: Annotated[
        ShotSize | None, typer.Option(case_sensitive=False, help="How much of a person the crop shows.")
    ] = None,
    framed: Annotated[
        Framed, typer.Option("--frame", case_sensitive=False, help="Follow one person, or everyone.")
    ] = "one",
    choose: Annotated[
        TargetRule, typer.Option(case_sensitive=False, help="Who becomes the target.")
    ] = _DEFAULTS.choose,
    threshold: Annotated[
        float | None, typer.Option(help="The least score of a face that starts a track.")
    ] = None,
    failure_threshold: Annotated[
        float | None, typer.Option(help="Below this score a target is lost.")
    ] = None,
    kalman: Annotated[bool, typer.Option("--kalman", help="Start each search from a prediction.")] = False,
    face_model: Annotated[str | None, typer.Option(help="A colour model from `foveate model learn`.")] = None,
    person_model: Annotated[str | None, typer.Option(metavar="FILE", help="Another export of YOLOX.")] = None,
    max_faces: Annotated[int, typer.Option(help="The most people tracked at once.")] = _DEFAULTS.max_faces,
    as_json: Annotated[bool, typer.Option("--json", help="Print a summary as JSON.")] = False,
) -> None:
    """Track everyone in a video file, or whatever is in a box. Every run gives the same result.

    The table has a row for each track in each frame. With no other output chosen, it is printed.
    """
    import cv2

    from foveate.control.eptz.offline import Reframer
    from foveate.tools.box_option import parse_box
    from foveate.tools.models.offer import offer_models
    from foveate.tools.offline.outputs import Table, annotated, check_outputs, table_file
    from foveate.tools.offline.tracking import PeopleRun, box_run
    from foveate.tools.visits.table import VisitTable
    from foveate.video.files.reader import VideoFile
    from foveate.video.output import VideoWriter
    from foveate.vision.detectors import describe

    start = None if box is None else parse_box(box)
    method = method or ("object" if start else "face")
    try:
        tracking, detection = settings_from_options(
            {
                "detector": detector,
                "threshold": threshold,
                "face_model": face_model,
                "person_model": person_model,
                "subjects": subjects,
                "method": method,
                "kalman": kalman,
                "failure_threshold": failure_threshold,
                "max_faces": max_faces,
                "choose": choose,
            }
        )
    except msgspec.ValidationError as error:
        problem, _, field = str(error).rpartition(" - at `$.")
        raise UsageError(f"--{field.rstrip('`').replace('_', '-')}: {problem}") from None
    if reframe and not video:
        raise UsageError("--reframe needs --video F.mp4, the file to write")
    if (style or shot) and not reframe:
        raise UsageError("--style and --shot shape the crop, so they need --reframe")
    if visits and start:
        raise UsageError("--visits lists people, and --box tracks one thing: leave one of them out")
    check_outputs(source, out, video)
    stays = VisitTable(visits, source, out, video) if visits else None
    draw = (
        Reframer(ControlSettings(style=style or "smooth", shot=shot, frame=framed)) if reframe else annotated
    )
    printed = not (out or visits or video or as_json)
    cv2.setNumThreads(1)

    frames_by_id: Counter[int] = Counter()
    with ExitStack() as stack:
        file = stack.enter_context(VideoFile(source))
        if not start:
            offer_models(detection, tracking)
        people = None if start else PeopleRun(file, tracking, detection, frames_group=framed == "group")
        results = box_run(file, start, tracking, detection) if start else iter(people or ())
        # Nothing is overwritten until a first frame has been tracked.
        first = next(results)
        writer = video and stack.enter_context(VideoWriter(video, file.fps, first[0].pixel_aspect))
        table = stack.enter_context(table_file(out)) if out else Table(sys.stdout) if printed else None
        if method == "face" or not start:
            print(describe(detection, *([] if start else [tracking])), file=sys.stderr)
        progress = stack.enter_context(_progress(hidden=printed and sys.stdout.isatty()))
        task = progress.add_task("Tracking", total=file.frame_count)
        for frame, tracks in chain([first], results):
            frames_by_id.update(track.id for track in tracks.tracks)
            if table:
                table.write(tracks)
            if stays:
                stays.add(tracks)
            if writer:
                writer.write(draw(frame, tracks))
            progress.update(task, completed=tracks.frame + 1)

    if stays:
        stays.save()
    frames, dropped = tracks.frame + 1, people.pipeline.dropped_faces if people else 0
    if as_json:
        listed = [{"id": number, "frames": count} for number, count in frames_by_id.items()]
        print(json.dumps({"frames": frames, "method": method, "tracks": listed, "dropped_faces": dropped}))
    else:
        count = len(frames_by_id)
        found = f"{count} track{'s' * (count != 1)} in {frames} frame{'s' * (frames != 1)}."
        crowd = f" People were left out {dropped} times: raise --max-faces to keep them." if dropped else ""
        print(found + crowd, file=sys.stderr)


def _progress(*, hidden: bool) -> "Progress":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=hidden or not console.is_terminal,
    )
