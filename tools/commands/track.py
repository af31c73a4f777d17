"""`foveate track`: track through a video file."""

import gc
import json
import signal
import sys
from contextlib import ExitStack, closing, nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from foveate.control.settings import Framed, ShotSize, Style
from foveate.errors import FoveateError, UsageError
from foveate.tools.options import CameraName
from foveate.vision.settings import DetectorName, Method, Subjects, TargetRule

if TYPE_CHECKING:
    from rich.progress import Progress

    from foveate.tools.offline.run import TrackRun

app = typer.Typer()


@app.command()
def track(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="VIDEO", help="The file to read.")],
    out: Annotated[Path | None, typer.Option(metavar="F.csv", help="Write the table of tracks here.")] = None,
    visits: Annotated[
        Path | None, typer.Option(metavar="F.csv", help="Write a row for each person's stay here.")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="F.mp4", help="Write the video with its tracks, and its sound.")
    ] = None,
    reframe: Annotated[
        bool,
        typer.Option("--reframe", help="Make --video a smooth crop that follows the target, without boxes."),
    ] = False,
    aspect: Annotated[
        str | None,
        typer.Option(metavar="W:H", help="The crop's shape, such as 9:16. By default the source's."),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The reframed video's size. By default the source's.")
    ] = None,
    style: Annotated[
        Style | None, typer.Option(case_sensitive=False, help="How the crop moves. The default is smooth.")
    ] = None,
    shot: Annotated[
        ShotSize | None, typer.Option(case_sensitive=False, help="How much of a person the crop shows.")
    ] = None,
    frame: Annotated[
        Framed | None,
        typer.Option(case_sensitive=False, help="Follow one person, as by default, or everyone."),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take a camera's settings from it. Options win over them."),
    ] = None,
    camera: CameraName = "",
    box: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="Track what is in this box in the first frame, alone."),
    ] = None,
    subjects: Annotated[
        Subjects | None,
        typer.Option(case_sensitive=False, help="Track whole people, as by default, or faces."),
    ] = None,
    method: Annotated[
        Method | None,
        typer.Option(case_sensitive=False, help="The tracker. The default is face, or with --box object."),
    ] = None,
    detector: Annotated[
        DetectorName | None,
        typer.Option(case_sensitive=False, help="The face detector. The default is auto."),
    ] = None,
    choose: Annotated[
        TargetRule | None,
        typer.Option(case_sensitive=False, help="Who becomes the target. The default is largest."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The least score of a face that starts a track.")
    ] = None,
    failure_threshold: Annotated[
        float | None, typer.Option(help="Below this score a target is lost.")
    ] = None,
    kalman: Annotated[bool | None, typer.Option(help="Start each search from a prediction.")] = None,
    face_model: Annotated[str | None, typer.Option(help="A colour model from `foveate model learn`.")] = None,
    person_model: Annotated[str | None, typer.Option(metavar="FILE", help="Another export of YOLOX.")] = None,
    max_faces: Annotated[
        int | None, typer.Option(help="The most people tracked at once. The default is 20.")
    ] = None,
    rotate: Annotated[
        Literal[0, 90, 180, 270] | None, typer.Option(help="Turn the picture clockwise.")
    ] = None,
    pixel_aspect: Annotated[
        float | None, typer.Option(help="A pixel's width over its height: 2 for a recorder's 960×1080.")
    ] = None,
    deinterlace: Annotated[
        bool | None, typer.Option(help="By default, video that is marked as interlaced is deinterlaced.")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="Time the frames at this rate, not as the file says.")
    ] = None,
    timestamps: Annotated[
        bool | None, typer.Option(help="Whether the file's timestamps can be trusted.")
    ] = None,
    width: Annotated[int | None, typer.Option(help="Of a .yuv file's bare pixels.")] = None,
    height: Annotated[int | None, typer.Option(help="Of a .yuv file's bare pixels.")] = None,
    format: Annotated[str | None, typer.Option(help="Of a .yuv file's bare pixels, such as yuv420p.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a summary as JSON.")] = False,
) -> None:
    """Track everyone in a video file, or whatever is in a box. Every run gives the same result.

    The table has a row for each track in each frame. With no other output chosen, it is printed.
    """
    # Nothing that start-up loads is garbage, and walking it takes a tenth of a second.
    gc.disable()
    context.call_on_close(gc.enable)
    import cv2

    from foveate.tools.box_option import parse_box
    from foveate.tools.models.offer import offer_models
    from foveate.tools.offline.drafts import Draft
    from foveate.tools.offline.outputs import Table, check_outputs, table_file
    from foveate.tools.offline.run import TrackRun
    from foveate.tools.offline.settings import TrackSettings
    from foveate.tools.visits.table import VisitTable
    from foveate.video.files.reader import RAW_SUFFIXES, VideoFile
    from foveate.video.picture_size import SizeOptions
    from foveate.vision.detectors import describe

    if reframe and not video:
        raise UsageError("--reframe needs --video F.mp4, the file to write")
    if (style or shot or aspect or size) and not reframe:
        raise UsageError("--aspect, --size, --style and --shot shape the crop, so they need --reframe")
    if (width or height or format) and source.suffix.lower() not in RAW_SUFFIXES:
        raise UsageError(
            "--width, --height and --format describe a .yuv file. --size sets a reframed video's"
        )
    if camera and not config:
        raise UsageError("--camera names a camera of a config, so it needs --config")
    start = None if box is None else parse_box(box)
    if visits and start:
        raise UsageError("--visits lists people, and --box tracks one thing: leave one of them out")
    sizes = SizeOptions.parse(size, aspect) if reframe else None
    # An option that is named like a setting sets it.
    options = context.params | {
        "method": method or ("object" if start else None),
        "timestamps": False if fps and timestamps is None else timestamps,
    }
    settings = (TrackSettings.of_camera(config, camera) if config else TrackSettings()).with_options(options)
    detection, tracking = settings.detection, settings.tracking
    check_outputs(source, out, video)
    stays = VisitTable(visits, settings, source, out, video) if visits else None
    printed = not (out or visits or video or as_json)
    cv2.setNumThreads(1)

    with ExitStack() as stack:
        # SIGTERM then ends it as Ctrl-C does, which removes the drafts.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        file = stack.enter_context(VideoFile(source, settings.video))
        table_draft = stack.enter_context(Draft("--out", out)) if out else None
        visits_draft = stack.enter_context(Draft("--visits", visits)) if visits else None
        video_draft = stack.enter_context(Draft("--video", video)) if video else None
        if not start:
            offer_models(detection, tracking)
        run = TrackRun(file, settings, start, sizes)
        results = stack.enter_context(closing(run.tracks(video_draft)))
        first = next(results)
        gc.freeze()
        gc.enable()
        if tracking.method == "face" or not start:
            print(describe(detection, *([] if start else [tracking])), file=sys.stderr)
        progress = stack.enter_context(_progress(hidden=printed and sys.stdout.isatty()))
        task = progress.add_task("Tracking", total=file.frame_count)
        with table_file(table_draft) if table_draft else nullcontext() as table:
            table = Table(sys.stdout) if printed else table
            for tracks in chain([first], results):
                if table:
                    table.write(tracks)
                if stays:
                    stays.add(tracks)
                progress.update(task, completed=run.frames)
        if stays and visits_draft:
            stays.save(visits_draft.path)
        kept = [draft.publish(whole=not run.damage) for draft in (table_draft, visits_draft) if draft]
        if video_draft and reframe:
            progress.reset(task, total=run.frames, description="Reframing")
            for count in run.crop(video_draft):
                progress.update(task, completed=count)
        kept += [video_draft.publish(whole=not run.damage)] if video_draft else []

    if run.damage:
        where = f". What could be read is in {' and '.join(map(str, kept))}" if kept else ""
        raise FoveateError(f"{run.damage}{where}")
    _print_summary(run, tracking.method, as_json)


def _print_summary(run: "TrackRun", method: Method, as_json: bool) -> None:
    frames, dropped = run.frames, run.dropped_faces
    for advice in run.advice():
        print(advice[0].upper() + advice[1:], file=sys.stderr)
    if as_json:
        listed = [{"id": number, "frames": count} for number, count in run.frames_by_id.items()]
        print(json.dumps({"frames": frames, "method": method, "tracks": listed, "dropped_faces": dropped}))
    else:
        count = len(run.frames_by_id)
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
